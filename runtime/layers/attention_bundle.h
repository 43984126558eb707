#pragma once

#include "layers/attention_blocks.h"
#include "layers/program.h"

// One bundle of an Attention layer, as a tile sees it. attention_blocks.h has the idea.
namespace sennet::runtime {

/// Query i of a bundle is row i % rows of head i / rows.
struct Bundle {
  const BlockAttention& layer;
  const AttentionOperands& operands;
  const Tile& tile;
  BundleState& state;
  /// Of the first head.
  int64_t matrix;
  int64_t heads;
  int64_t row;
  int64_t rows;

  int64_t count() const { return heads * rows; }
  float* queries() const { return reinterpret_cast<float*>(&state + 1); }
  float* results() const { return queries() + layer.results; }
  /// Over an array of `length` floats for each query.
  Mapper mapper(int64_t length) const {
    return layer.lanes ? Mapper{*tile.kernels, length, count()} : Mapper{*tile.kernels, count(), length};
  }
  Mapper::Rows block(size_t local) const { return {tile.local(local), layer.lanes ? layer.lanes : kernels::kKeyBlock}; }

  // attention_bundle.cpp
  void copy_queries(int64_t head) const;
  void read_bounds(int input, const Matrices& given, int32_t* bounds) const;
  void begin() const;
  bool gives_zeros(float sum) const;
  void finish() const;

  // attention_keys.cpp
  const float* mask_of(int64_t head, int64_t key) const;
  /// Whether the mask leaves every weight of the block at 0, as a causal one does above its diagonal.
  bool is_hidden(int64_t key, int64_t keys) const;
  /// scores = scale x scores + mask
  void add_mask(int64_t key, int64_t keys, float scale) const;
  void write_scores(const float* first_key, int64_t keys) const;
  void write_weights(int64_t key, int64_t keys) const;
  void add_values_in_rows(const float* first_value, int64_t keys) const;
  /// Sums a block by itself, and then adds that. One chain of sums over a thousand keys would round far more.
  void add_values(const float* first_value, int64_t keys) const;
  void take_keys(int64_t begin, int64_t end) const;
};

}  // namespace sennet::runtime
