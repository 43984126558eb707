#include "run/pacer.h"

#include "platform/clock.h"

namespace sennet::runtime {
namespace {

/// In nanoseconds, for a clock that has yet to move: between the 1 ms of browsers and the 16 ms of Windows' timer.
constexpr double kAssumedTick = 4e6;
/// A sample of this many ticks is right to a sixteenth. Half of it is carried into the next.
constexpr double kTicksPerSample = 16;
/// Steps that are shorter than a tick may miss this many ticks by chance, which must not pass for speed.
constexpr double kTicksMissedByChance = 3;

/// A bite takes one part in so many of the time that is left, so it still fits if it goes half as fast as expected.
constexpr double kPartsWithinPhase = 2;
/// The speed of another phase is only a hint, so a new one starts with a smaller bite.
constexpr double kPartsForNewPhase = 8;
/// Slow work is forgotten over about so many budgets of time, since the same layers come again with each run.
constexpr double kBudgetsToForget = 16;

/// In units of an Allowance. It takes about as long as a tile.
constexpr int64_t kPlanningBite = 32;

}  // namespace

double Pace::tick() const {
  if (!clock_has_stood_still_) return 0;
  return least_move_ > 0 ? static_cast<double>(least_move_) : kAssumedTick;
}

void Pace::observe(int64_t work, int64_t nanoseconds, int64_t budget) {
  // Add the reading to the sample, and learn from it how coarse the clock is.
  if (nanoseconds <= 0) {
    clock_has_stood_still_ = true;
  } else {
    if (least_move_ == 0 || nanoseconds < least_move_) least_move_ = nanoseconds;
    sample_nanoseconds_ += static_cast<double>(nanoseconds);
  }
  sample_work_ += static_cast<double>(work);
  const bool is_complete = sample_nanoseconds_ >= kTicksPerSample * tick();

  // Move the speed into the range that the sample allows, which is one number once it is complete. Less than half of
  // the smallest tile takes mostly overhead, which says nothing about the next layer.
  if (2 * sample_work_ >= static_cast<double>(tile_work(0))) {
    const double doubt = is_complete ? 0 : tick();
    const double missed_ticks = static_cast<double>(budget) < tick() ? kTicksMissedByChance : 1;
    const double fastest = (sample_nanoseconds_ - doubt) / sample_work_;
    const double slowest = (sample_nanoseconds_ + missed_ticks * doubt) / sample_work_;
    nanoseconds_per_work_ = std::clamp(nanoseconds_per_work_, fastest, slowest);
  }
  const double budgets = static_cast<double>(std::max<int64_t>(nanoseconds, 0)) / static_cast<double>(budget);
  const double remembered = slowest_nanoseconds_per_work_ / (1 + budgets / kBudgetsToForget);
  slowest_nanoseconds_per_work_ = std::max(remembered, nanoseconds_per_work_);

  // Start the next sample, with nothing carried over if the clock is fine.
  if (!is_complete) return;
  const double carried = kTicksPerSample / 2 * tick();
  sample_work_ *= carried / sample_nanoseconds_;
  sample_nanoseconds_ = carried;
}

Pacer::Pacer(const Budget& budget, const Clock& clock, Pace& pace) : budget_(budget), clock_(clock), pace_(pace) {
  if (budget.nanoseconds <= 0) return;
  first_reading_ = now();
  last_reading_ = first_reading_;
}

int64_t Pacer::now() const {
  return clock_.nanoseconds ? clock_.nanoseconds(clock_.user) : platform::now_nanoseconds();
}

/// What the clock shows, and up to a tick more if the work done suggests it. Never less, although the clock may
/// have ticked just after the step began: a short step costs less than a late one.
double Pacer::nanoseconds_spent() const {
  const auto shown = static_cast<double>(last_reading_ - first_reading_);
  const double expected = static_cast<double>(work_done_) * pace_.nanoseconds_per_work();
  return std::clamp(expected, shown, shown + pace_.tick());
}

int64_t Pacer::allow(int64_t left, int64_t work, int threads, bool starts_phase) {
  SENNET_ASSERT(left > 0 && work > 0 && threads > 0);
  // A budget of work ends with the tile that reaches it.
  if (budget_.work > 0) {
    if (work_done_ >= budget_.work) return 0;
    left = std::min(left, (budget_.work - work_done_ - 1) / work + 1);
  }
  if (budget_.nanoseconds <= 0) return left;

  const double time_left = std::max(static_cast<double>(budget_.nanoseconds) - nanoseconds_spent(), 0.0);
  const double tiles_that_fit = time_left / (pace_.nanoseconds_per_work() * static_cast<double>(work));
  // A tile for each thread takes no longer than one tile, so no bite is smaller.
  const int64_t wave = std::min<int64_t>(left, threads);
  if ((work_done_ > 0 || has_planned_) && tiles_that_fit < static_cast<double>(wave)) return 0;
  double bite = tiles_that_fit / kPartsWithinPhase;
  if (starts_phase) {
    // The last phase may have counted a worst case that did not come, so the bite must also fit at a slow one's speed.
    const double slow_tiles_that_fit = time_left / (pace_.slowest_nanoseconds_per_work() * static_cast<double>(work));
    bite = std::min(tiles_that_fit / kPartsForNewPhase, slow_tiles_that_fit);
  }
  return std::max(wave, static_cast<int64_t>(std::min(bite, static_cast<double>(left))));
}

int64_t Pacer::allow_planning() const {
  if (budget_.nanoseconds <= 0) return Allowance::kUnlimited;
  const bool fits = nanoseconds_spent() < static_cast<double>(budget_.nanoseconds - longest_planning_bite_);
  return fits || (work_done_ == 0 && !has_planned_) ? kPlanningBite : 0;
}

void Pacer::charge_planning() {
  if (budget_.nanoseconds <= 0) return;
  const int64_t reading = now();
  longest_planning_bite_ = std::max(longest_planning_bite_, reading - last_reading_);
  last_reading_ = reading;
  has_planned_ = true;
}

void Pacer::charge(int64_t work) {
  // The cap leaves room for the next addition.
  work_done_ = std::min(work_done_ + work, INT64_MAX / 2);
  if (budget_.nanoseconds <= 0) return;
  const int64_t reading = now();
  pace_.observe(work, reading - last_reading_, budget_.nanoseconds);
  last_reading_ = reading;
}

}  // namespace sennet::runtime
