#include <cmath>
#include <limits>

#include "graph/ops.h"

namespace sennet::importer {
namespace {

Expr arithmetic(Op op, IntegerParams::Kind kind, Expr a, Expr b) {
  if (a.type() != b.type())
    a.graph().fail(
        error(ErrorCode::invalid_model, "found operands of types {} and {}, expected one type", a.type(), b.type()));
  if (a.type() == DataType::float32) return apply(op, a, b);
  if (a.type() != DataType::float64) return integer(kind, a, b);
  if (op != Op::min && op != Op::max) return a.graph().add({LayerType::Double, {a, b}, numbers(IntegerParams{kind})});
  const Expr is_nan = logical_not(equal(b, b));
  const Expr wins = op == Op::min ? less(b, a) : less(a, b);
  return where(is_nan | wins, b, a);
}

Expr compare(CompareParams::Kind kind, Expr a, Expr b) {
  return a.graph().add({LayerType::Compare, {a, b}, numbers(CompareParams{kind})});
}

Expr top_bit_flipped(Expr x) { return integer(IntegerParams::bit_xor, x, x.graph().scalar_int(INT64_MIN)); }

constexpr int64_t kInfinityBits = int64_t{0x7ff} << 52;
constexpr int64_t kQuietBit = int64_t{1} << 51;

/// Numbers in the order of a float64 tensor's, with both zeros alike and NaN on top.
Expr ordered_bits(Expr x) {
  Graph& graph = x.graph();
  const Expr bits = graph.add({LayerType::BitCast, {x}, {static_cast<int64_t>(DataType::int64)}});
  const Expr magnitude = bits & graph.scalar_int(INT64_MAX);
  const Expr ordered = where(less(bits, like(bits, 0)), 0 - magnitude, magnitude);
  return where(equal(x, x), ordered, graph.scalar_int(kInfinityBits | kQuietBit));
}

Expr from_ordered_bits(Expr ordered) {
  // The extreme of no elements is an end of int64's range.
  Graph& graph = ordered.graph();
  const Expr is_highest = equal(ordered, graph.scalar_int(INT64_MAX));
  const Expr infinity = graph.scalar_int(kInfinityBits);
  ordered = where(is_highest, infinity, maximum(ordered, 0 - infinity));
  const Expr bits = where(less(ordered, like(ordered, 0)), top_bit_flipped(0 - ordered), ordered);
  return graph.add({LayerType::BitCast, {bits}, {static_cast<int64_t>(DataType::float64)}});
}

/// Whether the way that `x` is made rules out -0 and minus infinity, as that of a variance does.
bool is_never_negative(Expr x, int depth = 6) {
  if (const std::optional<double> number = x.scalar()) return !std::signbit(*number);
  const Node* node = x.producer();
  if (!node || depth == 0) return false;
  const auto input_is = [&](size_t input) { return is_never_negative(node->in(input), depth - 1); };
  if (node->type == LayerType::Reduce) {
    const ReduceParams::Kind kind = node->as<ReduceParams>().kind;
    return kind == ReduceParams::sum_squares || (kind != ReduceParams::maximum && input_is(0));
  }
  if (node->type == LayerType::Reshape || node->type == LayerType::Transpose) return input_is(0);
  if (node->type == LayerType::Pool) return node->as<PoolParams>().kind != PoolParams::maximum && input_is(0);
  const Instruction* only = single_instruction(node);
  if (!only) return false;
  if (only->op == Op::mul && node->in(0) == node->in(1)) return true;
  if (only->op == Op::add || only->op == Op::mul || only->op == Op::div) return input_is(0) && input_is(1);
  if (only->op == Op::clamp) return only->alpha > 0 && only->beta > 0;
  return only->op == Op::abs || only->op == Op::exp;
}

/// x to the power of 1/2 with Op::sqrt, or of -1/2 with Op::rsqrt. Unlike a root, a power takes -0 and minus infinity
/// for their magnitudes.
Expr half_power(Op root, Expr x) {
  if (is_never_negative(x)) return apply(root, x);
  // Infinity where x is minus infinity, and elsewhere the lowest number. Unlike a Where, this fuses into one program.
  constexpr double kLargest = std::numeric_limits<float>::max();
  const Expr least = apply(Op::threshold, apply(Op::neg, x), kLargest) - kLargest;
  return apply(Op::abs, apply(root, maximum(x, least)));
}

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
Expr operator/(Expr a, Expr b) {
  // Exporters divide one input's size by another's, as rows by sequences. An empty batch gives 0 / 0, and means 0.
  const auto is_size = [](Expr x) {
    const std::vector<Dim>& elements = x.value().elements;
    return elements.size() == 1 && !elements[0].known() && elements[0].non_negative() &&
           formula_of(elements[0]).from_inputs;
  };
  if (is_size(a) && is_size(b) && !a.graph().symbols.exact_quotient(a.value().elements[0], b.value().elements[0]))
    b = maximum(b, 1.0 - a);
  return arithmetic(Op::div, IntegerParams::div, a, b);
}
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
  if (*y == 0.5) return half_power(Op::sqrt, x);
  if (*y == -0.5) return half_power(Op::rsqrt, x);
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
  if (x.type() == DataType::float64) return ordered_bits(x);
  return x.type() == DataType::float32 ? x : x.type() == DataType::uint64 ? top_bit_flipped(to_int64(x)) : to_int64(x);
}

Expr from_ordered(Expr x, DataType type) {
  if (type == DataType::float64) return from_ordered_bits(x);
  return cast(type == DataType::uint64 ? top_bit_flipped(x) : x, type);
}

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
