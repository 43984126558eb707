#include "layers/custom.h"
#include "worker/worker_state.h"

// How a Worker gets and gives up its memory.
namespace sennet {

using namespace runtime;

namespace {

/// Hands out a block from front to back, and takes back only the last piece. It lives at the block's start.
struct BlockAllocator {
  std::byte* start;
  size_t size, used;

  static size_t padded(size_t bytes) { return round_up(bytes, kAlignment); }

  Allocator as_allocator() {
    const auto take = [](void* user, size_t bytes, size_t) -> void* {
      auto& self = *static_cast<BlockAllocator*>(user);
      return padded(bytes) > self.size - self.used ? nullptr
                                                   : self.start + std::exchange(self.used, self.used + padded(bytes));
    };
    const auto give_back = [](void* user, void* memory, size_t bytes) {
      auto& self = *static_cast<BlockAllocator*>(user);
      if (static_cast<std::byte*>(memory) + padded(bytes) == self.start + self.used) self.used -= padded(bytes);
    };
    return {take, give_back, this};
  }
};

Status check_custom_layers(const Asset& asset, std::span<const CustomLayer> registered) {
  for (size_t i = 0; i < asset.layers().size(); ++i) {
    if (static_cast<LayerType>(asset.layers()[i].type) != LayerType::Custom) continue;
    const TensorView names = asset.constant(asset.layer(i).inputs[0]);
    if (find_custom_layer(registered, names)) continue;
    CustomNames parts(names);
    const std::string_view domain = parts.next(), name = parts.next();
    return error(ErrorCode::unsupported,
                 "the model needs the custom operator {} of domain {}; add it to WorkerOptions::custom_layers", name,
                 domain);
  }
  return {};
}

Result<Worker> create_reserved(const Model& model, std::span<const Shape> largest, WorkerOptions options,
                               const Allocator& allocator) {
  options.allocator = allocator;
  Result<Worker> worker = Worker::create(model, options);
  if (!worker) return worker;
  if (const Status status = worker->reserve(largest); !status) return status;
  return worker;
}

}  // namespace

Worker::State::State(const Model& network, const WorkerOptions& settings, const KernelChoice& kernel_choice,
                     const Heap& source)
    : model(ModelAccess::share(network)),
      scheduler_hold(settings.jobs),
      options(settings),
      choice(kernel_choice),
      heap(source),
      tables(heap),
      plan(Asset(model.bytes()), heap, *choice.kernels, options.jobs ? options.jobs->threads() : 1, options.max_work),
      carried(plan),
      executor(plan, *choice.kernels, options) {}

Worker::State::~State() {
  for (Input& input : inputs) input.copy.discard(heap);
}

bool Worker::State::initialize() {
  const Asset& asset = plan.asset;
  auto* input_table = tables.array<Input>(asset.inputs().size());
  auto* output_table = tables.array<BoundOutput>(asset.outputs().size());
  auto* custom_layers = tables.array<CustomLayer>(options.custom_layers.size());
  if (!input_table || !output_table || !custom_layers) return false;
  inputs = {input_table, asset.inputs().size()};
  outputs = {output_table, asset.outputs().size()};
  std::copy(options.custom_layers.begin(), options.custom_layers.end(), custom_layers);
  options.custom_layers = {custom_layers, options.custom_layers.size()};
  if (!plan.initialize(options.custom_layers) || !carried.initialize(tables)) return false;

  for (int i = 0; i < std::ssize(inputs); ++i) {
    const TensorView tensor = asset.input_default(i);
    if (tensor && carried.index_of_input(i) < 0) bind_input(i, tensor);
  }
  return true;
}

Result<Worker> Worker::create(const Model& model, const WorkerOptions& options) {
  if (model.bytes().empty()) return Status(ErrorCode::invalid_argument, "the model is empty");
  const KernelChoice choice = choose_kernels(options.isa);
  if (!choice.kernels)
    return error(ErrorCode::unsupported, "this CPU or this build has no '{}' kernels", isa_name(options.isa));
  const Asset asset(model.bytes());
  if (const Status status = check_custom_layers(asset, options.custom_layers); !status) return status;

  Heap heap(options.allocator, options.max_memory);
  std::byte* memory = heap.take(sizeof(State));
  if (!memory) return heap.failure();
  Worker worker;
  worker.state_ = new (memory) State(model, options, choice, heap);
  if (!worker.state_->initialize()) return worker.state_->heap.failure();
  return worker;
}

Result<size_t> Worker::block_size(const Model& model, std::span<const Shape> largest, const WorkerOptions& options) {
  struct Meter {
    Allocator inner;
    size_t total = 2 * kAlignment;  // For aligning the block, and for its allocator.
  } meter = {options.allocator};
  const auto take = [](void* user, size_t bytes, size_t alignment) {
    static_cast<Meter*>(user)->total += BlockAllocator::padded(bytes);
    return allocate(static_cast<Meter*>(user)->inner, bytes, alignment);
  };
  const auto give_back = [](void* user, void* memory, size_t bytes) {
    release(static_cast<Meter*>(user)->inner, memory, bytes);
  };
  const Result<Worker> worker = create_reserved(model, largest, options, {take, give_back, &meter});
  return worker ? Result<size_t>(meter.total) : worker.status();
}

Result<Worker> Worker::create_in(std::span<std::byte> block, const Model& model, std::span<const Shape> largest,
                                 const WorkerOptions& options) {
  if (block.size() < 2 * kAlignment)
    return error(ErrorCode::out_of_memory, "out of memory: a block of {} bytes is too small", block.size());
  block = block.subspan((0 - reinterpret_cast<uintptr_t>(block.data())) % kAlignment);
  auto* allocator = new (block.data()) BlockAllocator{block.data(), block.size(), kAlignment};
  return create_reserved(model, largest, options, allocator->as_allocator());
}

Worker::Worker(Worker&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

Worker& Worker::operator=(Worker&& other) noexcept {
  Worker taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

Worker::~Worker() {
  if (!state_) return;
  const Allocator allocator = state_->options.allocator;
  state_->~State();
  release(allocator, state_, sizeof(State));
}

Status Worker::reserve(std::span<const Shape> largest) {
  if (Status status = State::check_idle(state_); !status) return status;
  State& s = *state_;
  s.prepared = false;
  for (size_t i = 0; i < std::max(s.inputs.size(), largest.size()); ++i) {
    if (s.carried.index_of_input(static_cast<int>(i)) >= 0) continue;
    const TensorView fallback = s.plan.asset.input_default(i);
    if (i >= s.inputs.size() || (i >= largest.size() && !fallback)) {
      return error(ErrorCode::invalid_argument, "found {} shapes to reserve, expected {}", largest.size(),
                   s.inputs.size());
    }
    const Shape& shape = i < largest.size() ? largest[i] : fallback.shape;
    if (Status status = s.check_input_shape(static_cast<int>(i), shape); !status) return status;
    s.plan.frame.operands[s.plan.asset.inputs()[i].value].shape = shape;
  }
  if (Status status = s.make_plan(true); !status) return status;
  return s.reserve_input_copies() ? Status() : s.heap.failure();
}

}  // namespace sennet
