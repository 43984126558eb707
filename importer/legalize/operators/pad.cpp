#include "legalize/operators.h"

// Operators that add or remove elements at the ends of axes. Tile is among them, since repeating an axis is padding
// that wraps around.
namespace sennet::importer {
namespace {

/// Some exporters write the names of TensorFlow's MirrorPad, in capitals.
PadMode read_pad_mode(Call& call, PadMode fallback) {
  constexpr int kNotGiven = -1;
  constexpr PadMode kModes[] = {PadMode::constant, PadMode::edge,    PadMode::reflect,  PadMode::symmetric,
                                PadMode::wrap,     PadMode::reflect, PadMode::symmetric};
  const int index =
      call.choice("mode", {"constant", "edge", "reflect", "symmetric", "wrap", "REFLECT", "SYMMETRIC"}, kNotGiven);
  return index == kNotGiven ? fallback : kModes[index];
}

template <PadMode kDefaultMode>
void pad_axes(Call& call) {
  enum : uint8_t { kValues, kPads, kFill, kAxes };
  const Expr x = call.in(kValues);
  const Expr pads = call.ints_or_input(call.has_attribute("paddings") ? "paddings" : "pads", kPads);
  const PadMode mode = read_pad_mode(call, kDefaultMode);
  Expr value = call.has_attribute("value") ? like(x, call.real("value")) : call.optional(kFill);
  if (value.count() == 0 || mode != PadMode::constant) value = call.graph.absent();

  // The list has all the amounts before the axes, and then all those after them.
  const Expr half = size_of(pads, 0) / 2;
  const Expr before = slice(pads, 0, 0, half);
  call.out(pad(x, before, slice(pads, 0, half, kToTheEnd), call.optional(kAxes), mode, value));
}

void tile(Call& call) {
  enum : uint8_t { kValues, kRepeats, kAxis };
  const Expr x = call.in(kValues);
  const Expr axes = call.has(kAxis) ? list(call.graph, {call.in(kAxis)}) : call.graph.absent();
  const Expr repeats = list(call.graph, {call.in(kRepeats)});
  const Expr sizes = axes ? gather(shape_of(x), axes, 0) : shape_of(x);
  for (const int64_t count : repeats.ints().value_or(std::vector<int64_t>())) {
    call.require(in_range(count, 0, kMaxSize), "cannot repeat an axis {} times", count);
  }
  // Cropping all of an axis is how it is repeated 0 times.
  const Expr after = sizes * (repeats - 1);
  call.out(pad(x, zeros(shape_of(after), DataType::int64), after, axes, PadMode::wrap, call.graph.absent()));
}

void crop(Call& call) {
  const std::vector<int64_t> border = call.ints("border");
  const std::vector<int64_t> size = call.ints("scale");
  const auto is_size = [](int64_t n) { return in_range(n, 0, kMaxSize); };
  const bool is_valid = border.size() == 4 && (size.empty() || size.size() == 2) &&
                        std::all_of(border.begin(), border.end(), is_size) &&
                        std::all_of(size.begin(), size.end(), is_size);
  if (!call.require(is_valid, "expected 4 borders and 2 sizes, none negative")) return;
  Expr x = call.in(kFirstInput);
  // The borders are left, top, right and bottom, and the sizes are the height and the width.
  for (int i = 0; i < 2; ++i) {
    const int64_t near = border[1 - i];
    const int64_t far = border[3 - i];
    call.require(!x.size(2 + i).known_below(near + (size.empty() ? far : size[i])),
                 "the crop does not fit an image of shape {}", call.in(kFirstInput).shape());
    int64_t end = far > 0 ? -far : kToTheEnd;
    if (!size.empty()) end = near + size[i];
    x = slice(x, 2 + i, near, end);
  }
  call.out(x);
}

void center_crop_pad(Call& call) {
  enum : uint8_t { kValues, kShape };
  Graph& graph = call.graph;
  const Expr x = call.in(kValues);
  const Expr axes = call.has_attribute("axes") ? graph.ints(call.ints("axes")) : graph.absent();
  const Expr sizes = axes ? gather(shape_of(x), axes, 0) : shape_of(x);
  const Expr wanted = to_int64(call.in(kShape));
  const Expr growth = reshape(wanted, shape_of(sizes)) - sizes;
  // Division truncates, which leaves the odd pixel to the end both in cropping and in padding.
  const Expr before = growth / 2;
  call.out(pad(x, before, growth - before, axes, PadMode::constant, graph.absent()));
}

constexpr OperatorDef kOperators[] = {
    {"CenterCropPad", 18, center_crop_pad},
    {"Crop", 0, crop},
    {"MirrorPad", 0, pad_axes<PadMode::reflect>},
    {"Pad", 1, pad_axes<PadMode::constant>, "Negative amounts crop before the other side is padded."},
    {"Tile", 1, tile},
};

}  // namespace

std::span<const OperatorDef> pad_operators() { return kOperators; }

}  // namespace sennet::importer
