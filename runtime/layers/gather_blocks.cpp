#include "layers/block_layout.h"
#include "layers/indices.h"

// Looks rows up in a block-quantized table, and gives them as floats. A row is one lane of one panel.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

void infer_gather_blocks(Infer& infer) {
  const auto params = infer.layer.as<BlockParams>();
  require_block_matrix(infer, GatherBlocksInput::kMatrix);
  const bool has_indices = infer.layer.has_input(GatherBlocksInput::kIndices);
  Dims shape = has_indices ? infer.in(GatherBlocksInput::kIndices) : Dims{params.outputs};
  infer.set(0, shape.append({params.depth}));
}

float number_at(const uint8_t* numbers, DataType type, int lane) {
  float number = 0;
  convert(numbers + lane * element_size(type), type, &number, DataType::float32, 1);
  return number;
}

/// An item is one block of one row of the output.
struct BlockLookUp {
  kernels::BlockWeights weights;
  int64_t rows;
  int64_t depth;
  int64_t blocks;
  bool has_indices;

  void write_block(const uint8_t* record, int lane, int64_t count, float* out) const {
    const float scale = number_at(record, block_scale_type(weights), lane);
    const bool has_offset = weights.offsets != kernels::BlockOffsets::none;
    const float offset =
        has_offset ? number_at(record + block_scale_bytes(weights), block_offset_type(weights), lane) : 0;
    const int middle = 1 << (weights.bits - 1);
    for (int k = 0; k < count; ++k) {
      const LevelPlace place = level_place(weights.bits, k, lane);
      const int level = record[weights.header_bytes + place.byte] >> place.shift & (2 * middle - 1);
      out[k] = (static_cast<float>(level - middle) - offset) * scale;
    }
  }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t index = item / blocks;
      const int64_t block = item % blocks;
      const int64_t given = has_indices ? tile.in<int64_t>(GatherBlocksInput::kIndices)[index] : index;
      const int64_t row = checked_index(tile, given, rows);
      if (row < 0) return;
      const uint8_t* panel = tile.in<uint8_t>(GatherBlocksInput::kMatrix) + row / kPanel * weights.panel_bytes;
      const int64_t first = block * weights.block;
      write_block(panel + block * weights.record_bytes, static_cast<int>(row % kPanel),
                  std::min<int64_t>(weights.block, depth - first), tile.out() + index * depth + first);
    }
  }
};

void prepare_gather_blocks(Prepare& prepare) {
  const auto params = prepare.layer.as<BlockParams>();
  const BlockLookUp body = {
      .weights = block_weights(params),
      .rows = params.outputs,
      .depth = params.depth,
      .blocks = divide_up(params.depth, params.block),
      .has_indices = prepare.layer.has_input(GatherBlocksInput::kIndices),
  };
  prepare.ranges(prepare.out().count() / params.depth * body.blocks, params.block * 2 * kScalarWork, body);
}

}  // namespace

const LayerDef kGatherBlocksLayer = {
    .inputs = {kUint8, if_given(kInt64)},
    .outputs = {kFloat},
    .check = check_block_params,
    .infer = infer_gather_blocks,
    .prepare = prepare_gather_blocks,
};

}  // namespace sennet::runtime
