#include "kernel_set.h"
#include "simd.h"

namespace sennet::kernels::SENNET_ISA {
namespace {

/// The three transforms of F(m, taps) along one axis.
template <int kM, int kTaps = 3>
struct Transform;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transform<2> {
  static SENNET_INLINE void input(const Vec (&d)[4], Vec (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static SENNET_INLINE void weights(const Vec (&g)[3], Vec (&u)[4]) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * Vec(0.5f);
    u[2] = (g[0] + g[2] - g[1]) * Vec(0.5f);
    u[3] = g[2];
  }
  static SENNET_INLINE void output(const Vec (&m)[4], Vec (&y)[2]) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = m[3] + (m[1] - m[2]);
  }
};

/// Interpolates at 0, +-a, +-b and infinity. These points round less than the textbook's 1 and 2, and their powers
/// are exact in a float.
template <>
struct Transform<4> {
  static constexpr float kA = 0.625f, kB = 1.5f, kAA = kA * kA, kBB = kB * kB;

  static SENNET_INLINE void input(const Vec (&d)[6], Vec (&v)[6]) {
    const auto end = [&](int i) SENNET_INLINE_LAMBDA {
      return mul_add(d[i], Vec(kAA * kBB), mul_add(d[i + 2], Vec(-kAA - kBB), d[i + 4]));
    };
    const auto pair = [&](int i, float point, float other_squared) SENNET_INLINE_LAMBDA {
      const Vec even = mul_add(d[2], Vec(-other_squared), d[4]), odd = mul_add(d[1], Vec(-other_squared), d[3]);
      v[i] = mul_add(odd, Vec(point), even);
      v[i + 1] = mul_add(odd, Vec(-point), even);
    };
    v[0] = end(0);
    pair(1, kA, kBB);
    pair(3, kB, kAA);
    v[5] = end(1);
  }
  static SENNET_INLINE void weights(const Vec (&g)[3], Vec (&u)[6]) {
    const auto pair = [&](int i, float point, float divisor) SENNET_INLINE_LAMBDA {
      const Vec even = mul_add(g[2], Vec(point * point), g[0]);
      u[i] = mul_add(g[1], Vec(point), even) * Vec(1 / divisor);
      u[i + 1] = mul_add(g[1], Vec(-point), even) * Vec(1 / divisor);
    };
    u[0] = g[0] * Vec(1 / (kAA * kBB));
    pair(1, kA, 2 * kAA * (kAA - kBB));
    pair(3, kB, 2 * kBB * (kBB - kAA));
    u[5] = g[2];
  }
  static SENNET_INLINE void output(const Vec (&m)[6], Vec (&y)[4]) {
    const Vec even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = m[0] + (even_a + even_b);
    y[1] = mul_add(odd_a, Vec(kA), odd_b * Vec(kB));
    y[2] = mul_add(even_a, Vec(kAA), even_b * Vec(kBB));
    y[3] = mul_add(odd_a, Vec(kAA * kA), mul_add(odd_b, Vec(kBB * kB), m[5]));
  }
};

/// The same points, so the input's transform is the same.
template <>
struct Transform<2, 5> {
  static constexpr float kA = Transform<4>::kA, kB = Transform<4>::kB, kAA = kA * kA, kBB = kB * kB;

