#include "run/sharing.h"

#include "run/exchange.h"

namespace sennet::runtime {

Sharing::Sharing(Scheduler* scheduler) {
  if (!scheduler || scheduler->threads() == 1) return;
  exchange_ = &Exchange::of(*scheduler);
  mailbox_ = exchange_->claim_mailbox();
  if (mailbox_) threads_ = scheduler->threads();
}

Sharing::~Sharing() {
  if (mailbox_) exchange_->release_mailbox(*mailbox_);
}

void Sharing::run(const Phase& phase, const Tile& tile, const Locals& locals, int64_t begin, int64_t end) {
  SENNET_ASSERT(threads_ > 1 && begin < end && end <= phase.tiles);
  Offer offer = {.phase = phase, .tile = tile, .locals = locals, .share_count = std::min(threads_, Offer::kMostShares)};
  const auto start_of = [&](int share) { return begin + divide_up((end - begin) * share, offer.share_count); };
  for (int i = 0; i < offer.share_count; ++i) {
    offer.shares[i].next.store(start_of(i), std::memory_order_relaxed);
    offer.shares[i].end = start_of(i + 1);
  }

  // The ledger's time goes by in runs and steps, not in phases. It stands still for a host that loses no job.
  if (!has_offered_ && !exchange_->hooks().runs_every_job) exchange_->ledger.count_call();
  has_offered_ = true;

  mailbox_->offer = &offer;
  exchange_->call_for_help(*mailbox_);
  offer.work(Exchange::kWorkerSeat);
  mailbox_->offer = nullptr;
  exchange_->wait_for_visitors(*mailbox_);
}

}  // namespace sennet::runtime
