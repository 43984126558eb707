#pragma once

#include "layers/prepare.h"
#include "plan/allowance.h"
#include "sennet/worker.h"

// Keeps a step within its budget. A tile cannot be interrupted, so the pacer predicts: it knows each tile's work,
// learns how long work takes, and hands out tiles in bites that shrink as the budget runs out, reading the clock after
// each. Every step does at least one bite, so a run always ends. The pacer decides only where a run rests, never its
// bits.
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
  /// The same for the slowest work of the last few steps.
  double slowest_nanoseconds_per_work() const { return slowest_nanoseconds_per_work_; }
  /// By how many nanoseconds a reading may be off. 0 until the clock has stood still during work.
  double tick() const;

 private:
  /// In nanoseconds for each multiply-add: that of a slow phone, so that the first step errs on the short side.
  static constexpr double kFirstGuess = 0.25;

  double nanoseconds_per_work_ = kFirstGuess;
  double slowest_nanoseconds_per_work_ = kFirstGuess;
  /// The readings that have been added up so far.
  double sample_work_ = 0;
  double sample_nanoseconds_ = 0;
  /// The least that the clock has moved by, or 0 if it never has.
  int64_t least_move_ = 0;
  bool clock_has_stood_still_ = false;
};

/// Decides how many tiles fit in what is left of one step's budget.
class Pacer {
 public:
  /// The step's time counts from here.
  Pacer(const Budget& budget, const Clock& clock, Pace& pace);

  /// How many of `left` tiles, each of `work`, to run next on that many threads. 0 ends the step.
  int64_t allow(int64_t left, int64_t work, int threads, bool starts_phase);
  /// Call it after those tiles have run, with the work of them all.
  void charge(int64_t work);
  /// The units of an Allowance that the planner may spend next. 0 ends the step. Only time counts, since the number of
  /// steps for a budget of work must not depend on what a worker has planned and cleared before.
  int64_t allow_planning() const;
  /// Call it after the planner has rested.
  void charge_planning();
  int64_t work_done() const { return work_done_; }

 private:
  int64_t now() const;
  double nanoseconds_spent() const;

  Budget budget_;
  const Clock& clock_;
  Pace& pace_;
  int64_t first_reading_ = 0;
  int64_t last_reading_ = 0;
  int64_t work_done_ = 0;
  bool has_planned_ = false;
  /// In nanoseconds.
  int64_t longest_planning_bite_ = 0;
};

}  // namespace sennet::runtime
