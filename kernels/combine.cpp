#include "element_loop.h"
#include "kernel_set.h"

// Arithmetic, comparisons and choices in the elements' own width. Few loops serve all types: sums and products do not
// depend on the sign, bitwise operations not even on the width, and unsigned numbers take the order of signed ones once
// their top bit is flipped.
namespace sennet::kernels::SENNET_ISA {
namespace {

// A formula of a and b, and one that also takes the bits to flip.
#define SENNET_OF_TWO(Out, In, formula) loop_of<Out, In, In>([](In a, In b) SENNET_INLINE_LAMBDA { return formula; })
#define SENNET_ORDERED(Out, In, formula) \
  loop_of<Out, In, In, In>([](In a, In b, In flip) SENNET_INLINE_LAMBDA { return formula; })

template <class T>
Loop loop_of_width(Combination op) {
  using enum Combination;
  using Signed = std::make_signed_t<T>;
  // C++ would compute the narrow types as int, which may not overflow.
  using Wide = std::common_type_t<T, uint32_t>;
  constexpr T kBits = 8 * sizeof(T);
  switch (op) {
    case add: return SENNET_OF_TWO(T, T, a + b);
    case sub: return SENNET_OF_TWO(T, T, a - b);
    case mul: return SENNET_OF_TWO(T, T, Wide{a} * b);
    case shift_left: return SENNET_OF_TWO(T, T, b < kBits ? Wide{a} << (b % kBits) : 0);
    case shift_right: return SENNET_OF_TWO(T, T, b < kBits ? Wide{a} >> (b % kBits) : 0);
    case minimum: return SENNET_ORDERED(Signed, Signed, (a ^ flip) < (b ^ flip) ? a : b);
    case maximum: return SENNET_ORDERED(Signed, Signed, (a ^ flip) > (b ^ flip) ? a : b);
    case equal: return SENNET_OF_TWO(uint8_t, T, a == b);
    case less: return SENNET_ORDERED(uint8_t, Signed, (a ^ flip) < (b ^ flip));
    case less_equal: return SENNET_ORDERED(uint8_t, Signed, (a ^ flip) <= (b ^ flip));
    case choose: return loop_of<T, uint8_t, T, T>([](uint8_t a, T b, T c) SENNET_INLINE_LAMBDA { return a ? b : c; });
    default: return nullptr;
  }
}

template <class T>
Loop loop_of_float_comparison(Combination op) {
  switch (op) {
    case Combination::equal: return SENNET_OF_TWO(uint8_t, T, a == b);
    case Combination::less: return SENNET_OF_TWO(uint8_t, T, a < b);
    case Combination::less_equal: return SENNET_OF_TWO(uint8_t, T, a <= b);
    default: return nullptr;
  }
}

Loop loop_of_doubles(Combination op) {
  switch (op) {
    case Combination::add: return SENNET_OF_TWO(double, double, a + b);
    case Combination::sub: return SENNET_OF_TWO(double, double, a - b);
    case Combination::mul: return SENNET_OF_TWO(double, double, a* b);
    case Combination::div: return SENNET_OF_TWO(double, double, a / b);
    default: return loop_of_float_comparison<double>(op);
  }
}

Loop loop_of_bools(Combination op) {
  switch (op) {
    case Combination::bit_and: return SENNET_OF_TWO(uint8_t, uint8_t, (a < b ? a : b) != 0);
    case Combination::bit_or: return SENNET_OF_TWO(uint8_t, uint8_t, (a | b) != 0);
    case Combination::bit_xor: return SENNET_OF_TWO(uint8_t, uint8_t, (a == 0) != (b == 0));
    case Combination::equal: return SENNET_OF_TWO(uint8_t, uint8_t, (a == 0) == (b == 0));
    default: return nullptr;
  }
}

Loop loop_of_bytes(Combination op) {
  if (op == Combination::bit_and) return SENNET_OF_TWO(uint8_t, uint8_t, a & b);
  return op == Combination::bit_or ? SENNET_OF_TWO(uint8_t, uint8_t, a | b) : SENNET_OF_TWO(uint8_t, uint8_t, a ^ b);
}

/// No vector unit divides integers, but a double holds these and their products with a quotient exactly.
template <Combination kOp>
SENNET_INLINE uint64_t divided_in_double(uint64_t a, uint64_t b) {
  constexpr uint64_t kRange = uint64_t{1} << 50;
  // A small integer that is added to this sits in its low bits, which converts both ways and rounds.
  constexpr double kShift = 0x1.8p52;
  const auto shift_bits = same_bits<uint64_t>(kShift);
  const double x = same_bits<double>(a + shift_bits) - kShift;
  const double y = same_bits<double>(b + shift_bits) - kShift;
  const double nearest = x / y + kShift - kShift;
  const double rest = x - nearest * y;

  // The nearest quotient is right, or one step beyond, which leaves a rest of the wrong sign.
  const double wanted_sign = kOp == Combination::mod ? y : x;
  const double step = wanted_sign * y < 0 ? -1 : 1;
  const double excess = rest * wanted_sign < 0 ? step : 0;
  const double result = kOp == Combination::div ? nearest - excess : rest + excess * y;

  const uint64_t beyond_range = ((a + kRange) | (b + kRange)) / (2 * kRange);
  const uint64_t exact = same_bits<uint64_t>(result + kShift) - shift_bits;
  const uint64_t unless_zero = b != 0 ? exact : static_cast<uint64_t>(kDeclined);
  return beyond_range == 0 ? unless_zero : static_cast<uint64_t>(kDeclined);
}

Loop loop_of_division(Combination op) {
  using enum Combination;
  if (op == div) return SENNET_OF_TWO(uint64_t, uint64_t, divided_in_double<div>(a, b));
  if (op == mod) return SENNET_OF_TWO(uint64_t, uint64_t, divided_in_double<mod>(a, b));
  return SENNET_OF_TWO(uint64_t, uint64_t, divided_in_double<remainder>(a, b));
}

#undef SENNET_ORDERED
#undef SENNET_OF_TWO

Loop loop_for(Combination op, Element type) {
  if (op != Combination::choose) {
    if (type == Element::boolean) return loop_of_bools(op);
    if (type == Element::float32) return loop_of_float_comparison<float>(op);
    if (type == Element::float64) return loop_of_doubles(op);
    SENNET_ASSERT(type != Element::float16 && type != Element::bfloat16);
  }
  if (op >= Combination::div && op <= Combination::remainder) {
    SENNET_ASSERT(type == Element::int64);
    return loop_of_division(op);
  }
  switch (size_of(type)) {
    case 1: return loop_of_width<uint8_t>(op);
    case 2: return loop_of_width<uint16_t>(op);
    case 4: return loop_of_width<uint32_t>(op);
    default: return loop_of_width<uint64_t>(op);
  }
}

bool is_unsigned(Element type) {
  return type == Element::uint8 || type == Element::uint16 || type == Element::uint32 || type == Element::uint64;
}

}  // namespace

void combine(const CombineElements& call) {
  using enum Combination;
  const int size = size_of(call.type);
  LoopOperand operands[3] = {};
  for (int i = 0; i < (call.op == choose ? 3 : 2); ++i) {
    const int own_size = call.op == choose && i == 0 ? 1 : size;
    operands[i] = {call.in[i].data, own_size, call.in[i].splat ? own_size : 0};
  }

  if (call.op >= bit_and && call.op <= bit_xor && call.type != Element::boolean) {
    operands[0].size = 1;
    operands[1].size = 1;
    run_loop(loop_of_bytes(call.op), call.count * size, operands, call.out, 1);
    return;
  }
  const uint64_t flip = is_unsigned(call.type) ? uint64_t{1} << (8 * size - 1) : 0;
  const bool needs_order = call.op == minimum || call.op == maximum || call.op == less || call.op == less_equal;
  const bool is_float = call.type == Element::float32 || call.type == Element::float64;
  if (needs_order && !is_float) operands[2] = {&flip, size, size};
  const bool compares = call.op >= equal && call.op <= less_equal;
  run_loop(loop_for(call.op, call.type), call.count, operands, call.out, compares ? 1 : size);
}

}  // namespace sennet::kernels::SENNET_ISA
