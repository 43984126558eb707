#include "platform/heap.h"

#include <cstdlib>

#include "platform/file.h"

#if defined(_WIN32)
#include <malloc.h>
#elif defined(__linux__)
#include <sys/mman.h>
#endif

namespace sennet::platform {

#ifdef _WIN32

void* heap_allocate(size_t size) { return _aligned_malloc(size, 64); }
void heap_free(void* memory, size_t) { _aligned_free(memory); }

#else

constexpr size_t kHugePage = size_t{2} << 20;

void* heap_allocate(size_t size) {
  void* memory = nullptr;
  if (posix_memalign(&memory, size >= kHugePage ? kHugePage : 64, size) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  // Most of the time to fill a large block goes to page faults, and huge pages take 512 times fewer.
  if (size >= kHugePage) madvise(memory, size, MADV_HUGEPAGE);
#endif
  return memory;
}

void heap_free(void* memory, size_t) { std::free(memory); }

#endif

#if defined(__linux__) && defined(MADV_NOHUGEPAGE)

void heap_prefer_small_pages(void* memory, size_t size) {
  if (size >= kHugePage) madvise(memory, size, MADV_NOHUGEPAGE);
}

void heap_release_pages(void* part, size_t size) { evict_mapped({static_cast<const std::byte*>(part), size}); }

#else

void heap_prefer_small_pages(void*, size_t) {}
void heap_release_pages(void*, size_t) {}

#endif

bool has_heap() { return true; }

}  // namespace sennet::platform
