#pragma once

#include <sennet/scheduler.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

/// Stands in for an engine's job system: a stack of jobs, and threads that sleep while it is empty.
class JobSystem {
 public:
  /// `threads` counts the main thread, which works on its own runs.
  explicit JobSystem(int threads)
      : scheduler_({
            .submit =
                [](void* jobs, void (*job)(void*), void* argument) {
                  static_cast<JobSystem*>(jobs)->push({job, argument});
                },
            .yield = [](void*) { std::this_thread::yield(); },
            .user = this,
            .threads = threads,
            .runs_every_job = true,
        }) {
    jobs_.reserve(threads);  // Sennet never has more queued.
    for (int i = 1; i < threads; ++i) threads_.emplace_back([this] { work(); });
  }

  ~JobSystem() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  sennet::Scheduler& scheduler() { return scheduler_; }

 private:
  struct Job {
    void (*run)(void*);
    void* argument;
  };

  void push(Job job) {
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(job);
    }
    wake_.notify_one();
  }

  void work() {
    for (;;) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
      if (stopping_) return;
      const Job job = jobs_.back();
      jobs_.pop_back();
      lock.unlock();
      job.run(job.argument);
    }
  }

  sennet::Scheduler scheduler_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job> jobs_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};
