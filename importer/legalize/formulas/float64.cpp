#include "legalize/formulas/float64.h"
#include "platform/assert.h"

namespace sennet::importer {
namespace {

bool is_still_float64(const Binding& binding) { return binding.twin && binding.twin->type() == DataType::float64; }

}  // namespace

Expr exact_input(Call& call, int input, std::initializer_list<int> others) {
  const Expr computed = call.in(input);
  for (const int other : others) {
    if (call.has(other) && !is_still_float64(call.binding(other))) return computed;
  }
  return is_still_float64(call.binding(input)) ? *call.binding(input).twin : computed;
}

std::vector<Expr> exact_inputs(Call& call) {
  bool all_are_float64 = true;
  for (int i = 0; i < call.input_count(); ++i) all_are_float64 &= is_still_float64(call.binding(i));
  std::vector<Expr> inputs;
  for (int i = 0; i < std::max(call.input_count(), 1); ++i) {
    inputs.push_back(all_are_float64 ? exact_input(call, i) : call.in(i));
  }
  return inputs;
}

void out_exact(Call& call, int output, Expr value) {
  if (value.type() == DataType::float64) {
    call.bind(output, Binding::of(value));
  } else {
    call.out(output, value);
  }
}

Expr rounded_whole(Op op, Expr x) {
  SENNET_ASSERT(op == Op::floor || op == Op::ceil || op == Op::round);
  if (x.type() != DataType::float64) return apply(op, x);
  // From here on every float64 is whole, so adding it rounds to nearest even.
  constexpr double kWhole = 0x1p52;
  const Expr is_negative = less(x, like(x, 0));
  const Expr sign = where(is_negative, like(x, -1), like(x, 1));
  const Expr magnitude = x * sign;
  const Expr nearest = where(less(magnitude, like(x, kWhole)), (magnitude + kWhole - kWhole) * sign, x);
  if (op == Op::floor) return where(less(x, nearest), nearest - 1, nearest);
  if (op == Op::ceil) return where(less(nearest, x), nearest + 1, nearest);
  return nearest;
}

}  // namespace sennet::importer
