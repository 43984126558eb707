#pragma once

#include "core/memory.h"

namespace sennet::runtime {

/// The size to reserve in a buffer that must hold `bytes`. One that has proved too small grows by half again, so that a
/// tensor that grows with each iteration or run does not need new memory each time.
inline uint64_t room_to_grow(const Buffer& buffer, uint64_t bytes) {
  const bool is_outgrown = buffer.data() && bytes > buffer.capacity();
  return is_outgrown ? bytes + bytes / 2 : bytes;
}

}  // namespace sennet::runtime
