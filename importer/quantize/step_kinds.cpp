#include "quantize/step_kinds.h"

#include <cmath>

#include "passes/integer/column_affine.h"
#include "passes/integer/dequantized.h"
#include "passes/shared/weights.h"

namespace sennet::importer {
namespace {

// A dynamic Dense reads its input twice more, to find its range and to round it. A smaller one has too little work for
// integers to make up for that.
constexpr int64_t kFewestDynamicOutputs = 32;
constexpr int64_t kFewestDynamicWeights = 4096;

/// Whether it is a product whose weights are finite constants, in a form that the integer layers take.
bool has_weights_to_round(const Node& node) {
  const Node* pack = constant_pack_of(node);
  if (!pack || (node.type == LayerType::ConvTranspose && pack->as<PackParams>().groups != 1)) return false;
  const Expr weights = pack->in(PackInput::kWeights);
  if (weights.type() != DataType::float32 || weights.count() == 0) return false;
  const std::optional<double> sum = reduce(ReduceParams::sum_abs, weights, weights.graph().absent(), false).scalar();
  return sum && std::isfinite(*sum);
}

bool gains_dynamically(const Node& node) {
  const Node* pack = node.type == LayerType::Dense ? constant_pack_of(node) : nullptr;
  return pack && !node.in(ProductInput::kBias).count().known_below(kFewestDynamicOutputs) &&
         !pack->in(PackInput::kWeights).count().known_below(kFewestDynamicWeights) && has_weights_to_round(node);
}

/// Whether an error in its operand stays of the same order. Behind a pole, a step or a wave, 256 levels are too few.
bool is_gentle(Op op) {
  constexpr Op kGentle[] = {Op::abs,        Op::neg,      Op::tanh,        Op::erf,       Op::sigmoid,
                            Op::softplus,   Op::softsign, Op::gelu,        Op::gelu_tanh, Op::mish,
                            Op::clamp,      Op::elu,      Op::leaky_relu,  Op::swish,     Op::hard_sigmoid,
                            Op::hard_swish, Op::affine,   Op::scaled_tanh, Op::add,       Op::sub,
                            Op::mul,        Op::max,      Op::min,         Op::prelu,     Op::mul_add};
  return std::find(std::begin(kGentle), std::end(kGentle), op) != std::end(kGentle);
}

std::optional<StepKind> kind_of_program(const Node& node) {
  if (node.program.size() != 1) return std::nullopt;
  const Op op = node.program[0].op;
  int tensors = 0;
  int rows = 0;
  for (const Expr& input : node.inputs) {
    if (!input.is_constant()) {
      ++tensors;
    } else if (input.count() != 1) {
      if (!ColumnList::of(input, node.out())) return std::nullopt;
      ++rows;
    }
  }
  const bool adds_or_multiplies = in_range(op, Op::add, Op::mul);
  const bool scales_down = op == Op::div && node.in(BinaryInput::kRight).is_constant();
  if (tensors == 2 && adds_or_multiplies) return StepKind::arithmetic;
  if (tensors != 1) return std::nullopt;
  if (rows == 0 && (is_gentle(op) || scales_down)) return StepKind::function;

  // With a constant for each channel.
  const bool has_slopes = (node.type == LayerType::ScaleBias || op == Op::prelu) && !node.in(0).is_constant();
  if (adds_or_multiplies || scales_down || has_slopes) return StepKind::arithmetic;
  return std::nullopt;
}

/// Over the pixels of a channels-last image.
bool is_spatial_mean(const Node& node) {
  const int rank = node.in(ReduceInput::kValues).rank();
  const std::optional<std::vector<int64_t>> axes = node.in(ReduceInput::kAxes).ints();
  if (node.as<ReduceParams>().kind != ReduceParams::mean || rank < 3 || !axes || std::ssize(*axes) != rank - 2) {
    return false;
  }
  return std::all_of(axes->begin(), axes->end(),
                     [&](int64_t axis) { return in_range(axis < 0 ? axis + rank : axis, 1, rank - 2); });
}

/// Whether each element of its result is one of its input's, or 0.
bool only_moves(const Node& node) {
  if (node.type == LayerType::Pad && node.in(PadInput::kFill) && node.in(PadInput::kFill).scalar() != 0) return false;
  return copied_inputs(node) > 0 || takes_level_maxima(node);
}

}  // namespace

std::optional<StepKind> step_kind_of(const Node& node, QuantizeMode mode) {
  if (node.outputs.size() != 1 || node.out().type() != DataType::float32 || node.out().is_constant()) {
    return std::nullopt;
  }
  if (mode == QuantizeMode::dynamic) return gains_dynamically(node) ? std::optional(StepKind::product) : std::nullopt;

  if (only_moves(node)) return StepKind::movement;
  if (node.type == LayerType::Elementwise || node.type == LayerType::ScaleBias) return kind_of_program(node);
  if (node.type == LayerType::Pool && has_integer_form(node.as<PoolParams>())) return StepKind::arithmetic;
  if (node.type == LayerType::Reduce && is_spatial_mean(node)) return StepKind::arithmetic;
  if (node.type == LayerType::MatMul || has_weights_to_round(node)) return StepKind::product;
  return std::nullopt;
}

bool takes_levels(const Node& node, size_t input) {
  switch (node.type) {
    case LayerType::Concat:
    case LayerType::MatMul: return true;
    case LayerType::Elementwise:
    case LayerType::ScaleBias: return !node.in(input).is_constant();
    default: return input == 0;
  }
}

bool finishes(const Node& node, StepKind kind, StepKind maker) {
  // One table serves a chain of functions.
  if (maker == StepKind::function) return kind == StepKind::function;
  const Instruction* instruction = single_instruction(&node);
  return maker != StepKind::movement && instruction && instruction->op == Op::clamp;
}

}  // namespace sennet::importer
