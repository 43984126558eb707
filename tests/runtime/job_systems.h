#pragma once

#include <functional>
#include <vector>

#include "sennet/scheduler.h"

namespace sennet::test {

/// A job system without threads, in which the test decides when a job runs.
class ManualJobs {
 public:
  using Job = std::function<void()>;

  /// `on_submit` gets each job while its tiles are on offer. Without it, jobs wait in the queue.
  explicit ManualJobs(int threads, std::function<void(const Job&)> on_submit = {})
      : on_submit_(std::move(on_submit)), scheduler_({.submit = submit, .user = this, .threads = threads}) {}

  Scheduler* scheduler() { return &scheduler_; }
  void run_queue() {
    for (const Job& job : std::vector(std::move(queue))) job();
  }

  std::vector<Job> queue;
  int submitted = 0;

 private:
  static void submit(void* user, void (*function)(void*), void* argument) {
    ManualJobs& self = *static_cast<ManualJobs*>(user);
    const Job job = [=] { function(argument); };
    ++self.submitted;
    self.on_submit_ ? self.on_submit_(job) : self.queue.push_back(job);
  }

  std::function<void(const Job&)> on_submit_;
  Scheduler scheduler_;
};

}  // namespace sennet::test
