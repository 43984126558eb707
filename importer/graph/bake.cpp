#include "graph/graph.h"
#include "platform/float_mode.h"

// Baking runs the runtime's own layers on constants.
namespace sennet::importer {
namespace {

/// A constant may always grow to this.
constexpr uint64_t kFreeBytes = 16 << 10;

uint64_t bytes_of(const Expr& value) { return byte_size(value.type(), value.count().factor); }

/// Expand, Tile and DequantizeLinear are made of these, and they cost a run no more than reading the result would.
bool is_cheap(const Node& node) {
  switch (node.type) {
    case LayerType::Expand:
    case LayerType::Pad:
    case LayerType::Cast:
    case LayerType::Reshape:
    case LayerType::Transpose: return true;
    case LayerType::Elementwise: return node.program.size() == 1 && in_range(node.program[0].op, Op::add, Op::mul);
    default: return false;
  }
}

}  // namespace

bool Graph::should_defer(const Node& node) {
  if (node.type == LayerType::Shape) return true;
  uint64_t source_bytes = 1;
  for (const Expr& input : node.inputs)
    source_bytes += input.value().unbaked_bytes ? input.value().unbaked_bytes : bytes_of(input);
  // Weights are packed last, straight into the asset, when all scales have been folded in.
  const bool defers =
      node.type == LayerType::Pack || (is_cheap(node) && bytes_of(node.out()) > std::max(3 * source_bytes, kFreeBytes));
  if (defers) at(node.out()).unbaked_bytes = source_bytes;
  if (defers && bytes_of(node.out()) > session.heap.limit()) {
    fail(error(ErrorCode::limit_exceeded, "a constant of shape {} is past the max_memory limit of {} bytes",
               node.out().shape(), session.heap.limit()));
  }
  return defers;
}

bool Graph::evaluate(const Node& node, std::span<void* const> destinations) {
  std::vector<Operand> operands(1);
  std::vector<void*> pointers(1);
  const auto list = [&](const Expr& value, const void* data) {
    operands.push_back({value.shape().to_shape(), value.type()});
    pointers.push_back(const_cast<void*>(data));
    return static_cast<ValueId>(operands.size() - 1);
  };
  std::vector<ValueId> input_ids, output_ids;
  for (const Expr& input : node.inputs) {
    bake(input);
    input_ids.push_back(input ? list(input, input.value().data.get()) : kAbsent);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) output_ids.push_back(list(node.out(i), destinations[i]));
  if (failed()) return false;

  const platform::ScopedFloatMode float_mode;
  const Frame frame = {operands.data(), pointers.data()};
  Status status = evaluator_.prepare({node.type, input_ids, output_ids, node.params, node.program}, frame);

  if (status) status = evaluator_.run(frame);
  if (!status) fail(status);
  return !failed();
}

void Graph::evaluate_into(const Node& node, void* destination) { evaluate(node, {&destination, 1}); }

void Graph::bake_node(const Node& node) {
  ++baked_nodes;
  if (node.type == LayerType::Cast && node.in(0).type() == DataType::float16) has_float16_constants = true;
  std::vector<SharedBytes> results;
  if (definition(node.type).has(kView)) {
    bake(node.in(0));
    results.push_back(node.in(0).value().data);
  } else {
    std::vector<void*> destinations;
    for (const Expr& output : node.outputs) {
      const std::shared_ptr<std::byte> data = session.allocate(bytes_of(output));
      // A layer that reports a count leaves the rest of its room unwritten.
      if (data && node.outputs.size() > 1 && session.spend(node.out().count().factor))
        std::memset(data.get(), 0, bytes_of(output));
      destinations.push_back(data.get());
      results.push_back(data);
    }
    evaluate(node, destinations);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    replace(node.out(i), constant(node.out(i).type(), node.out(i).shape().to_shape(), results[i]));
  }
}

void Graph::bake(Expr value) {
  // Without recursion, since the chain of values that wait may be long.
  std::vector<Expr> pending;
  if (value.value().unbaked_bytes) pending.push_back(value);
  while (!pending.empty() && !failed()) {
    const Node* node = pending.back().producer();
    const size_t waiting = pending.size();
    for (size_t i = 0; node && i < node->inputs.size(); ++i) {
      if (node->in(i).value().unbaked_bytes) pending.push_back(node->in(i));
    }
    if (pending.size() > waiting) continue;
    if (node) bake_node(*node);
    pending.pop_back();
  }
}

}  // namespace sennet::importer
