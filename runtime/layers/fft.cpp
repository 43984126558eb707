#include "kernels/scalar_math.h"
#include "layers/prepare.h"

// Stockham's FFT for lengths made of small primes, and Bluestein's convolution on top of it for the others.
namespace sennet::runtime {
namespace {

constexpr int64_t kLargestRadix = 13;

struct Complex {
  float re, im;

  Complex operator+(Complex o) const { return {re + o.re, im + o.im}; }
  Complex operator-(Complex o) const { return {re - o.re, im - o.im}; }
  Complex operator*(Complex o) const { return {re * o.re - im * o.im, re * o.im + im * o.re}; }
  Complex conjugate() const { return {re, -im}; }
};

/// e^(-2 pi i part / whole)
Complex root(int64_t part, int64_t whole) {
  const auto [sine, cosine] =
      kernels::scalar::sine_cosine_of_turns(static_cast<double>(part) / static_cast<double>(whole));
  return {static_cast<float>(cosine), static_cast<float>(-sine)};
}

/// 0 if `n` has no small factor.
int64_t radix_of(int64_t n) {
  if (n % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (n % radix == 0) return radix;
  }
  return 0;
}

bool is_smooth(int64_t n) {
  while (radix_of(n)) n /= radix_of(n);
  return n == 1;
}

struct Transform {
  int64_t size;
  const Complex* roots;

  /// Turns `stride` interleaved transforms of length radix x rest into radix x stride of length `rest`.
  void pass(const Complex* x, Complex* y, int64_t radix, int64_t rest, int64_t stride) const {
    const int64_t gap = rest * stride;
    for (int64_t p = 0; p < rest; ++p, x += stride, y += radix * stride) {
      if (radix == 4) {
        const Complex w1 = roots[p * stride], w2 = roots[2 * p * stride], w3 = roots[3 * p * stride];
        for (int64_t q = 0; q < stride; ++q) {
          const Complex a = x[q], b = x[q + gap], c = x[q + 2 * gap], d = x[q + 3 * gap];
          const Complex turned = {(b - d).im, -(b - d).re};
          y[q] = (a + c) + (b + d);
          y[q + stride] = (a - c + turned) * w1;
          y[q + 2 * stride] = ((a + c) - (b + d)) * w2;
          y[q + 3 * stride] = (a - c - turned) * w3;
        }
        continue;
      }
      for (int64_t k = 0; k < radix; ++k) {
        Complex turns[kLargestRadix];
        for (int64_t j = 1; j < radix; ++j) turns[j] = roots[j * k % radix * gap];
        for (int64_t q = 0; q < stride; ++q) {
          Complex sum = x[q];
          for (int64_t j = 1; j < radix; ++j) sum = sum + x[q + j * gap] * turns[j];
          y[q + k * stride] = sum * roots[k * p * stride];
        }
      }
    }
  }

  /// Returns whichever of the two buffers ends up with the transform of `x`.
  Complex* run(Complex* x, Complex* spare) const {
    for (int64_t left = size, stride = 1; left > 1; std::swap(x, spare)) {
      const int64_t radix = radix_of(left);
      left /= radix;
      pass(x, spare, radix, left, stride);
      stride *= radix;
    }
    return x;
  }
};

void infer(Infer& c) {
  const Dims x = c.in(0, 2, kMaxRank);
  c.same(x.back(), 2, "the parts of a complex number");
  c.set(0, x);
}

void prepare(Prepare& c) {
  const bool inverse = c.layer.as<FftParams>().inverse;
  const int64_t n = c.out()[c.out().rank() - 2];
  int64_t size = n;
  if (!is_smooth(n)) {
    for (size = 1; size < 2 * n;) size *= 2;
  }
  Complex* roots = c.table<Complex>(size);
  Complex* chirp = c.table<Complex>(size == n ? 0 : n + 2 * size);
  if (c.out_of_memory) return;
  for (int64_t i = 0; i < size; ++i) roots[i] = root(i, size);
  const Transform transform = {size, roots};
  const Complex* filter = nullptr;
  if (size != n) {
    Complex* taps = chirp + n;
    std::fill_n(taps, size, Complex{});
    for (int64_t i = 0; i < n; ++i) {
      chirp[i] = root(i * i % (2 * n), 2 * n);
      taps[i] = taps[(size - i) % size] = chirp[i].conjugate() * Complex{1 / static_cast<float>(size), 0};
    }
    filter = transform.run(taps, taps + size);
  }

  const size_t space = c.local<Complex>(2 * size);
  const float scale = inverse ? 1 / static_cast<float>(n) : 1, sign = inverse ? -1 : 1;
  c.ranges(c.out().count() / (2 * n), size * (filter ? 16 : 8) * kScalarWork,
           [=](const Tile& t, int64_t begin, int64_t end) {
             Complex *first = t.local<Complex>(space), *second = first + size;
             for (int64_t line = begin; line < end; ++line) {
               // The inverse is the conjugate of the transform of the conjugate.
               const Complex* x = t.in<Complex>(0) + line * n;
               for (int64_t i = 0; i < n; ++i) first[i] = {x[i].re, x[i].im * sign};
               for (int64_t i = 0; filter && i < size; ++i) first[i] = i < n ? first[i] * chirp[i] : Complex{};
               Complex* y = transform.run(first, second);
               if (filter) {
                 for (int64_t i = 0; i < size; ++i) first[i] = (y[i] * filter[i]).conjugate();
                 y = transform.run(first, second);
                 for (int64_t i = 0; i < n; ++i) y[i] = y[i].conjugate() * chirp[i];
               }
               for (int64_t i = 0; i < n; ++i)
                 t.out<Complex>()[line * n + i] = {y[i].re * scale, y[i].im * scale * sign};
             }
           });
}

}  // namespace

const LayerDef kFftLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer,
    .prepare = prepare,
};

}  // namespace sennet::runtime
