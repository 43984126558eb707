#pragma once

#include "layers/program.h"

namespace sennet::runtime {

/// Up to kMostLines lines of a tensor, or one chunk of each.
struct LineBlock {
  static constexpr int64_t kMostLines = 256;

  const kernels::Kernels& kernels;
  bool down_columns;
  int64_t lines, length, stride;
  /// Of the first element in the tensor, of the first line among all lines, and of the chunk in its line.
  int64_t offset = 0, first_line = 0, chunk = 0;

  void reduce(kernels::Reduction op, const float* tensor, float* out, const float* centers = nullptr) const {
    kernels.reduce({op, lines, length, tensor + offset, down_columns, stride, centers, out});
  }
  Mapper mapper() const { return down_columns ? Mapper{kernels, length, lines} : Mapper{kernels, lines, length}; }
  /// For arrays with one number for each line.
  Mapper line_mapper() const { return {kernels, 1, lines}; }
  kernels::Source of(const float* tensor) const { return {tensor + offset, stride, false}; }
  Mapper::Rows of(float* tensor) const { return {tensor + offset, stride}; }
  /// One number for each line, spread along it.
  kernels::Source spread(const float* numbers) const { return {numbers, down_columns ? 0 : 1, !down_columns}; }
};

/// Tiles the lines of a reduction. Long lines are cut into chunks of a fixed size, whose partial results are combined
/// in a fixed order, so that the order of a sum depends only on its length.
class LineTiles {
 public:
  static constexpr int64_t kChunk = 1024;

  /// Lines that are contiguous are read as rows, unless `force_columns`. That changes no bits.
  LineTiles(const Lines& lines, int64_t element_work, bool force_columns = false);

  int64_t chunks() const { return chunks_; }
  int64_t chunk_length(int64_t chunk) const { return std::min(kChunk, lines_.length - chunk * kChunk); }
  const Lines& lines() const { return lines_; }

  /// Adds a phase that calls body(tile, block) for every block.
  template <class Body>
  void phase(Prepare& c, const Body& body) const {
    c.phase(outer_.tiles * chunks_ * inner_.tiles, work_, [self = *this, body](const Tile& t, int64_t tile) {
      for (int64_t i = 0, blocks = self.blocks_in(tile); i < blocks; ++i) body(t, self.block(t, tile, i));
    });
  }

 private:
  int64_t blocks_in(int64_t tile) const;
  LineBlock block(const Tile& t, int64_t tile, int64_t index) const;

  Lines lines_;
  bool down_columns_;
  int64_t chunks_, work_;
  Split outer_, inner_;
};

/// The softmax of whole lines. `out` may be `x`.
void softmax_lines(const LineBlock& b, const float* x, float* out);

}  // namespace sennet::runtime
