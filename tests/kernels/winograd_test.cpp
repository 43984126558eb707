#include <cmath>

#include "each_set.h"

namespace sennet::test {
namespace {

using kernels::kPanel;

/// A convolution with padding that keeps the size. The weights are [panel][input][taps][taps][kPanel].
struct Convolution {
  int m, taps;
  int64_t height, width, inputs, outputs;
  bool finishes;

  int side = m + taps - 1, area = taps * taps;
  int64_t panels = (outputs + kPanel - 1) / kPanel, out_stride = outputs + 1;
  Floats x = random_floats(height * width * inputs, 1), weights = random_floats(panels * inputs * area * kPanel, 2);
  Floats bias = random_floats(outputs, 3), residual = random_floats(height * width * outputs, 4);
  kernels::Finish finish = {nullptr, outputs, finishes, -1.5f, 2.0f};

  std::vector<Exact> expected() const {
    // The transforms mix a whole tile, so the error follows the typical size of a sum and not each sum's own terms.
    // With values up to 1, this is 8 roundings of that size for F(2, 3), and 32 for the others.
    const double error = (side == 4 ? 8 : 32) * 0x1p-24 * std::sqrt(static_cast<double>(area * inputs));
    std::vector<Exact> result(extent(height * width, out_stride, outputs));
    for (int64_t pixel = 0; pixel < height * width; ++pixel) {
      for (int64_t o = 0; o < outputs; ++o) {
        Sum sum;
        sum.add(bias[o]);
        if (finishes) sum.add(residual[pixel * outputs + o]);
        for (int tap = 0; tap < area; ++tap) {
          const int64_t row = pixel / width + tap / taps - taps / 2;
          const int64_t column = pixel % width + tap % taps - taps / 2;
          if (row < 0 || row >= height || column < 0 || column >= width) continue;
          for (int64_t i = 0; i < inputs; ++i) {
            sum.add(double{x[(row * width + column) * inputs + i]} *
                    weights[((o / kPanel * inputs + i) * area + tap) * kPanel + o % kPanel]);
          }
        }
        result[pixel * out_stride + o] = {sum.clamped(finish).value, error};
      }
    }
    return result;
  }

  std::span<const float> operator()(const kernels::Kernels& set, Buffers& buffers) const {
    const int64_t weight_stride = panels * inputs * kPanel;
    const int64_t product_stride = panels * kPanel;
    const int64_t out_size = extent(height * width, out_stride, outputs);
    const float* image = buffers.copy(x);
    const float* biases = buffers.copy(bias);
    const float* residuals = buffers.copy(residual);
    float* filters = buffers.copy(Floats(side * side * weight_stride));
    float* tile = buffers.copy(Floats(side * side * inputs));
    float* products = buffers.copy(Floats(side * side * product_stride));
    float* out = buffers.copy(Floats(out_size, kUntouched));
    set.winograd_weights({m, side, panels * inputs, buffers.copy(weights), kernels::WeightType::float32, kPanel,
                          area * kPanel, filters, weight_stride});

    for (int64_t top = 0; top < height; top += m) {
      for (int64_t left = 0; left < width; left += m) {
        const float* rows[6];
        int64_t columns[6];
        for (int64_t i = 0; i < side; ++i) {
          const int64_t row = top + i - taps / 2;
          const int64_t column = left + i - taps / 2;
          rows[i] = row >= 0 && row < height ? image + row * width * inputs : nullptr;
          columns[i] = column >= 0 && column < width ? column * inputs : -1;
        }
        set.winograd_input({side, inputs, rows, columns, tile, inputs});
        for (int64_t position = 0; position < side * side; ++position) {
          set.gemm({.rows = 1,
                    .columns = outputs,
                    .depth = inputs,
                    .a = tile + position * inputs,
                    .weights = filters + position * weight_stride,
                    .panel_stride = inputs * kPanel,
                    .out = products + position * product_stride});
        }
        kernels::Finish own = finish;
        if (finishes) own.residual = residuals + (top * width + left) * outputs;
        const auto inside = [&](int64_t left_over) { return static_cast<int>(std::min<int64_t>(m, left_over)); };
        set.winograd_output({m, side, outputs, products, product_stride, biases, own, inside(height - top),
                             inside(width - left), width, out + (top * width + left) * out_stride, out_stride});
      }
    }
    return {out, static_cast<size_t>(out_size)};
  }

  void check() const {
    INFO("F(", m, ", ", taps, "), ", height, " x ", width, ", ", inputs, " to ", outputs, " channels");
    check_each_set(expected(), *this);
  }
};

TEST_CASE("winograd: the three transforms make a convolution") {
  for (const auto& [m, taps] : {std::pair(2, 3), std::pair(4, 3), std::pair(2, 5)}) {
    for (const int side : {1, 2, 3, 4, 5, 9, 10}) Convolution{m, taps, side, 11 - side, 5, 7, side % 2 == 0}.check();
    Convolution{m, taps, 10, 10, 17, 9, true}.check();
    for (const int channels : {1, 3, 4, 8, 9, 15, 16, 17, 33}) {
      Convolution{m, taps, 5, 6, channels, 34 - channels, channels % 2 == 0}.check();
    }
  }
}

}  // namespace
}  // namespace sennet::test
