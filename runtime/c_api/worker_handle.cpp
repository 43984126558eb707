#include "c_api/worker_handle.h"

#include <memory>

#include "platform/assert.h"

// Creates and destroys workers, and reserves their memory. The C++ options must point at converted custom layers that
// last as long as the worker, so the handle that holds them is made first, as a Draft, and gets its worker afterwards.

using namespace sennet;
using namespace sennet::c_api;

namespace {

constexpr size_t kHandleAlignment = alignof(Shape);
static_assert(alignof(sennet_worker) <= kHandleAlignment && alignof(CustomLayer) <= kHandleAlignment);
/// Where the handle's arrays start.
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

/// Makes an array at `next`, and moves that past it.
template <class T>
std::span<T> carve(std::byte*& next, int count) {
  T* first = reinterpret_cast<T*>(next);
  next += sizeof(T) * static_cast<size_t>(count);
  return {first, std::uninitialized_value_construct_n(first, count)};
}

/// All but the custom layers.
WorkerOptions worker_options_from_c(const sennet_worker_options& given) {
  WorkerOptions options;
  options.allocator = from_c(given.allocator);
  if (given.scheduler) options.jobs = &given.scheduler->scheduler();
  options.isa = static_cast<Isa>(given.isa);
  options.seed = given.seed;
  options.clock = {.nanoseconds = given.clock.nanoseconds, .user = given.clock.user};
  options.profiler = {.begin = given.profiler.begin, .end = given.profiler.end, .user = given.profiler.user};
  set_if_given(options.max_memory, given.max_memory);
  set_if_given(options.max_loop_iterations, given.max_loop_iterations);
  set_if_given(options.max_work, given.max_work);
  options.state_capacity = given.state_capacity;
  options.data_sized_memory = given.data_sized_memory;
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

/// Copies the host's custom layers to `next`, and returns adapters that point at the copies.
std::span<const CustomLayer> keep_custom_layers(const sennet_worker_options& given, std::byte*& next) {
  const int count = given.custom_layer_count;
  const std::span<sennet_custom_layer> copies = carve<sennet_custom_layer>(next, count);
  const std::span<CustomLayer> adapters = carve<CustomLayer>(next, count);
  for (int i = 0; i < count; ++i) {
    copies[i] = given.custom_layers[i];
    adapters[i] = from_c(copies[i]);
  }
  return adapters;
}

/// In `block` if there is one, and from the allocator otherwise.
Result<Draft> make_draft(const sennet_model* model, const sennet_worker_options& given, std::span<std::byte>* block) {
  if (!model) return null_argument("the model");
  if (!is_array(given.custom_layers, given.custom_layer_count)) return null_argument("the list of custom layers");
  WorkerOptions options = worker_options_from_c(given);

  const int input_count = model->model.input_count();
  const size_t shape_bytes = sizeof(Shape) * static_cast<size_t>(input_count);
  const size_t custom_bytes =
      (sizeof(sennet_custom_layer) + sizeof(CustomLayer)) * static_cast<size_t>(given.custom_layer_count);
  const size_t size = kHeaderBytes + shape_bytes + custom_bytes;
  const Result<void*> memory =
      block ? take_from(*block, size) : allocate_handle(options.allocator, size, kHandleAlignment);
  if (!memory) return memory.status();

  auto* const start = static_cast<std::byte*>(*memory);
  std::byte* next = start + kHeaderBytes;
  OwnedWorker handle(new (start) sennet_worker{.allocator = options.allocator,
                                               .size = size,
                                               .in_callers_block = block != nullptr,
                                               .layer_count = model->model.layer_count(),
                                               .shapes = carve<Shape>(next, input_count)});
  options.custom_layers = keep_custom_layers(given, next);
  SENNET_ASSERT(next == start + size);
  return Draft{std::move(handle), options};
}

/// Gives the draft its worker, and the caller the handle. After an error the draft keeps the handle, and destroys it.
Result<sennet_worker*> finish(Draft& draft, Result<Worker> worker) {
  if (!worker) return worker.status();
  draft.handle->worker = *std::move(worker);
  return draft.handle.release();
}

/// The result lies in the handle, until the next call.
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
  // The block may have any alignment.
  return kHandleAlignment - 1 + draft->handle->size + *size;
}

Result<sennet_worker*> create_on_heap(const sennet_model* model, const sennet_worker_options& given) {
  Result<Draft> draft = make_draft(model, given, nullptr);
  if (!draft) return draft.status();
  return finish(*draft, Worker::create(model->model, draft->options));
}

/// The handle takes the front of the block, and the worker the rest.
Result<sennet_worker*> create_in_block(std::span<std::byte> block, const sennet_model* model,
                                       const sennet_shape* largest, int32_t count, const sennet_worker_options& given) {
  Result<Draft> draft = make_draft(model, given, &block);
  if (!draft) return draft.status();
  const auto shapes = convert_shapes(*draft->handle, largest, count);
  if (!shapes) return shapes.status();
  return finish(*draft, Worker::create_in(block, model->model, *shapes, draft->options));
}

}  // namespace

sennet_code sennet_worker_create(const sennet_model* model, const sennet_worker_options* options,
                                 sennet_worker** worker, sennet_error* error) {
  return create_handle(options, worker, error,
                       [&](const sennet_worker_options& given) { return create_on_heap(model, given); });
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
  return create_handle(options, worker, error, [&](const sennet_worker_options& given) {
    return create_in_block(bytes_of(block, size), model, largest, count, given);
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
  if (!shapes) return report(shapes.status(), error);
  return report(worker->worker.reserve(*shapes), error);
}
