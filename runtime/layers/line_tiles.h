#pragma once

#include "layers/program.h"

// The tiling that Reduce, Softmax and Normalize share. Each sees its tensor as lines, and needs a few numbers about
// each line. Lines along the last axis lie in memory as rows. Any others lie side by side as columns, and vectors then
// go across the lines. The kernels give the same bits either way.
namespace sennet::runtime {

/// Up to kMostLines lines of a tensor, or one chunk of each.
struct LineBlock {
  /// So that one float for each line takes 1 KB of the stack.
  static constexpr int64_t kMostLines = 256;

  const kernels::Kernels& kernels;
  bool down_columns;
  int64_t lines;
  int64_t length;
  /// Floats from one row of memory to the next.
  int64_t stride;
  /// Of the first element, in the tensor.
  int64_t offset = 0;
  /// Among all of the tensor's lines.
  int64_t first_line = 0;
  /// Which chunk of its lines the block holds.
  int64_t chunk = 0;

  /// Writes one number for each line to `out`.
  void reduce(kernels::Reduction op, const float* tensor, float* out, const float* centers = nullptr) const {
    kernels.reduce({.op = op,
                    .lines = lines,
                    .length = length,
                    .x = tensor + offset,
                    .down_columns = down_columns,
                    .stride = stride,
                    .centers = centers,
                    .out = out});
  }
  /// For the block's elements.
  Mapper mapper() const { return down_columns ? Mapper{kernels, length, lines} : Mapper{kernels, lines, length}; }
  /// For arrays with one number for each line.
  Mapper line_mapper() const { return {kernels, 1, lines}; }
  /// The block's part of a tensor.
  kernels::Source of(const float* tensor) const { return {.data = tensor + offset, .row_stride = stride}; }
  Mapper::Rows of(float* tensor) const { return {tensor + offset, stride}; }
  /// One number for each line, spread along it.
  kernels::Source spread(const float* numbers) const {
    return {.data = numbers, .row_stride = down_columns ? 0 : 1, .splat = !down_columns};
  }
};

/// Tiles the lines of a reduction. Long lines are cut into chunks of a fixed size, whose partial results are combined
/// in a fixed order, so that the order of a sum depends only on its length.
class LineTiles {
 public:
  /// In elements. It decides the order of sums, so changing it changes results.
  static constexpr int64_t kChunk = 1024;

  /// Lines that are contiguous are read as rows, unless `force_columns`. That changes no bits.
  LineTiles(const Lines& lines, int64_t element_work, bool force_columns = false);

  /// In each line. At least 1.
  int64_t chunks() const { return chunks_; }
  int64_t chunk_length(int64_t chunk) const { return std::min(kChunk, lines_.length - chunk * kChunk); }
  const Lines& lines() const { return lines_; }

  /// Adds a phase that calls body(tile, block) for every block.
  template <class Body>
  void phase(Prepare& prepare, const Body& body) const {
    const int64_t tiles = outer_.tiles * chunk_tiles_.tiles * inner_.tiles;
    prepare.phase(tiles, work_, [self = *this, body](const Tile& tile, int64_t index) {
      self.for_each_block(tile, index, &body, [](const void* closure, const Tile& same_tile, const LineBlock& block) {
        (*static_cast<const Body*>(closure))(same_tile, block);
      });
    });
  }

 private:
  using Visit = void (*)(const void* closure, const Tile& tile, const LineBlock& block);
  void for_each_block(const Tile& tile, int64_t index, const void* closure, Visit visit) const;

  Lines lines_;
  bool down_columns_;
  int64_t chunks_;
  /// Of one tile.
  int64_t work_;
  /// Outer indices in a block.
  int64_t block_outer_ = 1;
  Split outer_;
  Split chunk_tiles_;
  Split inner_;
};

/// The softmax of whole lines. `out` may be `values`.
void softmax_lines(const LineBlock& block, const float* values, float* out);

}  // namespace sennet::runtime
