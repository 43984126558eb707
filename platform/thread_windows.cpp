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
    State& s = *static_cast<State*>(self);
    while (WaitForSingleObject(s.requests, INFINITE) == WAIT_OBJECT_0) {
      AcquireSRWLockShared(&s.lock);
      const Job next = s.job;
      void* next_argument = s.argument;
      ReleaseSRWLockShared(&s.lock);
      if (!next) break;
      next(next_argument);
    }
    return 0;
  }
};

SleepingThreads::SleepingThreads() : state_(new(storage_) State) { static_assert(sizeof(State) <= sizeof storage_); }

SleepingThreads::~SleepingThreads() {
  State& s = *state_;
  if (s.count > 0) s.post(nullptr, nullptr, s.count);
  for (int i = 0; i < s.count; ++i) {
    WaitForSingleObject(s.threads[i], INFINITE);
    CloseHandle(s.threads[i]);
  }
  if (s.requests) CloseHandle(s.requests);
}

bool SleepingThreads::start(int count) {
  for (State& s = *state_; s.count < count; ++s.count) {
    if (s.count == kMaxCount || !s.requests) return false;
    s.threads[s.count] = reinterpret_cast<HANDLE>(_beginthreadex(nullptr, 0, State::serve, &s, 0, nullptr));
    if (!s.threads[s.count]) return false;
  }
  return true;
}

void SleepingThreads::request(Job job, void* argument) { state_->post(job, argument, 1); }

void yield_thread() { SwitchToThread(); }

}  // namespace sennet::platform
