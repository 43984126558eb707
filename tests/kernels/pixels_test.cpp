#include <algorithm>
#include <cmath>

#include "each_set.h"

// The texture tests cover these through the public API, but only on the sets that the CPU has.
namespace sennet::test {
namespace {

using kernels::kPixelRun;
using kernels::PixelPlane;

PixelPlane random_plane(uint64_t seed) {
  PixelPlane plane;
  std::ranges::copy(random_floats(kPixelRun, seed, -0.2f, 1.2f), plane.values);
  return plane;
}

TEST_CASE("pixels: every byte unpacks to its share of 255, and packs again") {
  std::vector<int32_t> words(kPixelRun);
  const auto level = [](int pixel, int channel) { return (pixel + 77 * channel) % 256; };
  for (int i = 0; i < 4 * kPixelRun; ++i) words[i / 4] |= level(i / 4, i % 4) << i % 4 * 8;
  for (const NamedKernels& set : kernel_sets()) {
    INFO(set.name);
    PixelPlane planes[4];
    set.table->pixels->unpack(words.data(), 4, kPixelRun, planes);
    for (int i = 0; i < 4 * kPixelRun; ++i) CHECK(planes[i % 4].values[i / 4] == level(i / 4, i % 4) / 255.0f);
    std::vector<int32_t> packed(kPixelRun);
    kernels::PixelPaint paint = {.count = kPixelRun,
                                 .rows = 1,
                                 .upper = planes,
                                 .channels = 4,
                                 .planes = {0, 1, 2, 3},
                                 .weights = {1, 1, 1, 1},
                                 .pixel_bytes = 4,
                                 .out = reinterpret_cast<uint8_t*>(packed.data())};
    set.table->pixels->paint(paint);
    CHECK(packed == words);

    const PixelPlane extremes = {{NAN, -1, 2, INFINITY, 0.499f}};
    paint.upper = &extremes;
    paint.channels = 1;
    paint.pixel_bytes = 1;
    set.table->pixels->paint(paint);
    CHECK(std::vector<int>(paint.out, paint.out + 5) == std::vector{0, 0, 255, 255, 127});
  }
}

TEST_CASE("pixels: blends and weighted sums are never fused") {
  const PixelPlane in[] = {random_plane(1), random_plane(2), random_plane(3)};
  const float weights[] = {0.3f, 0.59f, 0.11f};
  for (const NamedKernels& set : kernel_sets()) {
    INFO(set.name);
    PixelPlane each;
    PixelPlane all;
    PixelPlane weighed;
    set.table->pixels->blend_each(in[0], in[1], in[2], kPixelRun, each);
    set.table->pixels->blend(in[0], in[1], 0.3f, kPixelRun, all);
    set.table->pixels->weigh(in, weights, 3, -0.5f, kPixelRun, weighed);
    for (int i = 0; i < kPixelRun; ++i) {
      const float a = in[0].values[i];
      const float b = in[1].values[i];
      const float c = in[2].values[i];
      CHECK(each.values[i] == a + (b - a) * c);
      CHECK(all.values[i] == a + (b - a) * 0.3f);
      CHECK(weighed.values[i] == a * weights[0] - 0.5f + b * weights[1] + c * weights[2]);
    }
  }
}

}  // namespace
}  // namespace sennet::test
