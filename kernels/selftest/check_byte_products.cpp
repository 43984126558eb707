#include <algorithm>

#include "check_bytes.h"

// The kernels that sum products of 8-bit levels, with each extension that the CPU has.
namespace sennet::selftest {
namespace {

using kernels::kPanel;
using kernels::kWordBytes;

/// In words. Two of them do not fit one widened strip.
constexpr int64_t kLongestSegment = 70;

int weight_at(const kernels::ByteWeights& weights, int64_t words, int64_t column, int64_t k) {
  return weights
      .panels[((column / kPanel * words + k / kWordBytes) * kPanel + column % kPanel) * kWordBytes + k % kWordBytes];
}

kernels::ByteWeights random_weights(Bench& bench, int64_t columns, int64_t words) {
  kernels::ByteWeights weights = {.columns = columns, .is_symmetric = bench.coin()};
  const std::span<uint8_t> bytes = random_levels(bench, whole_panels(columns) * words * kWordBytes);
  for (uint8_t& byte : bytes) {
    byte ^= 0x80;  // The ends of the range stay its ends.
    if (weights.is_symmetric && byte == 0x80) ++byte;
  }
  weights.panels = reinterpret_cast<const int8_t*>(bytes.data());

  const std::span<int32_t> sums = bench.array<int32_t>(columns);
  for (int64_t column = 0; column < columns; ++column) {
    sums[column] = 0;
    for (int64_t k = 0; k < words * kWordBytes; ++k) sums[column] += weight_at(weights, words, column, k);
  }
  weights.column_sums = sums.data();
  if (bench.coin()) weights.bias = random_sums(bench, columns, 1 << 20).data();
  if (bench.coin()) weights.weight_zeros = random_sums(bench, columns, INT8_MAX).data();
  return weights;
}

/// `step(k)` gives a level less its zero point.
template <class Step>
int32_t plain_sum(const kernels::ByteWeights& weights, int64_t words, int64_t column, Step step) {
  int32_t sum = weights.bias ? weights.bias[column] : 0;
  const int zero = weights.weight_zeros ? weights.weight_zeros[column] : 0;
  for (int64_t k = 0; k < words * kWordBytes; ++k) sum += step(k) * (weight_at(weights, words, column, k) - zero);
  return sum;
}

void check_one_byte_gemm(Bench& bench, kernels::Extension extension, int64_t rows, int64_t columns,
                         int64_t segment_words) {
  bench.start("byte product of {} rows, {} columns and segments of {} words, with extension {}",
              {rows, columns, segment_words, static_cast<int>(extension)});
  kernels::ByteGemm call = {.extension = extension,
                            .first_row = bench.random_bits() % 12,
                            .rows = rows,
                            .row_step = 3,
                            .line_rows = bench.coin() ? 5 : 40,
                            .line_step = 23,
                            .segments = bench.coin() ? 1 : 2,
                            .segment_words = segment_words,
                            .zero = random_level(bench)};
  const int32_t offsets[] = {0, 7};
  call.offsets = offsets;
  const int64_t words = call.segments * segment_words;
  const int64_t segment_bytes = segment_words * kWordBytes;
  const auto place = [&](int64_t row, int64_t k) {
    row += call.first_row;
    return row / call.line_rows * call.line_step + row % call.line_rows * call.row_step + offsets[k / segment_bytes] +
           k % segment_bytes;
  };
  call.a = random_levels(bench, place(rows - 1, words * kWordBytes - 1) + 1).data();
  call.weights = random_weights(bench, columns, words);
  const std::span<int32_t> row_sums = random_sums(bench, rows * kPanel, 0);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t k = 0; k < words * kWordBytes; ++k) row_sums[row * kPanel] += call.a[place(row, k)] - call.zero;
  }
  call.row_sums = row_sums.data();
  call.out = {bench.array<int32_t>(rows * whole_panels(columns)).data(), whole_panels(columns)};

  bench.set.byte_gemm(call);
  for (int64_t row = 0; row < rows; ++row) {
    int steps[2 * kLongestSegment * kWordBytes];
    for (int64_t k = 0; k < words * kWordBytes; ++k) steps[k] = call.a[place(row, k)] - call.zero;
    for (int64_t column = 0; column < columns; ++column) {
      const int32_t expected = plain_sum(call.weights, words, column, [&](int64_t k) { return steps[k]; });
      bench.expect(call.out.data[row * call.out.stride + column] == expected, row * columns + column);
    }
  }
}

void check_one_byte_depthwise(Bench& bench, kernels::Extension extension, int64_t channels, int64_t words,
                              int64_t stride) {
  const int64_t pixels = 1 + bench.random_bits() % 9;
  bench.start("byte depthwise of {} pixels, {} channels, {} words and stride {}, with extension {}",
              {pixels, channels, words, stride, static_cast<int>(extension)});
  const int64_t whole_pixels =
      (pixels + kernels::kDepthwisePixels - 1) / kernels::kDepthwisePixels * kernels::kDepthwisePixels;
  const std::span<int32_t> offsets = bench.array<int32_t>(words);
  for (int64_t word = 0; word < words; ++word) offsets[word] = static_cast<int32_t>(word * channels);
  kernels::ByteDepthwise call = {.extension = extension,
                                 .pixels = pixels,
                                 .pixel_step = stride * channels,
                                 .offsets = offsets.data(),
                                 .words = words,
                                 .zero = random_level(bench)};
  call.patch = random_levels(
                   bench, ((whole_pixels - 1) * call.pixel_step + offsets.back() + whole_panels(channels)) * kWordBytes)
                   .data();
  call.weights = random_weights(bench, channels, words);
  call.out = {bench.array<int32_t>(whole_pixels * whole_panels(channels)).data(), whole_panels(channels)};

  bench.set.byte_depthwise(call);
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int32_t expected = plain_sum(call.weights, words, channel, [&](int64_t k) {
        return call.patch[(offsets[k / kWordBytes] + pixel * call.pixel_step + channel) * kWordBytes + k % kWordBytes] -
               call.zero;
      });
      bench.expect(call.out.data[pixel * call.out.stride + channel] == expected, pixel * channels + channel);
    }
  }
}

}  // namespace

void check_byte_products(Bench& bench) {
  for (int number = 0; number <= static_cast<int>(bench.extension); ++number) {
    const auto extension = static_cast<kernels::Extension>(number);
    check_one_byte_gemm(bench, extension, 4, 140, 1);
    for (const int64_t columns : {3, 16, 29, 41, 70}) {
      // Each kind of last tile, alone and behind whole ones.
      for (const int64_t rows : {1, 2, 3, 4, 5, 7, 9, 10, 14, 17}) {
        for (const int64_t words : {1, 5, 9}) check_one_byte_gemm(bench, extension, rows, columns, words);
      }
      for (int repeat = 0; repeat < 2; ++repeat) check_one_byte_gemm(bench, extension, 7, columns, kLongestSegment);
      for (const int64_t words : {1, 3, 3, 3, 10}) {
        for (const int64_t stride : {1, 2, 3}) check_one_byte_depthwise(bench, extension, columns, words, stride);
      }
    }
  }
}

}  // namespace sennet::selftest
