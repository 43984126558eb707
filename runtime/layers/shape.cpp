#include "layers/prepare.h"

// Shape gives some of its input's sizes as a tensor. It never reads the input's elements.
namespace sennet::runtime {
namespace {

bool check_shape(const Layer& layer) { return in_range(layer.as<ShapeParams>().count, -1, kMaxRank); }

void infer_shape(Infer& infer) {
  const auto params = infer.layer.as<ShapeParams>();
  const int rank = infer.in(kOnlyInput).rank();
  for (int i = 0; i < params.count; ++i) infer.axis(params.axes[i], rank);
  if (!infer.failed()) infer.set(0, {listed_axes(params, rank).rank()});
}

void prepare_shape(Prepare& prepare) {
  const Shape& shape = prepare.in(kOnlyInput);
  Shape sizes;
  for (const int64_t axis : listed_axes(prepare.layer.as<ShapeParams>(), shape.rank())) {
    sizes.push_back(shape[static_cast<int>(axis)]);
  }
  prepare.phase(1, kScalarWork, [sizes](const Tile& tile, int64_t) {
    std::memcpy(tile.out<std::byte>(), sizes.begin(), sizes.rank() * sizeof(int64_t));
  });
}

}  // namespace

Shape listed_axes(const ShapeParams& params, int rank) {
  Shape axes;
  if (params.count >= 0) {
    for (int i = 0; i < params.count; ++i) axes.push_back(Prepare::wrapped(params.axes[i], rank));
    return axes;
  }
  // The ends of a range may lie outside the shape, as those of a slice may.
  const auto clamped = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t end = clamped(params.axes[1]);
  for (int64_t axis = clamped(params.axes[0]); axis < end; ++axis) axes.push_back(axis);
  return axes;
}

const LayerDef kShapeLayer = {
    .inputs = {kAnyType},
    .outputs = {kInt64},
    .check = check_shape,
    .infer = infer_shape,
    .prepare = prepare_shape,
};

}  // namespace sennet::runtime
