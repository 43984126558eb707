#include "layers/copy.h"
#include "layers/indices.h"

// Scatter copies its input, and then replaces some of its rows with updates, or combines the two. Updates are applied
// in their order, so the result is the same on every machine even where a row is named twice.
namespace sennet::runtime {
namespace {

bool check_scatter(const Layer& layer) { return up_to(layer.as<ScatterParams>().kind, ScatterParams::minimum); }

void infer_scatter(Infer& infer) {
  const auto params = infer.layer.as<ScatterParams>();
  const Dims values = infer.in(ScatterInput::kValues);
  // An axis behind the last makes each block a single element.
  const int axis = params.axis == values.rank() ? values.rank() : infer.axis(params.axis, values.rank());
  const DataType type = infer.type(ScatterInput::kValues);
  infer.require(params.kind == ScatterParams::replace || type == DataType::float32 || type == DataType::int64,
                "elements of type {} cannot be combined", type);
  infer.same(infer.in(ScatterInput::kUpdates), infer.in(ScatterInput::kRows).append(values, axis), "the updates");
  infer.set(0, values);
}

template <class T>
T updated_element(ScatterParams::Kind kind, T value, T update) {
  if (kind == ScatterParams::add) return plus(value, update);
  if (kind == ScatterParams::mul) return times(value, update);
  return kind == ScatterParams::maximum ? std::max(value, update) : std::min(value, update);
}

/// Applies one round's share of the updates.
struct ScatterRound {
  ScatterParams::Kind kind;
  DataType type;
  Split updates;
  int64_t rows;
  int64_t row_length;
  int64_t row_bytes;

  template <class T>
  void combine(std::byte* to, const std::byte* from) const {
    T* row = reinterpret_cast<T*>(to);
    const T* update = reinterpret_cast<const T*>(from);
    for (int64_t i = 0; i < row_length; ++i) row[i] = updated_element(kind, row[i], update[i]);
  }

  void operator()(const Tile& tile, int64_t) const {
    const int64_t end = updates.end(tile.round);
    for (int64_t i = updates.begin(tile.round); i < end; ++i) {
      const int64_t row = checked_index(tile, tile.in<int64_t>(ScatterInput::kRows)[i], rows);
      if (row < 0) return;
      std::byte* to = tile.out<std::byte>() + row * row_bytes;
      const std::byte* from = tile.in<std::byte>(ScatterInput::kUpdates) + i * row_bytes;
      if (kind == ScatterParams::replace) {
        copy_indexed_block(to, from, row_bytes);
      } else {
        with_number_type(type, [&]<class T>(T) { combine<T>(to, from); });
      }
    }
  }
};

void prepare_scatter(Prepare& prepare) {
  const auto params = prepare.layer.as<ScatterParams>();
  const int axis = Prepare::wrapped(params.axis, prepare.out().rank());
  const DataType type = prepare.output().type;
  const int64_t row_length = product(prepare.out(), axis);
  const int64_t row_work = kScalarWork + row_length * kElementWork;
  const ScatterRound body = {.kind = params.kind,
                             .type = type,
                             .updates = Split::by_work(prepare.in(ScatterInput::kRows).count(), row_work),
                             .rows = product(prepare.out(), 0, axis),
                             .row_length = row_length,
                             .row_bytes = row_length * element_size(type)};
  copy_bytes(prepare);
  // Rows may repeat, so the updates go in order, in rounds of one tile.
  prepare.phase(1, body.updates.size * row_work, body, body.updates.tiles);
}

}  // namespace

const LayerDef kScatterLayer = {
    .inputs = {kWholeBytes, kInt64, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .check = check_scatter,
    .infer = infer_scatter,
    .prepare = prepare_scatter,
};

}  // namespace sennet::runtime
