#pragma once

#include <cstring>

#include "inlining.h"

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
