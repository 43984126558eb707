#include <algorithm>
#include <cmath>

#include "checks.h"

// The kernels that move a window over an image: depthwise, pool, blend and Winograd's transforms.
namespace sennet::selftest {
namespace {

/// They end in every kind of tail, at each vector width.
constexpr int kChannelCounts[] = {1, 2, 3, 4, 7, 8, 13, 16, 19, 34};

struct DepthwiseShape {
  int64_t pixels, channels, planes, rows, taps, stride, dilation, pad;
  int64_t lines = 1;
  /// Rows from the window of one line to that of the next.
  int64_t line_stride = 1;
  /// Floats between pixels.
  int64_t gap = 1;
};

void check_one_depthwise(Bench& bench, const DepthwiseShape& shape) {
  const auto [pixels, channels, planes, rows, taps, stride, dilation, pad, lines, line_stride, gap] = shape;
  bench.start("depthwise of {} x {} pixels and {} channels, window {} x {} x {}, stride {}, dilation {}, padding {}",
              {lines, pixels, channels, planes, rows, taps, stride, dilation, pad});
  kernels::Depthwise call = {.pixels = pixels,
                             .channels = channels,
                             .taps = taps,
                             .tap_weight_step = channels,
                             .first_column = -pad,
                             .stride = stride,
                             .dilation = dilation};
  call.width = std::max<int64_t>(1, (pixels - 1) * stride + (taps - 1) * dilation + 1 - 2 * pad);
  if (pixels < 8 && bench.coin()) call.width += 20;  // The run may end long before the row does.
  call.column_step = channels + gap;
  call.out_stride = channels + 2 * gap;
  call.rows = {rows, call.width * call.column_step, taps * channels};
  call.planes = {planes, rows * call.rows.x_step, rows * call.rows.weight_step};
  call.lines = lines;
  call.line_x_step = line_stride * call.rows.x_step;
  call.line_out_step = pixels * call.out_stride;
  call.finish = bench.random_clamp();
  const int64_t input_rows = planes * rows + (lines - 1) * line_stride;
  call.x = bench.random_floats(extent(input_rows * call.width, call.column_step, channels)).data();
  call.weights = bench.random_floats(planes * call.planes.weight_step).data();
  call.bias = bench.random_floats(channels).data();
  const std::span<float> out = bench.random_floats(extent(lines * pixels, call.out_stride, channels));
  call.out = out.data();

  const std::span<float> expected = bench.copy(out);
  for (int64_t pixel = 0; pixel < lines * pixels; ++pixel) {
    const float* x = call.x + pixel / pixels * call.line_x_step;
    for (int64_t channel = 0; channel < channels; ++channel) {
      float sum = call.bias[channel];
      for (int64_t line = 0; line < planes * rows; ++line) {
        for (int64_t tap = 0; tap < taps; ++tap) {
          const int64_t column = pixel % pixels * stride + tap * dilation - pad;
          const bool inside = column >= 0 && column < call.width;
          const float value = inside ? x[(line * call.width + column) * call.column_step + channel] : 0.0f;
          sum = bench.mul_add(value, call.weights[(line * taps + tap) * channels + channel], sum);
        }
      }
      expected[pixel * call.out_stride + channel] = clamped(sum, call.finish);
    }
  }
  bench.set.depthwise(call);
  bench.expect_bits(out, expected);
}

void check_one_pool(Bench& bench, int64_t pixels, int64_t channels, bool takes_max) {
  bench.start("pool ({}) of {} pixels and {} channels", {takes_max ? "maximum" : "mean", pixels, channels});
  // Windows of 2 x 2 x 3, two pixels apart.
  constexpr int kTaps = 12;
  const int64_t row_step = (2 * pixels + 1) * channels;
  const std::span<float> x = bench.random_floats(4 * row_step);
  x[bench.random_bits() % x.size()] = NAN;
  const std::span<float> out = bench.random_floats(extent(pixels, channels + 1, channels));
  const std::span<float> expected = bench.copy(out);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      float sum = 0;
      float largest = -INFINITY;
      for (int tap = 0; tap < kTaps; ++tap) {
        const float value = x[tap / 3 * row_step + (2 * pixel + tap % 3) * channels + channel];
        sum += value;
        if (value > largest) largest = value;
      }
      expected[pixel * (channels + 1) + channel] = takes_max ? largest : sum / kTaps;
    }
  }
  bench.set.pool({pixels,
                  channels,
                  x.data(),
                  2 * channels,
                  {2, 2, 3},
                  {2 * row_step, row_step, channels},
                  takes_max,
                  kTaps,
                  out.data(),
                  channels + 1});
  bench.expect_bits(out, expected);
}

