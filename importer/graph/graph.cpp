#include "graph/graph.h"

#include "asset/format.h"
#include "core/kernel_choice.h"

// How a graph grows.
namespace sennet::importer {
namespace {

/// Of looking at one node.
constexpr int64_t kNodeWork = 1024;

/// Of a sample, since equal hashes are compared in full anyway.
uint64_t hash_of(const Shape& shape, const std::byte* data, size_t size) {
  constexpr size_t kSample = 256;
  const size_t part = std::min(size, kSample);
  uint64_t hash = hash_bytes(std::as_bytes(std::span(shape.begin(), shape.end())));
  for (const size_t at : {size_t{0}, (size - part) / 2, size - part}) hash = hash * 31 + hash_bytes({data + at, part});
  return hash;
}

uint64_t hash_of(const Operation& operation) {
  uint64_t hash = hash_bytes(std::as_bytes(std::span(operation.params))) +
                  hash_bytes(std::as_bytes(std::span(operation.program))) * 3;
  for (const Expr& input : operation.inputs) hash = hash * 1000003 + input.id();
  return hash + static_cast<uint64_t>(operation.type);
}

bool is_plain(const Node& node) { return !definition(node.type).has(kControl | kAssigns | kImpure); }

bool is_equal(const Node& a, const Node& b) {
  const auto x = std::as_bytes(std::span(a.program)), y = std::as_bytes(std::span(b.program));
  return a.type == b.type && a.inputs == b.inputs && a.params == b.params && a.outputs.size() == b.outputs.size() &&
         std::equal(x.begin(), x.end(), y.begin(), y.end());
}

}  // namespace

Graph::Graph(Session& owner)
    : session(owner),
      origin(owner.origin),
      blocks_(1),
      block_(&blocks_[0]),
      evaluator_(owner.heap, owner.work, *choose_kernels(Isa::best).kernels) {
  new_value({});
}

void Graph::fail(const Status& status) {
  if (!failed()) error_ = status;
}

Expr Graph::new_value(Value value) {
  for (const Dim size : value.shape) {
    if (!size.known() && size.factor > 0) size.symbol->non_negative = true;
  }
  // A formula has its parts and its entry in the table beside it.
  session.hold(sizeof value +
               (symbols.count() - std::exchange(counted_symbols_, symbols.count())) * 4 * sizeof(Formula));
  value.id = static_cast<ValueId>(values_.size());
  values_.push_back(std::make_unique<Value>(std::move(value)));
  is_swept_ = false;
  return {*this, static_cast<ValueId>(values_.size() - 1)};
}

Expr Graph::input(DataType type, const std::optional<Dims>& shape) {
  return new_value({Value::input, type, shape.has_value(), shape.value_or(Dims())});
}

Expr Graph::variable(DataType type, const std::optional<Dims>& shape) {
  return failed() ? absent() : new_value({Value::variable, type, shape.has_value(), shape.value_or(Dims())});
}

void Graph::set_variable_shape(Expr variable, const std::optional<Dims>& shape) {
  if (!variable) return;
  at(variable).has_rank = shape.has_value();
  at(variable).shape = shape.value_or(Dims());
}

Expr Graph::constant(DataType type, const Shape& shape, SharedBytes data) {
  if (!data || failed()) return absent();
  const size_t size = byte_size(type, shape.count());
  const uint64_t hash = hash_of(shape, data.get(), size);
  // A bounded search, since many different constants may share their sample.
  constexpr int kMostComparisons = 32;
  auto [candidate, end] = constants_.equal_range(hash);
  for (int i = 0; candidate != end && i < kMostComparisons; ++candidate, ++i) {
    const Value& other = *values_[candidate->second];
    if (other.data && other.type == type && other.shape == Dims(shape) &&
        (other.data == data ||
         (session.spend(static_cast<int64_t>(size)) && std::memcmp(other.data.get(), data.get(), size) == 0))) {
      return {*this, candidate->second};
    }
  }
  const Expr result = new_value({Value::constant, type, true, Dims(shape), std::move(data)});
  if (candidate == end) constants_.emplace(hash, result.id());
  if (!is_float(type) && type != DataType::uint64 && shape.count() <= kMostElements) {
    session.hold(shape.count() * sizeof(Dim));
    for (const int64_t element : result.ints().value_or(std::vector<int64_t>()))
      at(result).elements.emplace_back(element);
  }
  return result;
}

Expr Graph::constant(const TensorView& elements, DataType type) {
  if (type_bits(type) == 0 || elements.shape.count() < 0)
    fail({ErrorCode::invalid_model, "a constant has no type or a bad shape"});
  if (failed()) return absent();
  const std::shared_ptr<std::byte> data = session.allocate(byte_size(type, elements.shape.count()));
  if (data) convert(elements.data, elements.type, data.get(), type, elements.shape.count());
  return constant(type, elements.shape, data);
}

bool Graph::infer(Node& node, int output_count) {
  std::vector<ValueId> ids;
  for (const Expr& input : node.inputs) ids.push_back(input.id());
  const std::vector<ValueId> placeholders(output_count, 1);
  const Layer layer = {node.type, ids, placeholders, node.params, node.program};
  const TypeLookup types = {
      [](const void* self, ValueId id) { return static_cast<const Graph*>(self)->values_[id]->type; }, this};
  std::vector<std::optional<Dims>> shapes(output_count);
  Status status = check_layer(layer, types);
  if (status && node.type != LayerType::Fail) status = infer_shapes(node, *this, shapes);
  if (!status) fail(status);
  for (int i = 0; status && i < output_count; ++i) {
    node.outputs.push_back(
        new_value({Value::computed, output_type(layer, i, types), shapes[i].has_value(), shapes[i].value_or(Dims())}));
  }
  return !failed();
}

void Graph::forget_reusable() {
  if (!reusable_.empty()) reusable_.clear();
  indexed_ = 0;
}

void Graph::index_new_nodes() {
  for (; indexed_ < order_.size(); ++indexed_) {
    if (is_plain(*order_[indexed_])) reusable_.emplace(hash_of(*order_[indexed_]), order_[indexed_]);
  }
}

const Node* Graph::find_equal(const Node& node) {
  index_new_nodes();
  auto [candidate, end] = reusable_.equal_range(hash_of(node));
  while (candidate != end && session.spend(kNodeWork)) {
    const Node* other = candidate->second;
    if (other->block->is_open && is_equal(*other, node)) return other;
    // A block that has closed stays so for as long as the index lasts.
    candidate = other->block->is_open ? std::next(candidate) : reusable_.erase(candidate);
  }
  return nullptr;
}

Node& Graph::append(Node node) {
  // Rewriting leaves old nodes behind, hence the room beyond the limit on the file's own.
  if (static_cast<int64_t>(order_.size()) / 16 > session.options.limits.max_nodes) {
    fail(error(ErrorCode::limit_exceeded, "the model's layers are past the max_nodes limit of {}",
               session.options.limits.max_nodes));
  }
  session.hold(sizeof node + origin.size() + node.inputs.size() * sizeof(Expr) + node.params.size() * sizeof(int64_t));
  Node& stored = nodes_.emplace_back(std::move(node));
  is_swept_ = false;
  stored.name = origin;
  stored.origin_hash = hash_bytes(std::as_bytes(std::span(origin)));
  stored.block = block_;
  order_.push_back(&stored);
  for (const Expr& output : stored.outputs) {
    at(output).kind == Value::variable ? at(output).writers.push_back(&stored) : void(at(output).producer = &stored);
  }
  return stored;
}

std::vector<Expr> Graph::add(Operation operation, int output_count) {
  Node node = {std::move(operation)};
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  const LayerDef& def = definition(node.type);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (def.reads_value(i) || node.type == LayerType::Pack) bake(node.inputs[i]);
  }
  if (failed() || !infer(node, output_count)) return std::vector(output_count, absent());

