#pragma once

#include "legalize/call.h"
#include "legalize/formulas/outline.h"

// The runtime has no sequences. Import follows one as a list of tensors for as long as it knows its length and the
// positions that are used, and packs it into two tensors from there on.
namespace sennet::importer {

/// A sequence as two tensors, for when only a run knows its length or a position in it.
struct PackedSequence {
  /// A row of the table holds a tensor's number of elements, its rank, and its sizes followed by ones.
  enum Column : int64_t { kCount, kRank, kSizes, kColumns = kSizes + kMaxRank };

  /// Those of all the tensors, one after the other.
  Expr elements;
  Expr table;
  /// Of the tensors, with fixed sizes only. If it is uniform, no shape depends on the table's contents.
  Outline outline;

  /// `type` is needed if there are none.
  static PackedSequence of(Graph& graph, const std::vector<Expr>& tensors, DataType type);
  /// The slices of `x` along its first axis.
  static PackedSequence of_rows(Expr x);
  /// Parts of `x` with these lengths along `axis`. The rank must be known, and the lengths must add up.
  static PackedSequence of_parts(Expr x, int axis, Expr lengths);

  // Positions are int64 scalars. They count from the end if they are negative, and fail a run if they are out of range.
  Expr length() const { return size_of(table, 0); }
  Expr at(Expr position) const;
  PackedSequence followed_by(const PackedSequence& other) const;
  PackedSequence with(Expr position, Expr tensor) const;
  PackedSequence without(Expr position) const;
  // For these two, the tensors' rank must be known.
  /// Along a new first axis.
  Expr stacked() const;
  Expr joined(int axis) const;
};

/// An ONNX sequence: a list of tensors wherever import can follow it, and else packed.
struct Sequence {
  std::vector<Expr> tensors;
  std::optional<PackedSequence> packed;
  /// If set, a cheaper way to the tensor at a position than the packed form's.
  std::function<Expr(Expr position)> shortcut;

  struct Growth {
    /// Of the sequence before.
    Expr table;
    Expr tensor;
  };
  /// Set if it is another packed sequence and one more tensor at the end, which a loop can collect without copying.
  std::optional<Growth> growth;

  PackedSequence pack(Graph& graph, DataType type) const {
    return packed ? *packed : PackedSequence::of(graph, tensors, type);
  }
};

/// In tensors. A longer sequence is packed, since a list costs at least a layer for each.
inline constexpr int64_t kLongestList = 256;

/// Of a sequence whose tensors have the ONNX type `declared`. Counts it against the import's memory.
Binding sequence_binding(Graph& graph, Sequence sequence, DataType declared);
/// Sets the node's output to it.
void out_sequence(Call& call, Sequence sequence, DataType declared);

}  // namespace sennet::importer
