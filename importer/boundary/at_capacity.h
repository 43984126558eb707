#pragma once

#include <unordered_map>

#include "graph/ops.h"

// Builds a graph anew, so that no shape depends on the length of state that grows.
//
// An axis whose size depends on that length gets its *room* instead: the size that it would have if the run filled the
// caches. Its elements come first, and the rest of the room holds anything. The length itself is a number that a run
// reads. So whatever a model computes from it, such as a mask, keeps its formula and its results. Each rule of
// at_capacity_rules.cpp shows for one layer that the rest of a room never reaches an element that counts. A layer
// without a rule is refused.
namespace sennet::importer {

/// An `old` value is one of the graph as it was.
class AtCapacity {
 public:
  /// `length` is an int64 scalar.
  AtCapacity(Expr length, Dim capacity)
      : graph_(length.graph()), symbols_(graph_.symbols), length_(length), capacity_(capacity) {}

  void set(Expr old, Expr value) { values_.insert_or_assign(old.id(), value); }
  /// The value that stands for an old one, which may be the same.
  Expr now(Expr old) const;
  bool has_new_inputs(const Node& old) const;
  bool grows(Expr old) const;
  /// Adds what stands for a plain node. False if there is no rule for it.
  bool convert(const Node& old);

 private:
  // at_capacity.cpp
  bool grows(Dim size) const { return symbols_.grows(size); }
  /// Whether a run can compute it from the length, as a multiple and a rest.
  bool is_linear(Dim size) const;
  /// Whether it has a rank, and each size that grows is largest when the caches are full.
  bool has_rooms(Expr old) const;
  /// Whether each axis that grows in either has the same size in both, or is broadcast from 1.
  bool lines_up(const Dims& input, const Dims& result) const;
  Dim room(Dim size) const;
  Dims rooms(const Dims& shape) const;
  /// As int64 scalars. Absent unless the size is_linear.
  Expr size_now(Dim size) const;
  Expr room_size(Dim size) const;
  /// With `number` in the rest of each room.
  Expr filled(Expr old, double number) const;
  /// Makes those of `indices` that count from the end of an axis count from the end of its room.
  Expr wrapped_in_room(Expr indices, const Dims& sizes) const;
  /// The node with the values that stand for its inputs.
  Operation with_new_inputs(const Node& old) const;
  Expr listed_sizes(const Node& old) const;
  void note_position_table(const Node& gather) const;

  // at_capacity_rules.cpp. Each is absent if the node does not suit it.
  Expr by_rule(const Node& old) const;
  Expr element_by_element(const Node& old) const;
  Expr along_axes(const Node& old, int64_t first, int64_t last) const;
  Expr measured(const Node& old) const;
  Expr counted(const Node& old) const;
  Expr expanded(const Node& old) const;
  Expr reshaped(const Node& old) const;
  Expr sliced(const Node& old) const;
  Expr joined(const Node& old) const;
  Expr gathered(const Node& old) const;
  Expr indexed(const Node& old) const;
  Expr scattered(const Node& old) const;
  Expr reduced(const Node& old) const;
  Expr multiplied(const Node& old) const;
  Expr attended(const Node& old) const;

  Graph& graph_;
  Symbols& symbols_;
  Expr length_;
  Dim capacity_;
  /// By the old value's id.
  std::unordered_map<ValueId, Expr> values_;
};

}  // namespace sennet::importer
