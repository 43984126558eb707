#pragma once

#include "graph/ops.h"
#include "passes/shared/unbounded_values.h"

namespace sennet::importer {

/// Finds the values in which an error in the last bit can become a large one.
class Sensitivity {
 public:
  Sensitivity(Graph& graph, std::span<Node* const> nodes, const UnboundedValues& unbounded);

  /// Whether it leads to a step, a pole or the edge of a function's domain, with nothing on the way that would blur its
  /// last bit anyhow. Its arithmetic must stay as it is written.
  bool is_delicate(const Expr& value) const { return (needs_of(value) & kLastBit) != 0; }
  /// Whether it is delicate, or an exact 0 in it would reach such a place, or a tie, as an exact 0.
  bool needs_exact_zeros(const Expr& value) const { return needs_of(value) != 0; }

 private:
  using Needs = uint8_t;
  static constexpr Needs kLastBit = 1 << 0;
  static constexpr Needs kZeros = 1 << 1;

  /// What the node itself needs of that input.
  static Needs own_needs(const Node& node, size_t input, const UnboundedValues& unbounded);
  /// Which of the needs of its outputs hold for its inputs too.
  static Needs passed_on(const Node& node, Needs of_outputs);
  Needs needs_of(const Expr& value) const { return value.id() < needs_.size() ? needs_[value.id()] : 0; }
  /// Returns whether a variable gained a need, which a write later in a loop has then missed.
  bool walk_backwards(std::span<Node* const> nodes, const UnboundedValues& unbounded);

  std::vector<Needs> needs_;
};

}  // namespace sennet::importer
