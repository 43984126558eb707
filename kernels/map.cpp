#include "double_math.h"
#include "kernel_set.h"
#include "vector_math.h"

// Element-wise operations. One loop serves every operation and every kind of broadcast, and each operation is one
// formula in the list at the end. A tail goes through the same formula as a whole vector, so an element's result does
// not depend on where it lies. Each vector is read before it is written, so the output may be an operand.
namespace sennet::kernels::SENNET_ISA {
namespace {

using xsimd::select;

/// Vectors that a common operation takes in one step, so that their long chains of dependent instructions overlap.
/// SSE's instructions overwrite an operand, so its registers hold fewer chains.
constexpr int kSideBySide = kLanes == 4 && kRegisters < 32 ? 2 : 4;

/// Whether networks spend enough time in an operation to pay for the larger loop.
consteval bool is_common(Op op) {
  constexpr Op kCommon[] = {Op::copy,       Op::tanh,  Op::sigmoid, Op::swish, Op::gelu,    Op::hard_swish,
                            Op::leaky_relu, Op::prelu, Op::add,     Op::mul,   Op::mul_add, Op::exp_difference};
  for (const Op common : kCommon) {
    if (op == common) return true;
  }
  return false;
}

/// Walks one row of each operand. A repeated element is read from a vector's worth of copies, with no step.
template <int kArity>
struct OperandRows {
  const float* next[kArity];
  int64_t steps[kArity];

  SENNET_INLINE void start(const Map& call, int64_t row, float (&copies)[kArity][kLanes]) {
    unrolled<kArity>([&]<int kOperand>() SENNET_INLINE_LAMBDA {
      const Source& source = call.in[kOperand];
      next[kOperand] = source.data + row * source.row_stride;
      steps[kOperand] = kLanes;
      if (source.splat) {
        store(copies[kOperand], Vec(*next[kOperand]));
        next[kOperand] = copies[kOperand];
        steps[kOperand] = 0;
      }
    });
  }

  /// Gives `formula` the next vector of each operand. The constants take the place of the operands that it lacks.
  template <class Formula, class Lanes>
  SENNET_INLINE Vec apply(Formula formula, Vec alpha, Vec beta, Lanes lanes) {
    Vec operands[3] = {alpha, alpha, beta};
    unrolled<kArity>([&]<int kOperand>() SENNET_INLINE_LAMBDA {
      operands[kOperand] = lanes.get(next[kOperand]);
      next[kOperand] += steps[kOperand];
    });
    return formula(operands[0], operands[1], operands[2]);
  }
};

template <Op kOp, class Formula>
SENNET_KERNEL void map_vectors(const Map& call, Formula formula) {
  constexpr int kArity = arity(kOp);
  const Vec alpha(call.alpha);
  const Vec beta(call.beta);
  const int64_t columns = call.columns;
  float copies[kArity][kLanes];
  for (int64_t row = 0; row < call.rows; ++row) {
    OperandRows<kArity> operands;
    operands.start(call, row, copies);
    float* out = call.out + row * call.out_stride;
    int64_t done = 0;
    if constexpr (is_common(kOp)) {
      for (; done + kSideBySide * kLanes <= columns; done += kSideBySide * kLanes) {
        Vec results[kSideBySide];
        unrolled<kSideBySide>([&]<int kVector>() SENNET_INLINE_LAMBDA {
          results[kVector] = operands.apply(formula, alpha, beta, AllLanes{});
        });
        unrolled<kSideBySide>([&]<int kVector>()
                                  SENNET_INLINE_LAMBDA { store(out + done + kVector * kLanes, results[kVector]); });
      }
    }
    for_each_vector(columns - done, [&](int64_t column, auto lanes) SENNET_INLINE_LAMBDA {
      const Vec result = operands.apply(formula, alpha, beta, lanes);
      lanes.put(out + done + column, result);
    });
  }
}

/// The sine or the cosine. Lanes beyond the range of sine_of, which are rare, are computed in double.
SENNET_KERNEL Vec sine_of_any(Vec x, Op op) {
  const Vec near_zero = sine_of(x, op == Op::cos ? 1 : 0);
  if (!xsimd::any(magnitude(x) > Vec(kSineRange))) return near_zero;
  float lanes[kLanes];
  store(lanes, x);
  const Map call = {.op = op, .rows = 1, .columns = kLanes, .in = {{lanes}}, .out = lanes};
  map_in_double(call, op == Op::cos ? estimate_cos : estimate_sin);
  return select(magnitude(x) > Vec(kSineRange), load(lanes), near_zero);
}

SENNET_INLINE Vec hard_sigmoid_of(Vec x, Vec alpha, Vec beta) {
  return pick_between(mul_add(x, alpha, beta), Vec(0.0f), Vec(1.0f));
}

SENNET_INLINE Vec leaky_relu_of(Vec x, Vec slope) { return select(x < Vec(0.0f), as_computed(x * slope), x); }

SENNET_INLINE Vec swish_of(Vec x, Vec gate) { return divide(x, Vec(1.0f) + exp_of(negated(gate))); }

}  // namespace

// Each operation is a function of its own, so that a linker can drop it. With one operand, b and c are alpha and beta.
#define SENNET_MAP(name, formula)                                                                                  \
  void map_##name(const Map& call) {                                                                               \
    map_vectors<Op::name>(                                                                                         \
        call, [](Vec a, [[maybe_unused]] Vec b, [[maybe_unused]] Vec c) SENNET_INLINE_LAMBDA { return formula; }); \
  }
