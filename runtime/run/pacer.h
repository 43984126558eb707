#pragma once

#include "layers/prepare.h"
#include "sennet/worker.h"

namespace sennet::runtime {

/// How fast a worker has been, kept from step to step.
///
/// A coarse clock shows no time for most tiles and a whole tick for the next. So readings are added up, across steps,
/// until they span several ticks. Until then they only bound the speed. With a fine clock each reading stands alone.
class Pace {
 public:
  /// Takes in that the clock moved by so much during that work, in a step with a budget of so many nanoseconds.
  void observe(int64_t work, int64_t nanoseconds, int64_t budget);
  double nanoseconds_per_work() const { return nanoseconds_per_work_; }
  /// By how many nanoseconds a reading may be off. 0 until the clock has stood still during work.
  double tick() const;

 private:
  /// Starts at the speed of a slow phone.
  double nanoseconds_per_work_ = 0.25;
  double sample_work_ = 0;
  double sample_nanoseconds_ = 0;
  /// The least that the clock has moved by, or 0 if it never has.
  int64_t least_move_ = 0;
  bool clock_has_stood_still_ = false;
};

/// Decides how many tiles fit in what is left of one step's budget.
class Pacer {
 public:
  Pacer(const Budget& budget, const Clock& clock, Pace& pace);

  /// How many of `left` tiles to run next, on that many threads. 0 ends the step.
  int64_t allow(int64_t left, int64_t tile_work, int threads, bool starts_phase);
  /// Call it after those tiles have run.
  void charge(int64_t work);

 private:
  int64_t now() const;
  double nanoseconds_spent() const;

  Budget budget_;
  const Clock& clock_;
  Pace& pace_;
  int64_t start_ = 0, last_ = 0, work_done_ = 0;
};

}  // namespace sennet::runtime
