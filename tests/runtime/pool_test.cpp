#include <doctest/doctest.h>

#include <cmath>

#include "networks.h"

// Each way in which a Pool fills its vectors or cuts its windows, against ONNX's formulas.
namespace sennet::test {
namespace {

struct PoolShape {
  int64_t channels, height, width, taps, stride, pad;

  int64_t outputs(int64_t size) const { return (size + 2 * pad - taps) / stride + 1; }
};

/// The maxima, their indices, and the averages without and with the padding.
Tensors pooled_by_formula(const PoolShape& shape, const Tensor& image) {
  const std::vector<float> x = image.values();
  const Shape out = {image.shape[0], shape.channels, shape.outputs(shape.height), shape.outputs(shape.width)};
  std::vector<float> maxima;
  std::vector<int64_t> indices;
  std::vector<float> means;
  std::vector<float> padded_means;
  for (int64_t i = 0; i < out.count(); ++i) {
    const int64_t top = i / out[3] % out[2] * shape.stride - shape.pad;
    const int64_t left = i % out[3] * shape.stride - shape.pad;
    int64_t best = -1;
    float sum = 0;
    float count = 0;
    for (int64_t row = std::max<int64_t>(top, 0); row < std::min(top + shape.taps, shape.height); ++row) {
      for (int64_t column = std::max<int64_t>(left, 0); column < std::min(left + shape.taps, shape.width); ++column) {
        const int64_t at = (i / (out[2] * out[3]) * shape.height + row) * shape.width + column;
        if (best < 0 || x[at] > x[best]) best = at;
        sum += x[at];
        ++count;
      }
    }
    maxima.push_back(x[best]);
    indices.push_back(best);
    means.push_back(sum / count);
    padded_means.push_back(sum / static_cast<float>(shape.taps * shape.taps));
  }
  return {floats(out, maxima), ints(out, indices), floats(out, means), floats(out, padded_means)};
}

std::string attributes_of(const PoolShape& shape) {
  const auto twice = [](int64_t number) { return std::to_string(number) + ',' + std::to_string(number); };
  return "kernel_shape=[" + twice(shape.taps) + "], strides=[" + twice(shape.stride) + "], pads=[" + twice(shape.pad) +
         ',' + twice(shape.pad) + ']';
}

/// The bits must be those of a sum by row and column, with channels first and with channels last.
void check_pools(const PoolShape& shape, int64_t batch) {
  const std::string attributes = attributes_of(shape);
  INFO(shape.channels, " x ", shape.height, " x ", shape.width, ", ", attributes);
  const Tensors inputs = {random_tensor({batch, shape.channels, shape.height, shape.width}, 1)};
  const Tensors expected = pooled_by_formula(shape, inputs[0]);
  const struct {
    std::string node;
    Tensors results;
  } pools[] = {
      {"y = MaxPool<" + attributes + ">(x)", {expected[0]}},
      {"y, at = MaxPool<" + attributes + ">(x)", {expected[0], expected[1]}},
      {"y = AveragePool<" + attributes + ">(x)", {expected[2]}},
      {"y = AveragePool<count_include_pad=1, " + attributes + ">(x)", {expected[3]}},
  };
  for (const auto& pool : pools) {
    Onnx onnx;
    onnx.input("x", inputs[0].shape).nodes(pool.node).outputs(pool.results.size() == 1 ? "y" : "y, at");
    for (const bool optimizes : {false, true}) {
      INFO(pool.node, ", optimized: ", optimizes);
      CHECK(run(imported(onnx, {.optimize = optimizes}), inputs) == pool.results);
    }
  }
}

TEST_CASE("pool: few and many channels, at each stride") {
  for (const int64_t channels : {1, 3, 5, 16}) {
    check_pools({channels, 9, 37, 3, 1, 1}, 2);
    check_pools({channels, 11, 35, 2, 2, 0}, 1);
    check_pools({channels, 12, 49, 5, 3, 2}, 1);
  }
  // A row that is pooled in pieces, and one that is narrower than the window.
  check_pools({1, 13, 700, 3, 2, 1}, 1);
  check_pools({2, 9, 2, 3, 1, 1}, 1);
}

TEST_CASE("pool: a very large window is cut into steps") {
  check_pools({3, 230, 240, 220, 30, 10}, 1);
  check_pools({130, 52, 53, 52, 1, 0}, 1);

  const Model model = imported(Onnx("(float[1,1,300000] x) => (y) { y = AveragePool<kernel_shape=[300000]>(x) }"));
  const Tensors ones = {floats({1, 1, 300000}, {1})};
  Worker worker = must(Worker::create(model));
  set_inputs(worker, ones);
  CHECK(run_in_steps(worker, Budget::of_work(1)) > 10);
  CHECK(outputs_of(worker, model)[0] == floats({1, 1, 1}, {1}));
}

TEST_CASE("pool: an image with channels first is not transposed, unless its rows are short or a Conv follows") {
  const auto transposes = [](const char* image, const char* result) {
    const std::string pool = " x) => (y) { p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) y = ";
    return count_layers(imported(Onnx(std::string("(float") + image + pool + result + " }")), "Transpose");
  };
  CHECK(transposes("[N,3,H,W]", "Relu(p)") == 0);
  CHECK(transposes("[1,32,64,64]", "Relu(p)") == 0);
  CHECK(transposes("[1,32,8,8]", "Relu(p)") == 2);
  CHECK(transposes("[1,3,64,64]", "Conv(p, random[16,3,3,3])") == 2);
}

}  // namespace
}  // namespace sennet::test
