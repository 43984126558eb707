#include "kernel_set.h"
#include "simd.h"

// A pass of Stockham's FFT. The butterflies of one group share their twiddles and lie side by side, and so do the
// signals, so a vector holds the same step of several butterflies. Each complex number takes two adjacent lanes.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr int kComplexParts = 2;
constexpr float kSignsOfRealParts[kLogicalLanes] = {-0.0f, 0, -0.0f, 0, -0.0f, 0, -0.0f, 0,
                                                    -0.0f, 0, -0.0f, 0, -0.0f, 0, -0.0f, 0};

/// One complex number, ready to multiply those of a vector.
struct Twiddle {
  Vec real;
  /// Negated in the lanes of real parts.
  Vec imaginary;

  SENNET_INLINE Twiddle(const float* roots, int64_t index)
      : real(roots[index * kComplexParts]),
        imaginary(flip_sign(Vec(roots[index * kComplexParts + 1]), load(kSignsOfRealParts))) {}

  SENNET_INLINE Vec times(Vec x) const { return x * real + swap_pairs(x) * imaginary; }
};

/// Butterflies of one group. All distances count floats.
struct Butterflies {
  int64_t width;
  const float* from;
  int64_t from_gap;
  float* to;
  int64_t to_gap;
  /// The root that is the twiddle of output 1.
  int64_t turn;
};

/// The fourth roots of unity are 1, -i, -1 and i, so this radix needs no multiplications but the twiddles.
SENNET_INLINE void butterflies_of_four(const FftPass& call, const Butterflies& run) {
  const Twiddle twiddle1(call.roots, run.turn);
  const Twiddle twiddle2(call.roots, 2 * run.turn);
  const Twiddle twiddle3(call.roots, 3 * run.turn);
  for_each_vector(run.width, [&](int64_t i, auto lanes) SENNET_INLINE_LAMBDA {
    const Vec x0 = lanes.get(run.from + i);
    const Vec x1 = lanes.get(run.from + i + run.from_gap);
    const Vec x2 = lanes.get(run.from + i + 2 * run.from_gap);
    const Vec x3 = lanes.get(run.from + i + 3 * run.from_gap);
    const Vec times_minus_i = swap_pairs(flip_sign(x1 - x3, load(kSignsOfRealParts)));
    lanes.put(run.to + i, (x0 + x2) + (x1 + x3));
    lanes.put(run.to + i + run.to_gap, twiddle1.times(x0 - x2 + times_minus_i));
    lanes.put(run.to + i + 2 * run.to_gap, twiddle2.times((x0 + x2) - (x1 + x3)));
    lanes.put(run.to + i + 3 * run.to_gap, twiddle3.times(x0 - x2 - times_minus_i));
  });
}

/// Output k of any other radix, by the definition of the transform.
SENNET_INLINE void output_of_any_radix(const FftPass& call, const Butterflies& run, int64_t k) {
  const int64_t gap = call.rest * call.stride;
  const int64_t size = call.radix * gap;
  const Twiddle twiddle(call.roots, k * run.turn);
  for_each_vector(run.width, [&](int64_t i, auto lanes) SENNET_INLINE_LAMBDA {
    Vec sum = lanes.get(run.from + i);
    int64_t root = 0;
    for (int64_t j = 1; j < call.radix; ++j) {
      root += k * gap;
      if (root >= size) root -= size;
      sum = sum + Twiddle(call.roots, root).times(lanes.get(run.from + i + j * run.from_gap));
    }
    lanes.put(run.to + i + k * run.to_gap, twiddle.times(sum));
  });
}

}  // namespace

SENNET_KERNEL void fft_pass(const FftPass& arguments) {
  const FftPass call = arguments;  // A copy that the stores cannot alias.
  SENNET_ASSERT(call.first_butterfly >= 0 && call.end_butterfly <= call.rest * call.stride);
  const int64_t element = call.lines * kComplexParts;
  int64_t group_start = call.first_butterfly / call.stride * call.stride;
  for (int64_t first = call.first_butterfly; first < call.end_butterfly; first = group_start) {
    const Butterflies run = {.width = (least(group_start + call.stride, call.end_butterfly) - first) * element,
                             .from = call.from + first * element,
                             .from_gap = call.rest * call.stride * element,
                             .to = call.to + (group_start * (call.radix - 1) + first) * element,
                             .to_gap = call.stride * element,
                             .turn = group_start};
    if (call.radix == 4) {
      butterflies_of_four(call, run);
    } else {
      for (int64_t k = 0; k < call.radix; ++k) output_of_any_radix(call, run, k);
    }
    group_start += call.stride;
  }
}

}  // namespace sennet::kernels::SENNET_ISA
