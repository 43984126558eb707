#include <doctest/doctest.h>

#include "optimized.h"

namespace sennet::test {
namespace {

using kernels::Op;
using Ops = std::vector<Op>;

Optimized on_image(const std::string& body, const ImportOptions& options = {}) {
  return Optimized("(float[2,8,6,6] x) => (y) { " + body + " }", 17, options);
}

std::string batch_norm(const std::string& x) {
  return "BatchNormalization(" + x + ", random[8], random[8], random[8], random[8]{0.5,2})";
}

TEST_CASE("scales and shifts along one axis become one ScaleBias") {
  const Optimized o = on_image("y = Sub(random[8,1,1], Div(Add(" + batch_norm("x") + ", 2.0), random[8,1,1]{1,2}))");
  CHECK(o.layers() == "ScaleBias");
  CHECK(o.operations() == Ops{Op::mul_add});
  CHECK(on_image("y = Mul(" + batch_norm("x") + ", random[6])").operations() == Ops{Op::mul_add, Op::mul});
}

TEST_CASE("a mean far above its deviation is still subtracted first") {
  const Model model = imported(Onnx("(float[1] x) => (y) { y = Div(Sub(x, 1000.1), 0.0003) }"));
  CHECK(run(model, {floats({1}, {1000.1f})})[0] == floats({1}, {0}));
}

TEST_CASE("arithmetic in front of a rounding is left as written") {
  const Model model = imported(Onnx("(float[1000] x) => (y) { y = Floor(Div(Add(x, 41.0), 41.0)) }"));
  std::vector<float> multiples(1000);
  std::vector<float> expected(1000);
  for (int i = 0; i < 1000; ++i) {
    multiples[i] = 41.0f * static_cast<float>(i);
    expected[i] = static_cast<float>(i + 1);
  }
  CHECK(run(model, {floats({1000}, multiples)})[0] == floats({1000}, expected));
}

TEST_CASE("an epsilon or an exact zero in front of a pole survives") {
  const auto at = [](const std::string& formula, float x) {
    return run(imported(Onnx("(float[1] x) => (y) { y = " + formula + " }")), {floats({1}, {x})})[0];
  };
  CHECK(difference(at("Log(Add(Sub(1.0, x), 0.00000001))", 1), floats({1}, {-18.420681f})) == "");
  CHECK(difference(at("Div(x, Add(Sub(x, 1.0), 0.00000001))", 1), floats({1}, {1e8f})) == "");
  CHECK(at("Sqrt(Sub(1.0, Div(x, 255.0)))", 255) == floats({1}, {0}));
  CHECK(at("Acos(Sub(Div(x, 127.5), 1.0))", 255) == floats({1}, {0}));
}

TEST_CASE("a scale that would overflow the weights stays behind them") {
  Onnx onnx("(float[1,1] x) => (y) { y = Mul(MatMul(x, float[1,1]{2}), huge) }");
  CHECK(run(imported(onnx.constant("huge", floats({}, {0x1p127f}))), {floats({1, 1}, {0.25f})})[0] ==
        floats({1, 1}, {0x1p126f}));
}

TEST_CASE("a ScaleBias folds into the layer before it") {
  CHECK(on_image("y = " + batch_norm("Conv(x, random[8,8,1,1])")).operations().empty());
  CHECK(on_image("y = " + batch_norm("Conv<group=8>(x, random[8,1,3,3], random[8])")).operations().empty());
  CHECK(on_image("y = " + batch_norm("ConvTranspose<group=2>(x, random[8,4,2,2])")).operations().empty());
  CHECK(on_image("y = Mul(Add(MatMul(x, random[6,5]), random[5]), random[5])").operations().empty());
}

TEST_CASE("it does not where the result has another reader, or runs along another axis") {
  CHECK(on_image("c = Conv(x, random[8,8,1,1]) y = Concat<axis=1>(c, " + batch_norm("c") + ")").operations() ==
        Ops{Op::mul_add});
  CHECK(on_image("y = Mul(Conv(x, random[6,8,1,1]), random[6])").operations() == Ops{Op::mul});
}

TEST_CASE("a ScaleBias folds into the layer after it where padding allows") {
  CHECK(on_image("y = Conv<group=2>(" + batch_norm("x") + ", random[6,4,3,3])").operations().empty());
  CHECK(on_image("y = Conv<pads=[1,1,1,1]>(Mul(x, random[8,1,1]), random[6,8,3,3])").operations().empty());
  CHECK(on_image("y = MatMul(Add(x, random[6]), random[6,5])").operations().empty());
  CHECK(on_image("y = Conv<pads=[1,1,1,1]>(" + batch_norm("x") + ", random[6,8,3,3])").operations() ==
        Ops{Op::mul_add});
  CHECK(on_image("y = ConvTranspose(" + batch_norm("x") + ", random[8,6,3,3])").operations() == Ops{Op::mul_add});
}

TEST_CASE("an Einsum with a constant is a Dense") {
  CHECK(on_image("y = Einsum<equation=\"abck,jk->abcj\">(x, random[5,6])").layers() == "Dense");
  CHECK(on_image("y = Einsum<equation=\"abck,abjk->abcj\">(x, x)").layers() == "MatMul");
}

TEST_CASE("a Pad becomes a Conv's padding") {
  for (const std::string mode : {"constant", "reflect", "edge"}) {
    CHECK(on_image("y = Conv(Pad<mode=\"" + mode + "\">(x, [0,0,1,2,0,0,1,0]), random[8,8,3,3])").layers() ==
          "Transpose Conv Transpose");
  }
}

TEST_CASE("a Pad that means something else stays") {
  for (const char* body :
       {"y = Conv(Pad(x, [0,0,1,1,0,0,1,1], 1.0), random[8,8,3,3])",
        "y = Conv(Pad(x, [0,1,1,1,0,0,1,1]), random[8,9,3,3])", "y = Conv(Pad(x, [0,0,-1,1,0,0,1,1]), random[8,8,3,3])",
        "y = MaxPool<kernel_shape=[2,2]>(Pad(x, [0,0,1,1,0,0,1,1]))",
        "y = Conv<pads=[1,1,1,1]>(Pad<mode=\"reflect\">(x, [0,0,1,1,0,0,1,1]), random[8,8,3,3])"}) {
    CHECK(count_layers(on_image(body).model, "Pad") == 1);
  }
}

TEST_CASE("activations, PRelu and residuals fuse into their producer") {
  const Optimized o =
      on_image("c = Conv(x, random[8,8,1,1]) y = PRelu(Add(Conv(c, random[8,8,1,1]), c), random[8,1,1])");
  CHECK(o.layers() == "Transpose Conv Conv Transpose");
  CHECK(o.operations() == Ops{Op::add, Op::prelu});
  CHECK(on_image("y = Relu(Reshape(MatMul(x, random[6,4]), [2,-1]))").layers() == "Dense");
  CHECK(on_image("y = Relu(InstanceNormalization(Conv(x, random[8,8,1,1]), random[8], random[8]))").layers() ==
        "Transpose Conv Normalize Transpose");
}

TEST_CASE("they do not where the result has another reader, or is broadcast") {
  CHECK(on_image("m = MatMul(x, random[6,4]) y = Concat<axis=0>(m, Relu(m))").layers() == "Dense Elementwise Concat");
  CHECK(on_image("y = Mul(MatMul(x, random[6,1]), x)").layers() == "Dense Elementwise");
  CHECK(on_image("y = Mul(Reshape(MatMul(x, random[6,4]), [2,-1]), random[192])").layers() == "Dense Elementwise");
}

TEST_CASE("a chain of element-wise operators is one layer") {
  CHECK(on_image("a = Exp(x) y = Div(Sub(Tanh(a), Abs(x)), Add(a, Sigmoid(a)))").layers() == "Elementwise");
  CHECK(on_image("y = Add(x, Exp(ReduceMax<axes=[3]>(x)))").layers() == "Reduce Elementwise Elementwise");
  std::string long_chain = "x";
  for (int i = 0; i < 20; ++i) long_chain = "Sin(" + long_chain + ")";
  CHECK(on_image("y = " + long_chain).layers() == "Elementwise Elementwise");
}

TEST_CASE("the inputs of a Concat and the outputs of a Split take no memory of their own") {
  const auto arena = [](const std::string& body) {
    const Optimized o("(float[1024,8] x) => (y) { " + body + " }");
    Worker worker = must(Worker::create(o.model));
    run(worker, o.model, random_inputs(o.model));
    return worker.arena_bytes() / (1024 * sizeof(float));
  };
  CHECK(arena("y = Concat<axis=1>(MatMul(x, random[8,16]), MatMul(x, random[8,24]))") == 40);
  CHECK(arena("a, b = Split<axis=1>(MatMul(x, random[8,32])) y = Mul(a, b)") == 48);
  // Softmax cannot write rows that lie apart.
  CHECK(arena("y = Concat<axis=1>(MatMul(x, random[8,16]), Softmax(x))") == 32);
}

TEST_CASE("Winograd is chosen where it pays, unless size matters more") {
  const auto growth = [](const std::string& attributes) {
    const std::string text =
        "(float[1,32,22,19] x) => (y) { y = Relu(Conv<" + attributes + ">(x, random[32,32,3,3]{-0.1,0.1})) }";
    return Optimized(text).model.weight_bytes() / Optimized(text, 17, {.prefer_size = true}).model.weight_bytes();
  };
  CHECK(growth("pads=[1,1,1,1]") == 3);
  CHECK(growth("strides=[2,2]") == 1);
  CHECK(growth("dilations=[2,2], pads=[2,2,2,2]") == 3);
  CHECK(growth("dilations=[1,2]") == 1);
}

TEST_CASE("Winograd's growth is bounded for a model that is all large convolutions") {
  Onnx onnx("(float[1,128,64,64] x) => (y) { y = Conv(Conv(Conv(Conv(Conv(x, a), b), c), d), e) }");
  for (const char* name : {"a", "b", "c", "d", "e"}) onnx.random(name, {128, 128, 3, 3});
  CHECK(imported(onnx).weight_bytes() / (128 * 128 * sizeof(float)) == 36 + 36 + 36 + 9 + 9);
}

TEST_CASE("Winograd also serves 5 x 5 windows, with any padding") {
  for (const std::string input : {"x", "Pad<mode=\"reflect\">(x, [0,0,2,1,0,0,2,3])"}) {
    const std::string text = "(float[2,40,21,18] x) => (y) { y = Conv(" + input + ", random[48,40,5,5]{-0.1,0.1}) }";
    CHECK(Optimized(text).model.weight_bytes() / (48 * 40 * sizeof(float)) == 36);
  }
}

TEST_CASE("a product with a few outputs is stored without padding, and keeps its scale and activation") {
  for (const char* product : {"MatMul(x, random[130,3])", "Conv(x, random[3,130,1], random[3])"}) {
    const Optimized o(std::string("(float[N,130,130] x) => (y) { y = Relu(Mul(") + product + ", 0.3)) }");
    CHECK(count_layers(o.model, "Dense") == 1);
    CHECK(o.operations() == Ops{Op::clamp});
    CHECK(o.model.weight_bytes() < 4 * 130 * sizeof(float));
  }
}

TEST_CASE("very long dot products become several layers, which add the bias once") {
  const Optimized o("(float[2,100000] x) => (y) { y = Gemm<alpha=0.01>(x, random[100000,3], [100.0, 200.0, 300.0]) }");
  CHECK(count_layers(o.model, "Dense") == 3);
  CHECK(o.model.weight_bytes() < 4 * 100000 * sizeof(float));
}

TEST_CASE("a Slice that drops what padding made becomes less padding") {
  const auto slices = [](const std::string& length, const std::string& conv, const std::string& range) {
    const std::string body = "y = Slice(Conv<pads=[4,4], " + conv + ">(x, random[6,5,3]), " + range + ")";
    return count_layers(Optimized("(float[1,5," + length + "] x) => (y) { " + body + " }", 17, {}, 9).model, "Slice");
  };
  CHECK(slices("T", "dilations=[2]", "[0], [-4], [2]") == 0);
  CHECK(slices("T", "strides=[2]", "[1], [-2], [-1]") == 0);
  CHECK(slices("9", "dilations=[2]", "[0], [9], [2]") == 0);
  CHECK(slices("T", "dilations=[2]", "[0], [9], [2]") == 1);
  CHECK(slices("T", "strides=[2]", "[0], [-3], [2]") == 1);
  CHECK(slices("9", "dilations=[2]", "[0], [-2], [2], [2]") == 1);
  CHECK(slices("9", "dilations=[2]", "[0], [-2], [1]") == 1);
}

}  // namespace
}  // namespace sennet::test
