#include "legalize/formulas/block_weights.h"

namespace sennet::importer {
namespace {

using kernels::BlockOffsets;
using kernels::kBlockStep;
using kernels::kLongestBlock;
using kernels::kPanel;

/// Reads a PackedLevels as counts from the middle of its range, which is 0 for a signed type.
class LevelReader {
 public:
  explicit LevelReader(const PackedLevels& levels)
      : tensor_(levels.tensor.constant()),
        strides_(levels.strides),
        bits_(static_cast<int>(levels.bits)),
        middle_(1 << (bits_ - 1)),
        sign_(is_signed_integer(tensor_.type) ? middle_ : 0) {}

  const TensorView& tensor() const { return tensor_; }
  /// The level that counts 0.
  int origin() const { return middle_ - sign_; }

  int at(int64_t output, int64_t depth) const {
    const auto bit = static_cast<uint64_t>(output * strides_.output + depth * strides_.depth) * bits_;
    const int level = static_cast<const uint8_t*>(tensor_.data)[bit / 8] >> bit % 8 & (2 * middle_ - 1);
    return (level ^ sign_) - middle_;
  }

 private:
  TensorView tensor_;
  MatrixStrides strides_;
  int bits_;
  int middle_;
  int sign_;
};

float float_at(const TensorView& tensor, MatrixStrides strides, int64_t output, int64_t block) {
  float number = 0;
  const int64_t index = output * strides.output + block * strides.depth;
  std::memcpy(&number, static_cast<const std::byte*>(tensor.data) + index * sizeof number, sizeof number);
  return number;
}

/// Reads a matrix's zero points as the offsets of kernels/blocks.h.
class OffsetReader {
 public:
  OffsetReader(const QuantizedMatrix& matrix, int origin) : matrix_(matrix), zeros_(matrix.zeros), origin_(origin) {}

  float at(int64_t output, int64_t block) const {
    if (!zeros_.tensor()) return static_cast<float>(matrix_.default_zero - origin_);
    if (zeros_.tensor().type != DataType::float32) return static_cast<float>(zeros_.at(output, block));
    return float_at(zeros_.tensor(), matrix_.zeros.strides, output, block) - static_cast<float>(origin_);
  }

  /// The smallest that holds them all.
  BlockOffsets kind() const {
    BlockOffsets kind = BlockOffsets::none;
    for (int64_t output = 0; output < matrix_.outputs; ++output) {
      for (int64_t block = 0; block * matrix_.block < matrix_.depth; ++block) {
        const float offset = at(output, block);
        const bool is_byte = in_range(offset, INT8_MIN, INT8_MAX) && offset == static_cast<int8_t>(offset);
        if (!is_byte) return BlockOffsets::float32;
        if (offset != 0) kind = BlockOffsets::int8;
      }
    }
    return kind;
  }

