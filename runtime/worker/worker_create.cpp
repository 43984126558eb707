#include "layers/custom.h"
#include "worker/worker_state.h"

// How a Worker gets and gives up its memory. Creating one takes the tables, whose sizes the model alone decides. The
// rest depends on shapes, and is taken by each prepare that needs more, or once and for all by reserve.
namespace sennet {

using namespace runtime;

namespace {

Status check_custom_layers(const Asset& asset, std::span<const CustomLayer> registered) {
  for (uint32_t i = 0; i < layer_count(asset); ++i) {
    if (type_of_layer(asset, i) != LayerType::Custom) continue;
    const TensorView names = asset.constant(asset.layer(i).inputs[CustomInput::kNames]);
    if (find_custom_layer(registered, names)) continue;
    CustomNames parts(names);
    const std::string_view domain = parts.next();
    const std::string_view name = parts.next();
    return error(ErrorCode::unsupported,
                 "the model needs the custom operator {} of domain {}; add it to WorkerOptions::custom_layers", name,
                 domain);
  }
  return {};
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
      growing(plan, carried),
      executor(plan, choice, options) {
  plan.data_sized_memory = options.data_sized_memory;
}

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
  // The caller's list need not outlive the call.
  std::copy(options.custom_layers.begin(), options.custom_layers.end(), custom_layers);
  options.custom_layers = {custom_layers, options.custom_layers.size()};
  if (!plan.initialize(options.custom_layers) || !carried.initialize(tables)) return false;

  for (int i = 0; i < std::ssize(inputs); ++i) {
    const TensorView tensor = asset.input_default(i);
    if (tensor && !carried.is_state(i)) bind_input(i, tensor);
  }
  return true;
}

Result<Worker> Worker::create(const Model& model, const WorkerOptions& options) {
  if (model.bytes().empty()) return Status(ErrorCode::invalid_argument, "the model is empty");
  const KernelChoice choice = choose_kernels(options.isa);
  if (!choice.kernels) {
    return error(ErrorCode::unsupported, "this CPU or this build has no '{}' kernels", isa_name(options.isa));
  }
  const Asset asset(model.bytes());
  if (const Status status = check_custom_layers(asset, options.custom_layers); !status) return status;

  Heap heap(options.allocator, options.max_memory);
  std::byte* memory = heap.take(sizeof(State));
  if (!memory) return heap.failure();
  Worker worker;
  worker.state_ = new (memory) State(model, options, choice, heap);
  if (!worker.state_->initialize()) return worker.state_->heap.failure();
  if (GrowingState& growing = worker.state_->growing; growing.record()) {
    if (const Status status = growing.initialize(worker.state_->tables, options.state_capacity); !status) return status;
  }
  return worker;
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

Status Worker::State::enter_largest_shapes(std::span<const Shape> largest) {
  // Going on past the last input finds a list that is too long.
  for (size_t i = 0; i < std::max(inputs.size(), largest.size()); ++i) {
    if (carried.is_state(static_cast<int>(i))) continue;
    const bool is_given = i < largest.size();
    const TensorView fallback = plan.asset.input_default(i);
    if (i >= inputs.size() || (!is_given && !fallback)) {
      return error(ErrorCode::invalid_argument, "found {} shapes to reserve, expected {}", largest.size(),
                   inputs.size());
    }
    const Shape& shape = is_given ? largest[i] : fallback.shape;
    if (Status status = check_input_shape(static_cast<int>(i), shape); !status) return status;
    plan.frame.operands[plan.asset.inputs()[i].value].shape = shape;
  }
  return {};
}

Status Worker::reserve(std::span<const Shape> largest) {
  if (Status status = State::check_idle(state_); !status) return status;
  state_->prepared = false;
  if (Status status = state_->enter_largest_shapes(largest); !status) return status;
  if (Status status = state_->make_plan(true); !status) return status;
  if (!state_->reserve_input_copies()) return state_->heap.failure();
  return {};
}

}  // namespace sennet
