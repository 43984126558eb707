#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "evaluate/evaluator.h"
#include "graph/node.h"
#include "graph/symbols.h"
#include "graph/value.h"

// The form in which a model passes from its front end, through the passes, to the emitter. It knows nothing of ONNX.
// graph/ops.h has the formulas that add nodes, and graph/verify.h lists what holds between passes.
namespace sennet::importer {

/// Whether this program can have a Graph, which bakes by running the runtime's layers.
Status check_can_bake();

/// Layers in the order in which they run. Adding one checks it, infers its shapes, bakes it if its inputs are constant,
/// and with `simplifies` also cleans it up and reuses an equal one.
class Graph {
 public:
  explicit Graph(Session& owner);

  Expr absent() { return {*this, kAbsent}; }
  /// Without a shape, the rank is unknown. The caller lists it in `inputs`.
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

  /// The results need not come from a new node: they may be constants or older values. Absent after an error.
  std::vector<Expr> add(Operation operation, int output_count);
  Expr add(Operation operation) { return add(std::move(operation), 1).front(); }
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

  /// Calls `rule` on each live, plain node in order. What the rule adds goes in front of the node, and a value that it
  /// returns replaces the node's first output. Returns how many were replaced.
  int rewrite(const std::function<Expr(const Node&)>& rule);
  /// Makes every reader of `old` read `replacement`, which must be computed before them all.
  void replace(Expr old, Expr replacement);
  void set_roots(std::vector<Expr> values) {
    roots = std::move(values);
    is_swept_ = false;
  }
  /// Drops the nodes and constants that no root needs, and returns the rest, in an order that no compiler changes.
  const std::vector<Node*>& sweep();
  /// Moves the nodes that `build` adds to a place in the current block, which is an earlier node_count().
  void insert(size_t place, const std::function<void()>& build);
  void prepend(const std::function<void()>& build) { insert(0, build); }
  /// Turns a value that is_constant() into a constant.
  void bake(Expr value);
  /// Runs a node whose inputs are constants, and writes its first output to `destination`.
  void evaluate_into(const Node& node, void* destination);

  /// As they stand, with those that the next sweep will drop.
  std::span<Node* const> unswept_nodes() const { return order_; }
  size_t node_count() const { return order_.size(); }
  /// All ids are below it.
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
  Block* outermost_block() { return &blocks_.front(); }

  // graph.cpp
  Expr new_value(Value value);
  Expr new_value(Value::Kind kind, DataType type, const std::optional<Dims>& shape);

  // add_node.cpp
  /// Checks the node, and gives it outputs with types and shapes.
  bool infer(Node& node, int output_count);
  /// Notes what is known of the first output's elements. A constant, if that is all of them.
  std::optional<Expr> follow_elements(const Node& node);
  std::vector<Expr> add_stored_pack(Node node);
  Expr simplify_within_depth(const Node& node);
  Node& append(Node node);

  // bake.cpp
  /// Whether a node of constants stays unbaked for now. Marks its output if it can be baked later.
  bool defer(const Node& node);
  bool evaluate(const Node& node, std::span<void* const> destinations);
  std::vector<SharedBytes> compute_outputs(const Node& node);
  void bake_node(const Node& node);

  // reuse.cpp
  void index_new_nodes();
  /// An earlier node that computes the same and whose outputs can be read here, or null.
  const Node* find_equal(const Node& node);
  void forget_reusable();

  // rewrite.cpp
  /// Whether the node has been replaced.
  bool rewrite_node(Node& node, const std::function<Expr(const Node&)>& rule);
  void name_after_the_dead(size_t first_new);

  // liveness.cpp and order.cpp
  void count_uses(Expr value, int change);
  void put_in_canonical_order();

  /// By id. Values, nodes and blocks never move, and stay until the graph ends.
  std::vector<std::unique_ptr<Value>> values_;
  std::deque<Node> nodes_;
  std::deque<Block> blocks_;
  std::vector<Node*> order_;
  /// Where new nodes go.
  Block* block_;
  /// By hash. Ordered, since each standard library has its own order for the equal keys of a hash table.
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

}  // namespace sennet::importer
