#include "run/exchange.h"

#include "platform/cpu.h"
#include "platform/float_mode.h"
#include "platform/thread.h"

namespace sennet::runtime {
namespace {

/// In spins, about 100 microseconds: longer than the gap between two phases, and short enough not to count as busy
/// waiting.
constexpr int kPatience = 4096;
/// Yielding is a call to the system, so an idle job mostly just spins.
constexpr int kSpinsPerYield = 64;

/// Works on the mailbox's offer. False if there was none.
bool visit(Mailbox& mailbox, int seat) {
  if (!mailbox.offer.load(std::memory_order_relaxed)) return false;
  ++mailbox.visitors;
  if (Offer* offer = mailbox.offer) {
    offer->work(seat);
    // All its tiles are taken, so nobody else need look.
    mailbox.offer = nullptr;
  }
  --mailbox.visitors;
  return true;
}

/// Sets the lowest clear bit below `count` and returns its number, or -1.
int claim_bit(std::atomic<uint64_t>& bits, int count) {
  SENNET_ASSERT(count <= 64);
  for (int bit = 0; bit < count; ++bit) {
    const uint64_t mask = uint64_t{1} << bit;
    if ((bits.fetch_or(mask) & mask) == 0) return bit;
  }
  return -1;
}

void release_bit(std::atomic<uint64_t>& bits, ptrdiff_t bit) { bits.fetch_and(~(uint64_t{1} << bit)); }

}  // namespace

void Offer::work(int seat) {
  Tile own = tile;
  own.header = locals.of(seat);
  for (int i = 0; i < share_count; ++i) {
    Share& share = shares[(seat + i) % share_count];
    while (true) {
      const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
      if (index >= share.end) break;
      phase.run(phase.closure, own, index, index + 1);
    }
  }
}

Exchange::Exchange(const JobHooks& hooks) : hooks_(hooks) {
  hooks_.threads = hooks.submit ? std::clamp(hooks.threads, 1, kMaxThreads) : 1;
  std::fill(std::begin(tickets_), std::end(tickets_), this);
}

Mailbox* Exchange::claim_mailbox() {
  const int index = claim_bit(mailboxes_in_use_, kMailboxes);
  return index >= 0 ? &mailboxes_[index] : nullptr;
}

void Exchange::release_mailbox(const Mailbox& mailbox) {
  SENNET_ASSERT(mailbox.offer == nullptr);
  release_bit(mailboxes_in_use_, &mailbox - mailboxes_);
}

void Exchange::call_for_help(const Mailbox& mailbox) {
  const int most_jobs = hooks_.threads - 1;
  // A job that finds all tiles taken withdraws the offer.
  for (int jobs = 0; jobs < most_jobs && mailbox.offer.load(std::memory_order_relaxed); ++jobs) {
    const int period = ledger.add_job(most_jobs);
    if (period < 0) return;
    ++workers_in_hooks_;
    hooks_.submit(hooks_.user, run_job, &tickets_[period]);
    --workers_in_hooks_;
  }
}

void Exchange::wait_for_visitors(const Mailbox& mailbox) {
  // A visitor has at most one tile left. If that takes long, its thread may have lost its core.
  for (int waited = 0; mailbox.visitors > 0; waited = std::min(waited + 1, kPatience)) {
    if (waited < kPatience || !hooks_.yield) {
      platform::cpu_relax();
      continue;
    }
    ++workers_in_hooks_;
    hooks_.yield(hooks_.user);
    --workers_in_hooks_;
  }
}

void Exchange::drop_job(const void* argument) {
  for (int period = 0; period < JobLedger::kPeriods; ++period) {
    if (argument != &tickets_[period]) continue;
    ledger.start_job(period);
    ledger.end_job();
    return;
  }
}

void Exchange::run_job(void* argument) {
  auto* ticket = static_cast<Exchange**>(argument);
  Exchange& self = **ticket;
  self.ledger.start_job(static_cast<int>(ticket - self.tickets_));
  self.help();
  self.ledger.end_job();
}

void Exchange::help() {
  // Jobs that were written off may turn up beside their replacements, and find no seat.
  const int seat = claim_bit(seats_, hooks_.threads);
  if (seat < 0) return;
  const platform::ScopedFloatMode float_mode;
  bool may_block_a_worker = true;
  for (int idle = 0; idle < kPatience; ++idle) {
    const uint64_t in_use = mailboxes_in_use_.load(std::memory_order_relaxed);
    if (in_use == 0) break;
    for (int i = 0; (in_use >> i) != 0; ++i) {
      if (visit(mailboxes_[i], seat)) idle = 0;
    }
    // A worker that runs this job inside a hook offers nothing more until the job returns.
    if (may_block_a_worker && workers_in_hooks_ > 0) break;
    may_block_a_worker = false;
    // On a core that another thread wants, a job gives way here, where it holds no tile that a worker would wait for.
    if (idle % kSpinsPerYield == kSpinsPerYield - 1) {
      platform::yield_thread();
    } else {
      platform::cpu_relax();
    }
  }
  release_bit(seats_, seat);
}

}  // namespace sennet::runtime
