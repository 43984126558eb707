#pragma once

#include <cstddef>

namespace sennet::platform {

/// The default allocator: 64-byte-aligned memory, or null.
void* heap_allocate(size_t size);
/// Takes the size that was asked for.
void heap_free(void* memory, size_t size);
/// False where heap_allocate always fails.
bool has_heap();

}  // namespace sennet::platform
