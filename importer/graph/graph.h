#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "evaluate/evaluator.h"
#include "graph/symbols.h"

namespace sennet::importer {

class Graph;
struct Node;

/// The most elements of an integer tensor that carries symbolic values.
inline constexpr int64_t kMostElements = 64;

struct Value {
  enum Kind : uint8_t { computed, constant, input, variable };
  Kind kind = computed;
  DataType type = DataType::undefined;
  bool has_rank = false;
  Dims shape;
  /// A constant's elements. They may be misaligned.
  SharedBytes data;
  /// What is known of a small integer or bool tensor's elements. Empty if nothing is.
  std::vector<Dim> elements;
  Node* producer = nullptr;
  /// The Assign and Stack nodes that write a variable.
  std::vector<Node*> writers;
  /// For a value that could be baked but would grow by it: the bytes of the constants that it comes from.
  uint64_t unbaked_bytes = 0;
  /// How many inputs of live nodes, and outputs of the model, it is.
  int uses = 0;
  ValueId id = kAbsent;
  Value* replaced_by = nullptr;
};

/// A handle to a value, with which legalizers and passes write formulas. An absent one stands for an optional input
/// that is left out, and for the result of anything built after an error, so that a formula needs no checks along the
/// way.
class Expr {
 public:
  Expr(Graph& graph, ValueId id);

  explicit operator bool() const { return value_->id != kAbsent; }
  friend bool operator==(const Expr& a, const Expr& b) { return a.id() == b.id(); }
  Graph& graph() const { return *graph_; }
  ValueId id() const { return value().id; }
  /// What has last replaced it.
  const Value& value() const { return value_->replaced_by ? replacement() : *value_; }

  DataType type() const { return value().type; }
  bool has_rank() const { return value().has_rank; }
  /// -1 if it is unknown.
  int rank() const { return has_rank() ? value().shape.rank() : -1; }
  /// Empty if the rank is unknown.
  const Dims& shape() const { return value().shape; }
  /// A negative axis counts from the end. A new symbol if there is no such axis.
  Dim size(int64_t axis) const;
  /// Of its elements.
  Dim count() const;

  /// Whether it is a constant or can be baked into one.
  bool is_constant() const { return value().kind == Value::constant || value().unbaked_bytes > 0; }
  /// Bakes it if need be. An empty view if it is not constant.
  TensorView constant() const;
  /// The elements of a constant of any type.
  std::optional<std::vector<int64_t>> ints() const;
  std::optional<std::vector<double>> reals() const;
  /// The element of a constant that has exactly one.
  std::optional<double> scalar() const;

  const Node* producer() const { return value().producer; }
  /// Its producer, if that is of this type.
  const Node* made_by(LayerType type) const;
  /// Its producer, if that is in the current block and nothing else reads the value: what a reader may absorb.
  const Node* sole_producer() const;

 private:
  friend class Graph;
  const Value& replacement() const;

  Graph* graph_;
  Value* value_;
};

/// What a node computes.
struct Operation {
  LayerType type = LayerType::Reshape;
  std::vector<Expr> inputs;
  std::vector<int64_t> params;
  std::vector<Instruction> program;

  /// Absent if there is no such input.
  Expr in(size_t i) const { return i < inputs.size() ? inputs[i] : Expr(inputs[0].graph(), kAbsent); }
  template <class Params>
  Params as() const {
    return Layer{.params = params}.as<Params>();
  }
};

/// A parameter struct as a layer stores it.
template <class Params>
std::vector<int64_t> numbers(const Params& params) {
  static_assert(sizeof params % sizeof(int64_t) == 0);
  std::vector<int64_t> result(sizeof params / sizeof(int64_t));
  std::memcpy(result.data(), &params, sizeof params);
  return result;
}

/// The whole graph, a branch, or a loop's body.
struct Block {
  Block* parent = nullptr;
  /// The control and Fail nodes that must stay while anything inside does.
  std::vector<Node*> markers;
  bool is_open = true;
};

struct Node : Operation {
  std::vector<Expr> outputs;
  /// The ONNX nodes that it came from.
  std::string name;
  /// Of the name that it was made with.
  uint64_t origin_hash = 0;
  Block* block = nullptr;
  /// The blocks that a marker closes and opens.
  std::array<Block*, 2> partners = {};
  /// Whether an output of the model depends on it.
  bool live = false;

  Expr out(size_t i = 0) const { return outputs[i]; }
};

/// Layers in the order in which they run. Adding one checks it, infers its shapes, bakes it if its inputs are constant,
/// and with `simplifies` also cleans it up and reuses an equal one.
class Graph {
 public:
  explicit Graph(Session& owner);

