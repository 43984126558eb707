#include "kernels/scalar_math.h"
#include "layers/item_tiles.h"

// The Fourier transform of each line of numbers. Lengths made of small primes take Stockham's FFT, which goes back and
// forth between two buffers and so needs no reordering. Any other length takes Bluestein's method: multiplied by a
// chirp, the transform becomes a convolution, which two FFTs of a power of two compute. A few lines are interleaved and
// transformed together, so that even the first passes fill their vectors.
namespace sennet::runtime {
namespace {

/// A pass costs as many multiplications for each element as its radix, so larger primes go to Bluestein's method.
constexpr int64_t kLargestRadix = 13;
/// The complex numbers in the widest vector.
constexpr int64_t kMostInterleavedLines = 8;
/// Long lines go in smaller groups, whose two buffers (512 KB) stay in a second-level cache.
constexpr int64_t kMostInterleavedNumbers = 32 << 10;

struct Complex {
  float re;
  float im;

  Complex operator*(Complex other) const { return {re * other.re - im * other.im, re * other.im + im * other.re}; }
  Complex conjugate() const { return {re, -im}; }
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

/// The passes of an FFT of up to `most_lines` interleaved lines.
struct Stockham {
  int64_t size;
  /// Entry i is root_of_unity(i, size).
  const Complex* roots;
  int64_t most_lines;

  /// A pass with a short stride leaves lanes idle, and takes as long as if it did not.
  int64_t butterfly_work(int64_t radix, int64_t stride) const {
    const int64_t products = radix == 4 ? radix + 2 : radix * radix;
    return std::max(most_lines, kMostInterleavedLines / stride) * products * kElementWork;
  }

  struct Cost {
    int64_t passes = 0;
    int64_t work = 0;
  };

  Cost cost() const {
    Cost total;
    for (int64_t stride = 1; stride < size; ++total.passes) {
      const int64_t radix = radix_of(size / stride);
      total.work += size / radix * butterfly_work(radix, stride);
      stride *= radix;
    }
    return total;
  }

  /// Does the window's part. Swaps the two buffers so that `values` is the one that ends up with the transform.
  void run(const Tile& tile, WorkWindow& window, int64_t lines, Complex*& values, Complex*& spare) const {
    int64_t rest = size;
    for (int64_t stride = 1; stride < size;) {
      const int64_t radix = radix_of(rest);
      SENNET_ASSERT(radix != 0);
      rest /= radix;
      const StepRange butterflies = window.take(rest * stride, butterfly_work(radix, stride));
      if (!butterflies.empty()) {
        tile.kernels->fft_pass({.radix = radix,
                                .rest = rest,
                                .stride = stride,
                                .lines = lines,
                                .first_butterfly = butterflies.begin,
                                .end_butterfly = butterflies.end,
                                .roots = reinterpret_cast<const float*>(roots),
                                .from = reinterpret_cast<const float*>(values),
                                .to = reinterpret_cast<float*>(spare)});
      }
      stride *= radix;
      std::swap(values, spare);
    }
  }

  /// Of copying or multiplying one element of each line.
  int64_t element_work() const { return (most_lines + 1) * kScalarWork; }
};

/// Transforms the filter that Bluestein convolves with, which includes the scale of the inverse FFT.
struct ChirpFilter {
  Stockham fft;
  int64_t length;
  const Complex* chirp;
  size_t buffers_offset;

  void operator()(const Tile& tile, int64_t, WorkWindow window, std::byte*) const {
    Complex* taps = tile.scratch<Complex>(buffers_offset);
    Complex* spare = taps + fft.size;
    const Complex scale = {1 / static_cast<float>(fft.size), 0};
    const StepRange steps = window.take(fft.size, fft.element_work());
    for (int64_t i = steps.begin; i < steps.end; ++i) {
      const int64_t distance = std::min(i, fft.size - i);
      taps[i] = distance < length ? chirp[distance].conjugate() * scale : Complex{};
    }
    fft.run(tile, window, 1, taps, spare);
  }
};

/// The inverse transform is the conjugate of the transform of the conjugate, divided by the length.
struct FftLines {
  Stockham fft;
  /// An item is one of these groups of lines.
  Split groups;
  int64_t length;
  /// Of an input's element: 1 if it is real, or 2.
  int64_t parts;
  int64_t bins;
  bool clears_real_bins;
  float scale;
  float imaginary_sign;
  /// Null unless the length needs Bluestein's method.
  const Complex* chirp;
  size_t filter_offset;

  void read(const float* in, int64_t lines, StepRange steps, Complex* values) const {
    const FftLines self = *this;  // A copy that the stores cannot alias.
    const int64_t end = std::clamp(length, steps.begin, steps.end);
    for (int64_t i = steps.begin; i < end; ++i) {
      for (int64_t line = 0; line < lines; ++line) {
        const float* element = in + (line * length + i) * parts;
        const Complex value = {element[0], (parts == 2 ? element[1] : 0) * self.imaginary_sign};
        values[i * lines + line] = chirp ? value * chirp[i] : value;
      }
    }
    std::fill(values + end * lines, values + steps.end * lines, Complex{});
  }

