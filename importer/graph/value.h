#pragma once

#include <optional>
#include <vector>

#include "graph/symbols.h"
#include "layers/layer.h"
#include "layers/params.h"

// The tensors of a graph, and the handle through which all other code sees them. A value that is replaced only points
// to its successor, and each handle follows that pointer, so nobody needs a list of a value's readers.
namespace sennet::importer {

class Graph;
struct Node;

/// The most elements of an integer tensor that carries symbolic values. Shapes, and tables of a few shapes, fit.
inline constexpr int64_t kMostElements = 64;

/// What import knows of one tensor.
struct Value {
  /// In the order of ValueRecord::Kind.
  enum Kind : uint8_t { computed, constant, input, variable };
  Kind kind = computed;
  DataType type = DataType::undefined;
  bool has_rank = false;
  /// For the verifier: it has replaced a value of which less was known, so some readers were checked against less.
  bool is_refined = false;
  Dims shape;
  /// A constant's elements. They may be misaligned. Graph::sweep drops them once nothing reads them.
  SharedBytes data;
  /// What is known of a small integer or bool tensor's elements. Empty if nothing is.
  std::vector<Dim> elements;
  /// Null for all but computed values.
  Node* producer = nullptr;
  /// The Assign and Stack nodes that write a variable.
  std::vector<Node*> writers;
  /// For a value that could be baked but would grow by it: the bytes of the constants that it comes from.
  uint64_t unbaked_bytes = 0;
  /// How many inputs of live nodes, and outputs of the model, it is.
  int uses = 0;
  /// It depends on the order in which a compiler evaluates formulas, so it may index a table but must not order one.
  ValueId id = kAbsent;
  Value* replaced_by = nullptr;
  /// The one that owns it.
  Graph* graph = nullptr;
};

/// A handle to a value, with which legalizers and passes write formulas. An absent one stands for an optional input
/// that is left out, and for the result of anything built after an error, so that a formula needs no checks along the
/// way.
class Expr {
 public:
  Expr(Graph& graph, ValueId id);

  explicit operator bool() const { return value_->id != kAbsent; }
  friend bool operator==(const Expr& a, const Expr& b) { return a.id() == b.id(); }
  Graph& graph() const { return *value_->graph; }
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
  /// Of its elements. A new symbol if the rank is unknown.
  Dim count() const;

  /// Whether it is a constant or can be baked into one.
  bool is_constant() const { return value().kind == Value::constant || value().unbaked_bytes > 0; }
  /// Bakes it if need be, and charges the work limit for reading it. An empty view if it is not constant.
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

  /// Formulas are mostly moves of handles, so a second word here would add 45 KB to the importer.
  Value* value_;
};

}  // namespace sennet::importer
