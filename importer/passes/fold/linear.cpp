#include "passes/fold/linear.h"

#include "passes/shared/patterns.h"
#include "passes/shared/weights.h"
#include "platform/assert.h"

namespace sennet::importer {
namespace {

using Eigen::ArrayXd;

/// In elements. A scale's copies in double (8 MB each) come from the global heap.
constexpr int64_t kLongestScale = 1 << 20;
/// The product of two numbers between this and its reciprocal is still a normal float32.
constexpr double kLargestModerateScale = 1e18;

ArrayXd one_number(double value) { return ArrayXd::Constant(1, value); }

/// Repeats a single number.
ArrayXd spread(const ArrayXd& elements, Eigen::Index count) {
  if (elements.size() == count) return elements;
  return ArrayXd::Constant(count, elements[0]);
}

/// The axis of `x` along which a constant runs, counted from the end, or 0 for a single number. Empty if it runs along
/// several, or would enlarge `x`.
std::optional<int> running_axis(Expr constant, Expr x) {
  if (!constant.is_constant() || constant.rank() > x.rank()) return std::nullopt;
  const Dim count = constant.count();
  if (count == 0 || count.factor > kLongestScale) return std::nullopt;
  if (count == 1) return 0;
  for (int axis = -constant.rank(); axis < 0; ++axis) {
    if (constant.size(axis) == count && x.size(axis) == count) return axis;
  }
  return std::nullopt;
}

/// A single number goes with any axis.
std::optional<int> common_axis(std::optional<int> a, std::optional<int> b) {
  if (!a || !b) return std::nullopt;
  if (*a == 0) return b;
  if (*b == 0 || a == b) return a;
  return std::nullopt;
}

std::optional<Linear> finite_linear(Expr x, int axis, const ArrayXd& scale, const ArrayXd& shift) {
  if (!scale.isFinite().all() || !shift.isFinite().all()) return std::nullopt;
  const Eigen::Index count = std::max(scale.size(), shift.size());
  return Linear{.x = x, .axis = axis, .scale = spread(scale, count), .shift = spread(shift, count)};
}

std::optional<Linear> linear_of_scale_bias(const Node& node) {
  const Expr x = node.in(ScaleBiasInput::kValues);
  const Expr scale = node.in(ScaleBiasInput::kScale);
  const Expr bias = node.in(ScaleBiasInput::kBias);
  const std::optional<int> axis = common_axis(running_axis(scale, x), running_axis(bias, x));
  if (!axis) return std::nullopt;
  return finite_linear(x, *axis, to_array(scale), to_array(bias));
}

/// An Add, Sub, Mul or Div with a constant on either side.
std::optional<Linear> linear_of_arithmetic(const Node& node, Op op) {
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Expr x = opposite_operand(node, side);
    const std::optional<int> axis = running_axis(node.in(side), x);
    const bool is_on_the_left = side == BinaryInput::kLeft;
    if (!axis || (op == Op::div && is_on_the_left)) continue;

    const ArrayXd constant = to_array(node.in(side));
    if (op == Op::mul) return finite_linear(x, *axis, constant, one_number(0));
    if (op == Op::div) return finite_linear(x, *axis, constant.inverse(), one_number(0));
    if (op == Op::add) return finite_linear(x, *axis, one_number(1), constant);
    if (is_on_the_left) return finite_linear(x, *axis, one_number(-1), constant);
    return finite_linear(x, *axis, one_number(1), -constant);
  }
  return std::nullopt;
}

}  // namespace

ArrayXd to_array(Expr constant) {
  const std::vector<double> elements = to_doubles(constant);
  return ArrayXd::Map(elements.data(), std::ssize(elements));
}

Expr from_array(Graph& graph, const ArrayXd& elements, const Shape& shape) {
  SENNET_ASSERT(elements.size() == shape.count());
  return graph.constant({elements.data(), shape}, DataType::float32);
}

std::optional<Linear> Linear::of(Expr value) {
  const Instruction* step = single_instruction(value.producer());
  if (!step || value.is_constant()) return std::nullopt;
  const Node& node = *value.producer();
  switch (step->op) {
    case Op::neg: return finite_linear(node.in(kOnlyInput), 0, one_number(-1), one_number(step->beta));
    case Op::affine: return finite_linear(node.in(kOnlyInput), 0, one_number(step->alpha), one_number(step->beta));
    case Op::mul_add: return linear_of_scale_bias(node);
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div: return linear_of_arithmetic(node, step->op);
    default: return std::nullopt;
  }
}

bool Linear::has_moderate_scale() const {
  return (scale.abs() < kLargestModerateScale && (scale.abs() > 1 / kLargestModerateScale || scale == 0)).all();
}

std::optional<Linear> Linear::after(const Linear& first, double largest_shift) const {
  const std::optional<int> both = common_axis(axis, first.axis);
  if (!both) return std::nullopt;
  const Eigen::Index count = std::max(scale.size(), first.scale.size());
  const ArrayXd factor = spread(scale, count);
  Linear result = {.x = first.x,
                   .axis = *both,
                   .scale = factor * spread(first.scale, count),
                   .shift = factor * spread(first.shift, count)};
  // This one's own shift was added last in the file too, so the limit is not for it.
  if (!result.has_moderate_scale() || !result.shifts_by_at_most(largest_shift)) return std::nullopt;
  result.shift += spread(shift, count);
  return result;
}

std::optional<Linear> Linear::along_rows(Dim count) const {
  if (axis < -1 || !count.known_below(kLongestScale + 1) || count == 0) return std::nullopt;
  return Linear{.x = x, .axis = -1, .scale = spread(scale, count.factor), .shift = spread(shift, count.factor)};
}

Expr Linear::build() const {
  // Axes of size 1 behind the numbers make them broadcast along the right one.
  Shape shape;
  if (axis < 0) shape.push_back(scale.size());
  while (shape.rank() < -axis) shape.push_back(1);
  const Expr factor = from_array(x.graph(), scale, shape);
  const Expr bias = from_array(x.graph(), shift, shape);
  return scale_bias(x, factor, bias);
}

}  // namespace sennet::importer
