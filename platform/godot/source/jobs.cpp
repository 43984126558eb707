#include "source/jobs.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "glue/variant.h"

namespace sennet::godot {
namespace {

/// Leaves the other cores of a large machine to rendering and physics.
constexpr int64_t kMostThreadsByDefault = 4;

std::mutex mutex;
/// By their number of threads. They outlive the workers, since a job may start after its worker has ended.
std::map<int, Scheduler> schedulers;
/// The pool frees a task only when somebody waits for it.
std::vector<int64_t> tasks;

void submit(void* /*user*/, void (*job)(void*), void* argument) {
  const Variant pool = Variant::singleton("WorkerThreadPool");
  const int64_t task = engine.worker_thread_pool_add_native_task(pool.object(), job, argument, /*high_priority=*/true,
                                                                 String("Sennet").get());
  const std::lock_guard lock(mutex);
  std::erase_if(tasks, [&](int64_t earlier) {
    const bool is_done = pool.call("is_task_completed", {earlier}).as<bool>();
    if (is_done) pool.call("wait_for_task_completion", {earlier});
    return is_done;
  });
  tasks.push_back(task);
}

}  // namespace

Scheduler* scheduler_for(int64_t threads) {
  if (threads == 0) {
    threads = std::min(Variant::singleton("OS").call("get_processor_count").as<int64_t>(), kMostThreadsByDefault);
  }
  if (threads <= 1) return nullptr;
  const JobHooks hooks = {.submit = submit,
                          .yield = [](void*) { std::this_thread::yield(); },
                          .threads = static_cast<int>(std::min<int64_t>(threads, kMaxThreads)),
                          .runs_every_job = true};
  const std::lock_guard lock(mutex);
  return &schedulers.try_emplace(hooks.threads, hooks).first->second;
}

void finish_jobs() {
  const std::lock_guard lock(mutex);
  for (const int64_t task : tasks) Variant::singleton("WorkerThreadPool").call("wait_for_task_completion", {task});
  tasks.clear();
}

}  // namespace sennet::godot
