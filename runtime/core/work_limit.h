#pragma once

#include <algorithm>
#include <atomic>

#include "core/message.h"

// A small file can ask for endless work. This limit counts work and not time, so it gives the same answer on every
// machine.
namespace sennet::runtime {

/// What bounds the time of an import, a prepare or a run. Work is paid for before it is done, in multiply-adds, and a
/// single payment is at most 2^60.
class WorkLimit {
 public:
  /// `option` names the limit in the error.
  WorkLimit(int64_t limit, const char* option) : left_(limit), limit_(limit), option_(option) {}

  void refill() { left_.store(limit_, std::memory_order_relaxed); }

  /// False once the limit is passed. Only for the thread that owns it, while no tiles run.
  bool spend(int64_t work) {
    // An overdraft counts as -1, so that further payments cannot overflow.
    const int64_t left = std::max<int64_t>(left_.load(std::memory_order_relaxed), -1) - work;
    left_.store(left, std::memory_order_relaxed);
    return left >= 0;
  }

  /// The same for tiles, on any thread.
  bool spend_shared(int64_t work) { return !is_passed() && left_.fetch_sub(work, std::memory_order_relaxed) >= work; }

  bool is_passed() const { return left_.load(std::memory_order_relaxed) < 0; }
  int64_t limit() const { return limit_; }

  Status failure() const {
    return error(ErrorCode::limit_exceeded, "the work is past the {} limit of {}", option_, limit_);
  }

 private:
  std::atomic<int64_t> left_;
  int64_t limit_;
  const char* option_;
};

}  // namespace sennet::runtime