void check_one_blend(Bench& bench, int64_t taps, int64_t channels) {
  bench.start("blend of {} taps and {} channels", {taps, channels});
  constexpr int kCount = 5;
  constexpr int kPixels = 7;
  const int64_t stride = channels + 2;
  const std::span<float> x = bench.random_floats(extent(kPixels, stride, channels));
  const std::span<float> weights = bench.random_floats(kCount * taps);
  const std::span<int32_t> indices = bench.array<int32_t>(kCount * taps);
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<int32_t>(i * 3 % kPixels);
  const std::span<float> out = bench.random_floats(kCount * channels);
  const std::span<float> expected = bench.copy(out);
  for (int64_t i = 0; i < kCount * channels; ++i) {
    float sum = 0;
    for (int64_t tap = i / channels * taps; tap < (i / channels + 1) * taps; ++tap) {
      sum = bench.mul_add(x[indices[tap] * stride + i % channels], weights[tap], sum);
    }
    expected[i] = sum;
  }
  bench.set.blend({kCount, taps, channels, x.data(), stride, indices.data(), weights.data(), out.data()});
  bench.expect_bits(out, expected);
}

/// The three transforms around element-wise products make a depthwise convolution, here with padding that keeps the
/// size.
void check_one_winograd(Bench& bench, int m, int taps, int size, int64_t channels) {
  using kernels::kPanel;
  bench.start("winograd F({}, {}) of {} x {} pixels and {} channels", {m, taps, size, size, channels});
  const int side = m + taps - 1;
  const int64_t panels = (channels + kPanel - 1) / kPanel;
  const int64_t padded = panels * kPanel;
  const int64_t out_stride = channels + 1;
  const std::span<float> x = bench.random_floats(size * size * channels);
  const std::span<float> weights = bench.random_floats(taps * taps * padded);
  const std::span<float> bias = bench.random_floats(channels);
  const std::span<float> residual = bench.random_floats(size * size * channels);
  const std::span<float> filters = bench.random_floats(side * side * padded);
  const std::span<float> tile = bench.random_floats(side * side * channels);
  const std::span<float> products = bench.random_floats(side * side * padded);
  const std::span<float> out = bench.random_floats(extent(size * size, out_stride, channels));
  const std::span<float> before = bench.copy(out);
  const bool adds_residual = bench.coin();
  kernels::Finish finish = bench.random_clamp();
  finish.residual_stride = channels;

  bench.set.winograd_weights({m, side, panels, weights.data(), kernels::WeightType::float32, kPanel,
                              taps * taps * kPanel, filters.data(), padded});
  for (int top = 0; top < size; top += m) {
    for (int left = 0; left < size; left += m) {
      const float* rows[6];
      int64_t columns[6];
      for (int i = 0; i < side; ++i) {
        const int row = top + i - taps / 2;
        const int column = left + i - taps / 2;
        rows[i] = row >= 0 && row < size ? &x[row * size * channels] : nullptr;
        columns[i] = column >= 0 && column < size ? column * channels : -1;
      }
      bench.set.winograd_input({side, channels, rows, columns, tile.data(), channels});
      for (int64_t i = 0; i < side * side * channels; ++i) {
        const int64_t at = i / channels * padded + i % channels;
        products[at] = tile[i] * filters[at];
      }
      const int pixel = top * size + left;
      if (adds_residual) finish.residual = &residual[pixel * channels];
      bench.set.winograd_output({m, side, channels, products.data(), padded, bias.data(), finish,
                                 std::min(m, size - top), std::min(m, size - left), size, &out[pixel * out_stride],
                                 out_stride});
    }
  }

  // The transforms mix a whole tile, so the error follows the typical size of a sum, which is `taps`. This allows 8
  // roundings of that size for F(2, 3), and 32 for the others.
  const double tolerance = (side == 4 ? 8 : 32) * 0x1p-24 * taps;
  for (int64_t i = 0; i < static_cast<int64_t>(out.size()); ++i) {
    const int64_t pixel = i / out_stride;
    const int64_t channel = i % out_stride;
    if (channel == channels) {
      bench.expect(out[i] == before[i], i);
      continue;
    }
    double sum = bias[channel];
    if (adds_residual) sum += residual[pixel * channels + channel];
    for (int tap = 0; tap < taps * taps; ++tap) {
      const int64_t row = pixel / size + tap / taps - taps / 2;
      const int64_t column = pixel % size + tap % taps - taps / 2;
      if (row < 0 || row >= size || column < 0 || column >= size) continue;
      const float weight = weights[(channel / kPanel * taps * taps + tap) * kPanel + channel % kPanel];
      sum += double{x[(row * size + column) * channels + channel]} * weight;
    }
    bench.expect(std::abs(out[i] - clamped(static_cast<float>(sum), finish)) <= tolerance, i);
  }
}

}  // namespace

