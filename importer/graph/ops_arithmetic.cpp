#include "graph/ops.h"

// Element-wise formulas. One operator serves all types, and picks the layer: a program of one instruction for float32,
// which passes later fuse with its neighbors, Double for float64, and Integer for the rest.
namespace sennet::importer {
namespace {

/// The Double layer has no minimum or maximum. A NaN on either side comes through.
Expr float64_extreme(Op op, Expr a, Expr b) {
  const Expr is_nan = logical_not(equal(b, b));
  const Expr wins = op == Op::min ? less(b, a) : less(a, b);
  return where(is_nan | wins, b, a);
}

Expr arithmetic(Op op, IntegerParams::Kind kind, Expr a, Expr b) {
  Graph& graph = a.graph();
  if (a.type() != b.type()) {
    graph.fail(
        error(ErrorCode::invalid_model, "found operands of types {} and {}, expected one type", a.type(), b.type()));
  }
  if (a.type() == DataType::float32) return apply(op, a, b);
  if (a.type() != DataType::float64) return integer(kind, a, b);
  if (op == Op::min || op == Op::max) return float64_extreme(op, a, b);
  return graph.add({LayerType::Double, {a, b}, numbers(IntegerParams{kind})});
}

Expr compare(CompareParams::Kind kind, Expr a, Expr b) {
  return a.graph().add({LayerType::Compare, {a, b}, numbers(CompareParams{kind})});
}

/// Whether it is one size that the shapes of the model's inputs decide.
bool is_measured_size(Expr x) {
  const std::vector<Dim>& elements = x.value().elements;
  if (elements.size() != 1) return false;
  const Dim size = elements.front();
  return !size.known() && size.non_negative() && formula_of(size).from_inputs;
}

}  // namespace

Expr apply(Op op, Expr x, double alpha, double beta) {
  const Instruction step = {.op = op, .alpha = static_cast<float>(alpha), .beta = static_cast<float>(beta)};
  return x.graph().add({.type = LayerType::Elementwise, .inputs = {x}, .program = {step}});
}

Expr apply(Op op, Expr a, Expr b) {
  const Instruction step = {.op = op, .sources = {BinaryInput::kLeft, BinaryInput::kRight}};
  return a.graph().add({.type = LayerType::Elementwise, .inputs = {a, b}, .program = {step}});
}

Expr scale_bias(Expr x, Expr scale, Expr bias) {
  const Instruction step = {.op = Op::mul_add,
                            .sources = {ScaleBiasInput::kValues, ScaleBiasInput::kScale, ScaleBiasInput::kBias}};
  return x.graph().add({.type = LayerType::ScaleBias, .inputs = {x, scale, bias}, .program = {step}});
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
  if (is_measured_size(a) && is_measured_size(b)) {
    const Dim dividend = a.value().elements.front();
    const Dim divisor = b.value().elements.front();
    if (!a.graph().symbols.exact_quotient(dividend, divisor)) b = maximum(b, 1.0 - a);
  }
  return arithmetic(Op::div, IntegerParams::div, a, b);
}

Expr minimum(Expr a, Expr b) { return arithmetic(Op::min, IntegerParams::minimum, a, b); }
Expr maximum(Expr a, Expr b) { return arithmetic(Op::max, IntegerParams::maximum, a, b); }

Expr equal(Expr a, Expr b) { return compare(CompareParams::equal, a, b); }
Expr less(Expr a, Expr b) { return compare(CompareParams::less, a, b); }
Expr less_equal(Expr a, Expr b) { return compare(CompareParams::less_equal, a, b); }
Expr logical_not(Expr x) { return equal(x, like(x, 0)); }
Expr where(Expr condition, Expr yes, Expr no) { return yes.graph().add({LayerType::Where, {condition, yes, no}}); }

Expr cast(Expr x, DataType type) {
  if (!x || x.type() == type) return x;
  return x.graph().add({LayerType::Cast, {x}, {static_cast<int64_t>(type)}});
}

const Instruction* single_instruction(const Node* node) {
  if (!node || node->program.size() != 1) return nullptr;
  if (node->type != LayerType::Elementwise && node->type != LayerType::ScaleBias) return nullptr;
  const Instruction& step = node->program.front();
  if (arity(step.op) != std::ssize(node->inputs)) return nullptr;
  for (int operand = 0; operand < arity(step.op); ++operand) {
    if (step.sources[operand] != operand) return nullptr;
  }
  return &step;
}

const Node* made_by(Expr x, Op op) {
  const Instruction* step = single_instruction(x.producer());
  return step && step->op == op ? x.producer() : nullptr;
}

}  // namespace sennet::importer
