#pragma once

#include "layers/prepare.h"

// What the layers that follow indices in their data share. No shape rule can vouch for an index, so each is checked as
// it is used.
namespace sennet::runtime {

/// Made non-negative, or -1 after reporting the fault.
inline int64_t checked_index(const Tile& tile, int64_t index, int64_t size) {
  if (in_range(index, -size, size - 1)) return index < 0 ? index + size : index;
  tile.fail("index {} is out of range for an axis of size {}", index, size);
  return -1;
}

/// A block is often one float, which a copy of constant size moves without a call.
inline void copy_indexed_block(std::byte* to, const std::byte* from, int64_t bytes) {
  if (bytes == sizeof(float)) {
    std::memcpy(to, from, sizeof(float));
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace sennet::runtime
