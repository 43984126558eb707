#include <doctest/doctest.h>

#include <atomic>
#include <cerrno>
#include <vector>

#include "allocators.h"
#include "sanitizers.h"
#include "sennet/scheduler.h"

namespace {
#if SENNET_SANITIZED
// A sanitizer allocates while a thread starts, so only the thread that asks is counted.
constinit thread_local std::atomic<int64_t> calls = 0;
#else
constinit std::atomic<int64_t> calls = 0;
#endif
void count() { calls.fetch_add(1, std::memory_order_relaxed); }
}  // namespace

extern "C" {
#if SENNET_SANITIZED
void __sanitizer_malloc_hook(const volatile void*, size_t) { count(); }
#else
// A program's own definitions replace glibc's, for the libraries that it loads too.
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t items, size_t size);
void* __libc_realloc(void* memory, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

void* malloc(size_t size) noexcept { return count(), __libc_malloc(size); }
void* calloc(size_t items, size_t size) noexcept { return count(), __libc_calloc(items, size); }
void* realloc(void* memory, size_t size) noexcept { return count(), __libc_realloc(memory, size); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return count(), __libc_memalign(alignment, size); }
int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  return (*memory = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}
#endif
}

namespace sennet::test {

int64_t heap_calls() { return calls.load(); }

// ThreadSanitizer does not report posix_memalign, so its count is not complete.
TEST_CASE("the count of heap calls sees the standard library, and Sennet's default allocator" *
          doctest::skip(SENNET_SANITIZED)) {
  std::vector<int> numbers;
  CHECK(heap_calls_during([&] { numbers.reserve(100); }) == 1);
  CHECK(heap_calls_during([] { return ThreadPool::create(1).ok(); }) > 0);
}

}  // namespace sennet::test
