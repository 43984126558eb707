#include "asset/format.h"
#include "graph/build_quantized.h"
#include "graph/infer_elements.h"
#include "graph/infer_shapes.h"
#include "graph/simplify.h"

// How a graph grows. A node joins the list only when it has passed the runtime's own checks, and when nothing cheaper
// gives its result: a constant, something simpler, or an earlier node. So no pass has to validate or clean up.
namespace sennet::importer {
namespace {

/// Layers allowed for each node of the max_nodes limit. One node of a file may become many, and rewriting leaves old
/// ones behind until the next sweep.
constexpr int64_t kLayersPerNode = 16;

/// Simplifications that may lead to one another. A rule may add a node that the same rule fits, all the way up a chain,
/// and the stack must not grow with that.
constexpr int kDeepestSimplification = 8;

bool has_only_constant_inputs(const Node& node) {
  return std::all_of(node.inputs.begin(), node.inputs.end(),
                     [](const Expr& input) { return !input || input.is_constant(); });
}

}  // namespace

std::vector<Expr> Graph::add(Operation operation, int output_count) {
  SENNET_ASSERT(output_count >= 1);
  Node node = {std::move(operation)};
  const LayerDef& layer = definition(node.type);

  // Without absent inputs at its end, a node compares equal however it was written.
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();

  // The shape rule needs the elements of some inputs, and the emitter those of all that it packs. Quantized weights
  // wait for the integer passes.
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const bool is_packed = node.type == LayerType::Pack && !node.inputs[i].made_by(LayerType::Dequantize);
    if (layer.reads_value(i) || is_packed) bake(node.inputs[i]);
  }
  if (failed() || !infer(node, output_count)) return std::vector(output_count, absent());

  // The result may be known now: from constants, or from what is known of the inputs' shapes.
  const bool is_pure = !layer.has(kImpure);
  const bool is_constant = is_pure && has_only_constant_inputs(node);
  if (const Expr unexpanded = is_constant ? rearranged_before_dequantize(node) : absent()) return {unexpanded};
  if (is_constant && !defer(node)) {
    bake_node(node);
    return failed() ? std::vector(output_count, absent()) : node.outputs;
  }
  if (const std::optional<Expr> known = follow_elements(node)) return {*known};
  if (is_constant && node.type == LayerType::Pack) return add_stored_pack(std::move(node));

  if (simplifies && is_pure) {
    if (const Expr simpler = simplify_within_depth(node)) return {simpler};
    if (const Node* equal = find_equal(node)) return equal->outputs;
  }
  return append(std::move(node)).outputs;
}

Expr Graph::add_unbaked(Operation operation) {
  Node node = {std::move(operation)};
  if (failed() || !infer(node, 1)) return absent();
  return append(std::move(node)).out();
}

Expr Graph::mark(LayerType type, std::vector<Expr> marker_inputs) {
  SENNET_ASSERT(definition(type).has(kControl) || type == LayerType::Fail);
  Node node = {{.type = type, .inputs = std::move(marker_inputs)}};
  if (!failed()) infer(node, type == LayerType::Loop ? 1 : 0);

  // The marker itself stands between the block that it closes and the one that it opens.
  Block* closed = nullptr;
  if (type == LayerType::Else || type == LayerType::EndIf || type == LayerType::EndLoop) {
    SENNET_ASSERT(block_->parent != nullptr);
    closed = block_;
    closed->is_open = false;
    block_ = closed->parent;
  }
  Node& marker = append(std::move(node));
  if (closed) closed->markers.push_back(&marker);
  // A Fail has no output that could keep it alive.
  if (type == LayerType::Fail) block_->markers.push_back(&marker);

  Block* opened = nullptr;
  if (type == LayerType::If || type == LayerType::Else || type == LayerType::Loop) {
    opened = &blocks_.emplace_back(Block{.parent = block_, .markers = {&marker}});
    block_ = opened;
  }
  marker.partners = {closed, opened};
  return marker.outputs.empty() ? absent() : marker.out();
}

void Graph::write(Expr variable, Operation operation) {
  SENNET_ASSERT(definition(operation.type).has(kAssigns));
  Node node = {std::move(operation)};
  if (failed() || !infer(node, 1)) return;
  if (node.out().type() != variable.type()) {
    fail(error(ErrorCode::invalid_model, "a result of a branch or loop has type {} in one place and {} in another",
               node.out().type(), variable.type()));
    return;
  }
  node.outputs = {variable};
  append(std::move(node));
}

bool Graph::infer(Node& node, int output_count) {
  const LayerView view(*this, node, output_count);
  std::vector<std::optional<Dims>> shapes(output_count);
  Status status = view.check();
  // The rule of a Fail is to fail, which counts only if a run gets there.
  if (status && node.type != LayerType::Fail) status = infer_shapes(node, view, *this, shapes);
  if (!status) {
    fail(status);
    return false;
  }
  for (int i = 0; i < output_count; ++i) {
    node.outputs.push_back(new_value(Value::computed, view.type_of_output(i), shapes[i]));
  }
  return !failed();
}

std::optional<Expr> Graph::follow_elements(const Node& node) {
  std::vector<Dim> elements = infer_elements(node);
  if (elements.empty()) return std::nullopt;
  std::vector<int64_t> known;
  for (const Dim element : elements) {
    if (element.known()) known.push_back(element.factor);
  }
  const Expr result = node.out();
  if (known.size() == elements.size()) return constant({known.data(), result.shape().to_shape()}, result.type());
  session.hold(elements.size() * sizeof(Dim));
  at(result).elements = std::move(elements);
  return std::nullopt;
}

std::vector<Expr> Graph::add_stored_pack(Node node) {
  // Packed weights are stored and not computed, so they belong to no branch, and all layers share one copy.
  if (const Node* equal = find_equal(node); equal && equal->is_stored_pack()) return equal->outputs;
  Node& stored = append(std::move(node));
  stored.block = outermost_block();
  return stored.outputs;
}

Expr Graph::simplify_within_depth(const Node& node) {
  if (node.outputs.size() != 1 || simplify_depth_ == kDeepestSimplification) return absent();
  ++simplify_depth_;
  const Expr simpler = simplify(node);
  --simplify_depth_;
  return simpler;
}

Node& Graph::append(Node node) {
  const int64_t max_nodes = session.options.limits.max_nodes;
  if (std::ssize(order_) / kLayersPerNode > max_nodes) {
    fail(error(ErrorCode::limit_exceeded, "the model's layers are past the max_nodes limit of {}", max_nodes));
  }
  session.hold(sizeof node + origin.size() + node.inputs.size() * sizeof(Expr) + node.params.size() * sizeof(int64_t));

  Node& stored = nodes_.emplace_back(std::move(node));
  stored.name = origin;
  stored.origin_hash = hash_bytes(std::as_bytes(std::span(origin)));
  stored.block = block_;
  for (const Expr& output : stored.outputs) {
    Value& value = at(output);
    if (value.kind == Value::variable) {
      value.writers.push_back(&stored);
    } else {
      value.producer = &stored;
    }
  }
  order_.push_back(&stored);
  is_swept_ = false;
  return stored;
}

}  // namespace sennet::importer
