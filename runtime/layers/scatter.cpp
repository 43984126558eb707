#include "layers/block_moves.h"
#include "layers/copy.h"
#include "layers/indices.h"
#include "layers/rectangles.h"

// Scatter copies its input, and then replaces some of its rows with updates, or combines the two. Updates are applied
// in their order, so the result is the same on every machine even where a row is named twice. ScatterInto does the
// same to a variable, without the copy.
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

template <ScatterParams::Kind kKind, class T>
T updated_element(T value, T update) {
  if constexpr (kKind == ScatterParams::add) return plus(value, update);
  if constexpr (kKind == ScatterParams::mul) return times(value, update);
  return kKind == ScatterParams::maximum ? std::max(value, update) : std::min(value, update);
}

template <ScatterParams::Kind kKind, class T>
struct CombineRow {
  int64_t length;

  void operator()(std::byte* to, const std::byte* from) const {
    T* row = reinterpret_cast<T*>(to);
    const T* update = reinterpret_cast<const T*>(from);
    int64_t i = 0;
    // Compilers make one vector of four floats that are all read before any is written.
    if constexpr (std::is_same_v<T, float> && kKind <= ScatterParams::mul) {
      for (; i + 4 <= length; i += 4) {
        float values[4];
        float updates[4];
        std::memcpy(values, row + i, sizeof values);
        std::memcpy(updates, update + i, sizeof updates);
        for (int lane = 0; lane < 4; ++lane) values[lane] = updated_element<kKind>(values[lane], updates[lane]);
        std::memcpy(row + i, values, sizeof values);
      }
    }
    for (; i < length; ++i) row[i] = updated_element<kKind>(row[i], update[i]);
  }
};

/// Applies one round's share of the updates' elements.
struct ScatterRound {
  ScatterParams::Kind kind;
  DataType type;
  Split elements;
  int64_t rows;
  int64_t row_length;
  int64_t element_bytes;

  /// Calls apply(to, from) for the updates [begin, end), at `column` of each row.
  template <class Apply>
  void for_each_update(const Tile& tile, int64_t begin, int64_t end, int64_t column, Apply apply) const {
    // Copies that the stores cannot alias.
    const int64_t size = rows;
    const int64_t row_bytes = row_length * element_bytes;
    const int64_t* indices = tile.in<int64_t>(ScatterInput::kRows);
    const std::byte* from = tile.in<std::byte>(ScatterInput::kUpdates) + column * element_bytes;
    std::byte* to = tile.out<std::byte>() + column * element_bytes;
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = checked_index(tile, indices[i], size);
      if (row < 0) return;
      apply(to + row * row_bytes, from + i * row_bytes);
    }
  }

  void update(const Tile& tile, int64_t begin, int64_t end, int64_t column, int64_t length) const {
    const auto each = [&](auto apply) { for_each_update(tile, begin, end, column, apply); };
    if (kind == ScatterParams::replace) {
      const int64_t bytes = length * element_bytes;
      if (bytes == 1) return each(ExactMove<1>{});
      if (bytes == 4) return each(ExactMove<4>{});
      if (in_range(bytes, 8, 16)) return each(EndsMove<8>{bytes});
      return each(LongMove{bytes});
    }
    with_number_type(type, [&]<class T>(T) {
      if (kind == ScatterParams::add) return each(CombineRow<ScatterParams::add, T>{length});
      if (kind == ScatterParams::mul) return each(CombineRow<ScatterParams::mul, T>{length});
      if (kind == ScatterParams::maximum) return each(CombineRow<ScatterParams::maximum, T>{length});
      return each(CombineRow<ScatterParams::minimum, T>{length});
    });
  }

  void operator()(const Tile& tile, int64_t) const {
    for_each_rectangle(elements.begin(tile.round), elements.end(tile.round), row_length,
                       [&](int64_t first, int64_t count, int64_t column, int64_t length) {
                         update(tile, first, first + count, column, length);
                       });
  }
};

/// Rows may repeat, so the updates go in order, in rounds of one tile.
void apply_updates(Prepare& prepare) {
  const auto params = prepare.layer.as<ScatterParams>();
  const int axis = Prepare::wrapped(params.axis, prepare.out().rank());
  const DataType type = prepare.output().type;
  const int64_t row_length = product(prepare.out(), axis);
  const int64_t work = 2 * kElementWork + kScalarWork / row_length;
  const ScatterRound body = {.kind = params.kind,
                             .type = type,
                             .elements = Split::by_work(prepare.in(ScatterInput::kUpdates).count(), work,
                                                        tile_step_for_rows(row_length, work)),
                             .rows = product(prepare.out(), 0, axis),
                             .row_length = row_length,
                             .element_bytes = element_size(type)};
  prepare.phase(1, body.elements.size * work, body, body.elements.tiles);
}

void prepare_scatter(Prepare& prepare) {
  copy_bytes(prepare);
  apply_updates(prepare);
}

}  // namespace

const LayerDef kScatterLayer = {
    .inputs = {kWholeBytes, kInt64, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .check = check_scatter,
    .infer = infer_scatter,
    .prepare = prepare_scatter,
};

const LayerDef kScatterIntoLayer = {
    .inputs = {kWholeBytes, kInt64, kLikeFirstInput},
    .outputs = {kLikeFirstInput},
    .traits = kAssigns,
    .check = check_scatter,
    .infer = infer_scatter,
    .prepare = apply_updates,
};

}  // namespace sennet::runtime