  const bool is_pure = !def.has(kImpure);
  const bool is_constant = is_pure && std::all_of(node.inputs.begin(), node.inputs.end(),
                                                  [](const Expr& e) { return !e || e.is_constant(); });
  if (is_constant && !should_defer(node)) {
    bake_node(node);
    return failed() ? std::vector(output_count, absent()) : node.outputs;
  }
  if (std::vector<Dim> elements = infer_elements(node); !elements.empty()) {
    std::vector<int64_t> known;
    for (const Dim element : elements) {
      if (element.known()) known.push_back(element.factor);
    }
    if (known.size() == elements.size())
      return {constant({known.data(), node.out().shape().to_shape()}, node.out().type())};
    session.hold(elements.size() * sizeof(Dim));
    at(node.out()).elements = std::move(elements);
  }
  if (is_constant && node.type == LayerType::Pack) {
    // Packed weights are stored and not computed, so they belong to no branch, and all layers share one copy.
    if (const Node* equal = find_equal(node); equal && equal->out().is_constant()) return equal->outputs;
    Node& stored = append(std::move(node));
    stored.block = &blocks_[0];
    return stored.outputs;
  }
  if (simplifies && is_pure) {
    // A rule may add a node that the same rule fits, all the way up a chain. The stack must not grow with that.
    constexpr int kDeepest = 8;
    ++simplify_depth_;
    const Expr simpler = output_count == 1 && simplify_depth_ <= kDeepest ? simplify(node) : absent();
    --simplify_depth_;
    if (simpler) return {simpler};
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
  Node node = {{type, std::move(marker_inputs)}};
  if (!failed()) infer(node, type == LayerType::Loop);
  Block* closed = nullptr;
  if (type == LayerType::Else || type == LayerType::EndIf || type == LayerType::EndLoop) {
    closed = std::exchange(block_, block_->parent);
    closed->is_open = false;
  }
  Node& stored = append(std::move(node));
  if (closed || type == LayerType::Fail) (closed ? closed : block_)->markers.push_back(&stored);
  if (type == LayerType::If || type == LayerType::Else || type == LayerType::Loop)
    block_ = &blocks_.emplace_back(Block{block_, {&stored}});
  stored.partners = {closed, block_ == stored.block ? nullptr : block_};
  return stored.outputs.empty() ? absent() : stored.out();
}

void Graph::write(Expr variable, Operation operation) {
  Node node = {std::move(operation)};
  if (failed() || !infer(node, 1)) return;
  if (node.out().type() != variable.type()) {
    return fail(error(ErrorCode::invalid_model,
                      "a result of a branch or loop has type {} in one place and {} in another", node.out().type(),
                      variable.type()));
  }
  node.outputs = {variable};
  append(std::move(node));
}

void Graph::insert(size_t place, const std::function<void()>& build) {
  const auto before = static_cast<ptrdiff_t>(order_.size());
  session.spend(before - static_cast<ptrdiff_t>(place));
  // What stands behind that place must not be reused.
  index_new_nodes();
  auto outside = std::exchange(reusable_, {});
  build();
  index_new_nodes();
  outside.merge(reusable_);
  reusable_ = std::move(outside);
  std::rotate(order_.begin() + static_cast<ptrdiff_t>(place), order_.begin() + before, order_.end());
}

int Graph::rewrite(const std::function<Expr(const Node&)>& rule) {
  sweep();
  const std::vector<Node*> before = std::exchange(order_, {});
  forget_reusable();
  int replaced = 0;
  for (Node* node : before) {
    block_ = node->block;
    origin = node->name;
    const size_t first_new = order_.size();
    if (is_plain(*node) && node->live && !failed()) {
      bool has_new_inputs = false;
      for (Expr& input : node->inputs)
        has_new_inputs |= std::exchange(input.value_, &at(input))->replaced_by != nullptr;
      Expr better = rule(*node);
      if (!better && has_new_inputs && simplifies && node->outputs.size() == 1) {
        // What was replaced before may have made this one simple, or a repeat.
        const Node* equal = find_equal(*node);
        better = equal ? equal->out() : simplify(*node);
      }
      if (better && better != node->out()) {
        dead_.clear();
        replace(node->out(), better);
        name_after_the_dead(first_new);
        ++replaced;
        continue;
      }
    }
    order_.push_back(node);
    if (node->partners[0]) node->partners[0]->is_open = false;
    if (node->partners[1]) node->partners[1]->is_open = true;
  }
  block_ = &blocks_[0];
  return replaced;
}

}  // namespace sennet::importer
