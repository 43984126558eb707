#include "graph/block_matrix.h"

namespace sennet::importer {

Expr BlockMatrix::multiply(Expr x, Expr bias) const {
  const Expr product = bytes.graph().add({LayerType::BlockDense, {x, bytes}, numbers(params)});
  return bias ? product + bias : product;
}

Expr BlockMatrix::rows_at(Expr indices) const {
  return bytes.graph().add({LayerType::GatherBlocks, {bytes, to_int64(indices)}, numbers(params)});
}

Expr BlockMatrix::all_rows() const { return bytes.graph().add({LayerType::GatherBlocks, {bytes}, numbers(params)}); }

std::optional<BlockMatrix> blocks_behind(Expr weights, bool inputs_first) {
  if (weights.rank() != 2) return std::nullopt;
  while (const Node* moved = weights.made_by(LayerType::Transpose)) {
    inputs_first ^= moved->params.front() != 0;
    weights = moved->in(kOnlyInput);
  }
  const Node* rows = weights.made_by(LayerType::GatherBlocks);
  if (!rows || rows->in(GatherBlocksInput::kIndices) || inputs_first) return std::nullopt;
  return BlockMatrix{.bytes = rows->in(GatherBlocksInput::kMatrix), .params = rows->as<BlockParams>()};
}

Expr dense_keeping_blocks(Expr x, Expr weights, bool inputs_first, Expr bias) {
  const std::optional<BlockMatrix> matrix = blocks_behind(weights, inputs_first);
  return matrix ? matrix->multiply(x, bias) : dense(x, weights, inputs_first, bias);
}

Expr matmul_keeping_blocks(Expr a, Expr b) {
  const std::optional<BlockMatrix> matrix = blocks_behind(b, /*inputs_first=*/true);
  return matrix ? matrix->multiply(a, a.graph().absent()) : matmul(a, b);
}

BlockWriter::BlockWriter(Graph& graph, const BlockParams& params)
    : graph_(graph),
      params_(params),
      layout_(block_weights(params)),
      shape_({divide_up(params.outputs, kernels::kPanel), layout_.panel_bytes}) {
  if (!graph.session.spend(capped_product({params.outputs, params.depth, kElementWork}))) return;
  const int64_t size = capped_product({shape_[0], shape_[1]});
  memory_ = graph.session.allocate(size);
  // The lanes behind the last output are never written.
  if (memory_) std::memset(memory_.get() + size - layout_.panel_bytes, 0, layout_.panel_bytes);
}

void BlockWriter::write(int64_t output, int64_t first_depth, const uint8_t* levels, float scale, float offset) {
  using kernels::BlockOffsets;
  using kernels::kWordBytes;
  SENNET_ASSERT(memory_ && output < params_.outputs && first_depth % params_.block == 0);
  const int lane = static_cast<int>(output % kernels::kPanel);
  std::byte* record = memory_.get() + output / kernels::kPanel * layout_.panel_bytes +
                      first_depth / params_.block * layout_.record_bytes;
  const auto write_number = [&](float number, std::byte* numbers, DataType type) {
    convert(&number, DataType::float32, numbers + lane * element_size(type), type, 1);
  };
  write_number(scale, record, block_scale_type(layout_));
  if (layout_.offsets != BlockOffsets::none) {
    write_number(offset, record + block_scale_bytes(layout_), block_offset_type(layout_));
  }

  const int64_t count = std::min(params_.block, params_.depth - first_depth);
  for (int depth = 0; depth < count; depth += kernels::kBlockStep) {
    uint32_t words[2];
    std::memcpy(words, levels + depth, sizeof words);
    std::byte* place = record + layout_.header_bytes + level_place(layout_.bits, depth, lane).byte;
    if (layout_.bits == 4) {
      words[0] |= words[1] << 4;
    } else {
      std::memcpy(place + kernels::kLevelRowBytes, &words[1], kWordBytes);
    }
    std::memcpy(place, &words[0], kWordBytes);
  }
}

BlockMatrix BlockWriter::finish() const {
  return {.bytes = graph_.constant(DataType::uint8, shape_, memory_), .params = params_};
}

}  // namespace sennet::importer
