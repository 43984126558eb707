#include "each_set.h"

namespace sennet::test {
namespace {

struct Row {
  int64_t pixels, channels, taps, stride, dilation, pad, planes = 1, rows = 2;
};

void check(const Row& row, bool clamps) {
  INFO(row.pixels, " pixels, ", row.channels, " channels, ", row.taps, " taps, stride ", row.stride, ", dilation ",
       row.dilation, ", pad ", row.pad);
  kernels::Depthwise d = {.pixels = row.pixels, .channels = row.channels, .taps = row.taps};
  d.first_column = -row.pad;
  d.stride = row.stride;
  d.dilation = row.dilation;
  d.width = std::max<int64_t>(1, (row.pixels - 1) * row.stride + (row.taps - 1) * row.dilation + 1 - 2 * row.pad);
  d.column_step = d.out_stride = row.channels + 1;
  d.tap_weight_step = row.channels;
  d.rows = {row.rows, d.width * d.column_step, row.taps * row.channels};
  d.planes = {row.planes, row.rows * d.rows.x_step, row.rows * d.rows.weight_step};
  d.finish = {.clamps = clamps, .low = -0.5f, .high = 0.75f};
  const Floats x = random_floats(extent(row.planes * row.rows * d.width, d.column_step, row.channels), 1);
  const Floats weights = random_floats(row.planes * d.planes.weight_step, 2), bias = random_floats(row.channels, 3);

  std::vector<Exact> expected(extent(row.pixels, d.out_stride, row.channels));
  for (int64_t pixel = 0; pixel < row.pixels; ++pixel) {
    for (int64_t c = 0; c < row.channels; ++c) {
      Sum sum;
      sum.add(bias[c]);
      for (int64_t line = 0; line < row.planes * row.rows; ++line) {
        for (int64_t tap = 0; tap < row.taps; ++tap) {
          const int64_t column = pixel * row.stride + tap * row.dilation - row.pad;
          if (column < 0 || column >= d.width) continue;
          sum.add(double{x[(line * d.width + column) * d.column_step + c]} *
                  weights[(line * row.taps + tap) * row.channels + c]);
        }
      }
      expected[pixel * d.out_stride + c] = sum.clamped(d.finish);
    }
  }
  check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
    d.x = buffers.copy(x);
    d.weights = buffers.copy(weights);
    d.bias = buffers.copy(bias);
    d.out = buffers.copy(Floats(expected.size(), kUntouched));
    set.depthwise(d);
    return std::span(d.out, expected.size());
  });
}

TEST_CASE("depthwise: each window at sizes around the tile edges") {
  int turn = 0;
  for (const int taps : {1, 3, 4, 5, 7}) {
    for (const int stride : {1, 2}) {
      for (const int channels : {3, 4, 9, 16, 19}) {
        for (const int pixels : {1, 7, 8, 9, 25}) {
          ++turn;
          check({pixels, channels, taps, stride, 1, turn % 3 == 0 ? 0 : taps / 2, 1, 1 + turn / 3 % 4}, turn % 2 == 0);
        }
      }
    }
  }
}

TEST_CASE("depthwise: dilation, long strides, planes, and windows that lie wholly in the padding") {
  for (const int channels : {1, 8, 33}) {
    check({10, channels, 3, 1, 2, 2}, false);
    check({10, channels, 3, 3, 1, 1}, true);
    check({10, channels, 3, 1, 1, 1, 3, 3}, false);
    check({20, channels, 3, 1, 1, 9}, false);
    check({10, channels, 3, 1, 1, 1, 1, 0}, true);
  }
}

}  // namespace
}  // namespace sennet::test
