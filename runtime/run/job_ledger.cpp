#include "run/job_ledger.h"

#include <algorithm>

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
  const bool was_expected = change([&](Counts& counts) {
    ++counts.running;
    if (period == counts.period && counts.fresh > 0) {
      --counts.fresh;
      return true;
    }
    if ((period + 1) % kPeriods == counts.period && counts.old > 0) {
      --counts.old;
      return true;
    }
    return false;
  });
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
  if (calls < length || !calls_in_period_.compare_exchange_strong(calls, 0)) return;
  const int written_off = change([](Counts& counts) {
    const int overdue = counts.old;
    counts = {static_cast<uint16_t>((counts.period + 1) % kPeriods), 0, counts.fresh, counts.running};
    return overdue;
  });
  if (written_off > 0) add_doubling(write_offs_since_a_start_);
}

}  // namespace sennet::runtime
