#include <process.h>
#include <windows.h>

#include <new>

#include "platform/thread.h"

namespace sennet::platform {

struct SleepingThreads::State {
  HANDLE requests = CreateSemaphoreW(nullptr, 0, MAXLONG, nullptr);
  HANDLE threads[kMaxCount] = {};
  int count = 0;
  SRWLOCK lock = SRWLOCK_INIT;
  /// Null tells the threads to end.
  Job job = nullptr;
  void* argument = nullptr;

  void post(Job next, void* next_argument, int times) {
    AcquireSRWLockExclusive(&lock);
    job = next;
    argument = next_argument;
    ReleaseSRWLockExclusive(&lock);
    ReleaseSemaphore(requests, times, nullptr);
  }

  static unsigned __stdcall serve(void* self) {
    State& state = *static_cast<State*>(self);
    while (WaitForSingleObject(state.requests, INFINITE) == WAIT_OBJECT_0) {
      AcquireSRWLockShared(&state.lock);
      const Job next = state.job;
      void* next_argument = state.argument;
      ReleaseSRWLockShared(&state.lock);
      if (!next) break;
      next(next_argument);
    }
    return 0;
  }
};

SleepingThreads::SleepingThreads() : state_(new(storage_) State) { static_assert(sizeof(State) <= sizeof storage_); }

SleepingThreads::~SleepingThreads() {
  State& state = *state_;
  if (state.count > 0) state.post(nullptr, nullptr, state.count);
  for (int i = 0; i < state.count; ++i) {
    WaitForSingleObject(state.threads[i], INFINITE);
    CloseHandle(state.threads[i]);
  }
  if (state.requests) CloseHandle(state.requests);
}

bool SleepingThreads::start(int count) {
  for (State& state = *state_; state.count < count; ++state.count) {
    if (state.count == kMaxCount || !state.requests) return false;
    state.threads[state.count] = reinterpret_cast<HANDLE>(_beginthreadex(nullptr, 0, State::serve, &state, 0, nullptr));
    if (!state.threads[state.count]) return false;
  }
  return true;
}

void SleepingThreads::request(Job job, void* argument) { state_->post(job, argument, 1); }

void yield_thread() { SwitchToThread(); }

}  // namespace sennet::platform
