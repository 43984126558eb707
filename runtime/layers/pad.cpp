#include "layers/copy.h"

// Pad adds elements before and after each listed axis, or crops it by a negative amount. A constant is a few strided
// copies, which write each element of the output once. The modes that repeat the input are one mapped copy.
namespace sennet::runtime {
namespace {

bool check_pad(const Layer& layer) { return up_to(layer.as<PadParams>().mode, PadMode::wrap); }

void infer_pad(Infer& infer) {
  Dims shape = infer.in(PadInput::kValues);
  if (infer.layer.has_input(PadInput::kFill)) infer.scalar(PadInput::kFill);
  Dims before;
  Dims after;
  Dims axes;
  const bool has_lists = infer.list(PadInput::kBefore, before) && infer.list(PadInput::kAfter, after) &&
                         infer.axes(PadInput::kAxes, shape.rank(), shape.rank(), axes);
  if (!has_lists) {
    if (!infer.failed()) infer.set(0, infer.unknown_sizes(shape.rank()));
    return;
  }
  infer.require(before.rank() == axes.rank() && after.rank() == axes.rank(), "found {} pads for {} axes",
                before.rank() + after.rank(), axes.rank());

  const bool repeats_input = infer.layer.as<PadParams>().mode != PadMode::constant;
  for (int i = 0; i < axes.rank(); ++i) {
    for (const Dim amount : {before[i], after[i]}) {
      const bool may_fit = !amount.known() || in_range(amount.factor, -kMaxSize, kMaxSize);
      infer.require(may_fit, "a pad of {} is too large", amount);
    }
    Dim& size = shape[axes[i].factor];
    const Dim kept = size + min(before[i], 0) + min(after[i], 0);
    size = size + before[i] + after[i];
    const bool grows_from_nothing = kept.known_below(1) && size.known() && size != 0;
    infer.require(!repeats_input || !grows_from_nothing, "an empty axis has no edge to pad with");
  }
  infer.set(0, shape);
}

/// The fill value, repeated along every axis of the output.
Strided repeated_fill(const Prepare& prepare) {
  Strided fill = {.place = {Place::zero, 0}};
  if (prepare.layer.has_input(PadInput::kFill)) fill.place = {Place::input, PadInput::kFill};
  for (int axis = 0; axis < prepare.out().rank(); ++axis) fill.strides.push_back(0);
  return fill;
}

/// Shrinks a box from the whole output to where the input goes, axis by axis, and fills the slabs that it cuts off.
void pad_with_constant(Prepare& prepare) {
  const Operand& values = prepare.input(PadInput::kValues);
  const int64_t size = element_size(values.type);
  const Strided fill = repeated_fill(prepare);
  Shape box = prepare.out();
  Strided from = {kFirstInput, strides_of(values)};
  Strided to = {kFirstOutput, strides_of(prepare.output())};
  const auto fill_slab = [&](int axis, int64_t begin, int64_t end) {
    Shape slab = box;
    slab[axis] = end - begin;
    Strided target = to;
    target.offset += begin * to.strides[axis];
    copy_strided(prepare, slab, size, fill, target);
  };

  for (int i = 0; i < prepare.in(PadInput::kBefore).count(); ++i) {
    const int axis = prepare.listed_axis(PadInput::kAxes, i, box.rank());
    const int64_t before = prepare.value(PadInput::kBefore, i);
    const int64_t length = box[axis];
    const int64_t first = std::clamp<int64_t>(before, 0, length);
    const int64_t end = std::clamp(before + values.shape[axis], first, length);
    fill_slab(axis, 0, first);
    fill_slab(axis, end, length);
    box[axis] = end - first;
    if (end > first) from.offset += (first - before) * from.strides[axis];
    to.offset += first * to.strides[axis];
  }
  copy_strided(prepare, box, size, from, to);
}

void pad_with_input(Prepare& prepare, PadMode mode) {
  const Shape& out = prepare.out();
  IndexMaps maps;
  for (int i = 0; i < prepare.in(PadInput::kBefore).count(); ++i) {
    const int axis = prepare.listed_axis(PadInput::kAxes, i, out.rank());
    const int64_t before = prepare.value(PadInput::kBefore, i);
    const int64_t after = prepare.value(PadInput::kAfter, i);
    if (before == 0 && after == 0) continue;
    int32_t* map = prepare.table<int32_t>(out[axis]);
    if (!map) return;

    // Cropping comes first, so edges repeat what is left.
    const int64_t cropped_before = std::max<int64_t>(-before, 0);
    const int64_t cropped_after = std::max<int64_t>(-after, 0);
    const int64_t kept = std::max<int64_t>(prepare.in(PadInput::kValues)[axis] - cropped_before - cropped_after, 0);
    for (int64_t j = 0; j < out[axis]; ++j) {
      const int64_t index = padded_index(j - before - cropped_before, kept, mode);
      map[j] = index < 0 ? kFillIndex : static_cast<int32_t>(index + cropped_before);
    }
    maps.axes[axis] = map;
  }
  copy_mapped(prepare, maps);
}

void prepare_pad(Prepare& prepare) {
  const PadMode mode = prepare.layer.as<PadParams>().mode;
  if (mode == PadMode::constant) {
    pad_with_constant(prepare);
  } else {
    pad_with_input(prepare, mode);
  }
}

}  // namespace

const LayerDef kPadLayer = {
    .inputs = {kWholeBytes, by_value(kInt64), by_value(kInt64), if_given(by_value(kInt64)), if_given(kLikeFirstInput)},
    .outputs = {kLikeFirstInput},
    .check = check_pad,
    .infer = infer_pad,
    .prepare = prepare_pad,
};

}  // namespace sennet::runtime
