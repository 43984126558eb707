#include "run/pacer.h"

#include "platform/clock.h"

namespace sennet::runtime {

double Pace::tick() const {
  // In nanoseconds, for a clock that has yet to move: between the 1 ms of browsers and the 16 ms of Windows' timer.
  constexpr double kAssumedTick = 4e6;
  if (!clock_has_stood_still_) return 0;
  return least_move_ > 0 ? static_cast<double>(least_move_) : kAssumedTick;
}

void Pace::observe(int64_t work, int64_t nanoseconds, int64_t budget) {
  // A sample of this many ticks is right to a sixteenth. Half of it is carried into the next.
  constexpr double kTicksPerSample = 16;
  if (nanoseconds <= 0) {
    clock_has_stood_still_ = true;
  } else {
    if (least_move_ == 0 || nanoseconds < least_move_) least_move_ = nanoseconds;
    sample_nanoseconds_ += static_cast<double>(nanoseconds);
  }
  sample_work_ += static_cast<double>(work);

  const bool is_complete = sample_nanoseconds_ >= kTicksPerSample * tick();
  // A little work takes mostly overhead, which says nothing about the next layer.
  if (2 * sample_work_ >= static_cast<double>(tile_work(0))) {
    const double doubt = is_complete ? 0 : tick();
    // Steps that are shorter than a tick may miss several by chance, which must not pass for speed.
    const double caution = static_cast<double>(budget) < tick() ? 3 : 1;
    nanoseconds_per_work_ = std::clamp(nanoseconds_per_work_, (sample_nanoseconds_ - doubt) / sample_work_,
                                       (sample_nanoseconds_ + caution * doubt) / sample_work_);
  }
  if (!is_complete) return;
  const double carried = kTicksPerSample / 2 * tick();
  sample_work_ *= carried / sample_nanoseconds_;
  sample_nanoseconds_ = carried;
}

Pacer::Pacer(const Budget& budget, const Clock& clock, Pace& pace) : budget_(budget), clock_(clock), pace_(pace) {
  if (budget.nanoseconds > 0) start_ = last_ = now();
}

int64_t Pacer::now() const {
  return clock_.nanoseconds ? clock_.nanoseconds(clock_.user) : platform::now_nanoseconds();
}

/// What the clock shows, and up to a tick more if the work done suggests it. Never less, although the clock may
/// have ticked just after the step began: a short step costs less than a late one.
double Pacer::nanoseconds_spent() const {
  const auto shown = static_cast<double>(last_ - start_);
  return std::clamp(static_cast<double>(work_done_) * pace_.nanoseconds_per_work(), shown, shown + pace_.tick());
}

int64_t Pacer::allow(int64_t left, int64_t tile_work, int threads, bool starts_phase) {
  if (budget_.work > 0) {
    if (work_done_ >= budget_.work) return 0;
    left = std::min(left, (budget_.work - work_done_ - 1) / tile_work + 1);
  }
  if (budget_.nanoseconds <= 0) return left;
  const double time_left = std::max(static_cast<double>(budget_.nanoseconds) - nanoseconds_spent(), 0.0);
  const double fitting = time_left / (pace_.nanoseconds_per_work() * static_cast<double>(tile_work));
  const int64_t wave = std::min<int64_t>(left, threads);
  if (work_done_ > 0 && fitting < static_cast<double>(wave)) return 0;
  // The speed of another phase is only a hint, so a new one starts with a smaller bite.
  return std::max(wave, static_cast<int64_t>(std::min(fitting / (starts_phase ? 8 : 2), static_cast<double>(left))));
}

void Pacer::charge(int64_t work) {
  work_done_ = std::min(work_done_ + work, INT64_MAX / 2);
  if (budget_.nanoseconds <= 0) return;
  const int64_t time = now();
  pace_.observe(work, time - last_, budget_.nanoseconds);
  last_ = time;
}

}  // namespace sennet::runtime
