#pragma once

#include <cstddef>

#include "sennet/allocator.h"
#include "sennet/status.h"

namespace sennet {

inline constexpr int kMaxThreads = 64;

/// The engine's job system. Both functions may be called from any thread that runs a worker.
struct JobHooks {
  /// Queues one call of `job(argument)`. The job may run at any later time, on any thread or fiber, or never. It
  /// does not block, allocate or use thread-local storage, and takes at most 32 KB of stack.
  void (*submit)(void* user, void (*job)(void* argument), void* argument) = nullptr;
  /// Optional. Called again and again while a worker waits for tiles that a running job has begun.
  void (*yield)(void* user) = nullptr;
  void* user = nullptr;
  /// How many threads may work on one run, the caller's included, up to kMaxThreads.
  int threads = 1;
};

/// Where workers offer tiles and jobs pick them up. Any number of workers may share one.
///
/// Jobs point at the Scheduler and not at a worker, so a worker may be destroyed while jobs are queued. The Scheduler
/// must outlive its workers and every job that still runs: keep it beside the job system. At most `threads - 1` of its
/// jobs are queued or running at a time. It never allocates.
class SENNET_API Scheduler {
 public:
  explicit Scheduler(const JobHooks& hooks);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() = default;

  int threads() const;

 private:
  friend struct SchedulerAccess;
  alignas(64) std::byte storage_[4096];
};

/// A job system for programs that have none. Its threads sleep while there is no work.
class SENNET_API ThreadPool {
 public:
  /// Starts `threads - 1` threads, since the caller of a run works too. Fails where the platform has no threads.
  static Result<ThreadPool> create(int threads, const Allocator& allocator = {});

  ThreadPool() = default;
  ThreadPool(ThreadPool&& other) noexcept;
  ThreadPool& operator=(ThreadPool&& other) noexcept;
  /// Destroy the workers that use it first.
  ~ThreadPool();

  /// For WorkerOptions::jobs. Null for a default-constructed pool. Stays valid when the pool is moved.
  Scheduler* scheduler() const;

 private:
  struct State;
  State* state_ = nullptr;
};

}  // namespace sennet
