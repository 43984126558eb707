#pragma once

#include "legalize/call.h"
#include "legalize/formulas/outline.h"

// How ONNX values leave branches and travel around loops. The graph has only variables that hold one tensor, so a value
// takes up to three: its data, a sequence's table, and whether an optional is present.
namespace sennet::importer {

/// A bool scalar. Anything but an optional is present.
Expr presence_of(Graph& graph, const Binding& binding);

/// What import knows of all the values that reach one place.
struct Form {
  DataType declared = DataType::undefined;
  bool is_sequence = false;
  bool is_optional = false;
  /// Of a tensor, or of a packed sequence's elements. Empty for an optional that never holds a tensor.
  Outline data;
  /// Of a packed sequence's table and tensors.
  Outline table;
  Outline tensors;

  /// Also covers `other`.
  Form merged(const Form& other) const;
  Form without_sizes() const;
  /// Covers everything of its type.
  Form most_general() const;

  friend bool operator==(const Form&, const Form&) = default;
};

/// The variables that hold one ONNX value: a tensor, a sequence or an optional. Those that nothing reads cost nothing.
class Variable {
 public:
  explicit Variable(Graph& graph)
      : graph_(graph), data_(graph.absent()), table_(graph.absent()), presence_(graph.absent()) {}

  /// Adds the writes to the current block.
  void assign(const Binding& value, AssignParams::Role role);
  /// Another one, which holds what this one holds now.
  Variable copy() const;
  /// Of all that has been assigned.
  const Form& form() const { return *form_; }
  /// Only once. `form` must cover all that is ever assigned.
  Binding read(const Form& form) const;

 private:
  void write(Expr& variable, Expr value, AssignParams::Role role);

  Graph& graph_;
  Expr data_;
  Expr table_;
  Expr presence_;
  std::optional<Form> form_;
};

}  // namespace sennet::importer
