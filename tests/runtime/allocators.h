#pragma once

#include <cstdint>
#include <thread>

#include "sennet/allocator.h"

namespace sennet::test {

/// A host's allocator that checks the contract, hands out dirty memory, and fails the test if any is leaked.
class WatchedAllocator {
 public:
  WatchedAllocator() = default;
  WatchedAllocator(const WatchedAllocator&) = delete;
  WatchedAllocator& operator=(const WatchedAllocator&) = delete;
  ~WatchedAllocator();

  Allocator hooks();
  bool has_failed() const { return failing_call >= 0 && calls > failing_call; }

  /// The number of the one call that returns null.
  int64_t failing_call = -1;
  int64_t calls = 0;
  size_t held = 0, peak = 0;

 private:
  void* allocate(size_t size, size_t alignment);
  void free(void* memory, size_t size);

  std::thread::id owner_ = std::this_thread::get_id();
};

/// Calls of malloc and its relatives so far, on all threads.
int64_t heap_calls();

template <class Action>
int64_t heap_calls_during(Action action) {
  const int64_t before = heap_calls();
  action();
  return heap_calls() - before;
}

}  // namespace sennet::test
