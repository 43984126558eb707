#include "core/kernel_choice.h"
#include "graph/graph.h"
#include "platform/float_mode.h"

// Baking runs the runtime's own layers on constants, so a baked result has the bits that a run would give. A cheap node
// that would make a small constant large is deferred: it stays a layer, unless someone asks for its elements.
namespace sennet::importer {
namespace {

/// A constant may always grow to this many bytes, which no asset's size notices.
constexpr uint64_t kFreeBytes = 16 << 10;

/// Past that, to this many times the bytes that it comes from. float16 may become float32, and int8 may not.
constexpr uint64_t kMostGrowth = 3;

/// From this many bytes on, a second copy of a constant shows in the memory that an import takes.
constexpr uint64_t kLargeBytes = 8 << 20;

uint64_t bytes_of(const Expr& value) { return byte_size(value.type(), value.count().factor); }

/// Expand, Tile and the rarer forms of DequantizeLinear are made of these, and they cost a run no more than reading the
/// result would.
bool is_cheap(const Node& node) {
  switch (node.type) {
    case LayerType::Expand:
    case LayerType::Pad:
    case LayerType::Cast:
    case LayerType::GatherBlocks:
    case LayerType::Reshape:
    case LayerType::Transpose: return true;
    case LayerType::Elementwise: return node.program.size() == 1 && in_range(node.program[0].op, Op::add, Op::mul);
    default: return false;
  }
}

/// Whether it widens or transposes a large matrix, which its readers may not need (see settle_large_constants).
bool copies_large_matrix(const Node& node) {
  if (node.type != LayerType::Cast && node.type != LayerType::Transpose) return false;
  const Expr source = node.in(kOnlyInput);
  const DataType type = node.type == LayerType::Cast ? DataType::float16 : DataType::float32;
  return source.value().kind == Value::constant && source.type() == type && source.rank() == 2 &&
         node.out().type() == DataType::float32 && bytes_of(node.out()) >= kLargeBytes;
}

/// Runs a prepared Pack in parts, and after each lets the pages of a mapped file go.
void pack_in_parts(const Evaluator& evaluator, const Frame& frame, const TensorView& weights, Session& session) {
  const Task& task = evaluator.task();
  SENNET_ASSERT(task.phases && !task.phases->next && task.phases->rounds == 1);
  const Phase& phase = *task.phases;
  RunState state = {.work = &session.work};
  const Tile tile = {.kernels = choose_kernels(Isa::best).kernels,
                     .run = &state,
                     .pointers = frame.pointers,
                     .inputs = task.inputs,
                     .outputs = task.outputs,
                     .layer_scratch = evaluator.scratch(),
                     .header = evaluator.locals().of(0)};
  const auto wanted = static_cast<int64_t>(weights.bytes() / kLargeBytes);
  const Split parts = Split::at_most(phase.tiles, divide_up(phase.tiles, wanted));
  for (int64_t part = 0; part < parts.tiles; ++part) {
    phase.run(phase.closure, tile, parts.begin(part), parts.end(part));
    session.done_with({static_cast<const std::byte*>(weights.data), weights.bytes()});
  }
}

/// Of the constants that an unbaked node would keep in the asset. Never 0, which means that a value cannot be baked.
uint64_t source_bytes_of(const Node& node) {
  uint64_t bytes = 1;
  for (const Expr& input : node.inputs) {
    const uint64_t unbaked = input.value().unbaked_bytes;
    bytes += unbaked > 0 ? unbaked : bytes_of(input);
  }
  return bytes;
}

/// The tensors of one node, numbered as the Evaluator takes them.
class BakingFrame {
 public:
  ValueId add(const Expr& value, const void* data) {
    operands_.push_back({value.shape().to_shape(), value.type()});
    pointers_.push_back(const_cast<void*>(data));
    return static_cast<ValueId>(operands_.size() - 1);
  }
  Frame frame() { return {.operands = operands_.data(), .pointers = pointers_.data()}; }

