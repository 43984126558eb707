#include <algorithm>
#include <cmath>
#include <cstring>

#include "checks.h"
#include "operations.h"

// The kernels that take elements one by one: map, reduce, softmax, transpose and those for pixels.
namespace sennet::selftest {
namespace {

using kernels::Reduction;

constexpr float kSpecialValues[] = {NAN, INFINITY, -INFINITY, 0.0f, -0.0f, 1, -1, 0.5f, -0.5f, 2.5f, -3};

/// Bit i of `splats` makes operand i repeat each row's first element.
void check_one_map(Bench& bench, const Operation& operation, int64_t columns, int splats, int range) {
  bench.start("map ({}) of {} columns, with splats {} and values up to {}", {operation.name, columns, splats, range});
  constexpr int kRows = 2;
  const int arity = kernels::arity(operation.op);
  const float largest = std::min(static_cast<float>(range), operation.largest_operand);
  kernels::Map call = {.op = operation.op,
                       .rows = kRows,
                       .columns = columns,
                       .out_stride = columns + 1,
                       .alpha = operation.alpha,
                       .beta = operation.beta};
  for (int i = 0; i < arity; ++i) {
    const bool splat = splats >> i & 1;
    const int64_t width = splat ? 1 : columns;
    const std::span<float> values = bench.random_floats(extent(kRows, width + 2, width), -largest, largest);
    values[bench.random_bits() % values.size()] = kSpecialValues[bench.random_bits() % std::size(kSpecialValues)];
    call.in[i] = {values.data(), width + 2, splat};
  }
  const std::span<float> out = bench.random_floats(extent(kRows, call.out_stride, columns));
  const float gap = out[columns];
  call.out = out.data();
  bench.set.map(call);

  bench.expect(out[columns] == gap, columns);
  for (int row = 0; row < kRows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      double operands[3] = {0, operation.alpha, operation.beta};
      for (int i = 0; i < arity; ++i)
        operands[i] = call.in[i].data[row * call.in[i].row_stride + (call.in[i].splat ? 0 : column)];
      const double exact = operation.exact(operands[0], operands[1], operands[2]);
      const int64_t at = row * call.out_stride + column;
      bench.expect(error_in_ulps(out[at], exact, operation.smallest_result) <= operation.ulps, at);
    }
  }
}

float reduce_pair(Reduction op, float a, float b) {
  switch (op) {
    case Reduction::product: return a * b;
    case Reduction::max: return std::isnan(a) || a > b ? a : b;
    case Reduction::min: return std::isnan(a) || a < b ? a : b;
    default: return a + b;
  }
}

/// check_map has measured the set's exponential, so this may use it.
float reduction_term(const Bench& bench, Reduction op, float x, float center) {
  if (op == Reduction::sum_abs) return std::abs(x);
  if (op == Reduction::sum_squares) return (x - center) * (x - center);
  if (op != Reduction::sum_exp) return x;
  float value = x - center;
  bench.set.map({.op = kernels::Op::exp, .rows = 1, .columns = 1, .in = {{&value, 0, false}}, .out = &value});
  return value;
}

void check_one_reduce(Bench& bench, Reduction op, int64_t lines, int64_t length, bool down_columns) {
  constexpr const char* kNames[] = {"sum", "sum_abs", "sum_squares", "sum_exp", "product", "max", "min"};
  constexpr float kIdentities[] = {-0.0f, -0.0f, -0.0f, -0.0f, 1, -INFINITY, INFINITY};
  bench.start("reduce ({}) of {} lines of {}, {}",
              {kNames[static_cast<int>(op)], lines, length, down_columns ? "down columns" : "along rows"});
  const int64_t stride = (down_columns ? lines : length) + 1;
  const int64_t count = down_columns ? extent(length, stride, lines) : extent(lines, stride, length);
  // A product of small numbers would underflow.
  const std::span<float> x = bench.random_floats(count, op == Reduction::product ? 0.7f : -1.3f, 1.3f);
  if (count > 0 && lines > 1) x[bench.random_bits() % x.size()] = NAN;
  const float* centers = bench.coin() ? bench.random_floats(lines).data() : nullptr;
  const std::span<float> out = bench.random_floats(lines);
  const std::span<float> expected = bench.copy(out);
  for (int64_t line = 0; line < lines; ++line) {
    float lanes[16];
    std::fill_n(lanes, 16, kIdentities[static_cast<int>(op)]);
    for (int64_t i = 0; i < length; ++i) {
      const float value = x[down_columns ? i * stride + line : line * stride + i];
      lanes[i % 16] = reduce_pair(op, lanes[i % 16], reduction_term(bench, op, value, centers ? centers[line] : 0));
    }
    for (int half = 8; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) lanes[i] = reduce_pair(op, lanes[i], lanes[i + half]);
    }
    expected[line] = lanes[0];
  }
  bench.set.reduce({op, lines, length, x.data(), down_columns, stride, centers, out.data()});
  bench.expect_bits(out, expected);
}

