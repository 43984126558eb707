#include "sennet/scheduler.h"

#include "run/exchange.h"

// A Scheduler is only storage for an Exchange, so that the host can keep one anywhere without seeing its inside.
namespace sennet {

using runtime::Exchange;

struct SchedulerAccess {
  static std::byte* storage(const Scheduler& scheduler) { return const_cast<std::byte*>(scheduler.storage_); }
};

Scheduler::Scheduler(const JobHooks& hooks) {
  static_assert(sizeof(Exchange) <= sizeof storage_ && alignof(Exchange) <= alignof(Scheduler));
  static_assert(std::is_trivially_destructible_v<Exchange>);
  new (storage_) Exchange(hooks);
}

int Scheduler::threads() const { return Exchange::of(*this).hooks().threads; }

bool Scheduler::drained() const { return Exchange::of(*this).ledger.drained(); }

void Scheduler::job_dropped(void* argument) { Exchange::of(*this).drop_job(argument); }

namespace runtime {

Exchange& Exchange::of(const Scheduler& scheduler) {
  return *std::launder(reinterpret_cast<Exchange*>(SchedulerAccess::storage(scheduler)));
}

void SchedulerOwner::adopt(Scheduler& scheduler) { Exchange::of(scheduler).owner = this; }

SchedulerHold::SchedulerHold(Scheduler* scheduler) {
  if (scheduler) owner_ = Exchange::of(*scheduler).owner;
  if (owner_) ++owner_->holders;
}

}  // namespace runtime
}  // namespace sennet
