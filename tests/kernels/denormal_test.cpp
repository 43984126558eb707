#include <cmath>

#include "each_set.h"
#include "platform/float_mode.h"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

// The expected values follow from one rule. Arithmetic, comparisons, maxima, minima and clamps read a denormal as the
// zero of its sign. Copies, changes of sign and selections pass it on.
namespace sennet::test {
namespace {

constexpr float kTiny = 1e-40f;
/// Whole vectors and a tail, at each width.
constexpr int64_t kTinyCount = 85;

/// QEMU's MAXPS ignores the denormals-are-zero flag, unlike a real CPU's.
bool emulator_keeps_denormal_maxima() {
#if defined(__x86_64__) || defined(_M_X64)
  const platform::ScopedFloatMode float_mode;
  const volatile float tiny = kTiny;
  const volatile float below = -1;
  const volatile float largest = _mm_cvtss_f32(_mm_max_ps(_mm_set1_ps(tiny), _mm_set1_ps(below)));
  return same_float(largest, kTiny);
#else
  return false;
#endif
}

using TinyCall = std::function<void(const kernels::Kernels&, const float* x, float* out)>;

/// With every input at `input`, the first kTinyCount outputs must have the bits of `expected`.
void check_tiny(const std::string& name, float input, float expected, const TinyCall& call) {
  INFO(name, " of ", input);
  const auto families = call_each_set([&](const kernels::Kernels& set, Buffers& buffers) {
    float* out = buffers.copy(Floats(kTinyCount, kUntouched));
    call(set, buffers.copy(Floats(kTinyCount * kTinyCount, input)), out);
    return std::span(out, kTinyCount);
  });
  for (const FamilyResult& family : families) CHECK(bit_difference(family.values, Floats(kTinyCount, expected)) == "");
}

TEST_CASE("denormals: element-wise operations" * doctest::skip(emulator_keeps_denormal_maxima())) {
  using kernels::Op;
  const struct {
    Op op;
    float a, b, c, expected;
  } cases[] = {
      {Op::clamp, kTiny, 0, INFINITY, 0.0f},
      {Op::clamp, -kTiny, 0, INFINITY, -0.0f},
      {Op::clamp, kTiny, -1, 1, 0.0f},
      {Op::clamp, -1, kTiny, 1, 0.0f},
      {Op::clamp, 1, -1, -kTiny, -0.0f},
      {Op::max, kTiny, -1, 0, 0.0f},
      {Op::max, -1, -kTiny, 0, -0.0f},
      {Op::max, kTiny, -kTiny, 0, -0.0f},
      {Op::min, -kTiny, 1, 0, -0.0f},
      {Op::min, 1, kTiny, 0, 0.0f},
      {Op::floor, -kTiny, 0, 0, -0.0f},
      {Op::ceil, kTiny, 0, 0, 0.0f},
      {Op::round, -kTiny, 0, 0, -0.0f},
      {Op::sign, -kTiny, 0, 0, 0.0f},
      {Op::sqrt, -kTiny, 0, 0, -0.0f},
      {Op::log, kTiny, 0, 0, -INFINITY},
      {Op::tanh, -kTiny, 0, 0, -0.0f},
      {Op::erf, kTiny, 0, 0, 0.0f},
      {Op::elu, -kTiny, 1, 1, -0.0f},
      {Op::hard_sigmoid, kTiny, 1, 0, 0.0f},
      {Op::fmod, kTiny, 1, 0, 0.0f},
      {Op::copy, kTiny, 0, 0, kTiny},
      {Op::abs, -kTiny, 0, 0, kTiny},
      {Op::neg, kTiny, 0, 0, -kTiny},
      {Op::leaky_relu, -kTiny, 0.5f, 0, -kTiny},
      {Op::prelu, -kTiny, 0.5f, 0, -kTiny},
      {Op::threshold, kTiny, -1, 0, kTiny},
      {Op::threshold, kTiny, 0, 0, 0.0f},
  };
  for (const auto& one : cases) {
    check_tiny("operation " + std::to_string(static_cast<int>(one.op)), one.a, one.expected,
               [&](auto& set, auto x, auto out) {
                 set.map({one.op, 1, kTinyCount, {{x}, {&one.b, 0, true}}, out, 0, one.b, one.c});
               });
  }
}

TEST_CASE("denormals: pools, reductions and fused clamps" * doctest::skip(emulator_keeps_denormal_maxima())) {
  constexpr int64_t kCount = kTinyCount;
  for (const float tiny : {kTiny, -kTiny}) {
    const float zero = std::copysign(0.0f, tiny);
    check_tiny("pool", tiny, zero, [](auto& set, auto x, auto out) {
      set.pool({1, kCount, x, 0, {1, 1, 2}, {0, 0, kCount}, true, 1, out, 0});
    });
    for (const auto op : {kernels::Reduction::max, kernels::Reduction::min}) {
      for (const bool down : {false, true}) {
        check_tiny("reduce", tiny, zero, [&](auto& set, auto x, auto out) {
          set.reduce({op, kCount, 19, x, down, kCount, nullptr, out});
        });
      }
    }
    // A denormal bias that no product is added to, and then a denormal bound below and above the sum.
    const struct {
      float bias, low, high;
    } clamps[] = {{tiny, -1, 1}, {-1, tiny, 1}, {1, -1, tiny}};
    for (const auto& one : clamps) {
      const kernels::Finish finish = {nullptr, 0, true, one.low, one.high};
      const bool tiny_bias = one.low == -1 && one.high == 1;
      const auto product = [&](const float* x, float* out) {
        return kernels::Gemm{
            .rows = 1, .columns = kCount, .a = x, .weights = x, .bias = x, .finish = finish, .out = out};
      };
      check_tiny("gemm", one.bias, zero, [&](auto& set, auto x, auto out) { set.gemm(product(x, out)); });
      // Here the bias is added to a sum of +0.
      check_tiny("dot", one.bias, tiny_bias ? 0.0f : zero,
                 [&](auto& set, auto x, auto out) { set.dot(product(x, out)); });
      check_tiny("depthwise", one.bias, zero, [&](auto& set, auto x, auto out) {
        set.depthwise({.pixels = 1,
                       .channels = kCount,
                       .x = x,
                       .weights = x,
                       .taps = 3,
                       .stride = 1,
                       .dilation = 1,
                       .width = 3,
                       .bias = x,
                       .finish = finish,
                       .out = out});
      });
    }
  }
}

}  // namespace
}  // namespace sennet::test
