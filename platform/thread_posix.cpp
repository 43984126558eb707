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
    State& state = *static_cast<State*>(self);
    pthread_mutex_lock(&state.mutex);
    while (!state.stopping) {
      if (state.requests == 0) {
        pthread_cond_wait(&state.wake, &state.mutex);
        continue;
      }
      --state.requests;
      const Job next = state.job;
      void* next_argument = state.argument;
      pthread_mutex_unlock(&state.mutex);
      next(next_argument);
      pthread_mutex_lock(&state.mutex);
    }
    pthread_mutex_unlock(&state.mutex);
    return nullptr;
  }
};

SleepingThreads::SleepingThreads() : state_(new(storage_) State) { static_assert(sizeof(State) <= sizeof storage_); }

SleepingThreads::~SleepingThreads() {
  State& state = *state_;
  pthread_mutex_lock(&state.mutex);
  state.stopping = true;
  pthread_mutex_unlock(&state.mutex);
  pthread_cond_broadcast(&state.wake);
  for (int i = 0; i < state.count; ++i) pthread_join(state.threads[i], nullptr);
  pthread_cond_destroy(&state.wake);
  pthread_mutex_destroy(&state.mutex);
}

bool SleepingThreads::start(int count) {
  for (State& state = *state_; state.count < count; ++state.count) {
    if (state.count == kMaxCount || pthread_create(&state.threads[state.count], nullptr, State::serve, &state) != 0)
      return false;
  }
  return true;
}

void SleepingThreads::request(Job job, void* argument) {
  State& state = *state_;
  pthread_mutex_lock(&state.mutex);
  state.job = job;
  state.argument = argument;
  ++state.requests;
  pthread_mutex_unlock(&state.mutex);
  pthread_cond_signal(&state.wake);
}

void yield_thread() { sched_yield(); }

}  // namespace sennet::platform