void check_depthwise(Bench& bench) {
  for (const int channels : kChannelCounts) {
    for (const int taps : {1, 3, 4, 5, 7}) {
      for (const int stride : {1, 2}) {
        for (const int pixels : {1, 7, 8, 9, 25}) {
          for (const int rows : {0, 1, 2, 3, 4}) {
            const int pad = bench.coin() ? taps / 2 : 0;
            check_one_depthwise(bench, {pixels, channels, 1, rows, taps, stride, 1, pad});
          }
        }
        // Each length of the last block, and each column of a block, in the padding and out of it.
        for (int pixels = 1; pixels <= 8; ++pixels) {
          for (const int pad : {0, 1, 22}) check_one_depthwise(bench, {pixels, channels, 2, 1, taps, stride, 1, pad});
        }
        // Planes, and windows that lie wholly in the padding.
        check_one_depthwise(bench, {20, channels, 2, 2, taps, stride, 1, 9});
      }
    }
    for (const int rows : {1, 2, 3}) {
      check_one_depthwise(bench, {10, channels, 1, rows, 3, 1, 2, 2});
      check_one_depthwise(bench, {10, channels, 1, rows, 3, 3, 1, 1});
      check_one_depthwise(bench, {20, channels, 1, rows, 3, 1, 1, 9});
      check_one_depthwise(bench, {4, channels, 1, rows, 3, 1, 2, 9});
    }
    // Lines that share their loads in fours and twos, and lines that cannot.
    check_one_depthwise(bench, {5, channels, 1, 3, 3, 1, 1, 1, 7});
    check_one_depthwise(bench, {5, channels, 1, 3, 3, 2, 1, 1, 4, 2});
    check_one_depthwise(bench, {9, channels, 1, 2, 5, 1, 1, 2, 2});
  }
  // Dense pixels, which are joined.
  for (const int channels : {1, 2, 3, 6, 8, 24}) {
    check_one_depthwise(bench, {45, channels, 1, 3, 3, 1, 1, 1, 5, 1, 0});
    check_one_depthwise(bench, {70, channels, 1, 1, 5, 1, 2, 4, 4, 2, 0});
  }
}

void check_pool(Bench& bench) {
  for (const bool takes_max : {false, true}) {
    for (const int pixels : {1, 3, 4, 7}) {
      for (const int channels : kChannelCounts) check_one_pool(bench, pixels, channels, takes_max);
      for (const int channels : {32, 64, 128, 277}) check_one_pool(bench, pixels, channels, takes_max);
    }
  }
}

void check_blend(Bench& bench) {
  for (const int taps : {1, 2, 3, 4, 9}) {
    for (int channels = 1; channels <= 33; ++channels) check_one_blend(bench, taps, channels);
  }
}

void check_winograd(Bench& bench) {
  for (const int channels : kChannelCounts) {
    for (const int size : {1, 3, 6, 10}) {
      check_one_winograd(bench, 2, 3, size, channels);
      check_one_winograd(bench, 4, 3, size, channels);
      check_one_winograd(bench, 2, 5, size, channels);
    }
  }
}

}  // namespace sennet::selftest
