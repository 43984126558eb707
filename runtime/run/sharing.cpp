#include "run/sharing.h"

#include "platform/cpu.h"
#include "platform/float_mode.h"
#include "platform/thread.h"
#include "run/job_ledger.h"
#include "run/scheduler_owner.h"

namespace sennet {
namespace runtime {

/// Tiles on offer. It lives on the stack of the worker's thread.
struct Offer {
  /// Each thread starts on a share of its own, so that it meets the same part of the image layer after layer.
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };
  static constexpr int kMostShares = 8;

  const Phase& phase;
  const Tile& tile;
  const Locals& locals;
  int share_count;
  Share shares[kMostShares];

  void work(int seat) {
    Tile own = tile;
    own.header = locals.of(seat);
    for (int i = 0; i < share_count; ++i) {
      Share& share = shares[(seat + i) % share_count];
      for (int64_t index; (index = share.next.fetch_add(1, std::memory_order_relaxed)) < share.end;) {
        phase.run(phase.closure, own, index, index + 1);
      }
    }
  }
};

/// A job counts itself as a visitor before it looks at the offer, and the worker withdraws the offer before it waits
/// for the visitors to leave. So no job ever sees an offer that has ended.
struct alignas(kAlignment) Mailbox {
  std::atomic<Offer*> offer = nullptr;
  std::atomic<int> visitors = 0;
};

namespace {

/// About 100 microseconds: longer than the gap between two phases, and short enough not to count as busy waiting.
constexpr int kPatience = 4096;
constexpr int kSpinsPerYield = 64;

/// Sets the lowest clear bit below `count` and returns its number, or -1.
int claim_bit(std::atomic<uint64_t>& bits, int count) {
  for (int bit = 0; bit < count; ++bit) {
    if (!(bits.fetch_or(uint64_t{1} << bit) >> bit & 1)) return bit;
  }
  return -1;
}

void release_bit(std::atomic<uint64_t>& bits, ptrdiff_t bit) { bits.fetch_and(~(uint64_t{1} << bit)); }

struct Exchange {
  static constexpr int kMailboxes = 48;

  JobHooks hooks;
  std::atomic<uint64_t> mailboxes_in_use = 0;
  /// Each running job has a seat, which picks its scratch. Seat 0 is the worker's own.
  std::atomic<uint64_t> seats = 1;
  /// Workers that are inside one of the hooks. A job that starts meanwhile may be running on such a worker's thread.
  std::atomic<int> workers_in_hooks = 0;
  JobLedger ledger;
  SchedulerOwner* owner = nullptr;
  /// A job's argument is the address of one of these, which all point here. Which one tells the job's period.
  Exchange* tickets[JobLedger::kPeriods] = {};
  Mailbox mailboxes[kMailboxes];

  static void run_job(void* argument) {
    auto* ticket = static_cast<Exchange**>(argument);
    Exchange& self = **ticket;
    self.ledger.start_job(static_cast<int>(ticket - self.tickets));
    self.help();
    self.ledger.end_job();
  }

  void call_for_help(const Mailbox& mailbox) {
    // A job that finds all tiles taken withdraws the offer.
    for (int helpers = 1; helpers < hooks.threads && mailbox.offer.load(std::memory_order_relaxed); ++helpers) {
      const int period = ledger.add_job(hooks.threads - 1);
      if (period < 0) return;
      ++workers_in_hooks;
      hooks.submit(hooks.user, run_job, &tickets[period]);
      --workers_in_hooks;
    }
  }

  void wait_for_visitors(const Mailbox& mailbox) {
    for (int waited = 0; mailbox.visitors > 0; waited = std::min(waited + 1, kPatience)) {
      if (waited < kPatience || !hooks.yield) {
        platform::cpu_relax();
        continue;
      }
      ++workers_in_hooks;
      hooks.yield(hooks.user);
      --workers_in_hooks;
    }
  }

  static bool visit(Mailbox& mailbox, int seat) {
    if (!mailbox.offer.load(std::memory_order_relaxed)) return false;
    ++mailbox.visitors;
    if (Offer* offer = mailbox.offer) {
      offer->work(seat);
      mailbox.offer = nullptr;
    }
    --mailbox.visitors;
    return true;
  }

