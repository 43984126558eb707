#include "run/job_ledger.h"

#include <algorithm>

#include "platform/assert.h"

namespace sennet::runtime {
namespace {

/// In runs or steps: more than a busy job system lags, and a fraction of a second at one a frame.
constexpr int kShortestPeriod = 8;
/// Keeps the length of a period within an int.
constexpr int kMostDoublings = 24;

void add_doubling(std::atomic<int>& doublings) {
  if (doublings < kMostDoublings) ++doublings;
}

}  // namespace

bool JobLedger::Counts::start_job(int job_period) {
  ++running;
  if (job_period == period && fresh > 0) {
    --fresh;
    return true;
  }
  if ((job_period + 1) % kPeriods == period && old > 0) {
    --old;
    return true;
  }
  return false;
}

int JobLedger::Counts::end_period() {
  const int written_off = old;
  period = static_cast<uint16_t>((period + 1) % kPeriods);
  old = fresh;
  fresh = 0;
  return written_off;
}

template <class Edit>
auto JobLedger::change(Edit edit) {
  Counts before = counts_.load();
  while (true) {
    Counts after = before;
    const auto result = edit(after);
    if (counts_.compare_exchange_weak(before, after)) return result;
  }
}

int JobLedger::add_job(int most) {
  // Every phase asks, and mostly all jobs are at work already, so this only reads until there is room.
  Counts before = counts_.load();
  while (before.fresh + before.old + before.running < most) {
    Counts after = before;
    ++after.fresh;
    if (!counts_.compare_exchange_weak(before, after)) continue;
    ++unfinished_;
    return after.period;
  }
  return -1;
}

void JobLedger::start_job(int period) {
  SENNET_ASSERT(period >= 0 && period < kPeriods);
  const bool was_expected = change([period](Counts& counts) { return counts.start_job(period); });
  write_offs_since_a_start_ = 0;
  if (!was_expected) add_doubling(late_jobs_);
}

void JobLedger::end_job() {
  change([](Counts& counts) { return --counts.running; });
  --unfinished_;
}

void JobLedger::count_call() {
  const int length = kShortestPeriod << std::min(late_jobs_ + write_offs_since_a_start_, kMostDoublings);
  int calls = ++calls_in_period_;
  if (calls < length) return;
  // Of several workers that get here at once, only one ends the period.
  if (!calls_in_period_.compare_exchange_strong(calls, 0)) return;
  const int written_off = change([](Counts& counts) { return counts.end_period(); });
  if (written_off > 0) add_doubling(write_offs_since_a_start_);
}

}  // namespace sennet::runtime
