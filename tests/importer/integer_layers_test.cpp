#include <doctest/doctest.h>

#include <cmath>

#include "optimized.h"

// Graphs of QuantizeLinear and DequantizeLinear around float operators. Their scales are powers of two, so the float
// layers are exact, and the integer ones must give the very same levels, ties included.
namespace sennet::test {
namespace {

/// The quantized form of a formula, as real numbers.
std::string on_grid(const std::string& formula, const std::string& scale = "0.0625",
                    const std::string& zero = "uint8{121}") {
  const std::string grid = ", " + scale + ", " + zero + ")";
  return "DequantizeLinear(QuantizeLinear(" + formula + grid + grid;
}

std::string weights(const std::string& shape, const std::string& scale = "0.0078125", const std::string& axis = "0") {
  return "DequantizeLinear<axis=" + axis + ">(Cast<to=3>(random[" + shape + "]{-127,127}), " + scale + ")";
}

std::string graph_of(const std::string& shape, const std::string& nodes) {
  return "(float[" + shape + "] input) => (y) { x = " + on_grid("input", "0.0078125") + "\n" + nodes + "}";
}

/// The layers, but for views, once the results have matched those of the float layers.
std::string integer_layers(const std::string& shape, const std::string& nodes) {
  INFO(shape, ": ", nodes);
  const Optimized optimized(graph_of(shape, nodes), 21);
  const Model plain = imported(Onnx(graph_of(shape, nodes), 21), {.optimize = false});
  const Tensors inputs = random_inputs(plain, 5, 3);
  CHECK(difference(run(optimized.model, inputs), run(plain, inputs), {.relative = 0, .absolute = 0}) == "");
  return optimized.layers();
}

bool stays_in_integers(const std::string& layers) {
  for (const char* type : {" Conv", " Dense", " MatMul", " Pool", " Reduce", "Elementwise", "ScaleBias", " Cast"}) {
    if (layers.find(type) != std::string::npos) return false;
  }
  return layers.find("Dequantize") == layers.rfind("Dequantize");
}

TEST_CASE("integers: a convolution takes on a BatchNorm, a residual and an activation, with each one's rounding") {
  const std::string conv = on_grid("Conv<pads=[1,1,1,1]>(a, " + weights("20,20,3,3") + ")");
  const std::string scaled =
      on_grid("Add(Mul(" + conv + ", Round(random[20,1,1]{-3,3})), Round(random[20,1,1]{-2,2}))", "0.125");
  const std::string nodes =
      "a = " + on_grid("Relu(Conv<strides=[2,2]>(x, " + weights("20,3,3,3") + "))", "0.015625") +
      " y = " + on_grid("Sigmoid(" + on_grid("Add(a, " + scaled + ")", "0.25") + ")", "0.00390625", "uint8{0}");
  CHECK(integer_layers("N,3,15,21", nodes) == "Quantize QuantizedConv QuantizedConv Transpose Dequantize");
}

TEST_CASE("integers: int8 activations cost no layer") {
  const std::string first = on_grid("MatMul(x, " + weights("40,24") + ")", "0.0625", "int8{-7}");
  const std::string nodes =
      "y = " + on_grid("Gemm<transB=1>(" + first + ", " + weights("9,24") + ")", "0.25", "int8{100}");
  CHECK(integer_layers("N,40", nodes) == "Quantize QuantizedDense QuantizedDense Dequantize");
}

TEST_CASE("integers: a tensor times a rounded function of itself is one table") {
  const std::string nodes = "a = " + on_grid("MatMul(x, " + weights("40,24") + ")") + " y = " +
                            on_grid("Mul(a, " + on_grid("Sigmoid(a)", "0.00390625", "uint8{0}") + ")", "0.03125");
  CHECK(integer_layers("N,40", nodes) == "Quantize QuantizedDense Dequantize");
}

TEST_CASE("integers: each layer that has an integer form gets it") {
  const std::string other = on_grid("Neg(x)", "0.015625", "uint8{64}");
  for (const std::string& formula : std::vector<std::string>{
           "MaxPool<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], ceil_mode=1>(x)",
           "AveragePool<kernel_shape=[2,2], pads=[1,0,0,1]>(x)",
           "AveragePool<kernel_shape=[2,4], pads=[1,1,1,2], count_include_pad=1>(x)",
           "GlobalAveragePool(x)",
           "ReduceMean<keepdims=0>(x, [2,3])",
           "Sub(x, " + other + ")",
           "Mul(x, " + on_grid("GlobalAveragePool(x)", "0.001953125") + ")",
           "Mul(Slice(x, [0], [1], [1]), " + other + ")",
           "Relu(Concat<axis=1>(x, " + other + "))",
           "Pad(x, [0,0,1,2,0,0,2,1])",
           "Pad<mode=\"reflect\">(x, [0,0,1,2,0,0,2,1])",
           "Resize(x, _, [1.0,1.0,2.0,3.0])",
           "DepthToSpace<blocksize=2>(x)",
           "Gather<axis=1>(x, [3,0,7])",
           "Mul(x, Tanh(Softplus(x)))",
           "MatMul(x, Transpose<perm=[0,1,3,2]>(" + other + "))",
           "ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,0]>(x, " + weights("20,5,3,3") + ")",
           "ConvTranspose<strides=[3,3], auto_pad=\"SAME_UPPER\">(x, " +
               weights("20,2,3,5", "[0.0078125,0.015625]", "1") + ")",
           "PRelu(" + on_grid("Conv(x, " + weights("3,20,1,1") + ")") + ", float[3,1,1]{0.5,-0.25,0})",
       }) {
    const std::string layers = integer_layers("2,20,8,16", "y = " + on_grid(formula, "0.03125"));
    CHECK_MESSAGE(stays_in_integers(layers), formula, ": ", layers);
  }
}

TEST_CASE("integers: a linear Resize on one grid blends levels") {
  const std::string source = "a = " + on_grid("x", "0.015625", "uint8{100}");
  const std::string blended = on_grid("Resize<mode=\"linear\">(a, _, [1.0,1.0,2.0,2.0])", "0.015625", "uint8{100}");
  CHECK(integer_layers("1,5,6,7", source + " y = " + blended) == "Quantize Requantize Resize Dequantize");
}

TEST_CASE("integers: what has no integer form falls back alone") {
  const std::string first = on_grid("MatMul(x, " + weights("40,24") + ")");
  const std::string nodes =
      "y = MatMul(" + on_grid("Softmax(" + first + ")", "0.00390625", "uint8{0}") + ", " + weights("24,8") + ")";
  CHECK(integer_layers("N,40", nodes) == "Quantize QuantizedDense Dequantize Softmax Quantize QuantizedDense");
  // A scale that varies along the sum cannot come out of it.
  CHECK(integer_layers("N,2", "y = MatMul(x, " + weights("2,8", "[0.5,0.25]") + ")") == "Quantize Dequantize Dense");
}

TEST_CASE("integers: quantized weights under float activations stay 8 bits") {
  const Optimized optimized("(float[N,200] x) => (y) { y = MatMul(x, " +
                            weights("200,64", "random[64]{0.01,0.02}", "1") + ") }");
  CHECK(optimized.model.weight_bytes() < 200 * 64 * 1.1);
}

TEST_CASE("integers: weights may be dequantized inside a branch, and transposed after it") {
  const std::string product = on_grid("MatMul(x, Transpose(" + weights("2,12", "[0.0078125,0.015625]") + "))");
  const std::string nodes = "y = If<then_branch = () => (a) { a = Identity(" + product +
                            ") }, else_branch = () => (b) { b = MatMul(Abs(input), " + weights("12,2") +
                            ") }>(Less(ReduceMin<keepdims=0>(input), 0.0))";
  CHECK(integer_layers("N,12", nodes).find("QuantizedDense") != std::string::npos);
}

TEST_CASE("integers: the mean of an image that takes several rounds is exact") {
  const Model model = imported(Onnx(R"((uint8[N,H,W,3] x) => (y) {
    y = com.microsoft.QLinearGlobalAveragePool<channels_last=1>(x, 1.0, uint8{9}, 1.0, uint8{9})
  })"));
  const Tensor image = random_tensor({2, 41, 37, 3}, 1, 0, 256).cast(DataType::uint8);
  const std::vector<int> levels = image.values<int>();
  std::vector<int> means;
  for (int line = 0; line < 6; ++line) {
    double sum = 0;
    for (int pixel = 0; pixel < 41 * 37; ++pixel) sum += levels[(line / 3 * 41 * 37 + pixel) * 3 + line % 3];
    means.push_back(static_cast<int>(std::lround(sum / (41 * 37))));
  }
  CHECK(run(model, {image})[0].values<int>() == means);
}

TEST_CASE("integers: dynamic quantization spans the values and 0, and keeps NaN in its scale") {
  const Model model = imported(Onnx("(float[N] x) => (y, scale, zero) { y, scale, zero = DynamicQuantizeLinear(x) }"));
  for (const int64_t count : {3, 50000}) {
    std::vector<float> x(count, 1);
    x.front() = -55;
    x.back() = 455;
    const Tensors results = run(model, {floats({count}, x)});
    CHECK(results[1].values() == std::vector{2.0f});
    CHECK(results[2].values<int>() == std::vector{28});
    CHECK(results[0].values<int>()[1] == 28);
    x[count / 2] = NAN;
    CHECK(std::isnan(run(model, {floats({count}, x)})[1].values()[0]));
  }
}

}  // namespace
}  // namespace sennet::test
