#pragma once

#include "graph/ops.h"

// A rewrite that is equal in exact arithmetic still moves the last bits. These analyses say where that could show in a
// result, so that passes hold back there. docs/optimization.md gives each pass's condition.
//
// Each describes the graph as it was when the analysis was made, and knows nothing of values that were added since.
namespace sennet::importer {

/// Finds the values that may be huge or infinite although the model's inputs are not: quotients, powers, exponentials
/// and logarithms, and what is made of them element by element.
class UnboundedValues {
 public:
  explicit UnboundedValues(Graph& graph);

  bool contains(const Expr& value) const { return value.id() < members_.size() && members_[value.id()]; }

 private:
  std::vector<bool> members_;
};

/// Finds the values in which an error in the last bit can become a large one.
class Sensitivity {
 public:
  explicit Sensitivity(Graph& graph);

  /// Whether it leads to a step, a pole or the edge of a function's domain, with nothing on the way that would blur its
  /// last bit anyhow. Its arithmetic must stay as it is written.
  bool is_delicate(const Expr& value) const { return (needs_of(value) & kLastBit) != 0; }
  /// Whether it is delicate, or an exact 0 in it would reach such a place, or a tie, as an exact 0.
  bool needs_exact_zeros(const Expr& value) const { return needs_of(value) != 0; }

 private:
  using Needs = uint8_t;
  static constexpr Needs kLastBit = 1 << 0;
  static constexpr Needs kZeros = 1 << 1;

  static Needs own_needs(const Node& node, size_t input, const UnboundedValues& unbounded);
  static Needs passed_on(const Node& node, Needs of_outputs);
  Needs needs_of(const Expr& value) const { return value.id() < needs_.size() ? needs_[value.id()] : 0; }
  /// Returns whether a variable gained a need, which a write later in a loop has then missed.
  bool walk_backwards(std::span<Node* const> nodes, const UnboundedValues& unbounded);

  std::vector<Needs> needs_;
};

/// Estimates how much the scales and weights that follow a value magnify an error in it.
class ErrorGains {
 public:
  explicit ErrorGains(Graph& graph);

  /// The largest term that a rewrite may add to the value and cancel again. Its rounding error stays behind.
  double largest_cancelling_term(const Expr& value) const;

 private:
  std::vector<double> gains_;
};

}  // namespace sennet::importer
