#include <algorithm>

#include "core/memory.h"
#include "core/message.h"
#include "platform/thread.h"
#include "run/scheduler_owner.h"
#include "sennet/scheduler.h"

// A job system for a host that has none: a Scheduler whose hooks wake sleeping threads. It uses only the hooks that any
// host has, and lasts until both its handle and the last of its workers have ended.
namespace sennet {

struct ThreadPool::State {
  Scheduler scheduler;
  // After the scheduler, so that the threads end first.
  platform::SleepingThreads threads;
  Allocator allocator;
  runtime::SchedulerOwner owner;

  State(int count, const Allocator& source)
      : scheduler({.submit = submit, .yield = give_way, .user = this, .threads = count, .runs_every_job = true}),
        allocator(source),
        owner{destroy, this} {
    owner.adopt(scheduler);
  }

  static void submit(void* self, void (*job)(void*), void* argument) {
    static_cast<State*>(self)->threads.request(job, argument);
  }

  static void give_way(void*) { platform::yield_thread(); }

  static void destroy(void* self) {
    auto* state = static_cast<State*>(self);
    const Allocator source = state->allocator;
    state->~State();
    runtime::release(source, state, sizeof(State));
  }
};

Result<ThreadPool> ThreadPool::create(int threads, const Allocator& allocator) {
  if (threads < 1 || threads > kMaxThreads) {
    return runtime::error(ErrorCode::invalid_argument, "found {} threads, expected 1 to {}", threads, kMaxThreads);
  }
  runtime::Heap heap(allocator, UINT64_MAX);
  std::byte* memory = heap.take(sizeof(State));
  if (!memory) return heap.failure();
  ThreadPool pool;
  pool.state_ = new (memory) State(threads, allocator);
  // The thread that runs a worker is one of them.
  if (!pool.state_->threads.start(threads - 1)) {
    return Status(ErrorCode::unsupported, "the system refused to start a thread");
  }
  return pool;
}

ThreadPool::ThreadPool(ThreadPool&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

ThreadPool& ThreadPool::operator=(ThreadPool&& other) noexcept {
  ThreadPool taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

ThreadPool::~ThreadPool() {
  if (state_) state_->owner.release();
}

Scheduler* ThreadPool::scheduler() const { return state_ ? &state_->scheduler : nullptr; }

}  // namespace sennet
