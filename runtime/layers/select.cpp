#include <numeric>

#include "layers/prepare.h"
#include "layers/sort_key.h"

// ArgMax, TopK and RankRows: the layers that order elements. NaN counts as larger than every number, and ties go by
// index. They sort with std::partial_sort, even a whole list, since that heap sort allocates nothing.
namespace sennet::runtime {
namespace {

/// Finding where a line starts takes divisions, which cost about this many scalar steps.
constexpr int64_t kLineStartSteps = 4;
/// The levels of a heap that an entry is taken to pass. A list of 65,536 has that many.
constexpr int64_t kHeapLevels = 16;

struct TopKResult {
  enum : uint8_t { kValues, kIndices };
};

template <class T>
bool ranks_below(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a < b || (!std::isnan(a) && std::isnan(b));
  } else {
    return a < b;
  }
}

template <class T>
struct ArgMaxLines {
  SelectParams params;
  Lines lines;

  bool beats(T a, T b) const { return params.smallest ? ranks_below(a, b) : ranks_below(b, a); }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    for (int64_t line = begin; line < end; ++line) {
      const T* values = tile.in<T>(kOnlyInput) + lines.start(line, lines.length);
      int64_t best = 0;
      T leader = values[0];
      for (int64_t i = 1; i < lines.length; ++i) {
        const T value = values[i * lines.inner];
        const bool leader_stays = params.last_of_ties ? beats(leader, value) : !beats(value, leader);
        if (leader_stays) continue;
        best = i;
        leader = value;
      }
      tile.out<int64_t>()[line] = best;
    }
  }
};

void infer_arg_max(Infer& infer) {
  Dims shape = infer.in(kOnlyInput);
  const int axis = infer.axis(infer.layer.as<SelectParams>().axis, shape.rank());
  infer.require(shape[axis] != 0, "an empty axis has no largest or smallest element");
  shape[axis] = 1;
  infer.set(0, shape);
}

void prepare_arg_max(Prepare& prepare) {
  const auto params = prepare.layer.as<SelectParams>();
  const Lines lines(prepare.in(kOnlyInput), params.axis);
  SENNET_ASSERT(lines.length > 0);
  const int64_t line_work = (lines.length + kLineStartSteps) * kScalarWork;
  with_number_type(prepare.input(kOnlyInput).type, [&]<class T>(T) {
    prepare.ranges(lines.count(), line_work, ArgMaxLines<T>{params, lines});
  });
}

template <class T>
struct TopKLines {
  Lines lines;
  int64_t count;
  /// All bits set to complement the keys, which puts the largest first, or else 0.
  int64_t key_flip;
  size_t entries_offset;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    SortEntry* entries = tile.local<SortEntry>(entries_offset);
    for (int64_t line = begin; line < end; ++line) {
      const T* values = tile.in<T>(TopKInput::kValues) + lines.start(line, lines.length);
      for (int64_t i = 0; i < lines.length; ++i) entries[i] = {sort_key(values[i * lines.inner]) ^ key_flip, i};
      std::partial_sort(entries, entries + count, entries + lines.length);

      T* top_values = tile.out<T>(TopKResult::kValues) + lines.start(line, count);
      int64_t* top_indices = tile.out<int64_t>(TopKResult::kIndices) + lines.start(line, count);
      for (int64_t i = 0; i < count; ++i) {
        top_values[i * lines.inner] = values[entries[i].index * lines.inner];
        top_indices[i * lines.inner] = entries[i].index;
      }
    }
  }
};

void infer_top_k(Infer& infer) {
  Dims shape = infer.in(TopKInput::kValues);
  Dim& size = shape[infer.axis(infer.layer.as<SelectParams>().axis, shape.rank())];
  const Dim count = infer.scalar(TopKInput::kCount);
  const bool may_fit = !count.known() || !size.known() || count.factor <= size.factor;
  infer.require(may_fit, "k is {}, but the axis has {} elements", count, size);
  size = count;
  infer.set(TopKResult::kValues, shape);
  infer.set(TopKResult::kIndices, shape);
}

void prepare_top_k(Prepare& prepare) {
  const auto params = prepare.layer.as<SelectParams>();
  const Lines lines(prepare.in(TopKInput::kValues), params.axis);
  const int64_t count = prepare.value(TopKInput::kCount);
  SENNET_ASSERT(in_range(count, 0, lines.length));
  const size_t entries = prepare.local<SortEntry>(lines.length);
  // A step here is a comparison and a move.
  const int64_t line_work = (lines.length + kHeapLevels * count) * 2 * kScalarWork;
  with_number_type(prepare.input(TopKInput::kValues).type, [&]<class T>(T) {
    const TopKLines<T> body = {
        .lines = lines, .count = count, .key_flip = params.smallest ? 0 : -1, .entries_offset = entries};
    prepare.ranges(lines.count(), line_work, body);
  });
}

/// Orders rows as a dictionary orders words.
struct RowRanking {
  int64_t rows;
  int64_t width;
  bool holds_floats;

  int64_t key(const Tile& tile, int64_t row, int64_t column) const {
    const int64_t position = row * width + column;
    return holds_floats ? sort_key(tile.in(kOnlyInput)[position]) : tile.in<int64_t>(kOnlyInput)[position];
  }

  bool comes_before(const Tile& tile, int64_t row, int64_t other_row) const {
    for (int64_t column = 0; column < width; ++column) {
      const int64_t own = key(tile, row, column);
      const int64_t other = key(tile, other_row, column);
      if (own != other) return own < other;
    }
    return row < other_row;
  }

  void operator()(const Tile& tile, int64_t) const {
    int64_t* order = tile.out<int64_t>();
    std::iota(order, order + rows, 0);
    std::partial_sort(order, order + rows, order + rows,
                      [&](int64_t a, int64_t b) { return comes_before(tile, a, b); });
  }
};

void infer_rank_rows(Infer& infer) {
  const Dims matrix = infer.in(kOnlyInput, 2, 2);
  infer.set(0, {matrix[0]});
}

void prepare_rank_rows(Prepare& prepare) {
  const Operand& matrix = prepare.input(kOnlyInput);
  const RowRanking body = {
      .rows = matrix.shape[0], .width = matrix.shape[1], .holds_floats = matrix.type == DataType::float32};
  prepare.phase(1, capped_product({body.rows, body.width + 2 * kHeapLevels, kScalarWork}), body);
}

}  // namespace

const LayerDef kArgMaxLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = infer_arg_max,
    .prepare = prepare_arg_max,
};

const LayerDef kTopKLayer = {
    .inputs = {kFloatOrInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput, kInt64},
    .infer = infer_top_k,
    .prepare = prepare_top_k,
};

const LayerDef kRankRowsLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = infer_rank_rows,
    .prepare = prepare_rank_rows,
};

}  // namespace sennet::runtime
