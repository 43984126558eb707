#include "exec/pacer.h"

#include "platform/clock.h"

namespace sennet::runtime {

Pacer::Pacer(const Budget& budget, const Clock& clock, double& speed) : budget_(budget), clock_(clock), speed_(speed) {
  if (budget.nanoseconds > 0) start_ = last_ = now();
}

int64_t Pacer::now() const {
  return clock_.nanoseconds ? clock_.nanoseconds(clock_.user) : platform::now_nanoseconds();
}

int64_t Pacer::allow(int64_t left, int64_t tile_work, int threads, bool starts_phase) {
  if (budget_.work > 0) {
    if (work_done_ >= budget_.work) return 0;
    left = std::min(left, (budget_.work - work_done_ - 1) / tile_work + 1);
  }
  if (budget_.nanoseconds <= 0) return left;
  const double fitting =
      static_cast<double>(budget_.nanoseconds - (last_ - start_)) / (speed_ * static_cast<double>(tile_work));
  const int64_t wave = std::min<int64_t>(left, threads);
  if (work_done_ > 0 && fitting < static_cast<double>(wave)) return 0;
  // The speed of another phase is only a hint, so a new one starts with a smaller bite.
  return std::max(wave, static_cast<int64_t>(std::min(fitting / (starts_phase ? 8 : 2), static_cast<double>(left))));
}

void Pacer::charge(int64_t work) {
  work_done_ = std::min(work_done_ + work, INT64_MAX / 2);
  if (budget_.nanoseconds <= 0) return;
  const int64_t time = now();
  // A little work takes mostly overhead, which says nothing about the next layer.
  if (work >= tile_work(0) / 2 && time > last_) speed_ = static_cast<double>(time - last_) / static_cast<double>(work);
  last_ = time;
}

}  // namespace sennet::runtime
