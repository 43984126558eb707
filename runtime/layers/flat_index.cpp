#include "layers/indices.h"
#include "layers/rectangles.h"

// FlatIndex turns coordinates into row-major positions. Gather and Scatter take those, and so also serve ONNX's
// variants that index single elements or tuples of axes. GatherElements follows its positions at once, without writing
// them.
namespace sennet::runtime {
namespace {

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
    for_each_rectangle(begin, end, tuples_per_batch, 1, [&](int64_t batch, int64_t, int64_t first, int64_t count) {
      first += batch * tuples_per_batch;
      const int64_t length = tuple_length;
      const int64_t* sizes = data.begin() + batch_axes;
      const int64_t* tuples = tile.in<int64_t>(FlatIndexInput::kIndices) + first * length;
      int64_t* out = tile.out<int64_t>() + first;
      for (int64_t i = 0; i < count; ++i) {
        int64_t position = batch;
        for (int64_t j = 0; j < length; ++j) {
          position = position * sizes[j] + checked_index(tile, tuples[i * length + j], sizes[j]);
        }
        out[i] = position;
      }
    });
  }
};

/// Each index keeps its own coordinates, but for the one on the indexed axis, which it replaces.
struct IndexedElements {
  Shape indices;
  /// Of the data, but 0 on the indexed axis.
  Shape strides;
  int64_t axis_size;
  int64_t axis_stride;

  IndexedElements(const Shape& indices_shape, const Shape& data, int axis)
      : indices(indices_shape), strides(dense_strides(data)), axis_size(data[axis]), axis_stride(strides[axis]) {
    strides[axis] = 0;
  }

  int64_t work() const { return kScalarWork + 2 * kScalarWork / indices[indices.rank() - 1]; }

  /// Calls visit(i, position in the data) for the indices [begin, end).
  template <class Visitor>
  void for_each(const Tile& tile, const int64_t* given, int64_t begin, int64_t end, Visitor visit) const {
    // Copies that the stores cannot alias.
    const int last = indices.rank() - 1;
    const int64_t size = axis_size;
    const int64_t index_stride = axis_stride;
    const int64_t column_stride = strides[last];
    const int64_t row_stride = last > 0 ? strides[last - 1] : 0;
    const int64_t row_length = indices[last];
    const auto visit_rectangle = [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
      int64_t i = row * row_length + column;
      int64_t start = column * column_stride;
      for (int axis = last - 1; axis >= 0; --axis) {
        start += row % indices[axis] * strides[axis];
        row /= indices[axis];
      }
      for (; rows > 0; --rows) {
        int64_t position = start;
        for (const int64_t stop = i + columns; i < stop; ++i) {
          const int64_t index = checked_index(tile, given[i], size);
          if (index < 0) return;
          visit(i, position + index * index_stride);
          position += column_stride;
        }
        start += row_stride;
      }
    };
    for_each_rectangle(begin, end, row_length, last > 0 ? indices[last - 1] : 1, visit_rectangle);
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
  if (params.kind == FlatIndexParams::tuples) {
    const TuplePositions body = {.data = data,
                                 .batch_axes = axis,
                                 .tuple_length = static_cast<int>(indices[indices.rank() - 1]),
                                 .tuples_per_batch = product(indices, axis, indices.rank() - 1)};
    const int64_t work = (body.tuple_length + 1) * kScalarWork + 4 * kScalarWork / body.tuples_per_batch;
    prepare.ranges(prepare.out().count(), work, body);
  } else {
    const IndexedElements elements(indices, data, axis);
    prepare.ranges(indices.count(), elements.work(), [elements](const Tile& tile, int64_t begin, int64_t end) {
      elements.for_each(tile, tile.in<int64_t>(FlatIndexInput::kIndices), begin, end,
                        [out = tile.out<int64_t>()](int64_t i, int64_t position) { out[i] = position; });
    });
  }
}

void infer_gather_elements(Infer& infer) {
  const Dims indices = infer.in(GatherInput::kIndices, 1, kMaxRank);
  const FlatIndexParams params = {.kind = FlatIndexParams::elements, .axis = infer.layer.as<AxisParams>().axis};
  require_indices_suit(infer, params, indices, infer.in(GatherInput::kValues));
  infer.set(0, indices);
}

struct GatheredElements {
  IndexedElements elements;
  int64_t element_bytes;

  template <size_t kBytes>
  void gather(const Tile& tile, int64_t begin, int64_t end) const {
    const std::byte* from = tile.in<std::byte>(GatherInput::kValues);
    std::byte* to = tile.out<std::byte>();
    elements.for_each(tile, tile.in<int64_t>(GatherInput::kIndices), begin, end, [=](int64_t i, int64_t position) {
      std::memcpy(to + i * kBytes, from + position * kBytes, kBytes);
    });
  }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    with_element_size(element_bytes, [&]<class T>(T) { gather<sizeof(T)>(tile, begin, end); });
  }
};

void prepare_gather_elements(Prepare& prepare) {
  const Shape& data = prepare.in(GatherInput::kValues);
  const int axis = Prepare::wrapped(prepare.layer.as<AxisParams>().axis, data.rank());
  const GatheredElements body = {{prepare.out(), data, axis}, element_size(prepare.output().type)};
  prepare.ranges(prepare.out().count(), body.elements.work(), body);
}

}  // namespace

const LayerDef kFlatIndexLayer = {
    .inputs = {by_value(kInt64), kInt64},
    .outputs = {kInt64},
    .check = check_flat_index,
    .infer = infer_flat_index,
    .prepare = prepare_flat_index,
};

const LayerDef kGatherElementsLayer = {
    .inputs = {kWholeBytes, kInt64},
    .outputs = {kLikeFirstInput},
    .infer = infer_gather_elements,
    .prepare = prepare_gather_elements,
};

}  // namespace sennet::runtime
