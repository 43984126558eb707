#include "kernel_set.h"
#include "kernels/scalar_math.h"
#include "vector_math.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

using xsimd::select;

/// Walks one row of an operand. A repeated element is read from a vector's worth of copies, with no step, so that
/// one loop serves every kind of broadcast.
struct Reader {
  float copies[kLanes];
  const float* next;
  int64_t step;

  SENNET_INLINE void start(const Source& source, int64_t row) {
    next = source.data + row * source.row_stride;
    step = source.splat ? 0 : kLanes;
    if (source.splat) {
      store(copies, Vec(*next));
      next = copies;
    }
  }
};

/// The operations that networks spend their time in take several vectors a step, whose long chains then overlap.
constexpr int side_by_side(Op op) {
  constexpr Op kCommon[] = {Op::copy,       Op::tanh,  Op::sigmoid, Op::swish, Op::gelu,    Op::hard_swish,
                            Op::leaky_relu, Op::prelu, Op::add,     Op::mul,   Op::mul_add, Op::exp_difference};
  for (const Op common : kCommon) {
    if (op == common) return 4;
  }
  return 1;
}

template <int kArity, int kSideBySide, class Function>
SENNET_NOINLINE void map_with(const Map& m, Function function) {
  const Vec alpha(m.alpha), beta(m.beta);
  const int64_t columns = m.columns;
  Reader readers[kArity];
  for (int64_t row = 0; row < m.rows; ++row) {
    const float* next[kArity];
    int64_t step[kArity];
    unrolled<kArity>([&](auto i) SENNET_INLINE_LAMBDA {
      readers[i].start(m.in[i], row);
      next[i] = readers[i].next;
      step[i] = readers[i].step;
    });
    float* out = m.out + row * m.out_stride;
    const auto next_result = [&](auto lanes) SENNET_INLINE_LAMBDA {
      // Operands that the operation lacks stand in for its constants.
      Vec in[3] = {alpha, alpha, beta};
      unrolled<kArity>([&](auto i) SENNET_INLINE_LAMBDA {
        in[i] = lanes.get(next[i]);
        next[i] += step[i];
      });
      return function(in[0], in[1], in[2]);
    };
    int64_t done = 0;
    for (; kSideBySide > 1 && done + kSideBySide * kLanes <= columns; done += kSideBySide * kLanes) {
      Vec results[kSideBySide];
      unrolled<kSideBySide>([&](auto i) SENNET_INLINE_LAMBDA { results[i] = next_result(AllLanes{}); });
      unrolled<kSideBySide>([&](auto i) SENNET_INLINE_LAMBDA { store(out + done + i * kLanes, results[i]); });
    }
    for_each_vector(columns - done, [&](int64_t column, auto lanes)
                                        SENNET_INLINE_LAMBDA { lanes.put(out + done + column, next_result(lanes)); });
  }
}

/// For operations that networks rarely use in bulk.
void map_each_element(const Map& m) {
  const auto element = [&](int i, int64_t row, int64_t column) {
    return m.in[i].data[row * m.in[i].row_stride + (m.in[i].splat ? 0 : column)];
  };
  for (int64_t row = 0; row < m.rows; ++row) {
    for (int64_t column = 0; column < m.columns; ++column) {
      const float second = m.op >= Op::add ? element(1, row, column) : 0;
      m.out[row * m.out_stride + column] = scalar::evaluate(m.op, element(0, row, column), second);
    }
  }
}

SENNET_NOINLINE Vec sine_of_any(Vec x, Op op) {
  const Vec near_zero = sine_of(x, op == Op::cos ? 1 : 0);
  if (!xsimd::any(magnitude(x) > Vec(kSineRange))) return near_zero;
  float in[kLanes], out[kLanes];
  store(in, x);
  store(out, near_zero);
  for (int i = 0; i < kLanes; ++i) {
    if (in[i] > kSineRange || in[i] < -kSineRange) out[i] = scalar::evaluate(op, in[i], 0);
  }
  return load(out);
}

