// Creates and destroys workers, and reserves their memory.
#include "c_api/worker_handle.h"

#include <memory>

using namespace sennet;
using namespace sennet::c_api;

namespace {

constexpr size_t kHandleAlignment = alignof(Shape);
static_assert(alignof(sennet_worker) <= kHandleAlignment && alignof(CustomLayer) <= kHandleAlignment);
constexpr size_t kHeaderBytes = runtime::round_up(sizeof(sennet_worker), kHandleAlignment);

struct DestroyWorker {
  void operator()(sennet_worker* worker) const { sennet_worker_destroy(worker); }
};
using OwnedWorker = std::unique_ptr<sennet_worker, DestroyWorker>;

/// A handle that has no worker yet, and the options for one, which point into it.
struct Draft {
  OwnedWorker handle;
  WorkerOptions options;
};

template <class T>
std::span<T> carve(std::byte*& next, int count) {
  T* first = reinterpret_cast<T*>(next);
  next += sizeof(T) * static_cast<size_t>(count);
  return {first, std::uninitialized_value_construct_n(first, count)};
}

WorkerOptions options_from_c(const sennet_worker_options& given) {
  WorkerOptions options;
  options.allocator = from_c(given.allocator);
  if (sennet_scheduler* scheduler = given.scheduler) {
    options.jobs = scheduler->hooked ? &*scheduler->hooked : scheduler->pool.scheduler();
  }
  options.isa = static_cast<Isa>(given.isa);
  options.seed = given.seed;
  options.clock = {given.clock.nanoseconds, given.clock.user};
  options.profiler = {given.profiler.begin, given.profiler.end, given.profiler.user};
  set_if_given(options.max_memory, given.max_memory);
  set_if_given(options.max_loop_iterations, given.max_loop_iterations);
  set_if_given(options.max_work, given.max_work);
  return options;
}

/// Takes memory from the front of `block`, which then shrinks.
Result<void*> take_from(std::span<std::byte>& block, size_t size) {
  void* start = block.data();
  size_t space = block.size();
  if (!std::align(kHandleAlignment, size, start, space)) {
    return Status(ErrorCode::out_of_memory, "the block is too small: ask sennet_worker_block_size");
  }
  block = block.last(space - size);
  return start;
}

/// In `block` if there is one, and from the allocator otherwise.
Result<Draft> make_draft(const sennet_model* model, const sennet_worker_options& given, std::span<std::byte>* block) {
  if (!model) return null_argument("the model");
  const int layer_count = given.custom_layer_count;
  if (!is_array(given.custom_layers, layer_count)) return null_argument("the list of custom layers");
  const int input_count = model->model.input_count();
  const size_t size = kHeaderBytes + sizeof(Shape) * static_cast<size_t>(input_count) +
                      (sizeof(sennet_custom_layer) + sizeof(CustomLayer)) * static_cast<size_t>(layer_count);
  WorkerOptions options = options_from_c(given);
  const Result<void*> memory =
      block ? take_from(*block, size) : allocate_handle(options.allocator, size, kHandleAlignment);
  if (!memory) return memory.status();

  std::byte* next = static_cast<std::byte*>(*memory) + kHeaderBytes;
  OwnedWorker handle(new (*memory) sennet_worker{Worker(), options.allocator, size, block != nullptr,
                                                 model->model.layer_count(), carve<Shape>(next, input_count)});
  const std::span<sennet_custom_layer> copies = carve<sennet_custom_layer>(next, layer_count);
  const std::span<CustomLayer> adapters = carve<CustomLayer>(next, layer_count);
  for (int i = 0; i < layer_count; ++i) {
    copies[i] = given.custom_layers[i];
    adapters[i] = from_c(copies[i]);
  }
  options.custom_layers = adapters;
  return Draft{std::move(handle), options};
}

Result<sennet_worker*> finish(Draft& draft, Result<Worker> worker) {
  if (!worker) return worker.status();
  draft.handle->worker = *std::move(worker);
  return draft.handle.release();
}

Result<std::span<const Shape>> convert_shapes(sennet_worker& handle, const sennet_shape* shapes, int32_t count) {
  if (!is_array(shapes, count)) return null_argument("the list of shapes");
  if (static_cast<size_t>(count) > handle.shapes.size()) {
    return Status(ErrorCode::invalid_argument, "there are more shapes than the model has inputs");
  }
  for (int i = 0; i < count; ++i) handle.shapes[i] = from_c(shapes[i]);
  return std::span<const Shape>(handle.shapes.first(static_cast<size_t>(count)));
}

Result<size_t> measure_block(const sennet_model* model, const sennet_shape* largest, int32_t count,
                             const sennet_worker_options* given) {
  const Result<sennet_worker_options> options = read_options(given);
  if (!options) return options.status();
  const Result<Draft> draft = make_draft(model, *options, nullptr);
  if (!draft) return draft.status();
  const auto shapes = convert_shapes(*draft->handle, largest, count);
  if (!shapes) return shapes.status();
  const Result<size_t> size = Worker::block_size(model->model, *shapes, draft->options);
  if (!size) return size.status();
  return kHandleAlignment - 1 + draft->handle->size + *size;
}

}  // namespace

sennet_code sennet_worker_create(const sennet_model* model, const sennet_worker_options* options,
                                 sennet_worker** worker, sennet_error* error) {
  return create_handle(options, worker, error, [&](const sennet_worker_options& given) -> Result<sennet_worker*> {
    Result<Draft> draft = make_draft(model, given, nullptr);
    if (!draft) return draft.status();
    return finish(*draft, Worker::create(model->model, draft->options));
  });
}

sennet_code sennet_worker_block_size(const sennet_model* model, const sennet_shape* largest, int32_t count,
                                     const sennet_worker_options* options, size_t* size, sennet_error* error) {
  if (!size) return report(null_argument("the place for the size"), error);
  const Result<size_t> measured = measure_block(model, largest, count, options);
  *size = *measured;
  return report(measured.status(), error);
}

sennet_code sennet_worker_create_in(void* block, size_t size, const sennet_model* model, const sennet_shape* largest,
                                    int32_t count, const sennet_worker_options* options, sennet_worker** worker,
                                    sennet_error* error) {
  return create_handle(options, worker, error, [&](const sennet_worker_options& given) -> Result<sennet_worker*> {
    std::span<std::byte> rest = bytes_of(block, size);
    Result<Draft> draft = make_draft(model, given, &rest);
    if (!draft) return draft.status();
    const auto shapes = convert_shapes(*draft->handle, largest, count);
    if (!shapes) return shapes.status();
    return finish(*draft, Worker::create_in(rest, model->model, *shapes, draft->options));
  });
}

void sennet_worker_destroy(sennet_worker* worker) {
  if (!worker) return;
  const Allocator allocator = worker->allocator;
  const size_t allocated = worker->in_callers_block ? 0 : worker->size;
  worker->~sennet_worker();
  if (allocated > 0) runtime::release(allocator, worker, allocated);
}

sennet_code sennet_worker_reserve(sennet_worker* worker, const sennet_shape* largest, int32_t count,
                                  sennet_error* error) {
  if (!worker) return report(null_argument("the worker"), error);
  const auto shapes = convert_shapes(*worker, largest, count);
  return report(shapes ? worker->worker.reserve(*shapes) : shapes.status(), error);
}
