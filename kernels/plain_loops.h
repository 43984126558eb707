#pragma once

#include <cstring>

#include "inlining.h"

// For the kernels whose loops are plain, and which the compiler vectorizes.

// Stands before such a loop. Clang would unroll it, which doubles the code and gains little.
#if defined(__clang__)
#define SENNET_ROLLED _Pragma("clang loop unroll(disable)")
#else
#define SENNET_ROLLED
#endif

namespace sennet::kernels::SENNET_ISA {

/// Unlike std::bit_cast, it is in the namespace of this instruction set.
template <class To, class From>
SENNET_INLINE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

}  // namespace sennet::kernels::SENNET_ISA
