#pragma once

#include <cstddef>

#include "sennet/allocator.h"
#include "sennet/status.h"

#pragma push_macro("Status")
#undef Status

// How a run uses more than one thread: through the engine's job system, or a pool for programs that have none.
namespace sennet {

/// On one run, the caller's included.
inline constexpr int kMaxThreads = 64;

/// The engine's job system. Both functions may be called from any thread that runs a worker.
struct JobHooks {
  /// Queues one call of `job(argument)`. The job may run at any later time, on any thread or fiber, inside this
  /// call, or never. It does not block, allocate or use thread-local storage, and takes at most 32 KB of stack.
  void (*submit)(void* user, void (*job)(void* argument), void* argument) = nullptr;
  /// Optional. Called again and again while a worker waits for tiles that a running job has begun.
  void (*yield)(void* user) = nullptr;
  void* user = nullptr;
  /// How many threads may work on one run, the caller's included, up to kMaxThreads.
  int threads = 1;
  /// Promises that each job is run, or else reported to Scheduler::job_dropped. The queue then never holds more than
  /// `threads - 1` jobs. Without the promise, a job that has not started after 8 or more runs or steps is taken for
  /// dropped, and another is submitted. That wait doubles each time that it proves too short.
  bool runs_every_job = false;
};

/// Where workers offer tiles and jobs pick them up. Any number of workers may share one.
///
/// Jobs point at the Scheduler and not at a worker, so a worker may be destroyed while jobs are queued. The Scheduler
/// must outlive its workers and every job that still runs: keep it beside the job system. At most `threads - 1` of its
/// jobs are queued or running at a time, beside those that it takes for dropped. It never allocates.
class SENNET_API Scheduler {
 public:
  explicit Scheduler(const JobHooks& hooks);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() = default;

  int threads() const;
  /// Whether every job that it submitted has returned or was reported as dropped. Once that is so and no worker runs,
  /// no job will touch the Scheduler again. Any thread may ask.
  bool drained() const;
  /// Reports, once and from any thread, that the job which was submitted with this argument will never run.
  void job_dropped(void* argument);

 private:
  friend struct SchedulerAccess;
  // Room for the private state, so that the host can keep a Scheduler anywhere and nothing is allocated.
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
  /// If workers still use it, the threads end with the last of them.
  ~ThreadPool();

  /// For WorkerOptions::jobs. Null for a default-constructed pool. Stays valid when the pool is moved.
  Scheduler* scheduler() const SENNET_POINTS_INSIDE;

 private:
  struct State;
  State* state_ = nullptr;
};

}  // namespace sennet

#pragma pop_macro("Status")
