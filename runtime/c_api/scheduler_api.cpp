#include "c_api/handles.h"

// Schedulers in C. One handle stands for both a ThreadPool and a Scheduler with hooks. In C++ the host keeps the latter
// alive for its workers. Here its memory is Sennet's, so the handle lasts until the last of them has ended.

using namespace sennet;
using namespace sennet::c_api;

namespace {

JobHooks hooks_from_c(const sennet_scheduler_options& options, int threads) {
  return {.submit = options.submit,
          .yield = options.yield,
          .user = options.user,
          .threads = threads,
          .runs_every_job = options.runs_every_job != 0};
}

void destroy_scheduler(void* handle) { destroy_handle(static_cast<sennet_scheduler*>(handle)); }

Result<sennet_scheduler*> create_scheduler(const sennet_scheduler_options& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return Status(ErrorCode::invalid_argument, "a scheduler has from 1 to 64 threads");
  }
  const int threads = std::max(options.threads, 1);
  const Allocator allocator = from_c(options.allocator);
  Result<ThreadPool> pool = options.submit ? ThreadPool() : ThreadPool::create(threads, allocator);
  if (!pool) return pool.status();

  const Result<void*> memory = allocate_handle(allocator, sizeof(sennet_scheduler), alignof(sennet_scheduler));
  if (!memory) return memory.status();
  auto* handle = new (*memory) sennet_scheduler{.allocator = allocator, .pool = *std::move(pool)};
  handle->owner.object = handle;
  handle->owner.destroy = destroy_scheduler;
  if (options.submit) {
    handle->hooked.emplace(hooks_from_c(options, threads));
    handle->owner.adopt(*handle->hooked);
  }
  return handle;
}

}  // namespace

sennet_code sennet_scheduler_create(const sennet_scheduler_options* options, sennet_scheduler** scheduler,
                                    sennet_error* error) {
  return create_handle(options, scheduler, error, create_scheduler);
}

int32_t sennet_scheduler_drained(const sennet_scheduler* scheduler) {
  if (!scheduler) return 1;
  return scheduler->scheduler().drained();
}

void sennet_scheduler_job_dropped(sennet_scheduler* scheduler, void* argument) {
  if (scheduler && scheduler->hooked) scheduler->hooked->job_dropped(argument);
}

void sennet_scheduler_destroy(sennet_scheduler* scheduler) {
  if (scheduler) scheduler->owner.release();
}
