#include "boundary/free_batch.h"
#include "legalize/float64.h"
#include "legalize/legalizer.h"
#include "legalize/variables.h"

// Operators that only move elements.
namespace sennet::importer {
namespace {

/// Sets output 0 to move(input 0), and moves a quantized tensor's float twin along with it.
template <class Move>
void move_elements(Call& call, Move move) {
  const Binding& from = call.binding(0);
  const bool has_float_twin = from.twin && from.twin->type() == DataType::float32;
  const Expr moved = move(has_float_twin ? *from.twin : exact_input(call, 0));
  if (moved.type() == DataType::float64) return out_exact(call, 0, moved);
  call.bind(0, {cast(moved, from.value.type()), from.declared, has_float_twin ? std::optional(moved) : std::nullopt});
}

void view(Call& call, ReshapeParams::Mode mode, Expr listed, int64_t axis = 0) {
  move_elements(call, [&](Expr x) { return call.graph.add({LayerType::Reshape, {x, listed}, {mode, axis}}); });
}

void reshape_to(Call& call) {
  Expr target = call.ints_or_input("shape", 1);
  const bool zeros_are_sizes = call.flag("allowzero");
  if (call.legalizer.freed_batch) target = with_free_batch(call.in(0), target, *call.legalizer.freed_batch);
  view(call, zeros_are_sizes ? ReshapeParams::target_zeros : ReshapeParams::target, target);
}

void permute(Call& call) {
  Axes order = call.ints("perm");
  if (order.empty()) {
    order = identity_permutation(call.rank(call.in(0)));
    std::reverse(order.begin(), order.end());
  }
  for (int64_t& axis : order) axis += axis < 0 ? static_cast<int64_t>(order.size()) : 0;
  if (!call.require(is_permutation(order), "perm is not a permutation of up to {} axes", kMaxRank)) return;
  move_elements(call, [&](Expr x) { return transpose(x, order); });
}

void join(Call& call) {
  std::vector<Expr> parts = exact_inputs(call);
  // PyTorch's placeholder for "nothing yet" has one axis, whatever the others have.
  const auto is_placeholder = [](const Expr& part) { return part.shape() == Dims{0}; };
  if (!std::all_of(parts.begin(), parts.end(), is_placeholder)) std::erase_if(parts, is_placeholder);
  out_exact(call, 0, concat(parts, call.integer("axis", call.opset < 4 ? std::optional(1) : std::nullopt)));
}

void split(Call& call) {
  const int64_t axis = call.integer("axis", 0), count = call.output_count();
  Expr x = exact_input(call, 0);
  const Expr sizes = call.ints_or_input("split", 1), total = list(call.graph, {size_of(x, axis)});
  call.require(call.integer("num_outputs", count) == count && count > 0, "num_outputs is not the number of outputs");
  const bool is_even = !sizes || sizes.count() == 0;
  call.require(is_even || !sizes.count().known() || sizes.count() == count, "found {} sizes for {} outputs",
               sizes.count(), count);
  std::vector<Expr> cuts = {call.graph.ints({0})};
  Expr is_in_order = call.graph.scalar_int(1, DataType::boolean);
  for (int i = 0; i < count && !call.failed(); ++i) {
    const Expr start = cuts.back();
    cuts.push_back(start + (is_even ? (total + static_cast<double>(count - 1)) / static_cast<double>(count)
                                    : slice(sizes, 0, i, i + 1)));
    // Unlike less_equal, this form is decided at import for every size that is known not to be negative.
    if (!is_even) is_in_order = is_in_order & less(start - 1, cuts.back());
  }
  if (is_even && call.opset < 18) {
    const Expr rest = integer(IntegerParams::mod, total, like(total, static_cast<double>(count)));
    x = guarded(x, equal(rest, like(rest, 0)), "equal parts do not add up to the axis");
  }
  if (!is_even && !sizes.count().known())
    x = guarded(x, equal(size_of(sizes, 0), call.graph.scalar_int(count)), "each output needs one size");
  if (!is_even)
    x = guarded(x, is_in_order & equal(cuts.back(), total), "the sizes are negative, or do not add up to the axis");
  for (int i = 0; i < count && !call.failed(); ++i) {
    if (call.wants(i)) out_exact(call, i, slice(x, axis, cuts[i], cuts[i + 1]));
  }
}

void cut(Call& call) {
  const Expr starts = call.ints_or_input("starts", 1), ends = call.ints_or_input("ends", 2),
             axes = call.ints_or_input("axes", 3);
  const Expr steps = to_int64(call.optional(4));
  move_elements(call, [&](Expr x) { return call.graph.add({LayerType::Slice, {x, starts, ends, axes, steps}}); });
}

void pick(Call& call) {
  const Expr x = exact_input(call, 0), picked = gather(x, call.in(1), call.integer("axis", 0));
  if (x.type() == DataType::float64) return out_exact(call, 0, picked);
  call.out_as(0, picked, call.declared(0));
}

void pad_with(Call& call, int default_mode) {
  const Expr x = call.in(0), pads = call.ints_or_input(call.has_attribute("paddings") ? "paddings" : "pads", 1);
  constexpr PadMode kModes[] = {PadMode::constant, PadMode::edge,    PadMode::reflect,  PadMode::symmetric,
                                PadMode::wrap,     PadMode::reflect, PadMode::symmetric};
  const PadMode mode = kModes[call.choice(
      "mode", {"constant", "edge", "reflect", "symmetric", "wrap", "REFLECT", "SYMMETRIC"}, default_mode)];
  Expr value = call.has_attribute("value") ? like(x, call.real("value")) : call.optional(2);
  if (value.count() == 0 || mode != PadMode::constant) value = call.graph.absent();
  const Expr half = size_of(pads, 0) / 2, before = slice(pads, 0, 0, half);
  call.out(pad(x, before, slice(pads, 0, half, kToTheEnd), call.optional(3), mode, value));
}

void tile(Call& call) {
  const Expr x = call.in(0);
  const Expr axes = call.has(2) ? list(call.graph, {call.in(2)}) : call.graph.absent();
  const Expr repeats = list(call.graph, {call.in(1)}), sizes = axes ? gather(shape_of(x), axes, 0) : shape_of(x);
  for (const int64_t count : repeats.ints().value_or(std::vector<int64_t>()))
    call.require(in_range(count, 0, kMaxSize), "cannot repeat an axis {} times", count);
  // Cropping all of an axis is how it is repeated 0 times.
  const Expr after = sizes * (repeats - 1);
  call.out(pad(x, zeros(shape_of(after), DataType::int64), after, axes, PadMode::wrap, call.graph.absent()));
}

void crop(Call& call) {
  const std::vector<int64_t> border = call.ints("border"), size = call.ints("scale");
  const auto is_size = [](int64_t n) { return in_range(n, 0, kMaxSize); };
  const bool sound = border.size() == 4 && (size.empty() || size.size() == 2) &&
                     std::all_of(border.begin(), border.end(), is_size) &&
                     std::all_of(size.begin(), size.end(), is_size);
  if (!call.require(sound, "expected 4 borders and 2 sizes, none negative")) return;
  Expr x = call.in(0);
  for (int i = 0; i < 2; ++i) {
    const int64_t near = border[1 - i], far = border[3 - i];
    call.require(!x.size(2 + i).known_below(near + (size.empty() ? far : size[i])),
                 "the crop does not fit an image of shape {}", call.in(0).shape());
    x = slice(x, 2 + i, near, !size.empty() ? near + size[i] : far > 0 ? -far : kToTheEnd);
  }
  call.out(x);
}

void depth_to_space(Call& call) {
  const DepthToSpaceParams params = {call.integer("blocksize"), call.choice("mode", {"DCR", "CRD"})};
  call.out(to_channels_first(
      call.graph.add({LayerType::DepthToSpace, {to_channels_last(call.in(0), 4)}, numbers(params)}), 4));
}

void space_to_depth(Call& call) {
  const int64_t block = call.integer("blocksize");
  if (!call.require(in_range(block, 1, 1 << 15), "the block size {} is out of range", block)) return;
  const Expr x = to_channels_last(call.in(0), 4), batch = size_of(x, 0), channels = size_of(x, 3);
  const Expr height = size_of(x, 1) / static_cast<double>(block), width = size_of(x, 2) / static_cast<double>(block);
  const Expr blocks = transpose(reshape(x, {batch, height, block, width, block, channels}), {0, 1, 3, 2, 4, 5});
  call.out(
      to_channels_first(reshape(blocks, {batch, height, width, channels * static_cast<double>(block * block)}), 4));
}

constexpr OperatorDef kOperators[] = {
    {"Concat", 1, join},
    {"Crop", 0, crop},
    {"DepthToSpace", 1, depth_to_space},
    {"Expand", 8, [](Call& c) { out_exact(c, 0, expand(exact_input(c, 0), c.in(1))); }},
    {"Flatten", 1, [](Call& c) { view(c, ReshapeParams::flatten, c.graph.absent(), c.integer("axis", 1)); }},
    {"Gather", 1, pick, "An index out of range is an error."},
    {"Identity", 1, [](Call& c) { c.bind(0, c.binding(0)); }},
    {"MirrorPad", 0, [](Call& c) { pad_with(c, 2); }},
    {"Pad", 1, [](Call& c) { pad_with(c, 0); }, "Negative amounts crop before the other side is padded."},
    {"Reshape", 1, reshape_to, "See [edge values](#edge-values)."},
    {"Slice", 1, cut},
    {"SpaceToDepth", 1, space_to_depth},
    {"Split", 1, split},
    {"Squeeze", 1, [](Call& c) { view(c, ReshapeParams::squeeze, c.ints_or_input("axes", 1)); }},
    {"Tile", 1, tile},
    {"Transpose", 1, permute},
    {"Unsqueeze", 1, [](Call& c) { view(c, ReshapeParams::unsqueeze, c.ints_or_input("axes", 1)); }},
};

}  // namespace

std::span<const OperatorDef> shape_operators() { return kOperators; }

}  // namespace sennet::importer
