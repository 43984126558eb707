#include "layers/quantized_stages.h"

namespace sennet::runtime {
namespace {

constexpr int kStageLists[] = {QuantizedInput::kScales, QuantizedInput::kOffsets, QuantizedInput::kSecondScales,
                               QuantizedInput::kNegativeScales, QuantizedInput::kSecondOffsets};
constexpr int64_t kTableEntries = 256;

bool is_level(int64_t number) { return in_range(number, 0, UINT8_MAX); }

bool are_steps(const StageParams::Bounds& bounds) {
  return -kernels::kMostSteps <= bounds.low && bounds.low <= bounds.high && bounds.high <= kernels::kMostSteps;
}

kernels::StepBounds step_bounds(const StageParams::Bounds& bounds) {
  return {static_cast<int32_t>(bounds.low), static_cast<int32_t>(bounds.high)};
}

/// Whether the last stage that rounds leaves levels.
bool ends_in_levels(const Layer& layer, const StageParams& params) {
  StageParams::Bounds last = params.first;
  if (layer.has_input(QuantizedInput::kSecondScales)) last = params.second;
  if (layer.has_input(QuantizedInput::kOther)) last = params.third;
  return is_level(last.low + params.zero) && is_level(last.high + params.zero);
}

}  // namespace

bool check_stages(const Layer& layer, bool has_sums) {
  using In = QuantizedInput;
  const auto params = layer.as<StageParams>();
  const auto type = static_cast<DataType>(params.type);
  if (!are_steps(params.first) || !are_steps(params.second) || !are_steps(params.third)) return false;
  if (!is_level(params.zero) || !is_level(params.other_zero)) return false;
  if (type != DataType::float32 && !layer.program.empty()) return false;

  const bool has_first = layer.has_input(In::kScales) || layer.has_input(In::kOffsets);
  const bool has_second = layer.has_input(In::kSecondScales);
  if (!has_second && (layer.has_input(In::kNegativeScales) || layer.has_input(In::kSecondOffsets))) return false;
  if (type == DataType::uint8) {
    return (has_sums ? layer.has_input(In::kScales) : !has_first) && ends_in_levels(layer, params);
  }
  if (!has_sums || has_second || layer.has_input(In::kOther) || layer.has_input(In::kTable)) return false;
  return type == DataType::float32 || (type == DataType::int32 && !has_first);
}

void infer_stages(Infer& infer, Dim columns) {
  infer.scalar(QuantizedInput::kZero);
  for (const int input : kStageLists) {
    if (!infer.layer.has_input(input)) continue;
    const Dim length = infer.in(input, 1, 1)[0];
    if (length != 1) infer.same(length, columns, "the length of a list of scales or offsets");
  }
  if (infer.layer.has_input(QuantizedInput::kTable)) {
    infer.same(infer.in(QuantizedInput::kTable), {kTableEntries}, "a table of levels");
  }
}

void infer_stages_of_sums(Infer& infer, const Dims& result) {
  infer_stages(infer, result.back());
  if (infer.layer.has_input(QuantizedInput::kOther)) {
    infer.same(infer.in(QuantizedInput::kOther), result, "a fused operand");
  }
}

int32_t zero_point_in(const Tile& tile, int input) {
  const float zero = *tile.in(input);
  return zero >= 0 && zero <= UINT8_MAX ? static_cast<int32_t>(zero) : 0;
}

Stages::Stages(const Prepare& prepare)
    : other_stride_(row_stride(prepare.input(QuantizedInput::kOther))), out_stride_(row_stride(prepare.output())) {
  const auto params = prepare.layer.as<StageParams>();
  constants_.first.bounds = step_bounds(params.first);
  constants_.second.bounds = step_bounds(params.second);
  constants_.combine = {
      .other = {.zero = static_cast<int32_t>(params.other_zero)},
      .multiplies = params.multiplies != 0,
      .scale = static_cast<float>(params.scale),
      .other_scale = static_cast<float>(params.other_scale),
      .offset = static_cast<float>(params.offset),
      .bounds = step_bounds(params.third),
  };
  constants_.zero = static_cast<int32_t>(params.zero);
  for (const int input : kStageLists) {
    if (prepare.layer.has_input(input) && prepare.in(input).count() == 1) single_numbers_ |= 1u << input;
  }
}

kernels::Requantize Stages::call(const Tile& tile, int64_t column) const {
  // A copy is quicker than clearing a struct of this size, which small blocks would feel.
  kernels::Requantize block = constants_;
  block.first.scales = list(tile, QuantizedInput::kScales, column);
  block.first.offsets = list(tile, QuantizedInput::kOffsets, column);
  block.second.scales = list(tile, QuantizedInput::kSecondScales, column);
  block.second.negative_scales = list(tile, QuantizedInput::kNegativeScales, column);
  block.second.offsets = list(tile, QuantizedInput::kSecondOffsets, column);
  block.table = tile.in<uint8_t>(QuantizedInput::kTable);
  return block;
}

kernels::Requantize Stages::call(const Tile& tile, kernels::Sums sums, int64_t row, int64_t column, int64_t rows,
                                 int64_t columns) const {
  kernels::Requantize block = call(tile, column);
  block.rows = rows;
  block.columns = columns;
  block.sums = sums;
  if (const uint8_t* other = tile.in<uint8_t>(QuantizedInput::kOther)) {
    block.combine.other.data = other + row * other_stride_ + column;
    block.combine.other.row_stride = other_stride_;
  }
  block.out = tile.out<uint8_t>() + row * out_stride_ + column;
  block.out_stride = out_stride_;
  return block;
}

}  // namespace sennet::runtime
