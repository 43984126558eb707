#include <algorithm>
#include <cmath>

#include "check_bytes.h"

// The kernels that make 8-bit levels, and those that pool, interleave or widen them.
namespace sennet::selftest {
namespace {

/// They end in every kind of tail, of a panel and of a vector of bytes.
constexpr int64_t kLevelCounts[] = {1, 2, 3, 5, 8, 13, 16, 23, 47, 64, 100};

float rounded_within(float steps, kernels::StepBounds bounds) {
  return std::clamp(std::nearbyint(steps), static_cast<float>(bounds.low), static_cast<float>(bounds.high));
}

float in_column(const kernels::ColumnFloats& list, int64_t column, float otherwise) {
  return list.data ? list.data[list.splat ? 0 : column] : otherwise;
}

/// Multiples of a quarter, so that ties are common.
kernels::ColumnFloats random_list(Bench& bench, int64_t columns, bool splat) {
  const std::span<float> list = bench.random_floats(splat ? 1 : columns, -6, 6);
  for (float& number : list) number = std::floor(number) / 4;
  return {.data = list.data(), .splat = splat};
}

kernels::LevelSource random_source(Bench& bench, int64_t rows, int64_t columns) {
  kernels::LevelSource source = {.splat = bench.random_bits() % 4 == 0, .zero = random_level(bench)};
  source.row_stride = bench.coin() ? columns : bench.random_bits() % 2 * (columns + 3);
  source.data = random_levels(bench, extent(rows, source.row_stride, source.splat ? 1 : columns)).data();
  return source;
}

float steps_in(const kernels::LevelSource& source, int64_t row, int64_t column) {
  return static_cast<float>(source.data[row * source.row_stride + (source.splat ? 0 : column)] - source.zero);
}

float rescaled(float steps, const kernels::Rescale& stage, int64_t column) {
  const kernels::ColumnFloats& scales = steps < 0 && stage.negative_scales.data ? stage.negative_scales : stage.scales;
  return rounded_within(steps * in_column(scales, column, 1) + in_column(stage.offsets, column, 0), stage.bounds);
}

uint8_t plain_level(const kernels::Requantize& call, int64_t row, int64_t column) {
  float steps = call.sums.data
                    ? rescaled(static_cast<float>(call.sums.data[row * call.sums.stride + column]), call.first, column)
                    : steps_in(call.levels, row, column);
  if (call.second.scales.data) steps = rescaled(steps, call.second, column);
  if (const kernels::Combine& stage = call.combine; stage.other.data) {
    const float other = steps_in(stage.other, row, column);
    steps = stage.multiplies ? steps * other * stage.scale + stage.offset
                             : steps * stage.scale + (other * stage.other_scale + stage.offset);
    steps = rounded_within(steps, stage.bounds);
  }
  const auto level = static_cast<uint8_t>(static_cast<int>(steps) + call.zero);
  return call.table ? call.table[level] : level;
}

/// `stages` has a bit for each of the four.
void check_one_requantize(Bench& bench, int64_t rows, int64_t columns, int stages) {
  bench.start("requantizing of {} rows and {} columns, with stages {}", {rows, columns, stages});
  kernels::Requantize call = {.rows = rows, .columns = columns, .zero = random_level(bench)};
  const kernels::StepBounds bounds = {-call.zero, UINT8_MAX - call.zero};
  const bool splat = bench.coin();
  if (stages & 1) {
    // Some are far beyond what rounding by addition serves.
    call.sums = {random_sums(bench, rows * whole_panels(columns), bench.coin() ? 300 : 1 << 29).data(),
                 whole_panels(columns)};
    call.first = {.scales = random_list(bench, columns, splat), .bounds = bounds};
    if (bench.coin()) call.first.offsets = random_list(bench, columns, splat);
  } else {
    call.levels = random_source(bench, rows, columns);
    if ((stages & 6) == 0) call.zero = call.levels.zero;
  }
  if (stages & 2) {
    call.second = {.scales = random_list(bench, columns, splat), .bounds = bounds};
    if (bench.coin()) call.second.negative_scales = random_list(bench, columns, splat);
    if (bench.coin()) call.second.offsets = random_list(bench, columns, bench.coin());
  }
  if (stages & 4) {
    call.combine = {.other = random_source(bench, rows, columns),
                    .multiplies = bench.coin(),
                    .other_scale = -0.7f,
                    .offset = 0.5f,
                    .bounds = bounds};
    call.combine.scale = call.combine.multiplies ? 0.01f : 0.5f;
  }
  if (stages & 8) call.table = random_levels(bench, UINT8_MAX + 1).data();
  call.out_stride = columns + (bench.coin() ? 0 : 2);
  const std::span<uint8_t> out = random_levels(bench, extent(rows, call.out_stride, columns));
  call.out = out.data();

  const std::span<uint8_t> expected = bench.array<uint8_t>(std::ssize(out));
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    expected[i] = i % call.out_stride < columns ? plain_level(call, i / call.out_stride, i % call.out_stride) : out[i];
  }
  bench.set.requantize(call);
  for (int64_t i = 0; i < std::ssize(out); ++i) bench.expect(out[i] == expected[i], i);
}

void check_one_scaling(Bench& bench, int64_t columns) {
  bench.start("scaling of {} sums", {columns});
  kernels::ScaleSums call = {.rows = 2, .columns = columns, .out_stride = columns + 1};
  call.sums = {random_sums(bench, call.rows * whole_panels(columns), 1 << 29).data(), whole_panels(columns)};
  if (bench.coin()) call.scales = random_list(bench, columns, bench.coin());
  if (bench.coin()) call.offsets = random_list(bench, columns, bench.coin());
  const std::span<float> out = bench.random_floats(extent(call.rows, call.out_stride, columns));
  call.out = out.data();
  const std::span<float> expected = bench.copy(out);
  for (int64_t i = 0; i < call.rows * columns; ++i) {
    const int64_t row = i / columns;
    const auto sum = static_cast<float>(call.sums.data[row * call.sums.stride + i % columns]);
    expected[row * call.out_stride + i % columns] =
        sum * in_column(call.scales, i % columns, 1) + in_column(call.offsets, i % columns, -0.0f);
  }
  bench.set.scale_sums(call);
  bench.expect_bits(out, expected);
}

void check_one_conversion(Bench& bench, int64_t count) {
  bench.start("quantizing, dequantizing and the range of {} floats", {count});
  const std::span<float> x = bench.random_floats(count, -200, 200);
  for (float& number : x) number = std::floor(number) * 0.25f;
  const bool is_finite = bench.coin();
  if (!is_finite) x[bench.random_bits() % count] = bench.coin() ? INFINITY : NAN;

  kernels::Range range = {};
  bench.set.find_range({.count = count, .x = x.data(), .out = &range});
  const auto [lowest, highest] = std::minmax_element(x.begin(), x.end());
  bench.expect(is_finite ? range.low == std::min(*lowest, 0.0f) && range.high == std::max(*highest, 0.0f)
                         : std::isnan(range.low) && std::isnan(range.high),
               0);

  const float scale = bench.coin() ? 0.5f : 0.3f;
  const int32_t zero = random_level(bench);
  const std::span<uint8_t> levels = bench.array<uint8_t>(count);
  bench.set.quantize({.count = count, .x = x.data(), .scale = scale, .zero = zero, .levels = levels.data()});
  for (int64_t i = 0; i < count; ++i) {
    const int expected =
        std::isnan(x[i]) ? 0 : static_cast<int>(rounded_within(x[i] / scale, {-zero, UINT8_MAX - zero})) + zero;
    bench.expect(levels[i] == expected, i);
  }

  const bool is_signed = bench.coin();
  const std::span<float> numbers = bench.array<float>(count);
  bench.set.dequantize({.count = count,
                        .levels = levels.data(),
                        .is_signed = is_signed,
                        .scale = scale,
                        .zero = 3,
                        .out = numbers.data()});
  for (int64_t i = 0; i < count; ++i)
    x[i] = static_cast<float>((is_signed ? static_cast<int8_t>(levels[i]) : levels[i]) - 3) * scale;
  bench.expect_bits(numbers, x);
}

void check_one_byte_pool(Bench& bench, int64_t channels, bool takes_maxima) {
  bench.start("byte pool of {} channels, {}", {channels, takes_maxima ? "maxima" : "sums"});
  constexpr int64_t kPixels = 2;
  constexpr int64_t kTaps = 8;
  const int64_t step = channels + 1;
  kernels::BytePool call = {.pixels = kPixels,
                            .channels = channels,
                            .pixel_step = step,
                            .counts = {2, 2, 2},
                            .steps = {4 * step, 2 * step, step},
                            .zero = random_level(bench),
                            .resumes = bench.coin()};
  call.x = random_levels(bench, extent(kPixels + kTaps - 1, step, channels)).data();
  call.sums = {random_sums(bench, kPixels * whole_panels(channels), 0).data(), whole_panels(channels)};
  std::fill_n(call.sums.data, kPixels * call.sums.stride, 7);
  call.maxima = takes_maxima ? bench.array<uint8_t>(kPixels * channels).data() : nullptr;
  call.maxima_stride = channels;
  bench.set.byte_pool(call);
  for (int64_t i = 0; i < kPixels * channels; ++i) {
    int largest = 0;
    int sum = call.resumes ? 7 : 0;
    for (int64_t tap = 0; tap < kTaps; ++tap) {
      const int level = call.x[(i / channels + tap) * step + i % channels];
      largest = std::max(largest, level);
      sum += level - call.zero;
    }
    bench.expect(takes_maxima ? call.maxima[i] == largest
                              : call.sums.data[i / channels * call.sums.stride + i % channels] == sum,
                 i);
  }
}

void check_one_interleave(Bench& bench, int64_t channels, int64_t gap) {
  bench.start("interleaving of {} channels with a gap of {}", {channels, gap});
  kernels::Interleave call = {
      .fill = random_level(bench), .pixels = 3, .pixel_step = channels + gap, .channels = channels};
  for (const uint8_t*& row : call.rows) {
    row = bench.random_bits() % 4 == 0 ? nullptr
                                       : random_levels(bench, extent(call.pixels, call.pixel_step, channels)).data();
  }
  const int64_t count = call.pixels * channels * kernels::kWordBytes;
  call.out = bench.array<uint8_t>(count + kernels::kInterleaveSlack).data();
  bench.set.interleave(call);
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t* row = call.rows[i % kernels::kWordBytes];
    const int64_t word = i / kernels::kWordBytes;
    bench.expect(call.out[i] == (row ? row[word / channels * call.pixel_step + word % channels] : call.fill), i);
  }
}

}  // namespace

void check_byte_levels(Bench& bench) {
  for (const int64_t count : kLevelCounts) {
    for (int stages = 0; stages < 16; ++stages) {
      for (const int64_t rows : {1, 6}) check_one_requantize(bench, rows, count, stages);
    }
    for (const bool choice : {false, true}) {
      check_one_scaling(bench, count);
      check_one_conversion(bench, count);
      check_one_byte_pool(bench, count, choice);
      check_one_interleave(bench, count, choice);
    }
  }
}

}  // namespace sennet::selftest
