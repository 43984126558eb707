#include "layers/line_tiles.h"

// Tiles are numbered by outer tile, then by their chunks, then by inner tile. A block has one chunk of each of its
// lines. Along rows, it has as many lines as stay in the cache from one pass to the next. Down columns, only lines of
// the same outer index lie side by side, so a tile has a block for each.
namespace sennet::runtime {
namespace {

/// A row ends by folding the reduction's 16 lanes into one, which counts as this many more elements.
constexpr int64_t kLaneFoldElements = 16;
/// Columns are cut at whole cache lines of floats.
constexpr int64_t kLineColumnStep = kAlignment / sizeof(float);
/// Fewer columns than the floats of a typical vector cost as much as a full one.
constexpr int64_t kLineColumnsPerVector = 8;
/// Where the work allows, columns are cut at the widest strip that the kernel goes down: eight cache lines of each row.
constexpr int64_t kLineStripColumns = 128;
/// Floats in a block of rows. With its results they take 32 KB, a first-level cache.
constexpr int64_t kRowBlockFloats = 4096;
/// The work of the calls for one block, whatever its size.
constexpr int64_t kLineBlockWork = 16 * kScalarWork;

}  // namespace

LineTiles::LineTiles(const Lines& lines, int64_t element_work, bool force_columns)
    : lines_(lines),
      down_columns_(force_columns || lines.inner > 1),
      chunks_(std::max<int64_t>(divide_up(lines.length, kChunk), 1)) {
  SENNET_ASSERT(element_work > 0);
  const int64_t line_work = (chunk_length(0) + (down_columns_ ? 1 : kLaneFoldElements)) * element_work;
  const int64_t tile_lines = tile_work(capped_product({lines.count(), chunks_, line_work})) / line_work;
  int64_t tile_blocks = 0;
  if (down_columns_) {
    const int64_t least_columns = std::min(kLineStripColumns, TileWork::kMost / line_work);
    const int64_t columns = std::clamp(tile_lines, least_columns, LineBlock::kMostLines);
    const int64_t step = columns >= kLineStripColumns ? kLineStripColumns : kLineColumnStep;
    inner_ = Split::at_most(lines.inner, columns / step * step, step);
    work_ = round_up(inner_.size, kLineColumnsPerVector) * line_work + kLineBlockWork;
    tile_blocks = tile_lines * line_work / work_;
  } else {
    inner_ = Split::at_most(lines.inner, 1);
    block_outer_ = std::min(kRowBlockFloats / std::max<int64_t>(chunk_length(0), 1), LineBlock::kMostLines);
    work_ = line_work;
    tile_blocks = tile_lines;
  }
  // A tile follows its lines as far as it can, which is the order of memory.
  chunk_tiles_ = Split::at_most(chunks_, tile_blocks);
  outer_ = Split::at_most(lines.outer, tile_blocks / chunk_tiles_.size);
  work_ *= outer_.size * chunk_tiles_.size;
  SENNET_ASSERT(inner_.size <= LineBlock::kMostLines);
}

void LineTiles::for_each_block(const Tile& tile, int64_t index, const void* closure, Visit visit) const {
  const int64_t inner_tile = index % inner_.tiles;
  const int64_t chunk_tile = index / inner_.tiles % chunk_tiles_.tiles;
  const int64_t outer_tile = index / (inner_.tiles * chunk_tiles_.tiles);
  const int64_t inner = inner_.begin(inner_tile);
  const int64_t outer_end = outer_.end(outer_tile);
  const int64_t chunk_end = chunk_tiles_.end(chunk_tile);
  LineBlock block = {
      .kernels = *tile.kernels, .down_columns = down_columns_, .stride = down_columns_ ? lines_.inner : lines_.length};
  for (int64_t outer = outer_.begin(outer_tile); outer < outer_end; outer += block_outer_) {
    block.lines = down_columns_ ? inner_.length(inner_tile) : std::min(block_outer_, outer_end - outer);
    block.first_line = outer * lines_.inner + inner;
    for (block.chunk = chunk_tiles_.begin(chunk_tile); block.chunk < chunk_end; ++block.chunk) {
      block.length = chunk_length(block.chunk);
      block.offset = (outer * lines_.length + block.chunk * kChunk) * lines_.inner + inner;
      visit(closure, tile, block);
    }
  }
}

}  // namespace sennet::runtime