  void write(const Complex* values, int64_t lines, StepRange steps, Complex* out) const {
    const FftLines self = *this;
    for (int64_t i = steps.begin; i < steps.end; ++i) {
      const bool is_real = clears_real_bins && (i == 0 || 2 * i == length);
      for (int64_t line = 0; line < lines; ++line) {
        const Complex value = chirp ? values[i * lines + line].conjugate() * chirp[i] : values[i * lines + line];
        out[line * bins + i] = {value.re * self.scale, is_real ? 0 : value.im * self.scale * self.imaginary_sign};
      }
    }
  }

  void operator()(const Tile& tile, int64_t group, WorkWindow window, std::byte* memory) const {
    const int64_t first_line = groups.begin(group);
    const int64_t lines = groups.length(group);
    auto* values = reinterpret_cast<Complex*>(memory);
    Complex* spare = values + fft.size * lines;
    read(tile.in(kOnlyInput) + first_line * length * parts, lines, window.take(fft.size, fft.element_work()), values);
    fft.run(tile, window, lines, values, spare);
    if (chirp) {
      const Complex* filter = tile.scratch<Complex>(filter_offset);
      const StepRange steps = window.take(fft.size, fft.element_work());
      for (int64_t i = steps.begin; i < steps.end; ++i) {
        for (int64_t at = i * lines; at < (i + 1) * lines; ++at) values[at] = (values[at] * filter[i]).conjugate();
      }
      fft.run(tile, window, lines, values, spare);
    }
    write(values, lines, window.take(bins, fft.element_work()), tile.out<Complex>() + first_line * bins);
  }
};

/// Adds the phase that makes the filter, and returns where in the scratch it will lie.
size_t prepare_chirp_filter(Prepare& prepare, const Stockham& fft, int64_t length, const Complex* chirp) {
  const ChirpFilter body = {
      .fft = fft, .length = length, .chirp = chirp, .buffers_offset = prepare.scratch<Complex>(2 * fft.size)};
  const Stockham::Cost cost = fft.cost();
  ItemTiles(prepare, 1, fft.size * fft.element_work() + cost.work).phase(prepare, body);
  return body.buffers_offset + static_cast<size_t>(cost.passes % 2 * fft.size) * sizeof(Complex);
}

void infer_fft(Infer& infer) {
  Dims shape = infer.in(kOnlyInput, 2, kMaxRank);
  Dim& parts = shape.back();
  infer.require(!parts.known() || in_range(parts.factor, 1, 2), "the last axis must have size 1 (real) or 2 (complex)");
  parts = 2;
  Dim& length = shape[shape.rank() - 2];
  if (infer.layer.as<FftParams>().one_sided) length = min(length, length / 2 + 1);
  infer.set(0, shape);
}

void prepare_fft(Prepare& prepare) {
  const auto params = prepare.layer.as<FftParams>();
  const Shape& signals = prepare.in(kOnlyInput);
  const int axis = signals.rank() - 2;
  const int64_t length = signals[axis];
  const int64_t size = fft_size_for(length);
  const bool convolves = size != length;

  Complex* roots = prepare.table<Complex>(size);
  Complex* chirp = convolves ? prepare.table<Complex>(length) : nullptr;
  if (prepare.out_of_memory) return;
  for (int64_t i = 0; i < size; ++i) roots[i] = root_of_unity(i, size);
  size_t filter_offset = 0;
  if (chirp) {
    for (int64_t i = 0; i < length; ++i) chirp[i] = root_of_unity(i * i % (2 * length), 2 * length);
    filter_offset = prepare_chirp_filter(prepare, {.size = size, .roots = roots, .most_lines = 1}, length, chirp);
  }

  const int64_t most_lines = std::clamp<int64_t>(kMostInterleavedNumbers / size, 1, kMostInterleavedLines);
  const Split groups = Split::at_most(product(signals, 0, axis), most_lines, most_lines);
  const FftLines body = {.fft = {.size = size, .roots = roots, .most_lines = groups.size},
                         .groups = groups,
                         .length = length,
                         .parts = signals[axis + 1],
                         .bins = prepare.out()[axis],
                         .clears_real_bins = params.clears_real_bins != 0,
                         .scale = params.inverse ? 1 / static_cast<float>(length) : 1,
                         .imaginary_sign = params.inverse ? -1.0f : 1.0f,
                         .chirp = chirp,
                         .filter_offset = filter_offset};
  const int64_t fft_work = size * body.fft.element_work() + body.fft.cost().work;
  const int64_t group_work = (convolves ? 2 : 1) * fft_work + body.bins * body.fft.element_work();
  ItemTiles(prepare, groups.tiles, group_work, 2 * size * groups.size * int64_t{sizeof(Complex)}).phase(prepare, body);
}

}  // namespace

const LayerDef kFftLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer_fft,
    .prepare = prepare_fft,
    .needs = [](Needs& needs) { needs.add(Kernel::fft_pass); },
};

}  // namespace sennet::runtime