  static SENNET_INLINE void weights(const Vec (&g)[5], Vec (&u)[6]) {
    const auto pair = [&](int i, float point, float divisor) SENNET_INLINE_LAMBDA {
      const Vec squared(point * point);
      const Vec even = mul_add(mul_add(g[4], squared, g[2]), squared, g[0]), odd = mul_add(g[3], squared, g[1]);
      u[i] = mul_add(odd, Vec(point), even) * Vec(1 / divisor);
      u[i + 1] = mul_add(odd, Vec(-point), even) * Vec(1 / divisor);
    };
    u[0] = g[0] * Vec(1 / (kAA * kBB));
    pair(1, kA, 2 * kAA * (kAA - kBB));
    pair(3, kB, 2 * kBB * (kBB - kAA));
    u[5] = g[4];
  }
  static SENNET_INLINE void output(const Vec (&m)[6], Vec (&y)[2]) {
    y[0] = m[0] + ((m[1] + m[2]) + (m[3] + m[4]));
    y[1] = mul_add(m[1] - m[2], Vec(kA), mul_add(m[3] - m[4], Vec(kB), m[5]));
  }
};

/// Applies `along_axis` to each row of what read(i, j) gives, then to each column, and hands write(i, j) the result.
template <int kIn, int kOut, auto kAlongAxis, class Read, class Write>
SENNET_INLINE void transform_square(Read read, Write write) {
  Vec halfway[kIn][kOut];
  for (int i = 0; i < kIn; ++i) {
    Vec row[kIn];
    unrolled<kIn>([&](auto j) SENNET_INLINE_LAMBDA { row[j] = read(i, j); });
    kAlongAxis(row, halfway[i]);
  }
  for (int j = 0; j < kOut; ++j) {
    Vec column[kIn], result[kOut];
    unrolled<kIn>([&](auto i) SENNET_INLINE_LAMBDA { column[i] = halfway[i][j]; });
    kAlongAxis(column, result);
    unrolled<kOut>([&](auto i) SENNET_INLINE_LAMBDA { write(i, j, result[i]); });
  }
}

template <int kM, bool kAtEdge>
SENNET_NOINLINE void transform_input(const WinogradInput& arguments) {
  constexpr int kSide = kM + 2;
  const WinogradInput w = arguments;  // A copy that the stores cannot alias.
  int64_t columns[kSide];
  unrolled<kSide>([&](auto j) SENNET_INLINE_LAMBDA { columns[j] = w.columns[j]; });
  for_each_vector(w.channels, [&](int64_t c, auto lanes) SENNET_INLINE_LAMBDA {
    transform_square<kSide, kSide, Transform<kM>::input>(
        [&](int i, int j) SENNET_INLINE_LAMBDA {
          return !kAtEdge || (w.rows[i] && columns[j] >= 0) ? lanes.get(w.rows[i] + c + columns[j]) : Vec(0.0f);
        },
        [&](int i, int j, Vec v)
            SENNET_INLINE_LAMBDA { lanes.put(w.positions + (i * kSide + j) * w.position_stride + c, v); });
  });
}

template <int kM, int kTaps>
SENNET_NOINLINE void transform_output(const WinogradOutput& arguments) {
  constexpr int kSide = kM + kTaps - 1;
  const WinogradOutput w = arguments;
  const Vec low(w.finish.clamps ? w.finish.low : -kInfinity), high(w.finish.clamps ? w.finish.high : kInfinity);
  for_each_vector(w.channels, [&](int64_t c, auto lanes) SENNET_INLINE_LAMBDA {
    const Vec bias = lanes.get(w.bias + c);
    transform_square<kSide, kM, Transform<kM, kTaps>::output>(
        [&](int i, int j) SENNET_INLINE_LAMBDA { return load(w.positions + (i * kSide + j) * w.position_stride + c); },
        [&](int i, int j, Vec y) SENNET_INLINE_LAMBDA {
          if (i >= w.rows || j >= w.columns) return;
          const int64_t pixel = i * w.width + j;
          y += bias;
          if (w.finish.residual) y += lanes.get(w.finish.residual + pixel * w.finish.residual_stride + c);
          lanes.put(w.out + pixel * w.out_stride + c, clamp(y, low, high));
        });
  });
}

template <int kM, int kTaps>
void transform_weights(const float* taps, int64_t count, float* positions, int64_t position_stride) {
  constexpr int kSide = kM + kTaps - 1;
  for (; count > 0; --count, taps += kTaps * kTaps * kPanel, positions += kPanel) {
    for (int lane = 0; lane < kPanel; lane += kLanes) {
      transform_square<kTaps, kSide, Transform<kM, kTaps>::weights>(
          [&](int i, int j) SENNET_INLINE_LAMBDA { return load(taps + (i * kTaps + j) * kPanel + lane); },
          [&](int i, int j, Vec u)
              SENNET_INLINE_LAMBDA { store(positions + (i * kSide + j) * position_stride + lane, u); });
    }
  }
}

}  // namespace

void winograd_input(const WinogradInput& w) {
  bool at_edge = false;
  for (int i = 0; i < w.side; ++i) at_edge |= !w.rows[i] || w.columns[i] < 0;
  if (w.side == 4) return transform_input<2, true>(w);
  at_edge ? transform_input<4, true>(w) : transform_input<4, false>(w);
}

void winograd_output(const WinogradOutput& w) {
  (w.m == 4 ? transform_output<4, 3> : w.side == 4 ? transform_output<2, 3> : transform_output<2, 5>)(w);
}

void winograd_weights(int m, int side, const float* taps, int64_t count, float* positions, int64_t position_stride) {
  (m == 4      ? transform_weights<4, 3>
   : side == 4 ? transform_weights<2, 3>
               : transform_weights<2, 5>)(taps, count, positions, position_stride);
}

}  // namespace sennet::kernels::SENNET_ISA
