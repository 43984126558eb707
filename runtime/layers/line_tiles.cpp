#include "layers/line_tiles.h"

// Tiles are numbered by outer tile, then chunk, then inner tile. Along rows, a tile's lines make one block. Down
// columns, only lines of the same outer index lie side by side, so a tile has a block for each outer index.
namespace sennet::runtime {
namespace {

/// A row ends by folding the reduction's 16 lanes into one, which counts as this many more elements.
constexpr int64_t kLaneFoldElements = 16;
/// Columns are cut at whole cache lines of floats.
constexpr int64_t kLineColumnStep = kAlignment / sizeof(float);
/// Fewer columns than the floats of a typical vector cost as much as a full one.
constexpr int64_t kLineColumnsPerVector = 8;

}  // namespace

LineTiles::LineTiles(const Lines& lines, int64_t element_work, bool force_columns)
    : lines_(lines),
      down_columns_(force_columns || lines.inner > 1),
      chunks_(std::max<int64_t>(divide_up(lines.length, kChunk), 1)) {
  SENNET_ASSERT(element_work > 0);
  const int64_t line_work = (chunk_length(0) + (down_columns_ ? 1 : kLaneFoldElements)) * element_work;
  const int64_t tile_lines = tile_work(capped_product({lines.count(), chunks_, line_work})) / line_work;
  const int64_t block_lines = std::min(tile_lines, LineBlock::kMostLines);
  inner_ = Split::at_most(lines.inner, block_lines, kLineColumnStep);
  const int64_t most_outer = down_columns_ ? tile_lines / round_up(inner_.size, kLineColumnsPerVector) : block_lines;
  outer_ = Split::at_most(lines.outer, most_outer);
  work_ = outer_.size * inner_.size * line_work;
  SENNET_ASSERT((down_columns_ ? inner_.size : outer_.size) <= LineBlock::kMostLines);
}

int64_t LineTiles::blocks_in(int64_t tile_index) const {
  return down_columns_ ? outer_.length(tile_index / (chunks_ * inner_.tiles)) : 1;
}

LineBlock LineTiles::block(const Tile& tile, int64_t tile_index, int64_t block_index) const {
  const int64_t inner_tile = tile_index % inner_.tiles;
  const int64_t chunk = tile_index / inner_.tiles % chunks_;
  const int64_t outer_tile = tile_index / (inner_.tiles * chunks_);
  const int64_t outer = outer_.begin(outer_tile) + block_index;
  const int64_t inner = inner_.begin(inner_tile);
  return {.kernels = *tile.kernels,
          .down_columns = down_columns_,
          .lines = down_columns_ ? inner_.length(inner_tile) : outer_.length(outer_tile),
          .length = chunk_length(chunk),
          .stride = down_columns_ ? lines_.inner : lines_.length,
          .offset = (outer * lines_.length + chunk * kChunk) * lines_.inner + inner,
          .first_line = outer * lines_.inner + inner,
          .chunk = chunk};
}

}  // namespace sennet::runtime
