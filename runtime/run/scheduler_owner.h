#pragma once

#include <atomic>

#include "sennet/scheduler.h"

// A Scheduler whose memory is Sennet's own, in a ThreadPool or a C handle, lasts until its last worker has ended.
namespace sennet::runtime {

/// Counts the host's handle and the workers that use the Scheduler.
struct SchedulerOwner {
  /// Ends `object`, which contains the Scheduler and this owner.
  void (*destroy)(void* object) = nullptr;
  void* object = nullptr;
  std::atomic<int> holders = 1;

  /// Lets workers that are given `scheduler` find this owner. Call it before there are any.
  void adopt(Scheduler& scheduler);
  /// The owner may be gone afterwards.
  void release() {
    if (--holders == 0) destroy(object);
  }
};

/// A worker's share in its Scheduler. Does nothing for null, or for a Scheduler that the host keeps itself.
class SchedulerHold {
 public:
  explicit SchedulerHold(Scheduler* scheduler);
  SchedulerHold(const SchedulerHold&) = delete;
  SchedulerHold& operator=(const SchedulerHold&) = delete;
  ~SchedulerHold() {
    if (owner_) owner_->release();
  }

 private:
  SchedulerOwner* owner_ = nullptr;
};

}  // namespace sennet::runtime