 private:
  const QuantizedMatrix& matrix_;
  LevelReader zeros_;
  int origin_;
};

/// A longer block than the layout's longest becomes several with the same scale. 0 if none fits.
int64_t stored_block(const QuantizedMatrix& matrix) {
  if (matrix.block >= matrix.depth) return std::min<int64_t>(round_up(matrix.depth, kBlockStep), kLongestBlock);
  int64_t block = kLongestBlock;
  while (block > 0 && matrix.block % block != 0) block -= kBlockStep;
  return block;
}

bool is_constant_if_given(const Expr& tensor) { return !tensor || tensor.is_constant(); }

}  // namespace

std::optional<BlockMatrix> pack_blocks(const QuantizedMatrix& matrix) {
  Graph& graph = matrix.scales.graph();
  const bool is_constant =
      matrix.levels.tensor.is_constant() && matrix.scales.is_constant() && is_constant_if_given(matrix.zeros.tensor);
  if (!is_constant || matrix.outputs == 0 || matrix.depth == 0 || stored_block(matrix) == 0) return std::nullopt;
  const LevelReader levels(matrix.levels);
  const OffsetReader offsets(matrix, levels.origin());
  const TensorView scales = matrix.scales.constant();
  if (graph.failed()) return std::nullopt;

  const BlockParams params = {
      .outputs = matrix.outputs,
      .depth = matrix.depth,
      .bits = std::max<int64_t>(matrix.levels.bits, 4),
      .block = stored_block(matrix),
      .has_float16_scales = matrix.scale_type == DataType::float16,
      .offsets = static_cast<int64_t>(offsets.kind()),
  };
  const int middle = 1 << (params.bits - 1);
  BlockWriter writer(graph, params);
  // In the order of the records, which also suits a source whose outputs lie side by side.
  for (int64_t panel = 0; writer && panel < matrix.outputs; panel += kPanel) {
    for (int64_t first = 0; first < matrix.depth; first += params.block) {
      const int64_t block = first / matrix.block;
      const int64_t count = std::min(params.block, matrix.depth - first);
      for (int64_t output = panel; output < std::min(panel + kPanel, matrix.outputs); ++output) {
        uint8_t stored[kLongestBlock];
        for (int64_t k = 0; k < count; ++k) stored[k] = static_cast<uint8_t>(levels.at(output, first + k) + middle);
        std::fill(stored + count, stored + round_up(count, kBlockStep), 0);
        writer.write(output, first, stored, float_at(scales, matrix.scale_strides, output, block),
                     offsets.at(output, block));
      }
    }
  }
  for (const TensorView& source : {levels.tensor(), scales}) {
    graph.session.done_with({static_cast<const std::byte*>(source.data), source.bytes()});
  }
  return writer.finish();
}

Expr dequantize_blocks(Call& call, int64_t axis, int64_t block) {
  enum : uint8_t { kValues, kScale, kZero };
  const Expr absent = call.graph.absent();
  const Expr x = call.in(kValues);
  const Expr scales = call.in(kScale);
  const DataType type = call.declared(kValues);
  const bool has_type = is_4_bit(type) || (block > 0 && (type == DataType::int8 || type == DataType::uint8));
  if (!has_type || !x.is_constant() || x.rank() != 2 || !in_range(axis, -2, 1)) return absent;
  if (call.failed() || scales.type() != DataType::float32) return absent;

  // Blocks run along `axis`. Without blocks, one scale serves all that lies across it.
  const bool depth_is_last = (axis % 2 != 0) == (block > 0);
  const int64_t outputs = x.size(depth_is_last ? 0 : 1).factor;
  const int64_t depth = x.size(depth_is_last ? 1 : 0).factor;
  if (outputs < kPanel || depth == 0) return absent;
  const int64_t blocks = block > 0 ? divide_up(depth, block) : 1;
  const auto strides = [&](int64_t length) {
    return depth_is_last ? MatrixStrides{.output = length, .depth = 1} : MatrixStrides{.output = 1, .depth = outputs};
  };

  // What does not fit is left to the general formula, which says what is wrong.
  Dims expected = depth_is_last ? Dims{outputs, blocks} : Dims{blocks, outputs};
  if (block == 0) expected = {outputs};
  if (scales.shape() != expected) return absent;
  if (call.has(kZero) && (call.declared(kZero) != type || call.in(kZero).shape() != expected)) return absent;

  const Expr zeros = call.has(kZero) ? call.binding(kZero).stored() : absent;
  const std::optional<BlockMatrix> matrix = pack_blocks({
      .outputs = outputs,
      .depth = depth,
      .block = block > 0 ? block : depth,
      .levels = {.tensor = call.binding(kValues).stored(), .bits = type_bits(type), .strides = strides(depth)},
      .scales = scales,
      .scale_strides = strides(blocks),
      .scale_type = call.declared(kScale),
      .zeros = {.tensor = zeros, .bits = type_bits(type), .strides = strides(blocks)},
      .default_zero = 0,
  });
  if (!matrix) return absent;
  return depth_is_last ? matrix->all_rows() : transpose(matrix->all_rows(), {1, 0});
}

}  // namespace sennet::importer
