#include "layers/slice.h"

namespace sennet::runtime {
namespace {

/// A start or an end, counted from the front and kept inside [low, size + shift].
Dim bounded(Dim index, Dim size, int64_t low, int64_t shift) {
  const Dim high = size + shift;
  if (!index.non_negative()) return index.known_below(-kMaxSize) ? min(low, high) : min(max(index + size, low), high);
  return index.known() && index.factor >= kMaxSize ? high : min(index, high);
}

struct Run {
  Dim first, count;
};

Run run_of(Dim start, Dim end, int64_t step, Dim size) {
  step = std::clamp(step, -kMaxSize, kMaxSize);
  if (step > 0) {
    const Dim first = bounded(start, size, 0, 0);
    return {first, max(divide_up(bounded(end, size, 0, 0) - first, step), 0)};
  }
  const Dim first = bounded(start, size, 0, -1);
  return {first, max(divide_up(first - bounded(end, size, -1, -1), -step), 0)};
}

void infer_slice(Infer& c) {
  Dims shape = c.in(0), starts, ends, axes, steps;
  if (!c.list(1, starts) || !c.list(2, ends) || !c.axes(3, shape.rank(), starts.rank(), axes) ||
      (c.layer.has_input(4) && !c.list(4, steps))) {
    return c.failed() ? void() : c.set(0, c.unknown_sizes(shape.rank()));
  }
  while (!c.layer.has_input(4) && steps.rank() < starts.rank()) steps.push_back(1);
  c.require(ends.rank() == starts.rank() && axes.rank() == starts.rank() && steps.rank() == starts.rank(),
            "starts, ends, axes and steps differ in length");
  const auto sign_is_known = [](Dim index) { return index.known() || index.non_negative(); };
  for (int i = 0; i < axes.rank() && c.require(steps[i] != 0, "a step is 0"); ++i) {
    Dim& size = shape[axes[i].factor];
    const bool solvable = steps[i].known() && sign_is_known(starts[i]) && sign_is_known(ends[i]);
    size = solvable ? run_of(starts[i], ends[i], steps[i].factor, size).count : c.unknown();
  }
  c.set(0, shape);
}

void prepare_slice(Prepare& c) {
  copy_strided(c, c.out(), element_size(c.output().type), sliced_elements(c), {kFirstOutput, strides_of(c.output())});
}

void infer_pad(Infer& c) {
  Dims shape = c.in(0), before, after, axes;
  if (c.layer.has_input(4)) c.scalar(4);
  if (!c.list(1, before) || !c.list(2, after) || !c.axes(3, shape.rank(), shape.rank(), axes)) {
    return c.failed() ? void() : c.set(0, c.unknown_sizes(shape.rank()));
  }
  c.require(before.rank() == axes.rank() && after.rank() == axes.rank(), "found {} pads for {} axes",
            before.rank() + after.rank(), axes.rank());
  const bool repeats_input = c.layer.as<PadParams>().mode != PadMode::constant;
  for (int i = 0; i < axes.rank(); ++i) {
    Dim& size = shape[axes[i].factor];
    for (const Dim amount : {before[i], after[i]}) {
      c.require(!amount.known() || in_range(amount.factor, -kMaxSize, kMaxSize), "a pad of {} is too large", amount);
    }
    const Dim kept = size + min(before[i], 0) + min(after[i], 0);
    size = size + before[i] + after[i];
    c.require(!repeats_input || !kept.known_below(1) || !size.known() || size == 0,
              "an empty axis has no edge to pad with");
  }
  c.set(0, shape);
}

/// Fills the slabs around the input axis by axis, then copies the input into what is left.
void prepare_constant_pad(Prepare& c) {
  const int64_t size = element_size(c.output().type);
  Strided fill = {{Place::input, 4}, c.out()};
  for (int axis = 0; axis < c.out().rank(); ++axis) fill.strides[axis] = 0;
  if (!c.layer.has_input(4)) fill.place = {Place::zero, 0};
  Shape box = c.out();
  Strided from = {kFirstInput, strides_of(c.input(0))}, to = {kFirstOutput, strides_of(c.output())};
  for (int i = 0; i < c.in(1).count(); ++i) {
    const int axis = c.listed_axis(3, i, box.rank());
    const int64_t before = c.value(1, i), length = box[axis];
    const int64_t first = std::clamp<int64_t>(before, 0, length),
                  end = std::clamp(before + c.in(0)[axis], first, length);
    for (const auto& [start, count] : {std::pair(int64_t{0}, first), std::pair(end, length - end)}) {
      box[axis] = count;
      copy_strided(c, box, size, fill, {to.place, to.strides, to.offset + start * to.strides[axis]});
    }
    box[axis] = end - first;
    from.offset += (end > first ? first - before : 0) * from.strides[axis];
    to.offset += first * to.strides[axis];
  }
  copy_strided(c, box, size, from, to);
}

void prepare_pad(Prepare& c) {
  const PadMode mode = c.layer.as<PadParams>().mode;
  if (mode == PadMode::constant) return prepare_constant_pad(c);
  IndexMaps maps;
  for (int i = 0; i < c.in(1).count(); ++i) {
    const int axis = c.listed_axis(3, i, c.out().rank());
    const int64_t before = c.value(1, i), after = c.value(2, i);
    if (before == 0 && after == 0) continue;
    int32_t* map = c.table<int32_t>(c.out()[axis]);
    if (!map) return;
    // Cropping comes first, so edges repeat what is left.
    const int64_t cropped = std::max<int64_t>(-before, 0), kept = c.in(0)[axis] - cropped + std::min<int64_t>(after, 0);
    for (int64_t j = 0; j < c.out()[axis]; ++j) {
      const int64_t index = padded_index(j - before - cropped, std::max<int64_t>(kept, 0), mode);
      map[j] = static_cast<int32_t>(index < 0 ? -1 : index + cropped);
    }
    maps.axes[axis] = map;
  }
  copy_mapped(c, maps);
}

}  // namespace

Strided sliced_elements(const Prepare& c) {
  Strided from = {kFirstInput, strides_of(c.input(0))};
  for (int i = 0; i < c.in(1).count(); ++i) {
    const int axis = c.listed_axis(3, i, c.in(0).rank());
    const int64_t step = c.layer.has_input(4) ? c.value(4, i) : 1;
    const Run run = run_of(c.value(1, i), c.value(2, i), step, c.in(0)[axis]);
    from.offset += run.first.factor * from.strides[axis];
    if (run.count.factor > 1) from.strides[axis] *= step;
  }
  return from;
}

const LayerDef kSliceLayer = {
    .inputs = {kWholeBytes, by_value(kInt64), by_value(kInt64), if_given(by_value(kInt64)), if_given(by_value(kInt64))},
    .outputs = {kLikeFirstInput},
    .traits = kReadsPitched | kWritesPitched,
    .infer = infer_slice,
    .prepare = prepare_slice,
};

const LayerDef kPadLayer = {
    .inputs = {kWholeBytes, by_value(kInt64), by_value(kInt64), if_given(by_value(kInt64)), if_given(kLikeFirstInput)},
    .outputs = {kLikeFirstInput},
    .check = [](const Layer& layer) { return up_to(layer.as<PadParams>().mode, PadMode::wrap); },
    .infer = infer_pad,
    .prepare = prepare_pad,
};

}  // namespace sennet::runtime