  Expr absent() { return {*this, kAbsent}; }
  /// Without a shape, the rank is unknown.
  Expr input(DataType type, const std::optional<Dims>& shape);
  /// Equal constants are one value.
  Expr constant(DataType type, const Shape& shape, SharedBytes data);
  /// Converts and copies the elements.
  Expr constant(const TensorView& elements, DataType type);
  Expr ints(std::span<const int64_t> list) {
    return constant({list.data(), {static_cast<int64_t>(list.size())}}, DataType::int64);
  }
  Expr ints(std::initializer_list<int64_t> list) { return ints({list.begin(), list.size()}); }
  /// Of rank 0.
  Expr scalar(double number, DataType type = DataType::float32) { return constant({&number, {}}, type); }
  Expr scalar_int(int64_t number, DataType type = DataType::int64) { return constant({&number, {}}, type); }

  Expr add(Operation operation) { return add(std::move(operation), 1)[0]; }
  std::vector<Expr> add(Operation operation, int output_count);
  /// Leaves it to the run although its inputs are constant, where its result would take too much room in the asset.
  Expr add_unbaked(Operation operation);

  /// Adds If, Else, EndIf, Loop, EndLoop or Fail, and opens or closes its block, after an error too. Returns a Loop's
  /// iteration number.
  Expr mark(LayerType type, std::vector<Expr> inputs = {});
  /// A value that Assign and Stack write. Its shape is what they have in common.
  Expr variable(DataType type, const std::optional<Dims>& shape);
  /// Says more of a variable, once all that is written to it is known.
  void set_variable_shape(Expr variable, const std::optional<Dims>& shape);
  /// Adds an Assign or a Stack.
  void write(Expr variable, Operation operation);

  /// Keeps the first error. From then until take_error(), nothing more is added.
  void fail(const Status& status);
  bool failed() const { return !error_.ok() || session.stopped(); }
  Status take_error() { return std::exchange(error_, {}); }

  /// Calls `rule` on each live node in order. What the rule adds goes in front of the node, and a value that it returns
  /// replaces the node's first output. Returns how many were replaced.
  int rewrite(const std::function<Expr(const Node&)>& rule);
  /// Makes every reader of `old` read `replacement`, which must be computed before them all.
  void replace(Expr old, Expr replacement);
  /// Drops the nodes and constants that no root needs, and returns the rest, in an order that no compiler changes.
  const std::vector<Node*>& sweep();
  /// Moves the nodes that `build` adds to a place in the current block, which is an earlier node_count().
  void insert(size_t place, const std::function<void()>& build);
  void prepend(const std::function<void()>& build) { insert(0, build); }
  /// Turns a value that is_constant() into a constant.
  void bake(Expr value);
  /// Runs a node whose inputs are constants, and writes its first output to `destination`.
  void evaluate_into(const Node& node, void* destination);

  size_t node_count() const { return order_.size(); }
  size_t value_count() const { return values_.size(); }
  const Block* current_block() const { return block_; }

  Session& session;
  Symbols symbols;
  std::vector<Expr> inputs;
  /// The inputs with the axes of the file, which symbols refer to.
  std::vector<Expr> declared_inputs;
  /// The model's outputs, and other values that must be kept.
  std::vector<Expr> roots;
  /// The name that new nodes get.
  std::string& origin;
  bool simplifies = false;
  /// Whether a float16 constant has been widened to float32.
  bool has_float16_constants = false;
  int baked_nodes = 0;

 private:
  friend class Expr;

  static Value& at(Expr value) { return const_cast<Value&>(value.value()); }
  Expr new_value(Value value);
  /// Checks the node, and gives it outputs with types and shapes.
  bool infer(Node& node, int output_count);
  bool should_defer(const Node& node);
  bool evaluate(const Node& node, std::span<void* const> destinations);
  void bake_node(const Node& node);
  void index_new_nodes();
  const Node* find_equal(const Node& node);
  void forget_reusable();
  Node& append(Node node);
  void count_uses(Expr value, int change);
  void name_after_the_dead(size_t first_new);
  void put_in_canonical_order();

  std::vector<std::unique_ptr<Value>> values_;
  std::deque<Node> nodes_;
  std::deque<Block> blocks_;
  std::vector<Node*> order_;
  Block* block_;
  /// Ordered, since each standard library has its own order for the equal keys of a hash table.
  std::multimap<uint64_t, ValueId> constants_;
  /// The first `indexed_` nodes by their hashes. Filled on demand, since most passes add nothing to most graphs.
  std::multimap<uint64_t, const Node*> reusable_;
  size_t indexed_ = 0;
  /// Whether the use counts are exact and all nodes live.
  bool is_swept_ = false;
  /// Those that the current rule has made unnecessary.
  std::vector<const Node*> dead_;
  Evaluator evaluator_;
  /// Of simplifications that led to one another.
  int simplify_depth_ = 0;
  /// The symbols that have been counted against max_memory.
  size_t counted_symbols_ = 0;
  Status error_;
};

/// The outputs' shapes by the layer's own rule. An entry is empty where the rank is unknown.
Status infer_shapes(const Node& node, Graph& graph, std::vector<std::optional<Dims>>& shapes);
/// What is known of the first output's elements.
std::vector<Dim> infer_elements(const Node& node);
/// Something simpler that equals the node's first output, or absent.
Expr simplify(const Node& node);

}  // namespace sennet::importer
