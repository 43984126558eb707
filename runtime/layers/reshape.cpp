#include "layers/copy.h"

// Layers that change or report a shape, and leave the bytes alone.
namespace sennet::runtime {
namespace {

bool check_reshape(const Layer& layer) {
  const auto p = layer.as<ReshapeParams>();
  if (p.mode != ReshapeParams::formula) {
    const bool needs_list =
        p.mode == ReshapeParams::target || p.mode == ReshapeParams::target_zeros || p.mode == ReshapeParams::unsqueeze;
    return up_to(p.mode, ReshapeParams::same) && (!needs_list || layer.has_input(1));
  }
  return in_range(p.rank, 0, kMaxRank) && std::all_of(p.sizes, p.sizes + p.rank, [](const ReshapeParams::Size& size) {
           return size.times >= -1 && in_range(size.axes, 0, 255) && size.over >= 1;
         });
}

/// Gives a size of -1 what the others leave, and checks the number of elements.
void set_resolved(Infer& c, const Dims& x, Dims shape) {
  const Dims wanted = shape;
  int rest = -1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != -1) continue;
    c.require(rest < 0, "shape {} has more than one -1", wanted);
    rest = axis;
    shape[axis] = 1;
  }
  if (rest >= 0) {
    c.require(shape.product() != 0, "-1 in shape {} is ambiguous for an input of shape {}", wanted, x);
    shape[rest] = x.product() / shape.product();
  }
  const Dim before = x.product(), after = shape.product();
  c.require(!before.known() || !after.known() || before == after, "cannot reshape {} to {}", x, wanted);
  c.set(0, shape);
}

void infer_squeeze(Infer& c, const Dims& x) {
  Dims axes, shape;
  if (!c.axes(1, x.rank(), 0, axes)) {
    const Dim count = c.in(1).product();
    if (!c.failed() && count.known()) c.set(0, c.unknown_sizes(x.rank() - static_cast<int>(count.factor)));
    return;
  }
  if (axes.rank() == 0 && !x.known()) return;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes.rank() == 0 ? x[axis] != 1 : std::find(axes.begin(), axes.end(), axis) == axes.end()) {
      shape.push_back(x[axis]);
    } else {
      c.same(x[axis], 1, "the size of an axis to squeeze");
    }
  }
  c.set(0, shape);
}

void infer_unsqueeze(Infer& c, const Dims& x) {
  const Dim added = c.in(1).product();
  if (!added.known()) return;
  if (!c.require(x.rank() + added.factor <= kMaxRank, "the result would have more than {} axes", kMaxRank)) return;
  const int rank = x.rank() + static_cast<int>(added.factor);
  Dims axes, shape;
  if (!c.axes(1, rank, 0, axes)) return c.failed() ? void() : c.set(0, c.unknown_sizes(rank));
  for (int axis = 0, next = 0; axis < rank; ++axis) {
    shape.push_back(std::find(axes.begin(), axes.end(), axis) == axes.end() ? x[next++] : 1);
  }
  c.set(0, shape);
}

void infer_reshape(Infer& c) {
  const auto p = c.layer.as<ReshapeParams>();
  const Dims x = c.in(0);
  Dims shape;
  switch (p.mode) {
    case ReshapeParams::formula:
      for (const ReshapeParams::Size& size : std::span(p.sizes, static_cast<size_t>(p.rank))) {
        Dim count = size.times;
        for (int axis = 0; axis < x.rank(); ++axis) count = size.axes >> axis & 1 ? count * x[axis] : count;
        shape.push_back(count / size.over);
      }
      return set_resolved(c, x, shape);
    case ReshapeParams::target:
    case ReshapeParams::target_zeros:
      if (!c.list(1, shape)) return;
      for (int axis = 0; axis < shape.rank(); ++axis) {
        if (shape[axis] == 0 && p.mode == ReshapeParams::target) shape[axis] = x[c.axis(axis, x.rank())];
        // A number that comes from data may yet be -1 or 0.
        if (!shape[axis].known() && !shape[axis].non_negative()) shape[axis] = c.unknown();
      }
      return set_resolved(c, x, shape);
    case ReshapeParams::squeeze: return infer_squeeze(c, x);
    case ReshapeParams::unsqueeze: return infer_unsqueeze(c, x);
    case ReshapeParams::flatten: {
      const int axis = p.rank == x.rank() ? x.rank() : c.axis(p.rank, x.rank());
      return c.set(0, {x.product(0, axis), x.product(axis)});
    }
    case ReshapeParams::same: return c.set(0, x);
  }
}

void infer_bit_cast(Infer& c) {
  const auto to = static_cast<DataType>(c.layer.params[0]);
  c.require(type_bits(to) == type_bits(c.type(0)), "{} and {} differ in size", c.type(0), to);
  c.set(0, c.in(0));
}

void infer_shape(Infer& c) {
  const auto p = c.layer.as<ShapeParams>();
  const int rank = c.in(0).rank();
  for (int i = 0; i < p.count; ++i) c.axis(p.axes[i], rank);
  if (!c.failed()) c.set(0, {listed_axes(p, rank).rank()});
}

void prepare_shape(Prepare& c) {
  Shape sizes;
  for (const int64_t axis : listed_axes(c.layer.as<ShapeParams>(), c.in(0).rank())) {
    sizes.push_back(c.in(0)[static_cast<int>(axis)]);
  }
  c.phase(1, kScalarWork, [sizes](const Tile& t, int64_t) {
    std::memcpy(t.out<std::byte>(), sizes.begin(), sizes.rank() * sizeof(int64_t));
  });
}

}  // namespace

Shape listed_axes(const ShapeParams& p, int rank) {
  const auto bound = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  Shape axes;
  for (int i = 0; i < p.count; ++i) axes.push_back(Prepare::wrapped(p.axes[i], rank));
  for (int64_t axis = bound(p.axes[0]); p.count < 0 && axis < bound(p.axes[1]); ++axis) axes.push_back(axis);
  return axes;
}

const LayerDef kReshapeLayer = {
    .inputs = {kAnyType, if_given(by_value(kInt64))},
    .outputs = {kLikeFirstInput},
    .traits = kView,
    .check = check_reshape,
    .infer = infer_reshape,
    .prepare = copy_bytes,
};

const LayerDef kBitCastLayer = {
    .inputs = {kAnyType},
    .outputs = {kTypeInParameter},
    .traits = kView,
    .infer = infer_bit_cast,
    .prepare = copy_bytes,
};

const LayerDef kShapeLayer = {
    .inputs = {kAnyType},
    .outputs = {kInt64},
    .check = [](const Layer& layer) { return in_range(layer.as<ShapeParams>().count, -1, kMaxRank); },
    .infer = infer_shape,
    .prepare = prepare_shape,
};

}  // namespace sennet::runtime
