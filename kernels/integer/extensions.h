#pragma once

#include "kernels/kernels.h"

// SENNET_EXTENDED_KERNEL(name, Call, function), in namespace sennet::kernels, defines a kernel of this folder that
// calls a function of this set. The copy in a set's own namespace first hands the call on to the copy for
// call.extension, if the build has one. The build names those namespaces in SENNET_DOT_PRODUCT_ISA and
// SENNET_MATRIX_PRODUCT_ISA.

#if defined(SENNET_DOT_PRODUCT_ISA) && !defined(SENNET_MATRIX_PRODUCT_ISA)
#define SENNET_MATRIX_PRODUCT_ISA SENNET_DOT_PRODUCT_ISA
#endif

#if defined(SENNET_DOT_PRODUCT_ISA)
#define SENNET_EXTENDED_KERNEL(name, Call, function)       \
  namespace SENNET_DOT_PRODUCT_ISA {                       \
  void name(const Call& call);                             \
  }                                                        \
  namespace SENNET_MATRIX_PRODUCT_ISA {                    \
  void name(const Call& call);                             \
  }                                                        \
  namespace SENNET_ISA {                                   \
  void name(const Call& call) {                            \
    if (call.extension == Extension::matrix_product) {     \
      SENNET_MATRIX_PRODUCT_ISA::name(call);               \
    } else if (call.extension == Extension::dot_product) { \
      SENNET_DOT_PRODUCT_ISA::name(call);                  \
    } else {                                               \
      function(call);                                      \
    }                                                      \
  }                                                        \
  }
#else
#define SENNET_EXTENDED_KERNEL(name, Call, function) \
  namespace SENNET_ISA {                             \
  void name(const Call& call) { function(call); }    \
  }
#endif
