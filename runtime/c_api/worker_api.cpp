#include "c_api/worker_handle.h"

// The calls on a worker that exists, in C. Each forwards to Worker, which checks the arguments. worker_handle.cpp has
// those that need the handle's own memory.

using namespace sennet;
using namespace sennet::c_api;

namespace {

sennet_code step_worker(sennet_worker* worker, const Budget& budget, sennet_progress* progress, sennet_error* error) {
  const Result<Progress> result = worker_of(worker).step(budget);
  if (progress) *progress = {.done = result->done, .fraction = result->fraction};
  return report(result.status(), error);
}

}  // namespace

sennet_code sennet_worker_set_input(sennet_worker* worker, int32_t index, const sennet_tensor* tensor,
                                    sennet_error* error) {
  if (!tensor) return report(null_argument("the tensor"), error);
  return report(worker_of(worker).set_input(index, from_c(*tensor)), error);
}

sennet_code sennet_worker_bind_output(sennet_worker* worker, int32_t index, void* memory, size_t size,
                                      sennet_error* error) {
  return report(worker_of(worker).bind_output(index, memory, size), error);
}

sennet_code sennet_worker_prepare(sennet_worker* worker, sennet_error* error) {
  return report(worker_of(worker).prepare(), error);
}

sennet_code sennet_worker_run(sennet_worker* worker, sennet_error* error) {
  return report(worker_of(worker).run(), error);
}

int32_t sennet_worker_output(const sennet_worker* worker, int32_t index, sennet_tensor* tensor) {
  return write_tensor(worker_of(worker).output(index), tensor);
}

sennet_code sennet_worker_start(sennet_worker* worker, sennet_error* error) {
  return report(worker_of(worker).start(), error);
}

sennet_code sennet_worker_step(sennet_worker* worker, int64_t nanoseconds, sennet_progress* progress,
                               sennet_error* error) {
  return step_worker(worker, std::chrono::nanoseconds(nanoseconds), progress, error);
}

sennet_code sennet_worker_step_work(sennet_worker* worker, int64_t work, sennet_progress* progress,
                                    sennet_error* error) {
  return step_worker(worker, Budget::of_work(work), progress, error);
}

void sennet_worker_cancel(sennet_worker* worker) { worker_of(worker).cancel(); }
int32_t sennet_worker_running(const sennet_worker* worker) { return worker_of(worker).running(); }
void sennet_worker_seed(sennet_worker* worker, uint64_t seed) { worker_of(worker).seed(seed); }

void sennet_worker_set_random_streams(sennet_worker* worker, const uint64_t* streams, size_t count) {
  worker_of(worker).set_random_streams(span_of(streams, count));
}

sennet_code sennet_worker_reset_state(sennet_worker* worker, sennet_error* error) {
  return report(worker_of(worker).reset_state(), error);
}

sennet_code sennet_worker_reset_state_row(sennet_worker* worker, int64_t row, sennet_error* error) {
  return report(worker_of(worker).reset_state(row), error);
}

size_t sennet_worker_state_size(const sennet_worker* worker) { return worker_of(worker).state_size(); }

sennet_code sennet_worker_save_state(const sennet_worker* worker, void* buffer, size_t size, sennet_error* error) {
  return report(worker_of(worker).save_state(bytes_of(buffer, size)), error);
}

sennet_code sennet_worker_restore_state(sennet_worker* worker, const void* buffer, size_t size, sennet_error* error) {
  return report(worker_of(worker).restore_state(bytes_of(buffer, size)), error);
}

int64_t sennet_worker_state_length(const sennet_worker* worker) { return worker_of(worker).state_length(); }
int64_t sennet_worker_state_capacity(const sennet_worker* worker) { return worker_of(worker).state_capacity(); }

sennet_code sennet_worker_truncate_state(sennet_worker* worker, int64_t length, sennet_error* error) {
  return report(worker_of(worker).truncate_state(length), error);
}

size_t sennet_worker_state_row_size(const sennet_worker* worker) { return worker_of(worker).state_row_size(); }

sennet_code sennet_worker_read_state_row(const sennet_worker* worker, int64_t row, void* buffer, size_t size,
                                         sennet_error* error) {
  return report(worker_of(worker).read_state_row(row, bytes_of(buffer, size)), error);
}

sennet_code sennet_worker_write_state_row(sennet_worker* worker, int64_t row, const void* buffer, size_t size,
                                          sennet_error* error) {
  return report(worker_of(worker).write_state_row(row, bytes_of(buffer, size)), error);
}

sennet_code sennet_worker_move_state_row(sennet_worker* worker, int64_t from, int64_t to, sennet_error* error) {
  return report(worker_of(worker).move_state_row(from, to), error);
}

sennet_isa sennet_worker_isa(const sennet_worker* worker) { return static_cast<sennet_isa>(worker_of(worker).isa()); }
int32_t sennet_worker_threads(const sennet_worker* worker) { return worker_of(worker).threads(); }
uint32_t sennet_worker_arithmetic_version(const sennet_worker* worker) {
  return worker_of(worker).arithmetic_version();
}
size_t sennet_worker_arena_bytes(const sennet_worker* worker) { return worker_of(worker).arena_bytes(); }
size_t sennet_worker_data_sized_bytes(const sennet_worker* worker) { return worker_of(worker).data_sized_bytes(); }

size_t sennet_worker_memory_bytes(const sennet_worker* worker) {
  return worker ? worker->size + worker->worker.memory_bytes() : 0;
}

int32_t sennet_worker_layer_stats(const sennet_worker* worker, int32_t layer, sennet_layer_stats* stats) {
  if (!worker || !is_index_below(layer, worker->layer_count)) return 0;
  const LayerStats found = worker->worker.layer_stats(layer);
  const sennet_layer_stats converted = {.live_bytes = found.live_bytes,
                                        .flops = found.flops,
                                        .type = static_cast<sennet_type>(found.type),
                                        .shape = to_c(found.shape)};
  return write_info(converted, stats);
}
