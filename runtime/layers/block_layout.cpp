#include "layers/block_layout.h"

#include "core/data_type.h"
#include "core/memory.h"

namespace sennet::runtime {

bool check_block_params(const Layer& layer) {
  const auto params = layer.as<BlockParams>();
  const bool has_sizes = in_range(params.outputs, 1, kMaxSize) && in_range(params.depth, 1, kMaxSize);
  const bool has_block = in_range(params.block, 1, kernels::kLongestBlock) && params.block % kernels::kBlockStep == 0;
  return has_sizes && has_block && (params.bits == 4 || params.bits == 8) &&
         in_range(params.offsets, 0, static_cast<int64_t>(kernels::BlockOffsets::float32));
}

void require_block_matrix(Infer& infer, int input) {
  const auto params = infer.layer.as<BlockParams>();
  const Dims expected = {divide_up(params.outputs, kernels::kPanel), block_weights(params).panel_bytes};
  infer.same(infer.in(input), expected, "the blocks of weights");
}

kernels::BlockWeights block_weights(const BlockParams& params) {
  kernels::BlockWeights weights = {
      .bits = static_cast<int>(params.bits),
      .block = static_cast<int>(params.block),
      .has_float16_scales = params.has_float16_scales != 0,
      .offsets = static_cast<kernels::BlockOffsets>(params.offsets),
  };
  weights.header_bytes = block_scale_bytes(weights);
  if (weights.offsets != kernels::BlockOffsets::none) {
    weights.header_bytes += kernels::kPanel * static_cast<int>(element_size(block_offset_type(weights)));
  }
  const int depth_bytes = kernels::kPanel * weights.bits / 8;
  weights.record_bytes = weights.header_bytes + weights.block * depth_bytes;
  weights.panel_bytes = divide_up(params.depth, params.block) * weights.header_bytes +
                        round_up(params.depth, kernels::kBlockStep) * depth_bytes;
  return weights;
}

}  // namespace sennet::runtime
