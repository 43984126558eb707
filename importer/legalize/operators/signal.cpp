#include <cmath>
#include <numeric>

#include "kernels/scalar_math.h"
#include "legalize/operators.h"

// Fourier transforms, their windows and the mel filter bank. The Fft layer transforms numbers along the axis
// before the last, with their one or two parts on the last. All else is a formula around it.
namespace sennet::importer {
namespace {

struct DftInput {
  enum : uint8_t { kSignal, kLength, kAxis };
};

using kernels::scalar::kPi;

/// An input that has one element, as a scalar of that type.
Expr scalar_input(Call& call, int input, DataType type = DataType::int64) {
  return reshape(cast(call.in(input), type), std::vector<Entry>());
}

/// A scalar input that must be at least `least`, which is checked if it is constant.
Expr size_input(Call& call, int input, const char* name, int64_t least = 1) {
  const Expr size = scalar_input(call, input);
  if (const auto known = size.ints()) {
    call.require(in_range(known->front(), least, kMaxSize), "{} is {}, expected {} to {}", name, known->front(), least,
                 kMaxSize);
  }
  return size;
}

/// Cuts an axis short, or fills it up with zeros.
Expr resized(Expr x, int64_t axis, Expr size) {
  Graph& graph = x.graph();
  const Expr more = size - size_of(x, axis);
  return more.scalar() == 0
             ? x
             : pad(x, graph.ints({0}), list(graph, {more}), graph.ints({axis}), PadMode::constant, graph.absent());
}

/// Of x [..., n, 1 or 2]. With `one_sided`, only the bins that the spectrum of a real signal does not repeat.
Expr fft(Expr x, bool inverse, bool one_sided = false) {
  // The middle bin of a real signal's spectrum is real, like the first. Rounding leaves noise in its imaginary part,
  // whose sign would choose between phases of pi and -pi. At a power of two the transform is exact there by itself.
  const Dim length = x.size(-2);
  const bool is_exact = length.known() && (length.factor & (length.factor - 1)) == 0;
  const FftParams params = {
      .inverse = inverse, .one_sided = one_sided, .clears_real_bins = x.size(-1) == 1 && !is_exact};
  return x.graph().add({LayerType::Fft, {x}, numbers(params)});
}

/// The real signal of that length, from the first half of its spectrum. A bin and its mirror image have the same real
/// part in the result, so the bins that have one count twice.
Expr real_inverse(Expr bins, Expr length) {
  const Expr k = iota(length);
  const Expr past_first = apply(Op::sign, to_float(k));
  const Expr weights = unsqueeze(past_first + apply(Op::sign, to_float(length - k * 2)), {1});
  const Expr spectrum = resized(resized(bins, -2, length / 2 + 1), -2, length);
  return slice(fft(spectrum * weights, true), -1, 0, 1);
}

/// The node's transform, along the axis before the last.
Expr transform(Call& call, Expr x) {
  const bool inverse = call.flag("inverse");
  const bool onesided = call.flag("onesided");
  const Expr size = size_of(x, -2);
  Expr length = size;
  if (call.has(DftInput::kLength)) {
    length = size_input(call, DftInput::kLength, "dft_length");
  } else if (inverse && onesided) {
    length = (size - 1) * 2;
  }
  if (inverse && onesided) return real_inverse(x, length);
  return fft(resized(x, -2, length), inverse, onesided);
}

/// Along an axis that only a run knows, by merging the axes before it and those after it.
Expr transform_along(Call& call, Expr x, int rank, Expr axis) {
  const Expr sizes = shape_of(x, 0, rank - 1);
  const Expr one = like(sizes, 1);
  const Expr positions = iota(like(sizes, rank - 1));
  axis = where(less(axis, like(axis, 0)), axis + rank, axis);
  const auto product_where = [&](Expr chosen) {
    return reduce(ReduceParams::multiply, where(chosen, sizes, one), Axes{0}, true);
  };
  const Expr merged = reshape(x, {product_where(less(positions, axis)), gather(sizes, axis, 0),
                                  product_where(less(axis, positions)), size_of(x, -1)});
  const Expr y = transpose(transform(call, transpose(merged, {0, 2, 1, 3})), {0, 2, 1, 3});
  const Expr is_transformed = equal(positions, axis);
  return reshape(y, {where(is_transformed, size_of(y, 1), sizes), size_of(y, -1)});
}

void dft(Call& call) {
  const Expr x = call.in(DftInput::kSignal);
  const int rank = call.rank(x);
  if (!call.require(rank >= 2, "the input has {} axes, expected at least 2", rank)) return;
  int64_t given = call.opset < 20 ? call.integer("axis", 1) : -2;
  if (call.opset >= 20 && call.has(DftInput::kAxis)) {
    const Expr input = scalar_input(call, DftInput::kAxis);
    const auto known = input.ints();
    if (!known) {
      call.out(transform_along(call, x, rank, input));
      return;
    }
    given = known->front();
  }
  const int axis = call.axis(given, rank);
  if (!call.require(axis < rank - 1, "axis {} holds the parts of complex numbers", given)) return;
  const Axes order = moving_axis(rank, axis, rank - 2);
  call.out(transpose(transform(call, transpose(x, order)), inverse(order)));
}

/// From [batch, samples, parts] to [batch, frames, length, parts].
Expr frames_of(Expr signal, Expr length, Expr step) {
  // Moving the largest blocks that frames are made of keeps the table of indices small.
  const auto known_length = length.ints();
  const auto known_step = step.ints();
  const int64_t block = known_length && known_step ? std::gcd(known_length->front(), known_step->front()) : 1;
  const auto in_blocks = [&](Expr samples) { return samples / signal.graph().scalar_int(block); };
  const Expr batch = size_of(signal, 0);
  const Expr samples = size_of(signal, 1);
  const Expr parts = size_of(signal, 2);
  const Expr count = maximum((samples - length + step) / step, like(step, 0));
  const Expr block_count = in_blocks(samples);
  const Expr whole_blocks = resized(signal, 1, block_count * static_cast<double>(block));
  const Expr blocks = reshape(whole_blocks, {batch, block_count, block, parts});
  const Expr starts = unsqueeze(iota(count), {1});
  const Expr offsets = iota(in_blocks(length));
  const Expr frames = gather(blocks, starts * in_blocks(step) + offsets, 1);
  return reshape(frames, {batch, count, length, parts});
}

void stft(Call& call) {
  enum : uint8_t { kSignal, kStep, kWindow, kLength };
  // PyTorch leaves out the last axis of a real signal.
  const Expr signal = call.in(kSignal).rank() == 2 ? unsqueeze(call.in(kSignal), {2}) : with_rank(call.in(kSignal), 3);
  const Expr step = size_input(call, kStep, "frame_step");
  const Expr window = call.has(kWindow) ? with_rank(call.in(kWindow), 1) : call.graph.absent();
  Expr length = call.graph.absent();
  if (call.has(kLength)) {
    length = size_input(call, kLength, "frame_length");
  } else {
    length = window ? size_of(window, 0) : size_of(signal, 1);
  }
  if (call.failed()) return;
  Expr frames = frames_of(signal, length, step);
  if (window) frames = frames * reshape(window, {length, 1});
  call.out(fft(frames, false, call.flag("onesided", true)));
}

/// a0 - a1 cos(angle) + a2 cos(2 angle), over one turn.
void cosine_window(Call& call, double a0, double a1, double a2) {
  const Expr size = size_input(call, kFirstInput, "the size", 0);
  const Expr period = to_float(call.flag("periodic", true) ? size : size - 1);
  const Expr positions = to_float(iota(size));
  const Expr angle = positions * (2 * kPi / period);
  Expr y = a0 - apply(Op::cos, angle) * a1;
  if (a2 != 0) y = y + apply(Op::cos, angle * 2) * a2;
  call.out_as(y, call.type("output_datatype", DataType::float32));
}

/// The mel scale is the logarithm of the frequency plus this, in hertz.
constexpr double kMelCorner = 700;

/// `count` frequency bins that are evenly spaced in mels, from `low` hertz up to but without `high`.
Expr mel_edges(Expr count, Expr low, Expr high, Expr dft_length, Expr sample_rate) {
  const Expr steps = to_float(iota(count));
  if (!steps.is_constant() || !low.scalar() || !high.scalar() || !dft_length.scalar() || !sample_rate.scalar()) {
    const Expr first = low + kMelCorner;
    const Expr growth = apply(Op::log, (high + kMelCorner) / first);
    const Expr hertz = first * apply(Op::exp, growth * steps / to_float(count)) - kMelCorner;
    const Expr scaled = hertz * to_float(dft_length + 1);
    return apply(Op::floor, scaled / to_float(sample_rate));
  }
  // The same in double, since a rounding error may move an edge by a whole bin.
  std::vector<double> edges = steps.reals().value_or(std::vector<double>());
  const double first = *low.scalar() + kMelCorner;
  const double ratio = (*high.scalar() + kMelCorner) / first;
  for (double& edge : edges) {
    const double hertz = first * kernels::scalar::pow(ratio, edge / static_cast<double>(edges.size())) - kMelCorner;
    edge = std::floor(hertz * (*dft_length.scalar() + 1) / *sample_rate.scalar());
  }
  return count.graph().constant({edges.data(), {std::ssize(edges)}}, DataType::float32);
}

/// [bins, bands]: a triangle for each band, which rises from one edge to the next and falls to the one after.
void mel_weight_matrix(Call& call) {
  enum : uint8_t { kBands, kDftLength, kSampleRate, kLowHertz, kHighHertz };
  const Expr bands = size_input(call, kBands, "num_mel_bins", 0);
  const Expr dft_length = size_input(call, kDftLength, "dft_length");
  const Expr sample_rate = size_input(call, kSampleRate, "sample_rate");
  const Expr low = scalar_input(call, kLowHertz, DataType::float32);
  const Expr high = scalar_input(call, kHighHertz, DataType::float32);
  const Expr edges = mel_edges(bands + 2, low, high, dft_length, sample_rate);
  const Expr left = slice(edges, 0, 0, -2);
  const Expr peak = slice(edges, 0, 1, -1);
  const Expr right = slice(edges, 0, 2, kToTheEnd);
  const Expr bin = unsqueeze(to_float(iota(dft_length / 2 + 1)), {1});
  const Expr zero = like(bin, 0);
  const Expr one = like(bin, 1);
  // A side that has no width falls to 0 within one bin.
  const Expr rise = maximum(peak - left, one);
  const Expr fall = maximum(right - peak, one);
  const Expr offset = bin - peak;
  const Expr width = where(less(offset, zero), rise, fall);
  const Expr height = width - apply(Op::abs, offset);
  call.out_as(maximum(height / width, zero), call.type("output_datatype", DataType::float32));
}

constexpr OperatorDef kOperators[] = {
    {"BlackmanWindow", 17, [](Call& call) { cosine_window(call, 0.42, 0.5, 0.08); }},
    {"DFT", 17, dft},
    {"HammingWindow", 17, [](Call& call) { cosine_window(call, 25.0 / 46, 21.0 / 46, 0); }},
    {"HannWindow", 17, [](Call& call) { cosine_window(call, 0.5, 0.5, 0); }},
    {"MelWeightMatrix", 17, mel_weight_matrix},
    {"STFT", 17, stft},
};

}  // namespace

std::span<const OperatorDef> signal_operators() { return kOperators; }

}  // namespace sennet::importer