SENNET_INLINE Vec hard_sigmoid_of(Vec x, Vec alpha, Vec beta) {
  return clamp(mul_add(x, alpha, beta), Vec(0.0f), Vec(1.0f));
}

SENNET_INLINE Vec swish_of(Vec x, Vec gate) { return divide(x, Vec(1.0f) + exp_of(negated(gate))); }

}  // namespace

// With one operand, b and c are alpha and beta.
#define SENNET_MAP(name, formula)                                                                 \
  case Op::name:                                                                                  \
    return map_with<std::integral_constant<int, arity(Op::name)>::value, side_by_side(Op::name)>( \
        m, [](Vec a, [[maybe_unused]] Vec b, [[maybe_unused]] Vec c) SENNET_INLINE_LAMBDA { return formula; })

void map(const Map& m) {
  switch (m.op) {
    SENNET_MAP(copy, a);
    SENNET_MAP(abs, magnitude(a));
    SENNET_MAP(neg, negated(a));
    SENNET_MAP(sign, select(a > Vec(0.0f), Vec(1.0f), select(a < Vec(0.0f), Vec(-1.0f), unless_nan(a, Vec(0.0f)))));
    SENNET_MAP(floor, round_down(a));
    SENNET_MAP(ceil, round_up(a));
    SENNET_MAP(round, round_to_even(a));
    SENNET_MAP(sqrt, square_root(a));
    SENNET_MAP(rsqrt, divide(Vec(1.0f), square_root(a)));
    SENNET_MAP(reciprocal, divide(Vec(1.0f), a));
    SENNET_MAP(exp, exp_of(a));
    SENNET_MAP(log, log_of(a));
    SENNET_MAP(sin, select(a == Vec(0.0f), a, sine_of_any(a, Op::sin)));  // Keeps the sign of zero.
    SENNET_MAP(cos, sine_of_any(a, Op::cos));
    SENNET_MAP(tanh, tanh_of(a));
    SENNET_MAP(erf, erf_of(a));
    SENNET_MAP(sigmoid, sigmoid_of(a));
    SENNET_MAP(softplus, softplus_of(a));
    SENNET_MAP(softsign, divide(a, Vec(1.0f) + magnitude(a)));
    SENNET_MAP(gelu, gelu_of(a));
    SENNET_MAP(gelu_tanh, swish_of(a, a * polynomial(a * a, 0.0713548163f, 1.59576912f)));
    SENNET_MAP(mish, mish_of(a));
    SENNET_MAP(clamp, clamp(a, b, c));
    SENNET_MAP(leaky_relu, select(a < Vec(0.0f), a * b, a));
    SENNET_MAP(elu, select(a < Vec(0.0f), expm1_of(a) * b, a * c));
    SENNET_MAP(hard_sigmoid, hard_sigmoid_of(a, b, c));
    SENNET_MAP(hard_swish, a * hard_sigmoid_of(a, b, c));
    SENNET_MAP(swish, swish_of(a, a * b));
    SENNET_MAP(threshold, select(a > b, a, Vec(0.0f)));
    SENNET_MAP(affine, mul_add(a, b, c));
    SENNET_MAP(pow_fraction, exp_of(log_of(select(a == Vec(-kInfinity), Vec(kInfinity), a)) * b));
    SENNET_MAP(scaled_tanh, tanh_of(a * c) * b);
    SENNET_MAP(add, a + b);
    SENNET_MAP(sub, a - b);
    SENNET_MAP(mul, flushed(a * b));
    SENNET_MAP(div, divide(a, b));
    SENNET_MAP(max, unless_nan(a, larger(a, b)));
    SENNET_MAP(min, unless_nan(a, smaller(a, b)));
    SENNET_MAP(prelu, select(a < Vec(0.0f), a * b, a));
    SENNET_MAP(exp_difference, exp_of(a - b));
    SENNET_MAP(mul_add, mul_add(a, b, c));
    SENNET_MAP(normalize, (a - b) * c);
    default: return map_each_element(m);
  }
}

}  // namespace sennet::kernels::SENNET_ISA
