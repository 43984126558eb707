#include "layers/copy.h"

// Reshape gives the same bytes another shape, so it is all shape rule: it copies only where the planner cannot make it
// a view. Its modes are the ways in which a model can say what the new shape is.
namespace sennet::runtime {
namespace {

/// As a size, stands for whatever the other sizes leave.
constexpr int64_t kTakesTheRest = -1;

bool is_valid_formula(const ReshapeParams::Size& size) {
  return size.times >= kTakesTheRest && in_range(size.axes, 0, (1 << kMaxRank) - 1) && size.over >= 1;
}

bool check_reshape(const Layer& layer) {
  const auto params = layer.as<ReshapeParams>();
  switch (params.mode) {
    case ReshapeParams::formula:
      return in_range(params.rank, 0, kMaxRank) &&
             std::all_of(params.sizes, params.sizes + params.rank, is_valid_formula);
    case ReshapeParams::target:
    case ReshapeParams::target_zeros:
    case ReshapeParams::unsqueeze: return layer.has_input(ReshapeInput::kList);
    case ReshapeParams::squeeze:
    case ReshapeParams::flatten:
    case ReshapeParams::same: return true;
  }
  return false;
}

/// Gives a size of -1 what the others leave, and checks the number of elements.
void set_resolved(Infer& infer, const Dims& values, const Dims& wanted) {
  Dims shape = wanted;
  int open_axis = -1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kTakesTheRest) continue;
    infer.require(open_axis < 0, "shape {} has more than one -1", wanted);
    open_axis = axis;
    shape[axis] = 1;
  }
  if (open_axis >= 0) {
    infer.require(shape.product() != 0, "-1 in shape {} is ambiguous for an input of shape {}", wanted, values);
    shape[open_axis] = values.product() / shape.product();
  }
  const Dim before = values.product();
  const Dim after = shape.product();
  infer.require(!before.known() || !after.known() || before == after, "cannot reshape {} to {}", values, wanted);
  infer.set(0, shape);
}

void infer_by_formula(Infer& infer, const Dims& values, const ReshapeParams& params) {
  Dims shape;
  for (const ReshapeParams::Size& size : std::span(params.sizes, static_cast<size_t>(params.rank))) {
    Dim count = size.times;
    for (int axis = 0; axis < values.rank(); ++axis) {
      if (size.axes >> axis & 1) count = count * values[axis];
    }
    shape.push_back(count / size.over);
  }
  set_resolved(infer, values, shape);
}

void infer_by_target(Infer& infer, const Dims& values, bool zero_copies_size) {
  Dims shape;
  if (!infer.list(ReshapeInput::kList, shape)) return;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && zero_copies_size) shape[axis] = values[infer.axis(axis, values.rank())];
    // A number that comes from data may yet be -1 or 0.
    if (!shape[axis].known() && !shape[axis].non_negative()) shape[axis] = infer.unknown();
  }
  set_resolved(infer, values, shape);
}

void infer_squeeze(Infer& infer, const Dims& values) {
  Dims axes;
  if (!infer.axes(ReshapeInput::kList, values.rank(), 0, axes)) {
    const Dim removed = infer.in(ReshapeInput::kList).product();
    if (!infer.failed() && removed.known()) {
      infer.set(0, infer.unknown_sizes(values.rank() - static_cast<int>(removed.factor)));
    }
    return;
  }
  // Without a list, a size that may or may not be 1 leaves even the rank open.
  const bool removes_all_ones = axes.rank() == 0;
  if (removes_all_ones && !values.known()) return;

  Dims shape;
  for (int axis = 0; axis < values.rank(); ++axis) {
    const bool is_removed = removes_all_ones ? values[axis] == 1 : axes.contains(axis);
    if (is_removed) {
      infer.same(values[axis], 1, "the size of an axis to squeeze");
    } else {
      shape.push_back(values[axis]);
    }
  }
  infer.set(0, shape);
}

void infer_unsqueeze(Infer& infer, const Dims& values) {
  const Dim added = infer.in(ReshapeInput::kList).product();
  if (!added.known()) return;
  const bool fits = values.rank() + added.factor <= kMaxRank;
  if (!infer.require(fits, "the result would have more than {} axes", kMaxRank)) return;

  const int rank = values.rank() + static_cast<int>(added.factor);
  Dims axes;
  if (!infer.axes(ReshapeInput::kList, rank, 0, axes)) {
    if (!infer.failed()) infer.set(0, infer.unknown_sizes(rank));
    return;
  }
  Dims shape;
  int next_kept = 0;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(axes.contains(axis) ? 1 : values[next_kept++]);
  infer.set(0, shape);
}

void infer_flatten(Infer& infer, const Dims& values, int64_t split) {
  // The two axes may also meet behind the last one.
  const int axis = split == values.rank() ? values.rank() : infer.axis(split, values.rank());
  infer.set(0, {values.product(0, axis), values.product(axis)});
}

void infer_reshape(Infer& infer) {
  const auto params = infer.layer.as<ReshapeParams>();
  const Dims values = infer.in(ReshapeInput::kValues);
  switch (params.mode) {
    case ReshapeParams::formula: infer_by_formula(infer, values, params); break;
    case ReshapeParams::target:
    case ReshapeParams::target_zeros: infer_by_target(infer, values, params.mode == ReshapeParams::target); break;
    case ReshapeParams::squeeze: infer_squeeze(infer, values); break;
    case ReshapeParams::unsqueeze: infer_unsqueeze(infer, values); break;
    case ReshapeParams::flatten: infer_flatten(infer, values, params.rank); break;
    case ReshapeParams::same: infer.set(0, values); break;
  }
}

}  // namespace

const LayerDef kReshapeLayer = {
    .inputs = {kAnyType, if_given(by_value(kInt64))},
    .outputs = {kLikeFirstInput},
    .traits = kView,
    .check = check_reshape,
    .infer = infer_reshape,
    .prepare = copy_bytes,
};

}  // namespace sennet::runtime
