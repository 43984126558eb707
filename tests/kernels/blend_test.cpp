#include "each_set.h"

namespace sennet::test {
namespace {

TEST_CASE("blend: tap and channel counts around the tile edges") {
  constexpr int64_t kCount = 5, kPixels = 7;
  for (const int64_t taps : {1, 2, 3, 4, 9}) {
    for (const int64_t channels : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33}) {
      INFO(taps, " taps, ", channels, " channels");
      const int64_t stride = channels + 2;
      const Floats x = random_floats(extent(kPixels, stride, channels), 1), weights = random_floats(kCount * taps, 2);
      std::vector<int32_t> indices(kCount * taps);
      for (size_t i = 0; i < indices.size(); ++i) indices[i] = static_cast<int32_t>(i * 3 % kPixels);

      std::vector<Exact> expected;
      for (int64_t i = 0; i < kCount * channels; ++i) {
        Sum sum;
        for (int64_t t = i / channels * taps; t < (i / channels + 1) * taps; ++t) {
          sum.add(double{weights[t]} * x[indices[t] * stride + i % channels]);
        }
        expected.push_back(sum.result());
      }
      check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
        float* out = buffers.copy(Floats(expected.size(), kUntouched));
        set.blend({kCount, taps, channels, buffers.copy(x), stride, buffers.copy(indices), buffers.copy(weights), out});
        return std::span(out, expected.size());
      });
    }
  }
}

}  // namespace
}  // namespace sennet::test
