#pragma once

#include "graph/ops.h"

// ONNX has more kinds of value than the graph, which holds only tensors and computes every float as float32. A Binding
// is the graph's value together with what ONNX knows beyond it.
namespace sennet::importer {

struct PhaseStep;
struct Sequence;

/// The type in which elements of an ONNX type are computed: float32 for all floats, and 8 bits for 4.
DataType compute_type(DataType declared);

/// What an ONNX name stands for.
struct Binding {
  /// In the compute type. Absent for a sequence, for an empty optional, and after an error.
  Expr value;
  /// The type that ONNX gives it, or that of a sequence's elements.
  DataType declared = DataType::undefined;
  /// The same elements without a Cast in between: a float16, float64 or 4-bit tensor as it was stored, or a quantized
  /// tensor as the float32 in which it was computed.
  std::optional<Expr> twin;
  std::shared_ptr<const Sequence> sequence;
  /// For an optional: a bool scalar that says whether it holds anything.
  std::optional<Expr> is_present;
  /// For a spectrum, and for the values on the way from one to its phase.
  std::shared_ptr<const PhaseStep> phase_step;
  /// The names of the classes that its last axis or its elements stand for, one to a line.
  std::shared_ptr<const std::string> labels;
  /// Whether ONNX has strings where `value` has indices into `labels`.
  bool is_text = false;

  /// For a tensor in its declared type.
  static Binding of(Expr stored);
  /// The tensor in its declared type.
  Expr stored() const;
  /// False after an error.
  explicit operator bool() const { return value || sequence || is_present; }
};

}  // namespace sennet::importer
