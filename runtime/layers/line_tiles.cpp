#include "layers/line_tiles.h"

namespace sennet::runtime {

LineTiles::LineTiles(const Lines& lines, int64_t element_work, bool force_columns)
    : lines_(lines),
      down_columns_(force_columns || lines.inner > 1),
      chunks_(std::max<int64_t>(divide_up(lines.length, kChunk), 1)) {
  const int64_t line_work = (chunk_length(0) + (down_columns_ ? 1 : 16)) * element_work;
  const int64_t most_lines = tile_work(capped_product({lines.count(), chunks_, line_work})) / line_work;
  inner_ = Split::at_most(lines.inner, std::min(most_lines, LineBlock::kMostLines), 16);
  outer_ = Split::at_most(
      lines.outer, down_columns_ ? most_lines / round_up(inner_.size, 8) : std::min(most_lines, LineBlock::kMostLines));
  work_ = outer_.size * inner_.size * line_work;
}

int64_t LineTiles::blocks_in(int64_t tile) const {
  return down_columns_ ? outer_.length(tile / (chunks_ * inner_.tiles)) : 1;
}

LineBlock LineTiles::block(const Tile& t, int64_t tile, int64_t index) const {
  const int64_t inner_tile = tile % inner_.tiles, chunk = tile / inner_.tiles % chunks_,
                outer_tile = tile / (inner_.tiles * chunks_);
  const int64_t outer = outer_.begin(outer_tile) + index, inner = inner_.begin(inner_tile);
  return {*t.kernels,
          down_columns_,
          down_columns_ ? inner_.length(inner_tile) : outer_.length(outer_tile),
          chunk_length(chunk),
          down_columns_ ? lines_.inner : lines_.length,
          (outer * lines_.length + chunk * kChunk) * lines_.inner + inner,
          outer * lines_.inner + inner,
          chunk};
}

}  // namespace sennet::runtime
