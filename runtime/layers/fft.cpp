#include "kernels/scalar_math.h"
#include "layers/prepare.h"

// The Fourier transform of each line of complex numbers. Lengths made of small primes take Stockham's FFT, which goes
// back and forth between two buffers and so needs no reordering. Any other length takes Bluestein's method: multiplied
// by a chirp, the transform becomes a convolution, which two FFTs of a power of two compute.
namespace sennet::runtime {
namespace {

/// A pass costs as many multiplications for each element as its radix, so larger primes go to Bluestein's method.
constexpr int64_t kLargestRadix = 13;
/// The work of one FFT for each of its elements, taken as that of eight passes.
constexpr int64_t kFftElementWork = 8 * kScalarWork;

struct Complex {
  float re;
  float im;

  Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  Complex operator*(Complex other) const { return {re * other.re - im * other.im, re * other.im + im * other.re}; }
  Complex conjugate() const { return {re, -im}; }
  Complex times_minus_i() const { return {im, -re}; }
};

/// e^(-2 pi i part / whole)
Complex root_of_unity(int64_t part, int64_t whole) {
  const double turns = static_cast<double>(part) / static_cast<double>(whole);
  const auto [sine, cosine] = kernels::scalar::sine_cosine_of_turns(turns);
  return {static_cast<float>(cosine), static_cast<float>(-sine)};
}

/// The factor that the next pass takes out of `length`, or 0 if it has no small one.
int64_t radix_of(int64_t length) {
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

/// `length` itself if it is made of small primes, or else a power of two that holds Bluestein's convolution.
int64_t fft_size_for(int64_t length) {
  SENNET_ASSERT(length > 0);
  int64_t rest = length;
  while (radix_of(rest) != 0) rest /= radix_of(rest);
  if (rest == 1) return length;
  int64_t size = 1;
  while (size < 2 * length) size *= 2;
  return size;
}

/// A pass turns `stride` interleaved transforms of length radix x rest into radix x stride of length `rest`.
struct Stockham {
  int64_t size;
  /// Entry i is root_of_unity(i, size).
  const Complex* roots;

  /// The fourth roots of unity are 1, -i, -1 and i, so this radix needs no multiplications but the twiddles.
  void pass_of_four(const Complex* from, Complex* to, int64_t rest, int64_t stride) const {
    const int64_t gap = rest * stride;
    for (int64_t group = 0; group < rest; ++group) {
      const Complex twiddle1 = roots[group * stride];
      const Complex twiddle2 = roots[2 * group * stride];
      const Complex twiddle3 = roots[3 * group * stride];
      for (int64_t i = 0; i < stride; ++i) {
        const Complex x0 = from[i];
        const Complex x1 = from[i + gap];
        const Complex x2 = from[i + 2 * gap];
        const Complex x3 = from[i + 3 * gap];
        const Complex turned = (x1 - x3).times_minus_i();
        to[i] = (x0 + x2) + (x1 + x3);
        to[i + stride] = (x0 - x2 + turned) * twiddle1;
        to[i + 2 * stride] = ((x0 + x2) - (x1 + x3)) * twiddle2;
        to[i + 3 * stride] = (x0 - x2 - turned) * twiddle3;
      }
      from += stride;
      to += 4 * stride;
    }
  }

  /// Any other radix, by the definition of the transform.
  void pass(const Complex* from, Complex* to, int64_t radix, int64_t rest, int64_t stride) const {
    const int64_t gap = rest * stride;
    for (int64_t group = 0; group < rest; ++group) {
      for (int64_t k = 0; k < radix; ++k) {
        Complex turns[kLargestRadix];
        for (int64_t j = 1; j < radix; ++j) turns[j] = roots[j * k % radix * gap];
        for (int64_t i = 0; i < stride; ++i) {
          Complex sum = from[i];
          for (int64_t j = 1; j < radix; ++j) sum = sum + from[i + j * gap] * turns[j];
          to[i + k * stride] = sum * roots[k * group * stride];
        }
      }
      from += stride;
      to += radix * stride;
    }
  }

  /// Returns whichever of the two buffers ends up with the transform of `values`.
  Complex* run(Complex* values, Complex* spare) const {
    int64_t rest = size;
    int64_t stride = 1;
    while (rest > 1) {
      const int64_t radix = radix_of(rest);
      SENNET_ASSERT(radix != 0);
      rest /= radix;
      if (radix == 4) {
        pass_of_four(values, spare, rest, stride);
      } else {
        pass(values, spare, radix, rest, stride);
      }
      stride *= radix;
      std::swap(values, spare);
    }
    return values;
  }
};

/// Fills Bluestein's `chirp`, and returns the transform of the filter that he convolves with. That lies in the
/// 2 x fft.size elements behind the chirp, and includes the scale of the inverse FFT.
const Complex* make_chirp_and_filter(const Stockham& fft, int64_t length, Complex* chirp) {
  Complex* taps = chirp + length;
  std::fill_n(taps, fft.size, Complex{});
  for (int64_t i = 0; i < length; ++i) {
    chirp[i] = root_of_unity(i * i % (2 * length), 2 * length);
    taps[i] = chirp[i].conjugate() * Complex{1 / static_cast<float>(fft.size), 0};
    taps[(fft.size - i) % fft.size] = taps[i];
  }
  return fft.run(taps, taps + fft.size);
}

/// The inverse transform is the conjugate of the transform of the conjugate, divided by the length.
struct FftLines {
  Stockham fft;
  int64_t length;
  const Complex* chirp;
  /// Null unless the length needs Bluestein's method.
  const Complex* filter;
  size_t buffers_offset;
  float scale;
  float imaginary_sign;

  Complex* bluestein(Complex* values, Complex* spare) const {
    for (int64_t i = 0; i < length; ++i) values[i] = values[i] * chirp[i];
    std::fill(values + length, values + fft.size, Complex{});
    const Complex* spectrum = fft.run(values, spare);
    for (int64_t i = 0; i < fft.size; ++i) values[i] = (spectrum[i] * filter[i]).conjugate();
    Complex* result = fft.run(values, spare);
    for (int64_t i = 0; i < length; ++i) result[i] = result[i].conjugate() * chirp[i];
    return result;
  }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    Complex* values = tile.local<Complex>(buffers_offset);
    Complex* spare = values + fft.size;
    for (int64_t line = begin; line < end; ++line) {
      const Complex* in = tile.in<Complex>(kOnlyInput) + line * length;
      for (int64_t i = 0; i < length; ++i) values[i] = {in[i].re, in[i].im * imaginary_sign};
      const Complex* result = filter ? bluestein(values, spare) : fft.run(values, spare);
      Complex* out = tile.out<Complex>() + line * length;
      for (int64_t i = 0; i < length; ++i) out[i] = {result[i].re * scale, result[i].im * scale * imaginary_sign};
    }
  }
};

void infer_fft(Infer& infer) {
  const Dims shape = infer.in(kOnlyInput, 2, kMaxRank);
  infer.same(shape.back(), 2, "the parts of a complex number");
  infer.set(0, shape);
}

void prepare_fft(Prepare& prepare) {
  const bool inverse = prepare.layer.as<FftParams>().inverse;
  const int64_t length = prepare.out()[prepare.out().rank() - 2];
  const int64_t size = fft_size_for(length);
  const bool convolves = size != length;

  Complex* roots = prepare.table<Complex>(size);
  Complex* chirp = prepare.table<Complex>(convolves ? length + 2 * size : 0);
  if (prepare.out_of_memory) return;
  for (int64_t i = 0; i < size; ++i) roots[i] = root_of_unity(i, size);
  const Stockham fft = {.size = size, .roots = roots};

  const FftLines body = {.fft = fft,
                         .length = length,
                         .chirp = chirp,
                         .filter = convolves ? make_chirp_and_filter(fft, length, chirp) : nullptr,
                         .buffers_offset = prepare.local<Complex>(2 * size),
                         .scale = inverse ? 1 / static_cast<float>(length) : 1,
                         .imaginary_sign = inverse ? -1.0f : 1.0f};
  const int64_t ffts_per_line = convolves ? 2 : 1;
  prepare.ranges(prepare.out().count() / (2 * length), ffts_per_line * size * kFftElementWork, body);
}

}  // namespace

const LayerDef kFftLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer_fft,
    .prepare = prepare_fft,
};

}  // namespace sennet::runtime
