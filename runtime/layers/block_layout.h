#pragma once

#include "kernels/blocks.h"
#include "kernels/kernels.h"
#include "layers/infer.h"

// The layers whose weights stay in blocks of 4 or 8 bits, as kernels/blocks.h lays them out. Both take the matrix as
// uint8 [panels, bytes], so a table that is looked up and multiplied with is stored once.
//
//   BlockDense+(x, matrix): the last axis of x times the matrix. A bias is a step of its program.
//   GatherBlocks(matrix, indices?): the weights of those outputs as rows of floats, or without indices of all.
namespace sennet::runtime {

struct BlockDenseInput {
  enum : uint8_t { kValues, kMatrix };
};

struct GatherBlocksInput {
  enum : uint8_t { kMatrix, kIndices };
};

/// Of both layers.
struct BlockParams {
  int64_t outputs;
  int64_t depth;
  int64_t bits;
  /// The depths that share a scale.
  int64_t block;
  Flag has_float16_scales;
  /// A kernels::BlockOffsets.
  int64_t offsets;
  /// BlockDense only: it rounds each block of x to int8, and multiplies integers.
  Flag rounds_values;
};

bool check_block_params(const Layer& layer);
/// Requires that input to be the matrix which the layer's parameters describe.
void require_block_matrix(Infer& infer, int input);

/// The matrix as kernels take it, but for its address. The parameters must pass check_block_params.
kernels::BlockWeights block_weights(const BlockParams& params);

constexpr DataType block_scale_type(const kernels::BlockWeights& weights) {
  return weights.has_float16_scales ? DataType::float16 : DataType::float32;
}
/// Of a matrix that has offsets.
constexpr DataType block_offset_type(const kernels::BlockWeights& weights) {
  return weights.offsets == kernels::BlockOffsets::int8 ? DataType::int8 : DataType::float32;
}
/// A record's offsets start behind these.
constexpr int block_scale_bytes(const kernels::BlockWeights& weights) {
  return kernels::kPanel * (weights.has_float16_scales ? 2 : 4);
}

/// Where a level lies among those of its record.
struct LevelPlace {
  int byte;
  int shift;
};

/// `depth` counts from the block's start, and `lane` from the panel's.
constexpr LevelPlace level_place(int bits, int depth, int lane) {
  const int four = depth / 4;
  const int row = bits == 4 ? four / 2 : four;
  return {.byte = row * kernels::kLevelRowBytes + lane * 4 + depth % 4, .shift = bits == 4 ? four % 2 * 4 : 0};
}

}  // namespace sennet::runtime