#define SENNET_MAP_IN_DOUBLE(name) \
  void map_##name(const Map& call) { map_in_double(call, estimate_##name); }

// clang-format off
SENNET_MAP(copy, a)
SENNET_MAP(abs, magnitude(a))
SENNET_MAP(neg, negated(a))
SENNET_MAP(sign, select(a > Vec(0.0f), Vec(1.0f), select(a < Vec(0.0f), Vec(-1.0f), unless_nan(a, Vec(0.0f)))))
SENNET_MAP(floor, round_down(a))
SENNET_MAP(ceil, round_up(a))
SENNET_MAP(round, round_to_even(a))
SENNET_MAP(sqrt, square_root(a))
SENNET_MAP(rsqrt, divide(Vec(1.0f), square_root(a)))
SENNET_MAP(reciprocal, divide(Vec(1.0f), a))
SENNET_MAP(exp, exp_of(a))
SENNET_MAP(log, log_of(a))
SENNET_MAP(sin, select(a == Vec(0.0f), a, sine_of_any(a, Op::sin)))  // Keeps the sign of zero.
SENNET_MAP(cos, sine_of_any(a, Op::cos))
SENNET_MAP(tanh, tanh_of(a))
SENNET_MAP(erf, erf_of(a))
SENNET_MAP(sigmoid, sigmoid_of(a))
SENNET_MAP(softplus, softplus_of(a))
SENNET_MAP(softsign, divide(a, Vec(1.0f) + magnitude(a)))
SENNET_MAP(gelu, gelu_of(a))
SENNET_MAP(gelu_tanh, swish_of(a, a * polynomial(a * a, 0.0713548163f, 1.59576912f)))
SENNET_MAP(mish, mish_of(a))
SENNET_MAP(clamp, clamp(a, b, c))
SENNET_MAP(leaky_relu, leaky_relu_of(a, b))
SENNET_MAP(elu, select(a < Vec(0.0f), expm1_of(a) * b, a * c))
SENNET_MAP(hard_sigmoid, hard_sigmoid_of(a, b, c))
SENNET_MAP(hard_swish, a * hard_sigmoid_of(a, b, c))
SENNET_MAP(swish, swish_of(a, a * b))
SENNET_MAP(threshold, select(a > b, a, Vec(0.0f)))
SENNET_MAP(affine, mul_add(a, b, c))
SENNET_MAP(pow_fraction, exp_of(log_of(select(a == Vec(-kInfinity), Vec(kInfinity), a)) * b))
SENNET_MAP(scaled_tanh, tanh_of(a * c) * b)
SENNET_MAP(add, a + b)
SENNET_MAP(sub, a - b)
SENNET_MAP(mul, flushed(a * b))
SENNET_MAP(div, divide(a, b))
SENNET_MAP(max, unless_nan(a, larger(a, b)))
SENNET_MAP(min, unless_nan(a, smaller(a, b)))
SENNET_MAP(prelu, leaky_relu_of(a, b))
SENNET_MAP(exp_difference, exp_of(a - b))
SENNET_MAP(mul_add, mul_add(a, b, c))
SENNET_MAP(normalize, (a - b) * c)
SENNET_MAP_IN_DOUBLE(tan)
SENNET_MAP_IN_DOUBLE(asin)
SENNET_MAP_IN_DOUBLE(acos)
SENNET_MAP_IN_DOUBLE(atan)
SENNET_MAP_IN_DOUBLE(sinh)
SENNET_MAP_IN_DOUBLE(cosh)
SENNET_MAP_IN_DOUBLE(asinh)
SENNET_MAP_IN_DOUBLE(acosh)
SENNET_MAP_IN_DOUBLE(atanh)
SENNET_MAP_IN_DOUBLE(pow)
SENNET_MAP_IN_DOUBLE(fmod)
// clang-format on

void map(const Map& call) {
  SENNET_ASSERT(call.rows >= 0 && call.columns >= 0 && arity(call.op) > 0);
  switch (call.op) {
#define SENNET_CASE(name) \
  case Op::name: map_##name(call); break;
    SENNET_OPERATIONS(SENNET_CASE)
#undef SENNET_CASE
    case Op::end_of_unary:
    case Op::end_of_binary:
    case Op::end_of_ternary: break;
  }
}

}  // namespace sennet::kernels::SENNET_ISA
