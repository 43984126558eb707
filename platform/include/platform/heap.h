#pragma once

#include <cstddef>

namespace sennet::platform {

/// The default allocator: 64-byte-aligned memory, or null.
void* heap_allocate(size_t size);
/// Takes the size that was asked for.
void heap_free(void* memory, size_t size);
/// For a block from heap_allocate. Its pages are then mapped one by one, since a huge one can take milliseconds.
void heap_prefer_small_pages(void* memory, size_t size);
/// Lets the system have the pages of a part of such a block, which is about to be freed. That takes most of the time.
void heap_release_pages(void* part, size_t size);
/// False where heap_allocate always fails.
bool has_heap();

}  // namespace sennet::platform
