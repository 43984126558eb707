#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "each_set.h"
#include "kernels/scalar_math.h"
#include "platform/float_mode.h"
#include "support/environment.h"

// Assets that were written when these functions ran one element at a time must keep their bits.
namespace sennet::test {
namespace {

using kernels::Op;

/// Any bits, the ranges where the functions bend, whole numbers, and the neighbours of 1 and of quarter turns.
Floats varied_operands(int64_t count, uint32_t seed) {
  std::mt19937 random(seed);
  Floats values;
  for (const float unit : random_floats(count, seed)) {
    const auto bits = static_cast<uint32_t>(random());
    const auto quarter_turns = static_cast<float>((bits >> 8 >> bits % 24) * (std::numbers::pi / 2));
    const float choices[] = {std::bit_cast<float>(bits),
                             unit,
                             unit * 4,
                             unit * 100,
                             std::round(unit * 40) / 2,
                             std::copysign(1 + std::ldexp(unit, -static_cast<int>(bits % 24)), unit),
                             std::ldexp(unit, static_cast<int>(bits % 36)),
                             quarter_turns};
    values.push_back(choices[random() % std::size(choices)]);
  }
  return values;
}

void check_scalar_bits(Op op, const Floats& a, const Floats& b) {
  INFO("operation ", static_cast<int>(op));
  Floats expected;
  {
    const platform::ScopedFloatMode float_mode;
    for (size_t i = 0; i < a.size(); ++i) expected.push_back(kernels::scalar::evaluate(op, a[i], b[i]));
  }
  const auto families = call_each_set([&](const kernels::Kernels& set, Buffers& buffers) {
    float* values = buffers.copy(a);
    set.map({.op = op, .rows = 1, .columns = std::ssize(a), .in = {{values}, {buffers.copy(b)}}, .out = values});
    return std::span(values, a.size());
  });
  for (const FamilyResult& family : families) CHECK(bit_difference(family.values, expected) == "");
}

// SENNET_ULP_SAMPLES=4000000 looks closely.
TEST_CASE("map: the functions in double have the bits of their scalar forms") {
  const int64_t count = number_from_environment("SENNET_ULP_SAMPLES", 10'001);
  Floats a = varied_operands(count, 1);
  Floats b = varied_operands(count, 2);
  // 4097 squared lies halfway between two floats, so no estimate can decide it.
  const Floats specials = {NAN, INFINITY, -INFINITY, 0.0f, -0.0f, 1, -1, 2, -3, 0.5f, 4097, 1e-40f, 3e38f, -0x1p24f};
  for (const float first : specials) {
    for (const float second : specials) {
      a.push_back(first);
      b.push_back(second);
    }
  }
  for (const Op op : {Op::tan, Op::asin, Op::acos, Op::atan, Op::sinh, Op::cosh, Op::asinh, Op::acosh, Op::atanh,
                      Op::pow, Op::fmod}) {
    check_scalar_bits(op, a, b);
  }

  // Smaller angles have a formula in float.
  std::erase_if(a, [](float angle) { return !(std::abs(angle) > 8192); });
  for (const Op op : {Op::sin, Op::cos}) check_scalar_bits(op, a, a);
}

}  // namespace
}  // namespace sennet::test
