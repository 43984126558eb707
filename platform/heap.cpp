#include "platform/heap.h"

#include <cstdlib>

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

void* heap_allocate(size_t size) {
  constexpr size_t kHugePage = size_t{2} << 20;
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

bool has_heap() { return true; }

}  // namespace sennet::platform
