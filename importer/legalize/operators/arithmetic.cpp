#include "layers/inputs.h"
#include "legalize/formulas/float64.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators that combine tensors element by element, and those that change an element's type. Integers stay exact, and
// so does a float64 wherever exact_input() reads it.
namespace sennet::importer {
namespace {

/// Before opset 7, `axis` says where the second operand lines up with the first.
Expr lined_up(Call& call, Expr b) {
  if (call.opset >= 7) return b;
  const bool broadcasts = call.flag("broadcast");
  const bool has_axis = call.has_attribute("axis");
  const int64_t axis = call.integer("axis", 0);
  if (!broadcasts || !has_axis || b.count() == 1) return b;
  const int rank = call.rank(call.in(BinaryInput::kLeft));
  Axes trailing;
  for (int i = call.axis(axis, rank) + call.rank(b); i < rank; ++i) {
    trailing.push_back(-1 - static_cast<int64_t>(trailing.size()));
  }
  return unsqueeze(b, trailing);
}

Expr second_operand(Call& call) { return lined_up(call, call.in(BinaryInput::kRight)); }

Expr add_operands(Expr a, Expr b) { return a + b; }
Expr subtract_operands(Expr a, Expr b) { return a - b; }
Expr multiply_operands(Expr a, Expr b) { return a * b; }
Expr divide_operands(Expr a, Expr b) { return a / b; }

template <Expr (*kCombine)(Expr, Expr)>
void binary(Call& call) {
  const Expr a = exact_input(call, BinaryInput::kLeft, {BinaryInput::kRight});
  out_exact(call, kCombine(a, lined_up(call, exact_input(call, BinaryInput::kRight, {BinaryInput::kLeft}))));
}

/// Greater is Less with its operands exchanged.
template <Expr (*kCompare)(Expr, Expr)>
void swapped(Call& call) {
  const Expr a = exact_input(call, BinaryInput::kLeft, {BinaryInput::kRight});
  call.out(kCompare(lined_up(call, exact_input(call, BinaryInput::kRight, {BinaryInput::kLeft})), a));
}

template <IntegerParams::Kind kKind>
void bitwise(Call& call) {
  call.out(integer(kKind, call.in(BinaryInput::kLeft), second_operand(call)));
}

/// Combines any number of inputs, from left to right.
Expr fold_inputs(Call& call, Expr (*combine)(Expr, Expr)) {
  const std::vector<Expr> inputs = exact_inputs(call);
  Expr result = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) result = combine(result, inputs[i]);
  return result;
}

void modulo(Call& call) {
  const bool truncates = call.flag("fmod");
  const Expr a = exact_input(call, BinaryInput::kLeft, {BinaryInput::kRight});
  const Expr b = exact_input(call, BinaryInput::kRight, {BinaryInput::kLeft});
  if (a.type() != DataType::float32) {
    const IntegerParams params = {truncates ? IntegerParams::remainder : IntegerParams::mod};
    const LayerType layer = a.type() == DataType::float64 ? LayerType::Double : LayerType::Integer;
    out_exact(call, call.graph.add({layer, {a, b}, numbers(params)}));
    return;
  }
  const Expr rest = apply(Op::fmod, a, b);
  // Without fmod, the result has the divisor's sign.
  call.out(truncates ? rest : where(less(apply(Op::sign, rest) * b, like(b, 0)), rest + b, rest));
}

/// As a float32, an integer exponent beyond 2^24 is always even, so an odd one gives the sign separately.
Expr float_to_integer_power(Expr x, Expr exponent) {
  constexpr double kLargestOdd = 0x1p24 - 1;
  const Expr result = power(x, to_float(exponent));
  const std::optional<double> known = exponent.scalar();
  if (type_bits(exponent.type()) <= 16 || (known && in_range(*known, -kLargestOdd, kLargestOdd))) return result;
  const Expr is_odd = cast(exponent & like(exponent, 1), DataType::boolean);
  const Expr is_negative = less(x, like(x, 0));
  return where(is_odd & is_negative, apply(Op::neg, apply(Op::abs, result)), result);
}

/// As int64, or in the type of `x`. Whole exponents give exact results.
Expr integer_power(Expr x, Expr exponent) {
  // Products have a vector kernel. An exponent of higher rank would add axes to the result.
  if (exponent.rank() <= std::max(x.rank(), 0)) {
    if (exponent.scalar() == 2) return x * x;
    if (exponent.scalar() == 3) return x * x * x;
  }
  const Expr exact = integer(IntegerParams::pow, to_int64(x), to_int64(exponent));
  if (exponent.type() != DataType::float32) return exact;
  // Any greater power overflows, unless the base is one that float32 handles as well.
  constexpr double kMostBits = 64;
  const Expr is_whole = equal(apply(Op::floor, apply(Op::clamp, exponent, 0, kMostBits)), exponent);
  if (is_whole.scalar() == 1) return exact;
  return where(is_whole, exact, to_int64(apply(Op::pow, to_float(x), exponent)));
}

void raise_to_power(Call& call) {
  const Expr x = call.in(BinaryInput::kLeft);
  const Expr y = second_operand(call);
  if (x.type() != DataType::float32) {
    call.out_as(integer_power(x, y), call.declared(BinaryInput::kLeft));
    return;
  }
  call.out(y.type() == DataType::float32 ? power(x, y) : float_to_integer_power(x, y));
}

void bitwise_not(Call& call) {
  const Expr x = call.in(kFirstInput);
  call.out(integer(IntegerParams::bit_xor, x, call.graph.scalar_int(-1, x.type())));
}

void bit_shift(Call& call) {
  const Expr x = call.in(BinaryInput::kLeft);
  const Expr places = call.in(BinaryInput::kRight);
  if (call.choice("direction", {"LEFT", "RIGHT"}) == 0) {
    call.out(integer(IntegerParams::left, x, places));
    return;
  }
  if (!is_signed_integer(x.type())) {
    call.out(integer(IntegerParams::right, x, places));
    return;
  }
  // The layer fills with zeros, so a negative number is inverted before and after.
  const Expr sign_bits = 0 - cast(less(x, like(x, 0)), x.type());
  const Expr shifted = integer(IntegerParams::right, integer(IntegerParams::bit_xor, x, sign_bits), places);
  call.out(integer(IntegerParams::bit_xor, shifted, sign_bits));
}

void cast_to(Call& call, DataType type) {
  // Both concern only the 8-bit floats.
  call.attribute("saturate");
  call.attribute("round_mode");
  call.in(kFirstInput);  // Refuses a sequence.
  call.bind(converted(call.binding(kFirstInput), type));
}

void cast_like(Call& call) {
  enum : uint8_t { kValues, kExample };
  cast_to(call, call.declared(kExample));
}

DataType cast_target(Call& call) {
  const OnnxAttribute* to = call.attribute("to");
  if (!to || to->strings.empty()) return call.type("to");
  // The first opsets give the type by name. These are in the order of ONNX's numbers, from 1.
  const int index = call.choice("to", {"FLOAT", "UINT8", "INT8", "UINT16", "INT16", "INT32", "INT64", "STRING", "BOOL",
                                       "FLOAT16", "DOUBLE", "UINT32", "UINT64"});
  const Result<DataType> type = supported_type(index + 1);
  if (!type) call.graph.fail(type.status());
  return *type;
}

void bit_cast(Call& call) {
  const auto type = static_cast<int64_t>(call.type("to"));
  call.bind(Binding::of(call.graph.add({LayerType::BitCast, {call.binding(kFirstInput).stored()}, {type}})));
}

void choose(Call& call) {
  enum : uint8_t { kCondition, kIfTrue, kIfFalse };
  const Expr condition = call.in(kCondition);
  const Expr yes = exact_input(call, kIfTrue, {kIfFalse});
  const Expr chosen = where(condition, yes, exact_input(call, kIfFalse, {kIfTrue}));
  if (chosen.type() == DataType::float64) {
    out_exact(call, chosen);
    return;
  }
  call.out_as(chosen, call.declared(kIfTrue));
}

constexpr OperatorDef kOperators[] = {
    {"Add", 1, binary<add_operands>},
    {"And", 1, bitwise<IntegerParams::bit_and>},
    {"BitCast", 26, bit_cast},
    {"BitShift", 11, bit_shift},
    {"BitwiseAnd", 18, bitwise<IntegerParams::bit_and>},
    {"BitwiseNot", 18, bitwise_not},
    {"BitwiseOr", 18, bitwise<IntegerParams::bit_or>},
    {"BitwiseXor", 18, bitwise<IntegerParams::bit_xor>},
    {"Cast", 1, [](Call& call) { cast_to(call, cast_target(call)); },
     "Floats saturate on their way to 32-bit and 64-bit integers, and NaN becomes 0. To 4 bits they round to nearest "
     "even."},
    {"CastLike", 15, cast_like},
    {"Div", 1, binary<divide_operands>,
     "An integer division by zero is an error, but one empty size of an input over another is 0."},
    {"Equal", 1, binary<equal>},
    {"Greater", 1, swapped<less>},
    {"GreaterOrEqual", 12, swapped<less_equal>},
    {"Less", 1, binary<less>},
    {"LessOrEqual", 12, binary<less_equal>},
    {"Max", 1, [](Call& call) { out_exact(call, fold_inputs(call, maximum)); }},
    {"Mean", 1, [](Call& call) { out_exact(call, fold_inputs(call, operator+) / call.input_count()); }},
    {"Min", 1, [](Call& call) { out_exact(call, fold_inputs(call, minimum)); }},
    {"Mod", 10, modulo},
    {"Mul", 1, binary<multiply_operands>},
    {"Not", 1, [](Call& call) { call.out(logical_not(call.in(kFirstInput))); }},
    {"Or", 1, bitwise<IntegerParams::bit_or>},
    {"Pow", 1, raise_to_power, "An integer to a fractional power is computed in float32."},
    {"Sub", 1, binary<subtract_operands>},
    {"Sum", 1, [](Call& call) { out_exact(call, fold_inputs(call, operator+)); }},
    {"Where", 9, choose},
    {"Xor", 1, bitwise<IntegerParams::bit_xor>},
};

}  // namespace

std::span<const OperatorDef> arithmetic_operators() { return kOperators; }

}  // namespace sennet::importer
