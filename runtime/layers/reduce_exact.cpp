#include "layers/reduce_exact.h"

#include <limits>

#include "layers/combination.h"

// Reductions of integers and doubles. The output holds the totals, and each round takes a further piece of every line
// into them, so a run can pause within one long line.
namespace sennet::runtime {
namespace {

using kernels::Folding;

/// Elements of a row in one round. It decides the order of a sum of doubles, so changing it changes results.
constexpr int64_t kFoldedRowPiece = 1 << 14;
/// Columns in a tile. Their totals take at most 4 KB of the first-level cache.
constexpr int64_t kMostFoldedColumns = 512;
/// The lanes of the kernel. Fewer columns cost as much, and so does merging them at the end of a row.
constexpr int64_t kFoldedLanes = 16;

Folding folding_for(ReduceParams::Kind kind) {
  switch (kind) {
    case ReduceParams::sum:
    case ReduceParams::mean: break;
    case ReduceParams::sum_abs: return Folding::sum_abs;
    case ReduceParams::sum_squares: return Folding::sum_squares;
    case ReduceParams::multiply: return Folding::product;
    case ReduceParams::maximum: return Folding::max;
    case ReduceParams::minimum: return Folding::min;
  }
  return Folding::sum;
}

/// The result for an empty line.
template <class T>
T neutral_for(ReduceParams::Kind kind) {
  if (kind == ReduceParams::maximum) return std::numeric_limits<T>::min();
  if (kind == ReduceParams::minimum) return std::numeric_limits<T>::max();
  return kind == ReduceParams::multiply ? 1 : 0;
}

struct ExactReduction {
  ReduceParams::Kind kind;
  DataType type;
  Lines lines;
  Place source;
  bool along_rows;
  Split outer;
  Split inner;
  /// Elements of each line in one round.
  int64_t piece;

  /// Takes this round's piece of `count` lines, from that one on.
  void fold_lines(const Tile& tile, int64_t first_line, int64_t count) const {
    const int64_t size = element_size(type);
    const int64_t begin = tile.round * piece;
    const int64_t end = std::min(begin + piece, lines.length);
    if (begin == 0 && type == DataType::int32) {
      std::fill_n(tile.out<int32_t>() + first_line, count, neutral_for<int32_t>(kind));
    } else if (begin == 0) {
      // A double's sum starts from the same bits.
      std::fill_n(tile.out<int64_t>() + first_line, count, neutral_for<int64_t>(kind));
    }
    if (begin == end) return;

    const int64_t first = lines.start(first_line, lines.length) + begin * lines.inner;
    tile.kernels->fold({.op = folding_for(kind),
                        .type = element_of(type),
                        .lines = count,
                        .length = end - begin,
                        .x = source.in(tile) + first * size,
                        .down_columns = !along_rows,
                        .stride = along_rows ? lines.length : lines.inner,
                        .totals = tile.out<std::byte>() + first_line * size});
    if (kind != ReduceParams::mean || end < lines.length) return;
    for (int64_t line = first_line; line < first_line + count; ++line) tile.out<int64_t>()[line] /= lines.length;
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t outer_tile = index / inner.tiles;
    const int64_t inner_tile = index % inner.tiles;
    if (along_rows) {
      fold_lines(tile, outer.begin(outer_tile), outer.length(outer_tile));
      return;
    }
    for (int64_t i = outer.begin(outer_tile); i < outer.end(outer_tile); ++i) {
      fold_lines(tile, i * lines.inner + inner.begin(inner_tile), inner.length(inner_tile));
    }
  }
};

}  // namespace

void reduce_exactly(Prepare& prepare, ReduceParams::Kind kind, const Lines& lines, Place source, bool along_rows) {
  const DataType type = prepare.output().type;
  SENNET_ASSERT((!along_rows || lines.inner == 1) && (kind != ReduceParams::mean || type == DataType::int64));
  const Split inner = Split::at_most(lines.inner, kMostFoldedColumns, kFoldedLanes);
  // The work on one element of each of a tile's lines that share an outer index.
  const int64_t step_work = (along_rows ? 1 : round_up(inner.size, kFoldedLanes)) * vector_work(element_size(type)) / 2;
  const int64_t piece = along_rows ? kFoldedRowPiece : TileWork::kMost / 2 / step_work;
  const int64_t piece_work = std::min(piece, lines.length) * step_work + (kFoldedLanes + inner.size) * kScalarWork;
  const ExactReduction body = {.kind = kind,
                               .type = type,
                               .lines = lines,
                               .source = source,
                               .along_rows = along_rows,
                               .outer = Split::by_work(lines.outer, piece_work),
                               .inner = inner,
                               .piece = piece};
  const int64_t rounds = std::max<int64_t>(divide_up(lines.length, piece), 1);
  prepare.phase(body.outer.tiles * inner.tiles, body.outer.size * piece_work, body, rounds);
}

}  // namespace sennet::runtime