 private:
  // The first entry is that of kAbsent.
  std::vector<Operand> operands_ = std::vector<Operand>(1);
  std::vector<void*> pointers_ = std::vector<void*>(1);
};

}  // namespace

bool Graph::defer(const Node& node) {
  // Its result follows from the input's shape, without baking the input.
  if (node.type == LayerType::Shape) return true;

  const uint64_t source_bytes = source_bytes_of(node);
  const Expr result = node.out();
  // Weights of 4 bits are mostly read as they are stored, and a copy with a byte for each would only take memory.
  const bool unpacks = node.type == LayerType::Cast && is_4_bit(node.in(kOnlyInput).type());
  const uint64_t allowed_bytes = std::max(unpacks ? 0 : kMostGrowth * source_bytes, kFreeBytes);
  const bool grows_cheaply = is_cheap(node) && bytes_of(result) > allowed_bytes;
  // Weights are packed last, straight into the asset, when all scales have been folded in.
  // Levels stay until the passes have seen whether an integer layer takes them.
  const bool waits = node.type == LayerType::Pack || node.type == LayerType::Dequantize || copies_large_matrix(node);
  if (!waits && !grows_cheaply) return false;

  at(result).unbaked_bytes = source_bytes;
  if (bytes_of(result) > session.heap.limit()) {
    fail(error(ErrorCode::limit_exceeded, "a constant of shape {} is past the max_memory limit of {} bytes",
               result.shape(), session.heap.limit()));
  }
  return true;
}

bool Graph::evaluate(const Node& node, std::span<void* const> destinations) {
  SENNET_ASSERT(destinations.size() == node.outputs.size());
  BakingFrame tensors;
  std::vector<ValueId> input_ids;
  for (const Expr& input : node.inputs) {
    bake(input);
    input_ids.push_back(input ? tensors.add(input, input.value().data.get()) : kAbsent);
  }
  std::vector<ValueId> output_ids;
  for (size_t i = 0; i < node.outputs.size(); ++i) output_ids.push_back(tensors.add(node.out(i), destinations[i]));
  if (failed()) return false;

  const platform::ScopedFloatMode float_mode;
  const Layer layer = {
      .type = node.type, .inputs = input_ids, .outputs = output_ids, .params = node.params, .program = node.program};
  const Frame frame = tensors.frame();
  Status status = evaluator_.prepare(layer, frame);
  if (status && node.type == LayerType::Pack && bytes_of(node.in(PackInput::kWeights)) >= 2 * kLargeBytes) {
    pack_in_parts(evaluator_, frame, node.in(PackInput::kWeights).constant(), session);
  } else if (status) {
    status = evaluator_.run(frame);
  }
  if (!status) fail(status);
  return !failed();
}

void Graph::evaluate_into(const Node& node, void* destination) { evaluate(node, {&destination, 1}); }

std::vector<SharedBytes> Graph::compute_outputs(const Node& node) {
  if (definition(node.type).has(kView)) {
    const Expr viewed = node.inputs.front();
    bake(viewed);
    return {viewed.value().data};
  }
  std::vector<SharedBytes> results;
  std::vector<void*> destinations;
  for (const Expr& output : node.outputs) {
    const std::shared_ptr<std::byte> data = session.allocate(bytes_of(output));
    // A layer that reports a count leaves the rest of its room unwritten.
    if (data && node.outputs.size() > 1 && session.spend(node.out().count().factor)) {
      std::memset(data.get(), 0, bytes_of(output));
    }
    destinations.push_back(data.get());
    results.push_back(data);
  }
  evaluate(node, destinations);
  return results;
}

void Graph::bake_node(const Node& node) {
  ++baked_nodes;
  if (node.type == LayerType::Cast && node.in(kOnlyInput).type() == DataType::float16) has_float16_constants = true;
  const std::vector<SharedBytes> results = compute_outputs(node);
  for (size_t i = 0; i < results.size(); ++i) {
    const Expr output = node.out(i);
    replace(output, constant(output.type(), output.shape().to_shape(), results[i]));
  }
}

void Graph::bake(Expr value) {
  // Producers first, and without recursion, since the chain of values that wait may be long.
  std::vector<Expr> pending;
  if (value.value().unbaked_bytes > 0) pending.push_back(value);
  while (!pending.empty() && !failed()) {
    const Node* node = pending.back().producer();
    // A value that was listed twice has become a constant since.
    if (!node) {
      pending.pop_back();
      continue;
    }
    const size_t waiting = pending.size();
    for (const Expr& input : node->inputs) {
      if (input.value().unbaked_bytes > 0) pending.push_back(input);
    }
    if (pending.size() > waiting) continue;
    bake_node(*node);
    pending.pop_back();
  }
}

}  // namespace sennet::importer
