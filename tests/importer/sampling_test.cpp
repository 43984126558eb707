#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/models.h"

// GridSample, RoiAlign, Resize and the scatters, at sizes where they work in several lists, tiles or rounds.
namespace sennet::test {
namespace {

/// Of a plane of `width` columns, with zeros all around it.
double bilinear_with_zeros(const float* plane, int height, int width, double y, double x) {
  double sum = 0;
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      sum +=
          plane[row * width + column] * std::max(1 - std::abs(y - row), 0.0) * std::max(1 - std::abs(x - column), 0.0);
    }
  }
  return sum;
}

TEST_CASE("sampling: a grid whose points lie inside, on the edge and outside") {
  constexpr int kPoints = 700;
  const Tensors inputs = {random_tensor({2, 3, 5, 7}, 1), random_tensor({2, 1, kPoints, 2}, 2, -1.3f, 1.3f)};
  const std::vector<float> image = inputs[0].values();
  const std::vector<float> grid = inputs[1].values();
  for (const bool clamps : {false, true}) {
    std::vector<float> expected;
    for (int i = 0; i < 2 * 3 * kPoints; ++i) {
      const float* point = &grid[(i / (3 * kPoints) * kPoints + i % kPoints) * 2];
      const double x = ((point[0] + 1.0) * 7 - 1) / 2;
      const double y = ((point[1] + 1.0) * 5 - 1) / 2;
      expected.push_back(static_cast<float>(bilinear_with_zeros(
          &image[i / kPoints * 35], 5, 7, clamps ? std::clamp(y, 0.0, 4.0) : y, clamps ? std::clamp(x, 0.0, 6.0) : x)));
    }
    Onnx onnx("(float[2,3,5,7] x, float[2,1,700,2] grid) => (y) {}");
    onnx.nodes(clamps ? "y = GridSample<padding_mode=\"border\">(x, grid)" : "y = GridSample(x, grid)");
    CHECK(difference(run(imported(onnx), inputs)[0], floats({2, 3, 1, kPoints}, expected)) == "");
  }
}

TEST_CASE("sampling: Resize gives one long line what it gives each of two") {
  const Tensor two = random_tensor({2, 61, 9}, 1);
  for (const std::string mode : {"nearest", "linear", "cubic"}) {
    INFO(mode);
    const Model model =
        imported(Onnx("(float[N,61,9] x) => (y) { y = Resize<mode=\"" + mode + "\">(x, _, [1.0,300,1]) }"));
    const Tensor alone = run(model, {two.rows(1, 1)})[0];
    CHECK(alone == run(model, {two})[0].rows(1, 1));
    // The middle of each 300 outputs lies next to its input.
    const std::vector<float> outputs = alone.values();
    const std::vector<float> inputs = two.rows(1, 1).values();
    for (int i = 0; i < 61; ++i) CHECK(std::abs(outputs[(300 * i + 150) * 9 + 4] - inputs[i * 9 + 4]) < 0.01f);
  }
}

TEST_CASE("sampling: RoiAlign with few samples in a cell, and with more than one list holds") {
  constexpr int kPlanes = 70;
  const Tensor x = random_tensor({1, kPlanes, 6, 6}, 3);
  const std::vector<float> image = x.values();
  for (const int samples : {1, 3, 17}) {
    // The box reaches from 0.5 to 4.5, in two cells along each axis.
    std::vector<float> averages;
    std::vector<float> maxima;
    for (int cell = 0; cell < 4 * kPlanes; ++cell) {
      double sum = 0;
      double most = -INFINITY;
      for (int i = 0; i < 4 * samples * samples; ++i) {
        const int sample_row = i / 4 / samples;
        const double y = 0.5 + 2 * (cell / 2 % 2 + (sample_row + 0.5) / samples);
        const double at = 0.5 + 2 * (cell % 2 + (i / 4 % samples + 0.5) / samples);
        const int row = static_cast<int>(y) + i / 2 % 2;
        const int column = static_cast<int>(at) + i % 2;
        const double share =
            image[cell / 4 * 36 + row * 6 + column] * (1 - std::abs(y - row)) * (1 - std::abs(at - column));
        sum += share;
        most = std::max(most, share);
      }
      averages.push_back(static_cast<float>(sum / (samples * samples)));
      maxima.push_back(static_cast<float>(most));
    }
    const std::string rest = "output_height=2, output_width=2, sampling_ratio=" + std::to_string(samples) +
                             ">(x, float[1,4]{1,1,5,5}, [0])\n";
    const Onnx onnx("(float[1,70,6,6] x) => (y, z) { y = RoiAlign<" + rest + "z = RoiAlign<mode=\"max\", " + rest +
                    "}");
    CHECK(difference(run(imported(onnx), {x}),
                     {floats({1, kPlanes, 2, 2}, averages), floats({1, kPlanes, 2, 2}, maxima)}) == "");
  }
}

TEST_CASE("sampling: GatherElements and ScatterElements along each axis, with fewer indices than elements") {
  const Shape data = {9, 40, 50};
  const Shape listed = {7, 33, 41};
  const Tensor x = random_tensor(data, 4);
  const Tensor updates = random_tensor(listed, 5);
  const std::vector<float> values = x.values();
  const std::vector<float> added = updates.values();
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<int64_t> indices;
    std::vector<float> gathered;
    std::vector<float> sums = values;
    for (int64_t i = 0; i < listed.count(); ++i) {
      indices.push_back(i * 7919 % (2 * data[axis]) - data[axis]);
      int64_t at[] = {i / 41 / 33, i / 41 % 33, i % 41};
      at[axis] = (indices.back() + data[axis]) % data[axis];
      const int64_t position = (at[0] * 40 + at[1]) * 50 + at[2];
      gathered.push_back(values[position]);
      sums[position] += added[i];
    }
    const std::string along = "axis=" + std::to_string(axis);
    Onnx onnx("(float[9,40,50] x, int64[7,33,41] i, int64[7,33,41] j, float[7,33,41] u) => (y, z) {}", 18);
    onnx.nodes("y = GatherElements<" + along + ">(x, i)");
    onnx.nodes("z = ScatterElements<reduction=\"add\", " + along + ">(x, j, u)");
    CHECK(difference(run(imported(onnx), {x, ints(listed, indices), ints(listed, indices), updates}),
                     {floats(listed, gathered), floats(data, sums)}, {0, 0}) == "");
  }
}

TEST_CASE("sampling: ScatterND applies its updates in order, also where it cuts their rows") {
  for (const int64_t length : {1, 3, 7, 9001}) {
    const Tensor x = random_tensor({3, length}, 6);
    const Tensor updates = random_tensor({3, length}, 7);
    const std::vector<float> given = updates.values();
    std::vector<float> replaced = x.values();
    std::vector<float> products = replaced;
    constexpr int64_t kRows[] = {2, 0, 2};
    for (int64_t i = 0; i < 3 * length; ++i) {
      replaced[kRows[i / length] * length + i % length] = given[i];
      products[kRows[i / length] * length + i % length] *= given[i];
    }
    Onnx onnx("(int64[3,1] i) => (y, z) {}", 18);
    onnx.input("x", x.shape)
        .input("u", x.shape)
        .nodes("y = ScatterND(x, i, u) z = ScatterND<reduction=\"mul\">(x, i, u)");
    CHECK(difference(run(imported(onnx), {ints({3, 1}, {2, 0, -1}), x, updates}),
                     {floats(x.shape, replaced), floats(x.shape, products)}, {0, 0}) == "");
  }
}

}  // namespace
}  // namespace sennet::test
