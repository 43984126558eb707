#pragma once

#include "evaluate/task.h"
#include "run/job_ledger.h"
#include "run/scheduler_owner.h"
#include "sennet/scheduler.h"

// The inside of a Scheduler: where workers that have tiles meet jobs that have time.
//
// A job belongs to no worker or phase. A worker puts an offer in its mailbox, asks the host for jobs, and starts on the
// tiles itself. A job that starts looks through all mailboxes and claims tiles from atomic counters. So a worker waits
// only for tiles that are being computed, never for a job to start, and a late job does no harm.
namespace sennet::runtime {

/// Tiles on offer. It lives on the stack of the worker's thread.
struct Offer {
  /// Each thread starts on a share of its own, so that it meets the same part of the image layer after layer. A share
  /// fills a cache line, so that claims on different shares do not slow each other.
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };
  /// More threads double up, which bounds the stack that an offer takes and the shares that each thread tries.
  static constexpr int kMostShares = 8;

  const Phase& phase;
  const Tile& tile;
  const Locals& locals;
  int share_count;
  Share shares[kMostShares];

  /// Runs tiles, with the scratch of that seat, until none is left to claim.
  void work(int seat);
};

/// A job counts itself as a visitor before it looks at the offer, and the worker withdraws the offer before it waits
/// for the visitors to leave. So no job ever sees an offer that has ended.
struct alignas(kAlignment) Mailbox {
  std::atomic<Offer*> offer = nullptr;
  std::atomic<int> visitors = 0;
};

/// It must stay where it was made, since jobs point to it.
class Exchange {
 public:
  /// The seat of every worker's own thread. Each worker has scratch for each seat.
  static constexpr int kWorkerSeat = 0;

  explicit Exchange(const JobHooks& hooks);
  static Exchange& of(const Scheduler& scheduler);

  const JobHooks& hooks() const { return hooks_; }

  /// Null if all are taken.
  Mailbox* claim_mailbox();
  void release_mailbox(const Mailbox& mailbox);
  /// Submits jobs while the mailbox holds an offer, until there is one for each thread but the worker's.
  void call_for_help(const Mailbox& mailbox);
  /// Returns once no job is at the mailbox, whose offer must have been withdrawn.
  void wait_for_visitors(const Mailbox& mailbox);
  /// Settles a job that will never run. Ignores an argument that is not of one of its jobs.
  void drop_job(const void* argument);

  JobLedger ledger;
  /// Null if the host keeps the Scheduler itself.
  SchedulerOwner* owner = nullptr;

 private:
  /// Workers that can share tiles at one time. They must fit in the Scheduler's storage, and in a mask of 64 bits.
  static constexpr int kMailboxes = 48;

  static void run_job(void* argument);
  /// Works on any offers, until none has come for a while.
  void help();

  JobHooks hooks_;
  std::atomic<uint64_t> mailboxes_in_use_ = 0;
  /// Each running job has a seat, which picks its scratch.
  std::atomic<uint64_t> seats_ = uint64_t{1} << kWorkerSeat;
  /// Workers that are inside one of the hooks. A job that starts meanwhile may be running on such a worker's thread.
  std::atomic<int> workers_in_hooks_ = 0;
  /// A job's argument is the address of one of these, which all point here. Which one tells the job's period.
  Exchange* tickets_[JobLedger::kPeriods] = {};
  Mailbox mailboxes_[kMailboxes];
};

}  // namespace sennet::runtime