/// Against the passes that it stands for, which the checks above have measured.
void check_one_softmax(Bench& bench, int64_t rows, int64_t length) {
  bench.start("softmax of {} rows of {}", {rows, length});
  const std::span<float> x = bench.random_floats(rows * length, -50, 50);
  x[bench.random_bits() % x.size()] = kSpecialValues[bench.random_bits() % std::size(kSpecialValues)];
  const std::span<float> maxima = bench.random_floats(rows, 50, 51);
  const std::span<float> expected = bench.copy(x);
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<float> powers = expected.subspan(row * length, length);
    for (float& power : powers) power = reduction_term(bench, Reduction::sum_exp, power, maxima[row]);
    float sum = 0;
    bench.set.reduce({.op = Reduction::sum, .lines = 1, .length = length, .x = powers.data(), .out = &sum});
    for (float& power : powers) power /= sum;
  }
  const std::span<float> out = bench.coin() ? x : bench.random_floats(rows * length);
  bench.set.softmax_rows({.rows = rows, .length = length, .x = x.data(), .maxima = maxima.data(), .out = out.data()});
  bench.expect_bits(out, expected);
}

void check_one_transpose(Bench& bench, int64_t rows, int64_t columns, int64_t gap) {
  bench.start("transpose of {} x {}, with gaps of {}", {rows, columns, gap});
  const std::span<float> from = bench.array<float>(extent(rows, columns + gap, columns));
  for (uint32_t i = 0; i < from.size(); ++i) {
    // Denormals and signalling NaNs, which arithmetic would change.
    const uint32_t bits = i % 2 ? i : 0x7f800001 + i;
    std::memcpy(&from[i], &bits, sizeof bits);
  }
  const std::span<float> to = bench.random_floats(extent(columns, rows + gap, rows));
  const std::span<float> expected = bench.copy(to);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(&expected[column * (rows + gap) + row], &from[row * (columns + gap) + column], sizeof(float));
    }
  }
  bench.set.transpose(from.data(), columns + gap, to.data(), rows + gap, rows, columns);
  const auto got = std::as_bytes(to);
  const auto wanted = std::as_bytes(expected);
  for (size_t i = 0; i < got.size(); ++i) bench.expect(got[i] == wanted[i], static_cast<int64_t>(i / sizeof(float)));
}

void check_pixel_bytes(Bench& bench, int channels, int count) {
  bench.start("pixels (unpack) of {} channels and {} pixels", {channels, count});
  const std::span<int32_t> words = bench.array<int32_t>(kernels::kPixelRun);
  for (int32_t& word : words) word = static_cast<int32_t>(bench.random_bits());
  kernels::PixelPlane planes[4] = {};
  bench.set.pixels->unpack(words.data(), channels, count, planes);
  for (int i = 0; i < count * channels; ++i) {
    const float value = planes[i % channels].values[i / channels];
    bench.expect(value == static_cast<float>(words[i / channels] >> i % channels * 8 & 255) / 255, i);
  }
}