  void help() {
    const int seat = claim_bit(seats, hooks.threads);
    if (seat < 0) return;
    const platform::ScopedFloatMode float_mode;
    bool may_block_a_worker = true;
    for (int idle = 0; idle < kPatience; ++idle) {
      const uint64_t in_use = mailboxes_in_use.load(std::memory_order_relaxed);
      if (!in_use) break;
      for (int i = 0; in_use >> i; ++i) {
        if (visit(mailboxes[i], seat)) idle = 0;
      }
      // A worker that runs this job inside a hook offers nothing more until the job returns.
      if (may_block_a_worker && workers_in_hooks > 0) break;
      may_block_a_worker = false;
      // On a core that another thread wants, a job gives way here, where it holds no tile that a worker would wait for.
      if (idle % kSpinsPerYield == kSpinsPerYield - 1) {
        platform::yield_thread();
      } else {
        platform::cpu_relax();
      }
    }
    release_bit(seats, seat);
  }
};

}  // namespace
}  // namespace runtime

struct SchedulerAccess {
  static runtime::Exchange& exchange(const Scheduler& scheduler) {
    return *std::launder(reinterpret_cast<runtime::Exchange*>(const_cast<std::byte*>(scheduler.storage_)));
  }
};

Scheduler::Scheduler(const JobHooks& hooks) {
  static_assert(sizeof(runtime::Exchange) <= sizeof storage_);
  auto* exchange = new (storage_) runtime::Exchange{hooks};
  exchange->hooks.threads = hooks.submit ? std::clamp(hooks.threads, 1, kMaxThreads) : 1;
  std::fill(std::begin(exchange->tickets), std::end(exchange->tickets), exchange);
}

int Scheduler::threads() const { return SchedulerAccess::exchange(*this).hooks.threads; }

bool Scheduler::drained() const { return SchedulerAccess::exchange(*this).ledger.drained(); }

void Scheduler::job_dropped(void* argument) {
  runtime::Exchange& exchange = SchedulerAccess::exchange(*this);
  for (int period = 0; period < runtime::JobLedger::kPeriods; ++period) {
    if (argument != &exchange.tickets[period]) continue;
    exchange.ledger.start_job(period);
    exchange.ledger.end_job();
    return;
  }
}

namespace runtime {

void SchedulerOwner::adopt(Scheduler& scheduler) { SchedulerAccess::exchange(scheduler).owner = this; }

SchedulerHold::SchedulerHold(Scheduler* scheduler) {
  if (scheduler) owner_ = SchedulerAccess::exchange(*scheduler).owner;
  if (owner_) ++owner_->holders;
}

Sharing::Sharing(Scheduler* scheduler) : scheduler_(scheduler) {
  if (!scheduler || scheduler->threads() == 1) return;
  Exchange& exchange = SchedulerAccess::exchange(*scheduler);
  const int index = claim_bit(exchange.mailboxes_in_use, Exchange::kMailboxes);
  if (index >= 0) mailbox_ = exchange.mailboxes + index;
}

Sharing::~Sharing() {
  if (!mailbox_) return;
  Exchange& exchange = SchedulerAccess::exchange(*scheduler_);
  release_bit(exchange.mailboxes_in_use, mailbox_ - exchange.mailboxes);
}

void Sharing::run(const Phase& phase, const Tile& tile, const Locals& locals, int64_t begin, int64_t end) {
  Exchange& exchange = SchedulerAccess::exchange(*scheduler_);
  Offer offer = {phase, tile, locals, std::min(exchange.hooks.threads, Offer::kMostShares)};
  for (int i = 0; i < offer.share_count; ++i) {
    offer.shares[i].next.store(begin + divide_up((end - begin) * i, offer.share_count), std::memory_order_relaxed);
    offer.shares[i].end = begin + divide_up((end - begin) * (i + 1), offer.share_count);
  }
  if (!has_offered_ && !exchange.hooks.runs_every_job) exchange.ledger.count_call();
  has_offered_ = true;
  mailbox_->offer = &offer;
  exchange.call_for_help(*mailbox_);
  offer.work(0);
  mailbox_->offer = nullptr;
  exchange.wait_for_visitors(*mailbox_);
}

}  // namespace runtime
}  // namespace sennet
