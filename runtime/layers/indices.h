#pragma once

#include "layers/prepare.h"

// What the layers that follow indices in their data share. No shape rule can vouch for an index, so each is checked as
// it is used.
namespace sennet::runtime {

/// Made non-negative, or -1 after reporting the fault.
inline int64_t checked_index(const Tile& tile, int64_t index, int64_t size) {
  // One comparison passes the usual index.
  if (static_cast<uint64_t>(index) < static_cast<uint64_t>(size)) [[likely]]
    return index;
  if (in_range(index, -size, -1)) return index + size;
  tile.fail("index {} is out of range for an axis of size {}", index, size);
  return -1;
}

}  // namespace sennet::runtime
