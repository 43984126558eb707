#include "layers/indices.h"

// FlatIndex turns coordinates into row-major positions. Gather and Scatter take those, and so also serve ONNX's
// variants that index single elements or tuples of axes.
namespace sennet::runtime {
namespace {

/// Taking a position apart costs a division on each axis.
constexpr int64_t kCoordinateWork = 4 * kScalarWork;

bool check_flat_index(const Layer& layer) { return up_to(layer.as<FlatIndexParams>().kind, FlatIndexParams::tuples); }

/// Only the indices' own numbers are checked in a run. The coordinates that their shape implies are checked here.
void require_indices_suit(Infer& infer, const FlatIndexParams& params, const Dims& indices, const Dims& data) {
  const bool tuples = params.kind == FlatIndexParams::tuples;
  const int axis = infer.axis(params.axis, data.rank());
  bool ranks_suit = indices.rank() == data.rank();
  if (tuples) {
    ranks_suit = params.axis >= 0 && axis < indices.rank() && !(data.rank() - axis - indices.back()).known_below(0);
  }
  infer.require(ranks_suit, "indices of shape {} do not suit data of shape {}", indices, data);

  const int implied_axes = tuples ? axis : data.rank();
  for (int i = 0; i < implied_axes; ++i) {
    if (tuples) infer.same(indices[i], data[i], "a batch size of the indices");
    const bool fits = i == axis || !(data[i] - indices[i]).known_below(0);
    infer.require(fits, "indices of shape {} exceed data of shape {}", indices, data);
  }
  infer.require(!data.known() || data.to_shape().count() >= 0, "the data's shape {} is invalid", data);
}

void infer_flat_index(Infer& infer) {
  const auto params = infer.layer.as<FlatIndexParams>();
  const Dims indices = infer.in(FlatIndexInput::kIndices, 1, kMaxRank);
  Dims data;
  if (infer.list(FlatIndexInput::kShape, data)) require_indices_suit(infer, params, indices, data);
  infer.set(0, params.kind == FlatIndexParams::tuples ? Dims().append(indices, 0, indices.rank() - 1) : indices);
}

/// Each tuple holds the coordinates that follow the batch axes.
struct TuplePositions {
  Shape data;
  int batch_axes;
  int tuple_length;
  int64_t tuples_per_batch;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t* tuple = tile.in<int64_t>(FlatIndexInput::kIndices) + i * tuple_length;
      int64_t position = i / tuples_per_batch;
      for (int j = 0; j < tuple_length; ++j) {
        const int64_t size = data[batch_axes + j];
        position = position * size + checked_index(tile, tuple[j], size);
      }
      tile.out<int64_t>()[i] = position;
    }
  }
};

/// Each index keeps its own coordinates, but for the one on `indexed_axis`, which it replaces.
struct ElementPositions {
  Shape indices;
  Shape data_strides;
  int indexed_axis;
  int64_t axis_size;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t index = checked_index(tile, tile.in<int64_t>(FlatIndexInput::kIndices)[i], axis_size);
      int64_t position = 0;
      int64_t rest = i;
      for (int axis = indices.rank() - 1; axis >= 0; --axis) {
        position += data_strides[axis] * (axis == indexed_axis ? index : rest % indices[axis]);
        rest /= indices[axis];
      }
      tile.out<int64_t>()[i] = position;
    }
  }
};

void prepare_flat_index(Prepare& prepare) {
  const auto params = prepare.layer.as<FlatIndexParams>();
  Shape data;
  for (int i = 0; i < prepare.in(FlatIndexInput::kShape).count(); ++i) {
    data.push_back(prepare.value(FlatIndexInput::kShape, i));
  }
  const Shape& indices = prepare.in(FlatIndexInput::kIndices);
  const int axis = Prepare::wrapped(params.axis, data.rank());
  const int64_t work = indices.rank() * kCoordinateWork;
  if (params.kind == FlatIndexParams::tuples) {
    const TuplePositions body = {.data = data,
                                 .batch_axes = axis,
                                 .tuple_length = static_cast<int>(indices[indices.rank() - 1]),
                                 .tuples_per_batch = product(indices, axis, indices.rank() - 1)};
    prepare.ranges(prepare.out().count(), work, body);
  } else {
    const ElementPositions body = {
        .indices = indices, .data_strides = dense_strides(data), .indexed_axis = axis, .axis_size = data[axis]};
    prepare.ranges(prepare.out().count(), work, body);
  }
}

}  // namespace

const LayerDef kFlatIndexLayer = {
    .inputs = {by_value(kInt64), kInt64},
    .outputs = {kInt64},
    .check = check_flat_index,
    .infer = infer_flat_index,
    .prepare = prepare_flat_index,
};

}  // namespace sennet::runtime
