#include "boundary/free_batch.h"
#include "graph/gather_quantized.h"
#include "legalize/formulas/float64.h"
#include "legalize/formulas/guard.h"
#include "legalize/legalizer.h"

// Operators that only move elements: reshapes, transposes, and those that cut and join tensors. They change no number,
// so they take any type.
namespace sennet::importer {
namespace {

/// Sets the output to move(the first input), and moves a quantized tensor's float twin along with it.
template <class Move>
void move_elements(Call& call, Move move) {
  const Binding& from = call.binding(kFirstInput);
  const bool has_float_twin = from.twin && from.twin->type() == DataType::float32;
  const Expr moved = move(has_float_twin ? *from.twin : exact_input(call, kFirstInput));
  if (moved.type() == DataType::float64) {
    out_exact(call, moved);
    return;
  }
  Binding result = {.value = cast(moved, from.value.type()), .declared = from.declared};
  if (has_float_twin) result.twin = moved;
  call.bind(std::move(result));
}

/// The Reshape layer, whose mode says what `listed` and `axis` mean.
void view(Call& call, ReshapeParams::Mode mode, Expr listed, int64_t axis = 0) {
  move_elements(call, [&](Expr x) { return call.graph.add({LayerType::Reshape, {x, listed}, {mode, axis}}); });
}

void reshape_to(Call& call) {
  enum : uint8_t { kValues, kShape };
  Expr target = call.ints_or_input("shape", kShape);
  const bool zeros_are_sizes = call.flag("allowzero");
  if (call.legalizer.freed_batch) target = with_free_batch(call.in(kValues), target, *call.legalizer.freed_batch);
  view(call, zeros_are_sizes ? ReshapeParams::target_zeros : ReshapeParams::target, target);
}

void transpose_axes(Call& call) {
  Axes order = call.ints("perm");
  if (order.empty()) {
    order = identity_permutation(call.rank(call.in(kFirstInput)));
    std::reverse(order.begin(), order.end());
  }
  for (int64_t& axis : order) {
    if (axis < 0) axis += std::ssize(order);
  }
  if (!call.require(is_permutation(order), "perm is not a permutation of up to {} axes", kMaxRank)) return;
  move_elements(call, [&](Expr x) { return transpose(x, order); });
}

void concatenate(Call& call) {
  std::vector<Expr> parts = exact_inputs(call);
  // PyTorch's placeholder for "nothing yet" has one axis, whatever the others have.
  const auto is_placeholder = [](const Expr& part) { return part.shape() == Dims{0}; };
  if (!std::all_of(parts.begin(), parts.end(), is_placeholder)) std::erase_if(parts, is_placeholder);
  out_exact(call, concat(parts, call.integer("axis", call.opset < 4 ? std::optional(1) : std::nullopt)));
}

void split(Call& call) {
  enum : uint8_t { kValues, kSizes };
  const int64_t axis = call.integer("axis", 0);
  const int64_t count = call.output_count();
  Expr x = exact_input(call, kValues);
  const Expr sizes = call.ints_or_input("split", kSizes);
  const Expr total = list(call.graph, {size_of(x, axis)});
  call.require(call.integer("num_outputs", count) == count && count > 0, "num_outputs is not the number of outputs");
  const bool is_even = !sizes || sizes.count() == 0;
  call.require(is_even || !sizes.count().known() || sizes.count() == count, "found {} sizes for {} outputs",
               sizes.count(), count);

  // Part i lies between cuts i and i + 1. Even parts round up, which leaves the last one shorter.
  std::vector<Expr> cuts = {call.graph.ints({0})};
  Expr is_in_order = call.graph.scalar_int(1, DataType::boolean);
  for (int i = 0; i < count && !call.failed(); ++i) {
    const Expr start = cuts.back();
    const Expr length =
        is_even ? (total + static_cast<double>(count - 1)) / static_cast<double>(count) : slice(sizes, 0, i, i + 1);
    cuts.push_back(start + length);
    // Unlike less_equal, this form is decided at import for every size that is known not to be negative.
    if (!is_even) is_in_order = is_in_order & less(start - 1, cuts.back());
  }

  // What import cannot check is left to the run.
  if (is_even && call.opset < 18) {
    const Expr rest = integer(IntegerParams::mod, total, like(total, static_cast<double>(count)));
    x = guarded(x, equal(rest, like(rest, 0)), "equal parts do not add up to the axis");
  }
  if (!is_even && !sizes.count().known()) {
    x = guarded(x, equal(size_of(sizes, 0), call.graph.scalar_int(count)), "each output needs one size");
  }
  if (!is_even) {
    x = guarded(x, is_in_order & equal(cuts.back(), total), "the sizes are negative, or do not add up to the axis");
  }
  for (int i = 0; i < count && !call.failed(); ++i) {
    if (call.wants(i)) out_exact(call, i, slice(x, axis, cuts[i], cuts[i + 1]));
  }
}

void slice_axes(Call& call) {
  enum : uint8_t { kValues, kStarts, kEnds, kAxes, kSteps };
  const Expr starts = call.ints_or_input("starts", kStarts);
  const Expr ends = call.ints_or_input("ends", kEnds);
  const Expr axes = call.ints_or_input("axes", kAxes);
  const Expr steps = to_int64(call.optional(kSteps));
  move_elements(call, [&](Expr x) { return call.graph.add({LayerType::Slice, {x, starts, ends, axes, steps}}); });
}

void gather_slices(Call& call) {
  enum : uint8_t { kValues, kIndices };
  const Expr x = exact_input(call, kValues);
  const Expr picked = gather_keeping_levels(x, call.in(kIndices), call.integer("axis", 0));
  if (x.type() == DataType::float64) {
    out_exact(call, picked);
    return;
  }
  call.out_as(picked, call.declared(kValues));
}

void depth_to_space(Call& call) {
  const DepthToSpaceParams params = {call.integer("blocksize"), call.choice("mode", {"DCR", "CRD"})};
  const Expr x = to_channels_last(call.in(kFirstInput), 4);
  call.out(to_channels_first(call.graph.add({LayerType::DepthToSpace, {x}, numbers(params)}), 4));
}

void space_to_depth(Call& call) {
  // In pixels. Its square multiplies the channels, and must be a possible size.
  constexpr int64_t kLargestBlock = 1 << 15;
  const int64_t block = call.integer("blocksize");
  if (!call.require(in_range(block, 1, kLargestBlock), "the block size {} is out of range", block)) return;
  const Expr x = to_channels_last(call.in(kFirstInput), 4);
  const Expr batch = size_of(x, 0);
  const Expr channels = size_of(x, 3);
  const Expr height = size_of(x, 1) / static_cast<double>(block);
  const Expr width = size_of(x, 2) / static_cast<double>(block);
  const Expr blocks = transpose(reshape(x, {batch, height, block, width, block, channels}), {0, 1, 3, 2, 4, 5});
  const Expr depth = channels * static_cast<double>(block * block);
  call.out(to_channels_first(reshape(blocks, {batch, height, width, depth}), 4));
}

void expand_to(Call& call) {
  enum : uint8_t { kValues, kShape };
  out_exact(call, expand(exact_input(call, kValues), call.in(kShape)));
}

void flatten_at_axis(Call& call) { view(call, ReshapeParams::flatten, call.graph.absent(), call.integer("axis", 1)); }

/// Squeeze and Unsqueeze.
template <ReshapeParams::Mode kMode>
void change_axes(Call& call) {
  enum : uint8_t { kValues, kAxes };
  view(call, kMode, call.ints_or_input("axes", kAxes));
}

constexpr OperatorDef kOperators[] = {
    {"Concat", 1, concatenate},
    {"DepthToSpace", 1, depth_to_space},
    {"Expand", 8, expand_to},
    {"Flatten", 1, flatten_at_axis},
    {"Gather", 1, gather_slices, "An index out of range is an error."},
    {"Identity", 1, [](Call& call) { call.bind(call.binding(kFirstInput)); }},
    {"Reshape", 1, reshape_to, "See [edge values](#edge-values)."},
    {"Slice", 1, slice_axes},
    {"SpaceToDepth", 1, space_to_depth},
    {"Split", 1, split},
    {"Squeeze", 1, change_axes<ReshapeParams::squeeze>},
    {"Transpose", 1, transpose_axes},
    {"Unsqueeze", 1, change_axes<ReshapeParams::unsqueeze>},
};

}  // namespace

std::span<const OperatorDef> shape_operators() { return kOperators; }

}  // namespace sennet::importer
