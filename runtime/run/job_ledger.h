#pragma once

#include <atomic>
#include <cstdint>

// Keeps count of a Scheduler's jobs, so that a job system is neither flooded nor given up on.
//
// A job that was dropped looks like one that is late. So time is cut into periods of some runs or steps, each job
// carries the period in which it was submitted, and one that has not started by the end of the next period is written
// off. Periods grow when such a job turns up after all, and while no job starts at all.
namespace sennet::runtime {

/// Any thread may call any of it at any time.
class JobLedger {
 public:
  /// Periods are numbered modulo this. Mistaking a very late job for a new one costs only one job too many.
  static constexpr int kPeriods = 32;

  /// Counts one more job and returns its period, or -1 if `most` are queued or running.
  int add_job(int most);
  /// The first thing that a job does, with the period that add_job gave it.
  void start_job(int period);
  /// The last thing that a job does: the ledger may be gone afterwards.
  void end_job();
  /// Counts a run or a step that wants help. Nothing is written off without these calls.
  void count_call();

  /// Whether every job has ended, also those that were written off.
  bool drained() const { return unfinished_ == 0; }

 private:
  /// They change together, so they fit in one word that needs no lock.
  struct alignas(8) Counts {
    uint16_t period;
    /// Jobs that have not started: of this period, and of the one before.
    uint16_t fresh;
    uint16_t old;
    uint16_t running;

    /// False if the job had been written off.
    bool start_job(int job_period);
    /// Returns how many jobs that writes off.
    int end_period();
  };
  /// Calls `edit` on the counts, as one atomic change, and returns what it returns.
  template <class Edit>
  auto change(Edit edit);

  std::atomic<Counts> counts_ = Counts{};
  std::atomic<int64_t> unfinished_ = 0;
  std::atomic<int> calls_in_period_ = 0;
  /// Each of these doubles the length of a period.
  std::atomic<int> late_jobs_ = 0;
  std::atomic<int> write_offs_since_a_start_ = 0;
};

}  // namespace sennet::runtime
