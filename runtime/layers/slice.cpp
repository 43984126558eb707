#include "layers/slice.h"

// Slice takes evenly spaced elements along some axes, which is one strided copy. Its bounds are worked out once, on
// Dim, for both the shape rule and the copy, so the two cannot disagree.
namespace sennet::runtime {
namespace {

/// A start or an end, counted from the front and kept inside [low, size + shift]. Models write a huge number for "to
/// the end". That is settled here without comparing it with `size`, so that a symbolic size stays simple.
Dim slice_bound(Dim index, Dim size, int64_t low, int64_t shift) {
  const Dim high = size + shift;
  if (index.non_negative()) return index.known() && index.factor >= kMaxSize ? high : min(index, high);
  if (index.known_below(-kMaxSize)) return min(low, high);
  return min(max(index + size, low), high);
}

struct SlicedAxis {
  Dim first;
  Dim count;
};

SlicedAxis slice_axis(Dim start, Dim end, int64_t step, Dim size) {
  SENNET_ASSERT(step != 0);
  step = std::clamp(step, -kMaxSize, kMaxSize);
  if (step > 0) {
    const Dim first = slice_bound(start, size, 0, 0);
    const Dim stop = slice_bound(end, size, 0, 0);
    return {first, max(divide_up(stop - first, step), 0)};
  }
  // Going backwards, it starts at the last element at most, and may stop just before the first.
  const Dim first = slice_bound(start, size, 0, -1);
  const Dim stop = slice_bound(end, size, -1, -1);
  return {first, max(divide_up(first - stop, -step), 0)};
}

/// Whether it is clear from which end an index counts.
bool has_known_sign(Dim index) { return index.known() || index.non_negative() || (-1 - index).non_negative(); }

void infer_slice(Infer& infer) {
  Dims shape = infer.in(SliceInput::kValues);
  const bool has_steps = infer.layer.has_input(SliceInput::kSteps);
  Dims starts;
  Dims ends;
  Dims axes;
  Dims steps;
  const bool has_lists = infer.list(SliceInput::kStarts, starts) && infer.list(SliceInput::kEnds, ends) &&
                         infer.axes(SliceInput::kAxes, shape.rank(), starts.rank(), axes) &&
                         (!has_steps || infer.list(SliceInput::kSteps, steps));
  if (!has_lists) {
    if (!infer.failed()) infer.set(0, infer.unknown_sizes(shape.rank()));
    return;
  }
  if (!has_steps) {
    for (int i = 0; i < starts.rank(); ++i) steps.push_back(1);
  }
  infer.require(ends.rank() == starts.rank() && axes.rank() == starts.rank() && steps.rank() == starts.rank(),
                "starts, ends, axes and steps differ in length");

  for (int i = 0; i < axes.rank(); ++i) {
    if (!infer.require(steps[i] != 0, "a step is 0")) return;
    Dim& size = shape[axes[i].factor];
    const bool is_solvable = steps[i].known() && has_known_sign(starts[i]) && has_known_sign(ends[i]);
    size = is_solvable ? slice_axis(starts[i], ends[i], steps[i].factor, size).count : infer.unknown();
  }
  infer.set(0, shape);
}

void prepare_slice(Prepare& prepare) {
  const Operand& out = prepare.output();
  copy_strided(prepare, out.shape, element_size(out.type), sliced_elements(prepare), {kFirstOutput, strides_of(out)});
}

}  // namespace

Strided sliced_elements(const LayerOperands& slice) {
  SENNET_ASSERT(slice.layer.type == LayerType::Slice);
  const Operand& values = slice.input(SliceInput::kValues);
  Strided from = {kFirstInput, strides_of(values)};
  for (int i = 0; i < slice.in(SliceInput::kStarts).count(); ++i) {
    const int axis = slice.listed_axis(SliceInput::kAxes, i, values.shape.rank());
    const int64_t start = slice.value(SliceInput::kStarts, i);
    const int64_t end = slice.value(SliceInput::kEnds, i);
    const int64_t step = slice.layer.has_input(SliceInput::kSteps) ? slice.value(SliceInput::kSteps, i) : 1;
    const SlicedAxis sliced = slice_axis(start, end, step, values.shape[axis]);
    from.offset += sliced.first.factor * from.strides[axis];
    // A step that is never taken may be large enough to overflow.
    if (sliced.count.factor > 1) from.strides[axis] *= step;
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

}  // namespace sennet::runtime
