#include "passes/linear.h"

namespace sennet::importer {
namespace {

using Eigen::ArrayXd;

/// Of a scale, whose copies in double come from the global heap.
constexpr int64_t kLongest = 1 << 20;

ArrayXd one_number(double value) { return ArrayXd::Constant(1, value); }

/// The axis of `x` along which a constant runs, counted from the end, or 0 for a single number.
std::optional<int> running_axis(Expr constant, Expr x) {
  if (!constant.is_constant() || constant.rank() > x.rank() || constant.count().factor > kLongest) return std::nullopt;
  if (constant.count() == 1) return 0;
  for (int axis = -constant.rank(); axis < 0; ++axis) {
    if (constant.size(axis) == constant.count() && x.size(axis) == constant.count() && constant.count() != 0)
      return axis;
  }
  return std::nullopt;
}

ArrayXd spread(const ArrayXd& numbers, Eigen::Index count) {
  return numbers.size() == count ? numbers : ArrayXd::Constant(count, numbers[0]);
}

std::optional<Linear> made_of(Expr x, int axis, const ArrayXd& scale, const ArrayXd& shift) {
  const Eigen::Index count = std::max(scale.size(), shift.size());
  if (!scale.isFinite().all() || !shift.isFinite().all()) return std::nullopt;
  return Linear{x, axis, spread(scale, count), spread(shift, count)};
}

std::optional<int> common_axis(std::optional<int> a, std::optional<int> b) {
  return !a || !b || (*a != 0 && *b != 0 && a != b) ? std::nullopt : std::optional(std::min(*a, *b));
}

}  // namespace

ArrayXd to_array(Expr constant) {
  const TensorView tensor = constant.constant();
  ArrayXd elements = ArrayXd::Zero(constant.count().factor);
  if (tensor) convert(tensor.data, tensor.type, elements.data(), DataType::float64, elements.size());
  return elements;
}

Expr from_array(Graph& graph, const ArrayXd& elements, const Shape& shape) {
  return graph.constant({elements.data(), shape}, DataType::float32);
}

std::optional<Linear> Linear::of(Expr value) {
  const Instruction* only = single_instruction(value.producer());
  if (!only || value.is_constant()) return std::nullopt;
  const Node& node = *value.producer();
  const Op op = only->op;
  if (op == Op::neg || op == Op::affine)
    return made_of(node.in(0), 0, one_number(op == Op::neg ? -1 : only->alpha), one_number(only->beta));
  if (op == Op::mul_add) {
    const std::optional<int> axis =
        common_axis(running_axis(node.in(1), node.in(0)), running_axis(node.in(2), node.in(0)));
    return axis ? made_of(node.in(0), *axis, to_array(node.in(1)), to_array(node.in(2))) : std::nullopt;
  }
  for (size_t i = 0; in_range(op, Op::add, Op::div) && i < 2; ++i) {
    const Expr x = node.in(1 - i);
    const std::optional<int> axis = running_axis(node.in(i), x);
    if (!axis || (op == Op::div && i == 0)) continue;
    const ArrayXd c = to_array(node.in(i));
    if (op == Op::mul || op == Op::div) return made_of(x, *axis, op == Op::mul ? c : c.inverse().eval(), one_number(0));
    return made_of(x, *axis, one_number(op == Op::sub && i == 0 ? -1 : 1), op == Op::sub && i == 1 ? (-c).eval() : c);
  }
  return std::nullopt;
}

bool Linear::has_moderate_scale() const {
  constexpr double kLargest = 1e18;
  return (scale.abs() < kLargest && (scale.abs() > 1 / kLargest || scale == 0)).all();
}

std::optional<Linear> Linear::after(const Linear& first, double largest_shift) const {
  const std::optional<int> both = common_axis(axis, first.axis);
  if (!both) return std::nullopt;
  const Eigen::Index count = std::max(scale.size(), first.scale.size());
  const ArrayXd factor = spread(scale, count);
  Linear result = {first.x, *both, factor * spread(first.scale, count), factor * spread(first.shift, count)};
  if (!result.has_moderate_scale() || !result.shifts_by_at_most(largest_shift)) return std::nullopt;
  result.shift += spread(shift, count);
  return result;
}

std::optional<Linear> Linear::along_rows(Dim count) const {
  if (axis < -1 || !count.known_below(kLongest + 1) || count == 0) return std::nullopt;
  return Linear{x, -1, spread(scale, count.factor), spread(shift, count.factor)};
}

Expr Linear::build() const {
  Shape shape;
  for (int i = 0; i < -axis; ++i) shape.push_back(i == 0 ? scale.size() : 1);
  const Expr factor = from_array(x.graph(), scale, shape);
  return scale_bias(x, factor, from_array(x.graph(), shift, shape));
}

}  // namespace sennet::importer
