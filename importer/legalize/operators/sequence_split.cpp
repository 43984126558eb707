#include "legalize/formulas/guard.h"
#include "legalize/formulas/positions.h"
#include "legalize/formulas/sequence.h"
#include "legalize/operators.h"

// SplitToSequence. Few parts become a list of slices. Many, or a number that only a run knows, are packed, and keep a
// shortcut that cuts a single part straight out of the input.
namespace sennet::importer {
namespace {

/// Gives the tensors that `part` cuts out: as a list if their count is small and known, and else packed.
void out_parts(Call& call, Dim count, const std::function<Expr(Expr position)>& part,
               const std::function<PackedSequence()>& pack) {
  if (call.failed()) return;
  if (!count.known_below(kLongestList + 1)) {
    out_sequence(call, {.packed = pack(), .shortcut = part}, call.declared(kFirstInput));
    return;
  }
  Sequence parts;
  for (int64_t i = 0; i < count.factor; ++i) parts.tensors.push_back(part(call.graph.scalar_int(i)));
  out_sequence(call, std::move(parts), call.declared(kFirstInput));
}

void split_into_slices(Call& call, Expr x, int64_t axis, bool keeps_axis) {
  const auto part = [=](Expr position) { return gather(x, keeps_axis ? unsqueeze(position, {0}) : position, axis); };
  out_parts(call, x.size(axis), part, [&] {
    const int rank = call.rank(x);
    const int from = call.axis(axis, rank);
    const Expr rows = transpose(x, moving_axis(rank, from, 0));
    return PackedSequence::of_rows(keeps_axis ? unsqueeze(rows, {from + 1}) : rows);
  });
}

/// The lengths of the parts, from a list of them or from the length of all but the last.
Expr part_lengths(Call& call, Expr split, Expr size) {
  const Expr zero = like(size, 0);
  if (call.rank(split) == 0) {
    const Expr step = guarded(split, less(zero, split), "the length of the parts must be positive");
    const Expr starts = call.graph.add({LayerType::Range, {zero, size, step}});
    return minimum(size - starts, step);
  }
  const Expr lengths = with_rank(split, 1);
  const Expr adds_up = equal(sum_of(lengths), size);
  // Lengths beyond the axis could add up by wrapping around.
  const Expr fits = equal(minimum(maximum(lengths, zero), size), lengths);
  return guarded(lengths, adds_up & reduce(ReduceParams::minimum, fits, Axes{0}, false),
                 "the lengths of the parts do not add up to the axis");
}

/// A slice whose size along the axis import knows if `length` is constant, even where `start` is not.
Expr part_of(Expr x, int64_t axis, Expr start, Expr length) {
  const Expr piece = slice(x, axis, start, start + length);
  if (piece.size(axis).known() || !length.is_constant() || !x.has_rank()) return piece;
  const int64_t front = axis < 0 ? axis + x.rank() : axis;
  return reshape(piece, {shape_of(x, 0, front), length, shape_of(x, front + 1)});
}

void split_to_sequence(Call& call) {
  enum : uint8_t { kValues, kSplit };
  const Expr x = call.in(kValues);
  const int64_t axis = call.integer("axis", 0);
  const bool keeps_axis = call.flag("keepdims", true);
  const Expr size = size_of(x, axis);
  // PyTorch writes unbind with a split of 1, and counts on keepdims although the specification ignores it there.
  const bool into_slices = !call.has(kSplit) || (call.in(kSplit).rank() == 0 && call.in(kSplit).scalar() == 1);
  if (into_slices) {
    split_into_slices(call, x, axis, keeps_axis);
    return;
  }
  const Expr split = to_int64(call.in(kSplit));
  const Expr lengths = part_lengths(call, split, size);
  // Constant lengths keep the parts' shapes known even where only a run can check them.
  const Expr known_lengths = split.is_constant() && split.rank() == 1 ? split : lengths;
  const Expr starts = running_sums(lengths, true);
  const auto part = [=](Expr position) {
    const Expr start = gather(starts, position, 0);
    return part_of(x, axis, start, gather(known_lengths, position, 0));
  };
  out_parts(call, lengths.count(), part,
            [&] { return PackedSequence::of_parts(x, call.axis(axis, call.rank(x)), lengths); });
}

constexpr OperatorDef kOperators[] = {
    {"SplitToSequence", 11, split_to_sequence,
     "keepdims also applies with a constant scalar split of 1, as PyTorch expects."},
};

}  // namespace

std::span<const OperatorDef> sequence_split_operators() { return kOperators; }

}  // namespace sennet::importer
