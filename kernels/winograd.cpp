#include "bounds.h"
#include "kernel_set.h"
#include "widen.h"

// Winograd's convolution F(m, taps) gets m outputs from m + taps - 1 products instead of m taps. It reads inputs and
// weights as polynomials, evaluates both at a few points, multiplies the values and interpolates. These are the three
// transforms around the products, which gemm makes. In two dimensions, each runs along the rows and then down the
// columns. Lanes are channels, so the order of operations is the same at every vector width.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// The three transforms of F(m, taps) along one axis, in the usual letters: inputs d become v, weights g become u, and
/// products m become outputs y.
template <int kM, int kTaps>
struct Transform;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transform<2, 3> {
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

// The transforms with six points interpolate at 0, +-a, +-b and infinity. These round less than the textbook's 1 and 2,
// and their powers are exact in a float.
constexpr float kA = 0.625f;
constexpr float kB = 1.5f;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;
// The reciprocals of Lagrange's denominators, which the weights carry.
constexpr float kScaleAtZero = 1 / (kAA * kBB);
constexpr float kScaleAtA = 1 / (2 * kAA * (kAA - kBB));
constexpr float kScaleAtB = 1 / (2 * kBB * (kBB - kAA));

/// A polynomial's values at a point and at its negative, from its even and odd parts.
SENNET_INLINE void evaluate_pair(Vec even, Vec odd, float point, Vec& at_point, Vec& at_negative) {
  at_point = mul_add(odd, Vec(point), even);
  at_negative = mul_add(odd, Vec(-point), even);
}

SENNET_INLINE void scale_weights(Vec (&u)[6]) {
  u[0] *= Vec(kScaleAtZero);
  u[1] *= Vec(kScaleAtA);
  u[2] *= Vec(kScaleAtA);
  u[3] *= Vec(kScaleAtB);
  u[4] *= Vec(kScaleAtB);
}

template <>
struct Transform<4, 3> {
  static SENNET_INLINE void input(const Vec (&d)[6], Vec (&v)[6]) {
    v[0] = mul_add(d[0], Vec(kAA * kBB), mul_add(d[2], Vec(-kAA - kBB), d[4]));
    evaluate_pair(mul_add(d[2], Vec(-kBB), d[4]), mul_add(d[1], Vec(-kBB), d[3]), kA, v[1], v[2]);
    evaluate_pair(mul_add(d[2], Vec(-kAA), d[4]), mul_add(d[1], Vec(-kAA), d[3]), kB, v[3], v[4]);
    v[5] = mul_add(d[1], Vec(kAA * kBB), mul_add(d[3], Vec(-kAA - kBB), d[5]));
  }
  static SENNET_INLINE void weights(const Vec (&g)[3], Vec (&u)[6]) {
    u[0] = g[0];
    evaluate_pair(mul_add(g[2], Vec(kAA), g[0]), g[1], kA, u[1], u[2]);
    evaluate_pair(mul_add(g[2], Vec(kBB), g[0]), g[1], kB, u[3], u[4]);
    u[5] = g[2];
    scale_weights(u);
  }
  static SENNET_INLINE void output(const Vec (&m)[6], Vec (&y)[4]) {
    const Vec even_a = m[1] + m[2];
    const Vec odd_a = m[1] - m[2];
    const Vec even_b = m[3] + m[4];
    const Vec odd_b = m[3] - m[4];
    y[0] = m[0] + (even_a + even_b);
    y[1] = mul_add(odd_a, Vec(kA), odd_b * Vec(kB));
    y[2] = mul_add(even_a, Vec(kAA), even_b * Vec(kBB));
    y[3] = mul_add(odd_a, Vec(kAA * kA), mul_add(odd_b, Vec(kBB * kB), m[5]));
  }
};

/// It has the points of F(4, 3), and so that transform of the input.
template <>
struct Transform<2, 5> {
  static SENNET_INLINE void weights_at(const Vec (&g)[5], float point, Vec& at_point, Vec& at_negative) {
    const Vec squared(point * point);
    const Vec even = mul_add(mul_add(g[4], squared, g[2]), squared, g[0]);
    const Vec odd = mul_add(g[3], squared, g[1]);
    evaluate_pair(even, odd, point, at_point, at_negative);
  }
  static SENNET_INLINE void weights(const Vec (&g)[5], Vec (&u)[6]) {
    u[0] = g[0];
    weights_at(g, kA, u[1], u[2]);
    weights_at(g, kB, u[3], u[4]);
    u[5] = g[4];
    scale_weights(u);
  }
  static SENNET_INLINE void output(const Vec (&m)[6], Vec (&y)[2]) {
    y[0] = m[0] + ((m[1] + m[2]) + (m[3] + m[4]));
    y[1] = mul_add(m[1] - m[2], Vec(kA), mul_add(m[3] - m[4], Vec(kB), m[5]));
  }
};

/// Transforms one vector of channels in two dimensions. A Square reads kIn x kIn vectors, transforms them along an
/// axis, and writes kOut x kOut.
template <int kIn, int kOut, class Square>
SENNET_INLINE void transform_square(const Square& square) {
  Vec halfway[kIn][kOut];
  for (int row = 0; row < kIn; ++row) {
    Vec values[kIn];
    unrolled<kIn>([&]<int kColumn>() SENNET_INLINE_LAMBDA { values[kColumn] = square.read(row, kColumn); });
    Square::along_axis(values, halfway[row]);
  }
  for (int column = 0; column < kOut; ++column) {
    Vec values[kIn];
    Vec results[kOut];
    unrolled<kIn>([&]<int kRow>() SENNET_INLINE_LAMBDA { values[kRow] = halfway[kRow][column]; });
    Square::along_axis(values, results);
    unrolled<kOut>([&]<int kRow>() SENNET_INLINE_LAMBDA { square.write(kRow, column, results[kRow]); });
  }
}

template <int kSide, bool kAtEdge, class Lanes>
struct InputSquare {
  const WinogradInput& call;
  const int64_t* columns;
  int64_t channel;
  Lanes lanes;

