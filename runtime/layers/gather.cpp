#include "layers/copy.h"

// Layers that follow indices in their data. Each checks them as it goes.
namespace sennet::runtime {
namespace {

/// Made non-negative, or -1 after reporting the fault.
int64_t checked_index(const Tile& t, int64_t index, int64_t size) {
  if (in_range(index, -size, size - 1)) return index < 0 ? index + size : index;
  t.fail("index {} is out of range for an axis of size {}", index, size);
  return -1;
}

void infer_gather(Infer& c) {
  const Dims x = c.in(0);
  const int axis = c.axis(c.layer.as<AxisParams>().axis, x.rank());
  c.set(0, Dims().append(x, 0, axis).append(c.in(1)).append(x, axis + 1));
}

void prepare_gather(Prepare& c) {
  const Lines lines(c.in(0), c.layer.as<AxisParams>().axis);
  const int64_t count = c.in(1).count(), bytes = lines.inner * element_size(c.output().type);
  c.ranges(lines.outer * count, kScalarWork + bytes * kElementWork / 4, [=](const Tile& t, int64_t begin, int64_t end) {
    for (int64_t outer = begin / count, i = begin % count; begin < end; ++begin) {
      const int64_t index = checked_index(t, t.in<int64_t>(1)[i], lines.length);
      if (index < 0) return;
      const std::byte* from = t.in<std::byte>(0) + (outer * lines.length + index) * bytes;
      std::byte* to = t.out<std::byte>() + begin * bytes;
      bytes == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, bytes);
      if (++i == count) i = 0, ++outer;
    }
  });
}

void infer_flat_index(Infer& c) {
  const auto p = c.layer.as<FlatIndexParams>();
  const Dims indices = c.in(1, 1, kMaxRank);
  Dims data;
  if (c.list(0, data)) {
    const bool tuples = p.kind == FlatIndexParams::tuples;
    const int axis = c.axis(p.axis, data.rank());
    c.require(tuples ? p.axis >= 0 && axis < indices.rank() && !(data.rank() - axis - indices.back()).known_below(0)
                     : indices.rank() == data.rank(),
              "indices of shape {} do not suit data of shape {}", indices, data);
    for (int i = 0; i < (tuples ? axis : data.rank()); ++i) {
      if (tuples) c.same(indices[i], data[i], "a batch size of the indices");
      c.require(i == axis || !(data[i] - indices[i]).known_below(0), "indices of shape {} exceed data of shape {}",
                indices, data);
    }
    c.require(!data.known() || data.to_shape().count() >= 0, "the data's shape {} is invalid", data);
  }
  c.set(0, p.kind == FlatIndexParams::tuples ? Dims().append(indices, 0, indices.rank() - 1) : indices);
}

void prepare_flat_index(Prepare& c) {
  const auto p = c.layer.as<FlatIndexParams>();
  Shape data;
  for (int i = 0; i < c.in(0).count(); ++i) data.push_back(c.value(0, i));
  const Shape shape = c.in(1), strides = dense_strides(data);
  const int axis = Prepare::wrapped(p.axis, data.rank());
  const auto width = static_cast<int>(p.kind == FlatIndexParams::tuples ? shape[shape.rank() - 1] : 1);
  const int64_t per_batch = product(shape, axis, shape.rank() - 1);
  c.ranges(c.out().count(), shape.rank() * 4 * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t* indices = t.in<int64_t>(1) + i * width;
      int64_t flat = 0;
      if (p.kind == FlatIndexParams::tuples) {
        flat = i / per_batch;
        for (int a = 0; a < width; ++a) flat = flat * data[axis + a] + checked_index(t, indices[a], data[axis + a]);
      } else {
        int64_t rest = i;
        for (int a = shape.rank() - 1; a >= 0; rest /= shape[a--]) {
          flat += strides[a] * (a == axis ? checked_index(t, *indices, data[a]) : rest % shape[a]);
        }
      }
      t.out<int64_t>()[i] = flat;
    }
  });
}

void infer_scatter(Infer& c) {
  const auto p = c.layer.as<ScatterParams>();
  const Dims x = c.in(0);
  const int axis = p.axis == x.rank() ? x.rank() : c.axis(p.axis, x.rank());
  c.require(p.kind == ScatterParams::replace || c.type(0) == DataType::float32 || c.type(0) == DataType::int64,
            "elements of type {} cannot be combined", c.type(0));
  c.same(c.in(2), c.in(1).append(x, axis), "the updates");
  c.set(0, x);
}

template <class T>
void combine(ScatterParams::Kind kind, T* into, const T* updates, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const T a = into[i], b = updates[i];
    into[i] = kind == ScatterParams::add       ? plus(a, b)
              : kind == ScatterParams::mul     ? times(a, b)
              : kind == ScatterParams::maximum ? std::max(a, b)
                                               : std::min(a, b);
  }
}

/// Rows may repeat, so the updates go in rounds of one tile, in order.
void prepare_scatter(Prepare& c) {
  const auto p = c.layer.as<ScatterParams>();
  const int axis = Prepare::wrapped(p.axis, c.out().rank());
  const DataType type = c.output().type;
  const int64_t rows = product(c.out(), 0, axis), width = product(c.out(), axis), bytes = width * element_size(type);
  const int64_t row_work = kScalarWork + width * kElementWork;
  const Split split = Split::by_work(c.in(1).count(), row_work);
  copy_bytes(c);
  c.phase(
      1, split.size * row_work,
      [=](const Tile& t, int64_t) {
        for (int64_t i = split.begin(t.round), end = split.end(t.round); i < end; ++i) {
          const int64_t row = checked_index(t, t.in<int64_t>(1)[i], rows);
          if (row < 0) return;
          std::byte* to = t.out<std::byte>() + row * bytes;
          const std::byte* from = t.in<std::byte>(2) + i * bytes;
          if (p.kind == ScatterParams::replace) {
            bytes == 4 ? std::memcpy(to, from, 4) : std::memcpy(to, from, bytes);
          } else {
            with_number_type(type, [&]<class T>(T) {
              combine(p.kind, reinterpret_cast<T*>(to), reinterpret_cast<const T*>(from), width);
            });
          }
        }
      },
      split.tiles);
}

}  // namespace

const LayerDef kGatherLayer = {
    .inputs = {kWholeBytes, kInt64},
    .outputs = {kLikeFirstInput},
    .infer = infer_gather,
    .prepare = prepare_gather,
};

const LayerDef kFlatIndexLayer = {
    .inputs = {by_value(kInt64), kInt64},
    .outputs = {kInt64},
    .check = [](const Layer& layer) { return up_to(layer.as<FlatIndexParams>().kind, FlatIndexParams::tuples); },
    .infer = infer_flat_index,
    .prepare = prepare_flat_index,
};

const LayerDef kScatterLayer = {
    .inputs = {kWholeBytes, kInt64, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .check = [](const Layer& layer) { return up_to(layer.as<ScatterParams>().kind, ScatterParams::minimum); },
    .infer = infer_scatter,
    .prepare = prepare_scatter,
};

}  // namespace sennet::runtime
