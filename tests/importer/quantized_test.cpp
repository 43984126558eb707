#include <doctest/doctest.h>

#include "support/models.h"

namespace sennet::test {
namespace {

/// In [low, high].
Tensor random_levels(const Shape& shape, DataType type, uint64_t seed, int low, int high) {
  std::vector<int64_t> levels = random_tensor(shape, seed, 0, static_cast<float>(high - low + 1)).values<int64_t>();
  for (int64_t& level : levels) level += low;
  return ints(shape, levels).cast(type);
}

/// (a - a_zero) (b - b_zero), wrapping as int32 does.
Tensor plain_product(const Tensor& a, int a_zero, const Tensor& b, int b_zero) {
  const int64_t rows = a.shape[0];
  const int64_t depth = a.shape[1];
  const int64_t columns = b.shape[1];
  const std::vector<int64_t> x = a.values<int64_t>();
  const std::vector<int64_t> w = b.values<int64_t>();
  std::vector<int64_t> y(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    for (int64_t k = 0; k < depth; ++k)
      y[i] += (x[i / columns * depth + k] - a_zero) * (w[k * columns + i % columns] - b_zero);
  }
  return ints({rows, columns}, y).cast(DataType::int32);
}

TEST_CASE("MatMulInteger is exact at any depth") {
  for (const int64_t depth : {1, 258, 259, 700, 4200, 9000, 70000, 300000}) {
    CAPTURE(depth);
    // Large factors of one sign take the sums far past 2^24.
    const Tensor a = random_levels({2, depth}, DataType::uint8, 1, 200, 255);
    const Tensor b = random_levels({depth, 3}, DataType::int8, 2, -128, -90);
    const Tensor expected = plain_product(a, 1, b, 127);
    const std::string node = "y = MatMulInteger(a, b, uint8{1}, int8{127})";

    Onnx onnx;
    onnx.input("a", a.shape, a.type).outputs("y").nodes(node);
    CHECK(difference(run(imported(Onnx(onnx).constant("b", b)), {a})[0], expected) == "");
    CHECK(difference(run(imported(onnx.input("b", b.shape, b.type)), {a, b})[0], expected) == "");
    if (depth > 1 << 16) continue;
    const Model dynamic = imported(Onnx("(uint8[M,K] a, int8[K,N] b) => (y) {" + node + "}"));
    CHECK(difference(run(dynamic, {a, b})[0], expected) == "");
  }
}

TEST_CASE("ConvInteger is exact, and pads with the zero point") {
  constexpr int64_t kSide = 8;
  constexpr int64_t kFilters = 16;
  constexpr int64_t kZero = 3;
  for (const int64_t channels : {16, 64, 1100}) {
    CAPTURE(channels);
    const Tensor image = random_levels({1, channels, kSide, kSide}, DataType::uint8, 3, 180, 255);
    const Tensor filters = random_levels({kFilters, channels, 3, 3}, DataType::uint8, 4, 150, 255);
    const std::vector<int64_t> x = image.values<int64_t>();
    const std::vector<int64_t> w = filters.values<int64_t>();
    std::vector<int64_t> sums(kFilters * kSide * kSide);
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      for (int64_t tap = 0; tap < 9; ++tap) {
        const int64_t filter = i / (kSide * kSide);
        const int64_t row = i / kSide % kSide + tap / 3 - 1;
        const int64_t column = i % kSide + tap % 3 - 1;
        if (row < 0 || row >= kSide || column < 0 || column >= kSide) continue;
        for (int64_t c = 0; c < channels; ++c) {
          sums[i] += (x[(c * kSide + row) * kSide + column] - kZero) * w[(filter * channels + c) * 9 + tap];
        }
      }
    }
    const Tensor expected = ints({1, kFilters, kSide, kSide}, sums).cast(DataType::int32);

    Onnx onnx;
    onnx.input("x", image.shape, image.type).outputs("y").nodes("y = ConvInteger<pads=[1,1,1,1]>(x, w, uint8{3})");
    CHECK(difference(run(imported(Onnx(onnx).constant("w", filters)), {image})[0], expected) == "");
    CHECK(difference(run(imported(onnx.input("w", filters.shape, filters.type)), {image, filters})[0], expected) == "");
  }
}

TEST_CASE("QLinearConv adds a bias that float32 cannot hold before it rounds") {
  // 255 x 255 x 300 is 19507500, and the bias leaves 7 of it.
  const Model model = imported(Onnx(R"((uint8[1,300,1,1] x) => (y) {
    y = QLinearConv(x, 1.0, uint8{0}, uint8[1,300,1,1]{255}, 1.0, uint8{0}, 1.0, uint8{0}, int32[1]{-19507493})
  })"));
  CHECK(run(model, {ints({1, 300, 1, 1}, {255}).cast(DataType::uint8)})[0].values<int>() == std::vector{7});
}

TEST_CASE("QuantizeLinear rounds ties to even before it adds the zero point, and saturates") {
  const Model model = imported(Onnx("(float[6] x) => (y) { y = QuantizeLinear(x, 2.0, int8{1}) }"));
  CHECK(run(model, {floats({6}, {1, 3, 5, -1, 1e30f, -1e30f})})[0].values<int>() == std::vector{1, 3, 3, 1, 127, -128});
}

TEST_CASE("a chain of quantized operators runs without casts") {
  const Model model = imported(Onnx(R"((float[1,4,6,6] x) => (y) {
    q = QuantizeLinear(x, 0.01, uint8{128})
    a = QLinearConv(q, 0.01, uint8{128}, int8[4,4,1,1]{3}, 0.1, int8{0}, 0.02, uint8{100})
    b = QLinearConv(a, 0.02, uint8{100}, int8[4,4,1,1]{-2}, 0.1, int8{0}, 0.02, uint8{90})
    s = com.microsoft.QLinearAdd(a, 0.02, uint8{100}, b, 0.02, uint8{90}, 0.03, uint8{120})
    y = DequantizeLinear(s, 0.03, uint8{120})
  })"));
  CHECK(count_layers(model, "Cast") == 0);
  CHECK(count_layers(model, "QuantizedConv") == 2);
}

TEST_CASE("malformed quantized nodes are errors") {
  for (const std::string node : {
           "QuantizeLinear(x, float[4]{1})",
           "QuantizeLinear<axis=2>(x, float[3]{1})",
           "QuantizeLinear<block_size=2>(x, float[2,3]{1})",
           "QuantizeLinear<block_size=-1>(x, 1.0)",
           "QuantizeLinear<output_dtype=3>(x, 1.0, uint8{0})",
           "QuantizeLinear<output_dtype=1>(x, 1.0)",
           "DequantizeLinear(x, 1.0)",
           "DequantizeLinear(q)",
           "MatMulInteger(q, q)",
           "MatMulInteger(x, uint8[3,2]{1})",
           "ConvInteger(q, q)",
           "com.microsoft.QLinearConcat<axis=0>(1.0, uint8{0}, q, 1.0)",
           "com.microsoft.QLinearGlobalAveragePool(q, 1.0, uint8{0}, 1.0, uint8{0})",
       }) {
    CAPTURE(node);
    CHECK(try_import(Onnx("(float[2,3] x, uint8[2,3] q) => (y) { y = " + node + "}", 21)).status().code() ==
          ErrorCode::invalid_model);
  }
}

}  // namespace
}  // namespace sennet::test
