#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators that combine tensors element by element, and those that change an element's type.
namespace sennet::importer {
namespace {

/// Before opset 7, `axis` says where the second operand lines up with the first.
Expr lined_up(Call& call, Expr b) {
  if (call.opset >= 7) return b;
  const bool broadcasts = call.flag("broadcast"), has_axis = call.has_attribute("axis");
  const int64_t axis = call.integer("axis", 0);
  if (!broadcasts || !has_axis || b.count() == 1) return b;
  const int rank = call.rank(call.in(0));
  Axes trailing;
  for (int i = call.axis(axis, rank) + call.rank(b); i < rank; ++i)
    trailing.push_back(-1 - static_cast<int64_t>(trailing.size()));
  return unsqueeze(b, trailing);
}

Expr second_operand(Call& call) { return lined_up(call, call.in(1)); }

/// Operands that are still in float64 stay there, so that a time or a position keeps its range and its digits.
template <IntegerParams::Kind kKind>
void basic(Call& call) {
  const std::optional<Expr> a = call.binding(0).twin, b = call.binding(1).twin;
  if (a && b && a->type() == DataType::float64 && b->type() == DataType::float64) {
    return call.bind(0, Binding::of(call.graph.add({LayerType::Double, {*a, lined_up(call, *b)}, {kKind}})));
  }
  const Expr x = call.in(0), y = second_operand(call);
  call.out(kKind == IntegerParams::add   ? x + y
           : kKind == IntegerParams::sub ? x - y
           : kKind == IntegerParams::mul ? x * y
                                         : x / y);
}

template <Expr (*kCombine)(Expr, Expr)>
void binary(Call& call) {
  call.out(kCombine(call.in(0), second_operand(call)));
}

template <Expr (*kCompare)(Expr, Expr)>
void swapped(Call& call) {
  call.out(kCompare(second_operand(call), call.in(0)));
}

template <IntegerParams::Kind kKind>
void bitwise(Call& call) {
  call.out(integer(kKind, call.in(0), second_operand(call)));
}

Expr fold_inputs(Call& call, Expr (*combine)(Expr, Expr)) {
  Expr result = call.in(0);
  for (int i = 1; i < call.input_count(); ++i) result = combine(result, call.in(i));
  return result;
}

void modulo(Call& call) {
  const bool truncates = call.flag("fmod");
  const Expr a = call.in(0), b = call.in(1);
  if (a.type() != DataType::float32)
    return call.out(integer(truncates ? IntegerParams::remainder : IntegerParams::mod, a, b));
  const Expr rest = apply(Op::fmod, a, b);
  call.out(truncates ? rest : where(less(apply(Op::sign, rest) * b, like(b, 0)), rest + b, rest));
}

void raise(Call& call) {
  const Expr x = call.in(0), y = second_operand(call);
  if (x.type() == DataType::float32) return call.out(power(x, to_float(y)));
  const std::optional<double> exponent = y.scalar();
  const bool is_whole = y.type() != DataType::float32 ||
                        (exponent && in_range(*exponent, 0, 64) && *exponent == static_cast<int>(*exponent));
  call.out_as(0, is_whole ? integer(IntegerParams::pow, to_int64(x), to_int64(y)) : apply(Op::pow, to_float(x), y),
              call.declared(0));
}

void cast_to(Call& call, DataType type) {
  // Both concern only the 8-bit floats.
  call.attribute("saturate");
  call.attribute("round_mode");
  call.in(0);
  call.bind(0, converted(call.binding(0), type));
}

DataType cast_target(Call& call) {
  const OnnxAttribute* to = call.attribute("to");
  if (!to || to->strings.empty()) return call.type("to");
  const int index = call.choice("to", {"FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL",
                                       "FLOAT16", "DOUBLE", "UINT32", "UINT64"});
  const Result<DataType> type = supported_type(index + 1);
  if (!type) call.graph.fail(type.status());
  return *type;
}

void bit_cast(Call& call) {
  const auto type = static_cast<int64_t>(call.type("to"));
  call.bind(0, Binding::of(call.graph.add({LayerType::BitCast, {call.binding(0).stored()}, {type}})));
}

void choose(Call& call) { call.out_as(0, where(call.in(0), call.in(1), call.in(2)), call.declared(1)); }

constexpr OperatorDef kOperators[] = {
    {"Add", 1, basic<IntegerParams::add>},
    {"And", 1, bitwise<IntegerParams::bit_and>},
    {"BitCast", 26, bit_cast},
    {"BitShift", 11,
     [](Call& c) {
       c.out(integer(c.choice("direction", {"LEFT", "RIGHT"}) ? IntegerParams::right : IntegerParams::left, c.in(0),
                     c.in(1)));
     }},
    {"BitwiseAnd", 18, bitwise<IntegerParams::bit_and>},
    {"BitwiseNot", 18,
     [](Call& c) { c.out(integer(IntegerParams::bit_xor, c.in(0), c.graph.scalar_int(-1, c.in(0).type()))); }},
    {"BitwiseOr", 18, bitwise<IntegerParams::bit_or>},
    {"BitwiseXor", 18, bitwise<IntegerParams::bit_xor>},
    {"Cast", 1, [](Call& c) { cast_to(c, cast_target(c)); },
     "Floats saturate on their way to 32-bit and 64-bit integers, and NaN becomes 0."},
    {"CastLike", 15, [](Call& c) { cast_to(c, c.declared(1)); }},
    {"Div", 1, basic<IntegerParams::div>, "An integer division by zero is an error."},
    {"Equal", 1, binary<equal>},
    {"Greater", 1, swapped<less>},
    {"GreaterOrEqual", 12, swapped<less_equal>},
    {"Less", 1, binary<less>},
    {"LessOrEqual", 12, binary<less_equal>},
    {"Max", 1, [](Call& c) { c.out(fold_inputs(c, maximum)); }},
    {"Mean", 1, [](Call& c) { c.out(fold_inputs(c, operator+) / c.input_count()); }},
    {"Min", 1, [](Call& c) { c.out(fold_inputs(c, minimum)); }},
    {"Mod", 10, modulo},
    {"Mul", 1, basic<IntegerParams::mul>},
    {"Not", 1, [](Call& c) { c.out(logical_not(c.in(0))); }},
    {"Or", 1, bitwise<IntegerParams::bit_or>},
    {"Pow", 1, raise, "An integer to a fractional power is computed in float32."},
    {"Sub", 1, basic<IntegerParams::sub>},
    {"Sum", 1, [](Call& c) { c.out(fold_inputs(c, operator+)); }},
    {"Where", 9, choose},
    {"Xor", 1, bitwise<IntegerParams::bit_xor>},
};

}  // namespace

std::span<const OperatorDef> arithmetic_operators() { return kOperators; }

}  // namespace sennet::importer
