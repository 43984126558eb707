#pragma once

#include <cstddef>

namespace sennet::platform {

/// Threads that sleep until they are asked to call a function.
class SleepingThreads {
 public:
  static constexpr int kMaxCount = 63;
  using Job = void (*)(void* argument);

  SleepingThreads();
  SleepingThreads(const SleepingThreads&) = delete;
  SleepingThreads& operator=(const SleepingThreads&) = delete;
  /// Waits for calls that have begun, and drops the others.
  ~SleepingThreads();

  /// Call it once. False if the system refuses a thread.
  bool start(int count);
  /// Has one thread call `job(argument)`. Requests are counted, not queued, so all must name the same job.
  void request(Job job, void* argument);

 private:
  struct State;

  alignas(16) std::byte storage_[1024];
  State* state_;
};

/// Offers the rest of this thread's time slice to others.
void yield_thread();

}  // namespace sennet::platform
