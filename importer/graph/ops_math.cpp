#include <cmath>

#include "graph/ops.h"

namespace sennet::importer {
namespace {

Expr arithmetic(Op op, IntegerParams::Kind kind, Expr a, Expr b) {
  if (a.type() != b.type())
    a.graph().fail(
        error(ErrorCode::invalid_model, "found operands of types {} and {}, expected one type", a.type(), b.type()));
  return a.type() == DataType::float32 ? apply(op, a, b) : integer(kind, a, b);
}

Expr compare(CompareParams::Kind kind, Expr a, Expr b) {
  return a.graph().add({LayerType::Compare, {a, b}, numbers(CompareParams{kind})});
}

Expr top_bit_flipped(Expr x) { return integer(IntegerParams::bit_xor, x, x.graph().scalar_int(INT64_MIN)); }

}  // namespace

Expr apply(Op op, Expr x, double alpha, double beta) {
  return x.graph().add(
      {LayerType::Elementwise, {x}, {}, {{op, {}, static_cast<float>(alpha), static_cast<float>(beta)}}});
}

Expr apply(Op op, Expr a, Expr b) { return a.graph().add({LayerType::Elementwise, {a, b}, {}, {{op, {0, 1}}}}); }

Expr scale_bias(Expr x, Expr scale, Expr bias) {
  return x.graph().add({LayerType::ScaleBias, {x, scale, bias}, {}, {{Op::mul_add, {0, 1, 2}}}});
}

Expr integer(IntegerParams::Kind kind, Expr a, Expr b) {
  return a.graph().add({LayerType::Integer, {a, b}, numbers(IntegerParams{kind})});
}

Expr like(Expr x, double number) { return x.graph().scalar(number, x.type()); }

Expr operator+(Expr a, Expr b) { return arithmetic(Op::add, IntegerParams::add, a, b); }
Expr operator-(Expr a, Expr b) { return arithmetic(Op::sub, IntegerParams::sub, a, b); }
Expr operator*(Expr a, Expr b) { return arithmetic(Op::mul, IntegerParams::mul, a, b); }
Expr operator/(Expr a, Expr b) { return arithmetic(Op::div, IntegerParams::div, a, b); }
Expr minimum(Expr a, Expr b) { return arithmetic(Op::min, IntegerParams::minimum, a, b); }
Expr maximum(Expr a, Expr b) { return arithmetic(Op::max, IntegerParams::maximum, a, b); }

Expr power(Expr x, Expr exponent) {
  const std::optional<double> y = exponent.scalar();
  if (!y || x.is_constant() || !std::isfinite(*y) || exponent.rank() > std::max(x.rank(), 0))
    return apply(Op::pow, x, exponent);
  if (*y == 1) return x;
  if (*y == 2) return x * x;
  if (*y == 3) return x * x * x;
  if (*y == 4) return power(x * x, like(x, 2));
  if (*y == 0.5) return apply(Op::sqrt, x);
  if (*y == -0.5) return apply(Op::rsqrt, x);
  if (*y == -1) return apply(Op::reciprocal, x);
  return *y == std::floor(*y) ? apply(Op::pow, x, exponent) : apply(Op::pow_fraction, x, *y);
}

Expr equal(Expr a, Expr b) { return compare(CompareParams::equal, a, b); }
Expr less(Expr a, Expr b) { return compare(CompareParams::less, a, b); }
Expr less_equal(Expr a, Expr b) { return compare(CompareParams::less_equal, a, b); }
Expr logical_not(Expr x) { return equal(x, like(x, 0)); }
Expr where(Expr condition, Expr yes, Expr no) { return yes.graph().add({LayerType::Where, {condition, yes, no}}); }

Expr cast(Expr x, DataType type) {
  return !x || x.type() == type ? x : x.graph().add({LayerType::Cast, {x}, {static_cast<int64_t>(type)}});
}

Expr to_ordered(Expr x) {
  return x.type() == DataType::float32 ? x : x.type() == DataType::uint64 ? top_bit_flipped(to_int64(x)) : to_int64(x);
}

Expr from_ordered(Expr x, DataType type) { return cast(type == DataType::uint64 ? top_bit_flipped(x) : x, type); }

Expr reduce(ReduceParams::Kind kind, Expr x, Expr axes, bool keeps_axes, bool none_if_empty) {
  const DataType type = x.type();
  const bool orders = kind == ReduceParams::maximum || kind == ReduceParams::minimum;
  const Expr wide = orders || type == DataType::float32 ? to_ordered(x) : to_int64(x);
  Expr result = x.graph().add(
      {LayerType::Reduce, {wide, to_int64(axes)}, numbers(ReduceParams{kind, keeps_axes, none_if_empty})});
  if (orders && type != DataType::float32 && type_bits(type) < 64 && !(x.count() - 1).non_negative()) {
    // Over no elements, the result is the end of the narrow type's range.
    const int bits = type == DataType::boolean ? 1 : type_bits(type) - is_signed_integer(type);
    const int64_t highest = (int64_t{1} << bits) - 1, lowest = is_signed_integer(type) ? -highest - 1 : 0;
    result = kind == ReduceParams::maximum ? maximum(result, x.graph().scalar_int(lowest))
                                           : minimum(result, x.graph().scalar_int(highest));
  }
  return orders ? from_ordered(result, type) : cast(result, type);
}

Expr softmax(Expr x, int64_t axis, bool logarithm) {
  return x.graph().add({LayerType::Softmax, {x}, numbers(SoftmaxParams{axis, logarithm})});
}

Expr normalize(Expr x, NormalizeParams::Kind kind, int64_t first, int64_t last, double epsilon) {
  return x.graph().add({LayerType::Normalize, {x}, numbers(NormalizeParams{kind, first, last, epsilon})});
}

Expr zeros(Expr shape, DataType type) { return expand(shape.graph().scalar(0, type), shape); }

void check_bias(Expr bias, Dim outputs) {
  const Dim count = bias.count();
  if (count.known() && outputs.known() && count != outputs)
    bias.graph().fail(
        error(ErrorCode::invalid_input, "found a bias of shape {}, expected [{}]", bias.shape(), outputs));
}

Expr dense(Expr x, Expr weights, bool inputs_first, Expr bias) {
  Graph& graph = x.graph();
  const Expr packed =
      graph.add({LayerType::Pack, {weights}, numbers(PackParams{WeightLayout::panels, 1, inputs_first})});
  if (!bias) bias = zeros(list(graph, {size_of(weights, inputs_first)}));
  check_bias(bias, weights.size(inputs_first));
  graph.bake(bias);
  return graph.add({LayerType::Dense, {x, packed, bias}});
}

Expr matmul(Expr a, Expr b) {
  if (a.type() == DataType::float32) {
    if (b.is_constant() && b.rank() == 2) return dense(a, b, true, a.graph().absent());
    return a.graph().add({LayerType::MatMul, {a, b}});
  }
  if (b.rank() == 1) return reduce(ReduceParams::sum, a * b, Axes{-1}, false);
  const Expr products = a.rank() == 1 ? unsqueeze(a, {-1}) * b : unsqueeze(a, {-1}) * unsqueeze(b, {-3});
  return reduce(ReduceParams::sum, products, Axes{-2}, false);
}

const Instruction* single_instruction(const Node* node) {
  if (!node || (node->type != LayerType::Elementwise && node->type != LayerType::ScaleBias) ||
      node->program.size() != 1)
    return nullptr;
  const Instruction& only = node->program[0];
  const bool in_order = arity(only.op) == static_cast<int>(node->inputs.size()) && only.sources[0] == 0 &&
                        (arity(only.op) < 2 || only.sources[1] == 1) && (arity(only.op) < 3 || only.sources[2] == 2);
  return in_order ? &only : nullptr;
}

const Node* made_by(Expr x, Op op) {
  const Instruction* only = single_instruction(x.producer());
  return only && only->op == op ? x.producer() : nullptr;
}

}  // namespace sennet::importer