  SENNET_INLINE Vec read(int row, int column) const {
    if constexpr (kAtEdge) {
      if (!call.rows[row] || columns[column] < 0) return Vec(0.0f);
    }
    return lanes.get(call.rows[row] + channel + columns[column]);
  }
  static SENNET_INLINE void along_axis(const Vec (&from)[kSide], Vec (&to)[kSide]) {
    Transform<kSide - 2, 3>::input(from, to);
  }
  SENNET_INLINE void write(int row, int column, Vec value) const {
    lanes.put(call.positions + (row * kSide + column) * call.position_stride + channel, value);
  }
};

template <int kM, int kTaps, class Lanes>
struct OutputSquare {
  static constexpr int kSide = kM + kTaps - 1;
  const WinogradOutput& call;
  const Bounds& bounds;
  const Vec& bias;
  int64_t channel;
  Lanes lanes;

  SENNET_INLINE Vec read(int row, int column) const {
    return load(call.positions + (row * kSide + column) * call.position_stride + channel);
  }
  static SENNET_INLINE void along_axis(const Vec (&from)[kSide], Vec (&to)[kM]) {
    Transform<kM, kTaps>::output(from, to);
  }
  SENNET_INLINE void write(int row, int column, Vec sum) const {
    if (row >= call.rows || column >= call.columns) return;
    const int64_t pixel = row * call.width + column;
    sum += bias;
    if (call.finish.residual) sum += lanes.get(call.finish.residual + pixel * call.finish.residual_stride + channel);
    lanes.put(call.out + pixel * call.out_stride + channel, bounds.clamp_sum(sum));
  }
};

/// As transform_square does it, but with its columns unrolled, since a run may do this for every few squares.
template <int kM, int kTaps>
struct WeightSquare {
  static constexpr int kSide = kM + kTaps - 1;
  Vec halfway[kTaps][kSide];

