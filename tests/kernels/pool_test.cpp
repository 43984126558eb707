#include <cmath>

#include "each_set.h"

namespace sennet::test {
namespace {

void check(kernels::Pool p, const Floats& x) {
  INFO(p.channels, " channels, takes_max ", p.takes_max);
  std::vector<Exact> expected(extent(p.pixels, p.out_stride, p.channels));
  for (int64_t pixel = 0; pixel < p.pixels; ++pixel) {
    for (int64_t c = 0; c < p.channels; ++c) {
      Sum mean;
      double largest = -INFINITY;
      for (int64_t i = 0; i < p.counts[0] * p.counts[1] * p.counts[2]; ++i) {
        const double value = x[pixel * p.pixel_step + i / p.counts[2] / p.counts[1] * p.steps[0] +
                               i / p.counts[2] % p.counts[1] * p.steps[1] + i % p.counts[2] * p.steps[2] + c];
        mean.add(value / p.divisor);
        largest = std::fmax(largest, value);
      }
      expected[pixel * p.out_stride + c] = p.takes_max ? Exact{largest} : mean.result();
    }
  }
  check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
    p.x = buffers.copy(x);
    p.out = buffers.copy(Floats(expected.size(), kUntouched));
    set.pool(p);
    return std::span(p.out, expected.size());
  });
}

TEST_CASE("pool: channel counts around the tile edges") {
  for (const bool takes_max : {false, true}) {
    for (const int64_t c : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 96, 113, 149}) {
      // Three windows of 2 x 2 x 3, two pixels apart, fill a volume of 2 x 2 x 7.
      check({3, c, nullptr, 2 * c, {2, 2, 3}, {14 * c, 7 * c, c}, takes_max, 13, nullptr, c + 2},
            random_floats(28 * c, c));
      check({7, c, nullptr, c, {1, 2, 2}, {0, 8 * c, c}, takes_max, 4, nullptr, c + 1}, random_floats(16 * c, c));
      check({1, c, nullptr, c, {1, 1, 1}, {0, 0, 0}, takes_max, 1, nullptr, c}, random_floats(c, c));
    }
  }
}

TEST_CASE("pool: the maximum skips NaN, and the mean keeps it") {
  const Floats x = {NAN, -1,  -INFINITY, INFINITY,  0.0f,  NAN,  //
                    -2,  NAN, -INFINITY, -INFINITY, -0.0f, NAN};
  for (const bool takes_max : {false, true})
    check({1, 6, nullptr, 0, {1, 1, 2}, {0, 0, 6}, takes_max, 2, nullptr, 6}, x);
}

}  // namespace
}  // namespace sennet::test
