#pragma once

#include <cstddef>

namespace sennet {

/// Where memory comes from. Set both functions, or neither for the C library's heap. They are called only on the
/// thread that calls Sennet, never from a job, and `user` must outlive whatever was created with it.
struct Allocator {
  /// `size` is above 0, and `alignment` a power of two up to 64. Null becomes ErrorCode::out_of_memory.
  void* (*allocate)(void* user, size_t size, size_t alignment) = nullptr;
  /// Gets a pointer that `allocate` returned, with the size that was asked for.
  void (*free)(void* user, void* memory, size_t size) = nullptr;
  void* user = nullptr;
};

}  // namespace sennet
