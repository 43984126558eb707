#pragma once

#include "layers/prepare.h"
#include "sennet/worker.h"

namespace sennet::runtime {

/// Decides how many tiles fit in what is left of one step's budget.
class Pacer {
 public:
  /// `speed` is the nanoseconds that a unit of work last took, and outlives the step.
  Pacer(const Budget& budget, const Clock& clock, double& speed);

  /// How many of `left` tiles to run next, on that many threads. 0 ends the step.
  int64_t allow(int64_t left, int64_t tile_work, int threads, bool starts_phase);
  /// Call it after those tiles have run.
  void charge(int64_t work);

 private:
  int64_t now() const;

  Budget budget_;
  const Clock& clock_;
  double& speed_;
  int64_t start_ = 0, last_ = 0, work_done_ = 0;
};

}  // namespace sennet::runtime