void check_pixel_paint(Bench& bench, int channels, int pixel_bytes, bool blends) {
  bench.start("pixels (paint) of {} channels in {} bytes, from {} rows", {channels, pixel_bytes, blends ? 2 : 1});
  constexpr int kCount = 2 * kernels::kPaintedPixels;
  constexpr float kShares[] = {0.25f, 0.9f};
  kernels::PixelPlane planes[8];
  for (kernels::PixelPlane& plane : planes) {
    std::copy_n(bench.random_floats(kernels::kPixelRun, -0.2f, 1.2f).data(), kernels::kPixelRun, plane.values);
    plane.values[bench.random_bits() % kCount] = NAN;
  }
  const int row_bytes = kCount * pixel_bytes;
  const std::span<uint8_t> out = bench.array<uint8_t>(2 * row_bytes);
  const kernels::PixelPaint call = {.count = kCount,
                                    .rows = 2,
                                    .upper = planes,
                                    .lower = blends ? planes + 4 : nullptr,
                                    .shares = kShares,
                                    .channels = channels,
                                    .planes = {2, 1, 0, 3},
                                    .weights = {1, 0.7f, 1.1f, 0.9f},
                                    .biases = {0, 0.1f, -0.1f, 0.05f},
                                    .pixel_bytes = pixel_bytes,
                                    .out = out.data(),
                                    .pitch = row_bytes};
  bench.set.pixels->paint(call);
  for (int i = 0; i < 2 * row_bytes; ++i) {
    const int channel = channels == 1 ? 0 : i % 4;
    const int pixel = i % row_bytes / pixel_bytes;
    float value = planes[call.planes[channel]].values[pixel];
    if (blends) value += (planes[4 + call.planes[channel]].values[pixel] - value) * kShares[i / row_bytes];
    value = i % pixel_bytes == 3 && channels < 4 ? 1 : value * call.weights[channel] + call.biases[channel];
    bench.expect(out[i] == (value > 0 ? static_cast<int>(std::nearbyint(std::min(value, 1.0f) * 255)) : 0), i);
  }
}

void check_pixel_mixes(Bench& bench, int count) {
  bench.start("pixels (blend and weigh) of {} pixels", {count});
  kernels::PixelPlane planes[3];
  for (kernels::PixelPlane& plane : planes)
    std::copy_n(bench.random_floats(kernels::kPixelRun).data(), kernels::kPixelRun, plane.values);
  constexpr float kWeights[] = {0.3f, 0.59f, 0.11f};
  kernels::PixelPlane results[3];
  bench.set.pixels->blend_each(planes[0], planes[1], planes[2], count, results[0]);
  bench.set.pixels->blend(planes[0], planes[1], 0.3f, count, results[1]);
  bench.set.pixels->weigh(planes, kWeights, 3, -0.5f, count, results[2]);
  for (int i = 0; i < count; ++i) {
    const float a = planes[0].values[i];
    const float b = planes[1].values[i];
    const float c = planes[2].values[i];
    bench.expect(results[0].values[i] == a + (b - a) * c, i);
    bench.expect(results[1].values[i] == a + (b - a) * 0.3f, i);
    bench.expect(results[2].values[i] == a * kWeights[0] - 0.5f + b * kWeights[1] + c * kWeights[2], i);
  }
}

}  // namespace

void check_map(Bench& bench) {
  for (const Operation& operation : operations()) {
    for (const int columns : {1, 2, 3, 4, 7, 8, 13, 16, 64, 85}) {
      for (int splats = 0; splats < 1 << kernels::arity(operation.op); ++splats) {
        // The largest values take the sine's slow path.
        for (const int range : {1, 12, 20000}) check_one_map(bench, operation, columns, splats, range);
      }
    }
  }
}

void check_softmax(Bench& bench) {
  for (const int64_t rows : {1, 2, 5}) {
    for (const int64_t length : {1, 15, 16, 37, 64, 131}) check_one_softmax(bench, rows, length);
  }
}

void check_reduce(Bench& bench) {
  for (int op = 0; op <= static_cast<int>(Reduction::min); ++op) {
    for (const int length : {0, 1, 2, 3, 4, 5, 8, 9, 12, 15, 16, 17, 31, 32, 33, 100}) {
      // The last two take the wide strips: one that repeats vectors, and whole ones with a rest.
      for (const int lines : {1, 6, 16, 23, 50, 131}) {
        check_one_reduce(bench, static_cast<Reduction>(op), lines, length, false);
        check_one_reduce(bench, static_cast<Reduction>(op), lines, length, true);
      }
    }
  }
}

void check_transpose(Bench& bench) {
  for (const int rows : {0, 1, 2, 3, 4, 5, 8, 15, 16, 17, 19, 33, 66}) {
    for (const int columns : {0, 1, 2, 3, 4, 5, 7, 8, 17, 256}) {
      check_one_transpose(bench, rows, columns, 0);
      check_one_transpose(bench, rows, columns, 1);
    }
  }
}

void check_pixels(Bench& bench) {
  for (const int count : {1, 17, kernels::kPixelRun}) {
    check_pixel_bytes(bench, 1, count);
    check_pixel_bytes(bench, 4, count);
    check_pixel_mixes(bench, count);
  }
  for (const bool blends : {false, true}) {
    check_pixel_paint(bench, 1, 1, blends);
    for (const int channels : {1, 3, 4}) check_pixel_paint(bench, channels, 4, blends);
  }
}

}  // namespace sennet::selftest
