#include <pthread.h>
#include <sched.h>

#include <new>

#include "platform/thread.h"

namespace sennet::platform {

struct SleepingThreads::State {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
  pthread_t threads[kMaxCount] = {};
  int count = 0;
  int requests = 0;
  bool stopping = false;
  Job job = nullptr;
  void* argument = nullptr;

  static void* serve(void* self) {
    State& s = *static_cast<State*>(self);
    pthread_mutex_lock(&s.mutex);
    while (!s.stopping) {
      if (s.requests == 0) {
        pthread_cond_wait(&s.wake, &s.mutex);
        continue;
      }
      --s.requests;
      const Job next = s.job;
      void* next_argument = s.argument;
      pthread_mutex_unlock(&s.mutex);
      next(next_argument);
      pthread_mutex_lock(&s.mutex);
    }
    pthread_mutex_unlock(&s.mutex);
    return nullptr;
  }
};

SleepingThreads::SleepingThreads() : state_(new(storage_) State) { static_assert(sizeof(State) <= sizeof storage_); }

SleepingThreads::~SleepingThreads() {
  State& s = *state_;
  pthread_mutex_lock(&s.mutex);
  s.stopping = true;
  pthread_mutex_unlock(&s.mutex);
  pthread_cond_broadcast(&s.wake);
  for (int i = 0; i < s.count; ++i) pthread_join(s.threads[i], nullptr);
  pthread_cond_destroy(&s.wake);
  pthread_mutex_destroy(&s.mutex);
}

bool SleepingThreads::start(int count) {
  for (State& s = *state_; s.count < count; ++s.count) {
    if (s.count == kMaxCount || pthread_create(&s.threads[s.count], nullptr, State::serve, &s) != 0) return false;
  }
  return true;
}

void SleepingThreads::request(Job job, void* argument) {
  State& s = *state_;
  pthread_mutex_lock(&s.mutex);
  s.job = job;
  s.argument = argument;
  ++s.requests;
  pthread_mutex_unlock(&s.mutex);
  pthread_cond_signal(&s.wake);
}

void yield_thread() { sched_yield(); }

}  // namespace sennet::platform