  template <class Weight>
  SENNET_INLINE void read(const WinogradWeights& call, int64_t first) {
    for (int row = 0; row < kTaps; ++row) {
      read_row(row, static_cast<const Weight*>(call.taps) + first + call.tap_stride * row * kTaps, call.tap_stride);
    }
  }
  template <class Weight>
  SENNET_INLINE void read_row(int row, const Weight* taps, int64_t tap_stride) {
    Vec values[kTaps];
    unrolled<kTaps>([&]<int kColumn>() SENNET_INLINE_LAMBDA { values[kColumn] = widen(taps + kColumn * tap_stride); });
    Transform<kM, kTaps>::weights(values, halfway[row]);
  }
  SENNET_INLINE void write_column(int column, float* positions, int64_t row_stride) const {
    Vec values[kTaps];
    Vec results[kSide];
    unrolled<kTaps>([&]<int kRow>() SENNET_INLINE_LAMBDA { values[kRow] = halfway[kRow][column]; });
    Transform<kM, kTaps>::weights(values, results);
    unrolled<kSide>([&]<int kRow>() SENNET_INLINE_LAMBDA { store(positions + kRow * row_stride, results[kRow]); });
  }
};

template <int kSide, bool kAtEdge>
SENNET_KERNEL void transform_input(const WinogradInput& arguments) {
  const WinogradInput call = arguments;  // A copy that the stores cannot alias.
  int64_t columns[kSide];
  unrolled<kSide>([&]<int kColumn>() SENNET_INLINE_LAMBDA { columns[kColumn] = call.columns[kColumn]; });
  for_each_vector(call.channels, [&]<class Lanes>(int64_t channel, Lanes lanes) SENNET_INLINE_LAMBDA {
    transform_square<kSide, kSide>(InputSquare<kSide, kAtEdge, Lanes>{call, columns, channel, lanes});
  });
}

template <int kM, int kTaps>
SENNET_KERNEL void transform_output(const WinogradOutput& arguments) {
  const WinogradOutput call = arguments;  // A copy that the stores cannot alias.
  const Bounds bounds = Bounds::or_infinite(call.finish);
  for_each_vector(call.channels, [&]<class Lanes>(int64_t channel, Lanes lanes) SENNET_INLINE_LAMBDA {
    const Vec bias = lanes.get(call.bias + channel);
    transform_square<kM + kTaps - 1, kM>(OutputSquare<kM, kTaps, Lanes>{call, bounds, bias, channel, lanes});
  });
}

template <int kM, int kTaps>
SENNET_KERNEL void transform_weights(const WinogradWeights& arguments) {
  const WinogradWeights call = arguments;  // A copy that the stores cannot alias.
  constexpr int kSide = kM + kTaps - 1;
  for (int64_t lane = 0; lane < call.count * kPanel; lane += kLanes) {
    const int64_t first = lane / kPanel * call.stride + lane % kPanel;
    WeightSquare<kM, kTaps> square;
    if (call.type == WeightType::float32) {
      square.template read<float>(call, first);
    } else if (call.type == WeightType::float16) {
      square.template read<Half>(call, first);
    } else {
      square.template read<int8_t>(call, first);
    }
    unrolled<kSide>([&]<int kColumn>() SENNET_INLINE_LAMBDA {
      square.write_column(kColumn, call.positions + lane + kColumn * call.position_stride,
                          kSide * call.position_stride);
    });
  }
}

SENNET_INLINE bool has_transform(int m, int side) { return (m == 2 && side == 4) || ((m == 2 || m == 4) && side == 6); }

}  // namespace

void winograd_input(const WinogradInput& call) {
  SENNET_ASSERT(call.side == 4 || call.side == 6);
  if (call.side == 4) {
    // The small transform gains too little from a version without the checks.
    transform_input<4, true>(call);
    return;
  }
  bool at_edge = false;
  for (int i = 0; i < call.side; ++i) at_edge |= !call.rows[i] || call.columns[i] < 0;
  if (at_edge) {
    transform_input<6, true>(call);
  } else {
    transform_input<6, false>(call);
  }
}

void winograd_output(const WinogradOutput& call) {
  SENNET_ASSERT(has_transform(call.m, call.side));
  SENNET_ASSERT(call.rows <= call.m && call.columns <= call.m);
  if (call.m == 4) {
    transform_output<4, 3>(call);
  } else if (call.side == 4) {
    transform_output<2, 3>(call);
  } else {
    transform_output<2, 5>(call);
  }
}

void winograd_weights(const WinogradWeights& call) {
  SENNET_ASSERT(has_transform(call.m, call.side) && call.type <= WeightType::int8);
  if (call.m == 4) {
    transform_weights<4, 3>(call);
  } else if (call.side == 4) {
    transform_weights<2, 3>(call);
  } else {
    transform_weights<2, 5>(call);
  }
}

}  // namespace sennet::kernels::SENNET_ISA
