#include <doctest/doctest.h>

#include "optimized.h"

namespace sennet::test {
namespace {

TEST_CASE("a constant subgraph is baked") {
  const Optimized o("(float[2] x) => (y) { y = Add(x, Sqrt(MatMul([3.0, 4.0], float[2,2]{3,0,4,0.25}))) }");
  CHECK(o.layers() == "Elementwise");
  CHECK(run(o.model, {floats({2}, {1, 1})})[0] == floats({2}, {6, 2}));
}

TEST_CASE("random draws are neither baked nor merged") {
  const Model model = imported(Onnx("() => (y) { y = Sub(RandomUniform<shape=[8]>(), RandomUniform<shape=[8]>()) }"));
  CHECK(count_layers(model, "Random") == 2);
}

TEST_CASE("shape arithmetic folds under a dynamic batch") {
  const Optimized o(
      "(float[N,2,4] x) => (y) { y = Reshape(x, Concat<axis=0>(Unsqueeze(Gather(Shape(x), 0), [0]), [-1])) }");
  CHECK(o.model.layer_count() == 1);
  CHECK(o.model.output(0).shape == Shape{kDynamic, 8});
  CHECK(run(o.model, {floats({0, 2, 4}, {})})[0].shape == Shape{0, 8});
}

TEST_CASE("a shape that comes from data stays") {
  const Model model = imported(Onnx("(float[12] x, int64[2] s) => (y) { y = Reshape(x, s) }"));
  CHECK(run(model, {floats({12}, {1}), ints({2}, {-1, 3})})[0].shape == Shape{4, 3});
  CHECK(run(model, {floats({12}, {1}), ints({2}, {2, 6})})[0].shape == Shape{2, 6});
}

TEST_CASE("measuring a tensor does not keep it from fusing") {
  const Optimized o(
      R"((float[1,8,H,W] x) => (y, s) { c = Conv<strides=[2,2]>(x, random[8,8,3,3]) s = Shape(c) y = Relu(c) })", 17,
      {}, 9);
  CHECK(o.layers() == "Transpose Conv Transpose");
  CHECK(run(o.model, {floats({1, 8, 9, 12}, {0})})[1] == ints({4}, {1, 8, 4, 5}));
}

TEST_CASE("a tensor whose shape depends on data is still measured") {
  const Model model = imported(Onnx("(float[4] x) => (s) { s = Shape(NonZero(x)) }"));
  CHECK(run(model, {floats({4}, {1, 0, 2, 3})})[0] == ints({2}, {1, 3}));
}

TEST_CASE("pinning a shape or an input lets a branch be baked") {
  const std::string text = R"((float[N] x, int64[] rate) => (y) {
    y = If<then_branch = () => (a) { a = Relu(x) }, else_branch = () => (b) { b = Softmax(x) }>(Equal(Add(rate, Size(x)), 12)) })";
  const int64_t rate = 8;
  const InputShape shapes[] = {{"x", {4}}};
  const NamedTensor constants[] = {{"rate", {&rate, {}}}};
  CHECK(Optimized(text, 17, {.shapes = shapes, .constants = constants}).layers() == "Elementwise");
  CHECK(count_layers(Optimized(text, 17, {.shapes = shapes}).model, "If") == 1);
}

TEST_CASE("a constant that would grow is baked only as weights") {
  CHECK(Optimized("(float[1] x) => (y) { y = Concat<axis=0>(x, Expand([2.0], [100000])) }").model.weight_bytes() < 100);
  CHECK(Optimized("(float[1] x) => (y) { y = Concat<axis=0>(x, Tile([2.0, 3.0], [50000])) }").model.weight_bytes() <
        100);
  const std::string weights = "DequantizeLinear(Cast<to=3>(random[200,200]{-99,99}), 0.01)";
  CHECK(Optimized("(int64[3] i) => (y) { y = Gather(" + weights + ", i) }").model.weight_bytes() < 41000);
  CHECK(Optimized("(float[1,200] x) => (y) { y = MatMul(x, " + weights + ") }").layers() == "Dense");
}

TEST_CASE("equal weights are stored once, and different ones apart") {
  const auto bytes = [](const char* second) {
    return Optimized(
               std::string("(float[1,64] x) => (y) { y = MatMul(Tanh(MatMul(x, float[64,64]{0.01})), float[64,64]{") +
               second + "}) }")
        .model.weight_bytes();
  };
  CHECK(bytes("0.01") + size_t{64} * 64 * sizeof(float) == bytes("0.02"));
}

TEST_CASE("denormal weights become zero in the asset") {
  const auto asset = [](float small) {
    Onnx onnx("(float[1,2] x) => (y) { y = MatMul(x, w) }");
    return imported(onnx.constant("w", floats({2, 1}, {1, small}))).content_hash();
  };
  CHECK(asset(1e-40f) == asset(0));
  CHECK(asset(1e-37f) != asset(0));
}

TEST_CASE("what does nothing is dropped") {
  const Optimized o(R"((float[2,3] x) => (y) {
    unused = Exp(x)
    a = Slice(Pad(Cast<to=1>(Dropout(Identity(x))), [0,0,0,0]), [0], [99], [1])
    b = Transpose(Transpose(Reshape(Reshape(a, [6]), [2,3])))
    y = Tanh(Mul(Expand(Concat<axis=0>(b), [2,3]), 1.0)) })");
  CHECK(o.model.layer_count() == 1);
  CHECK(o.operations() == std::vector{kernels::Op::tanh});
}

TEST_CASE("what only looks idle stays") {
  CHECK(Optimized("(float[2,3] x) => (y) { y = Pad(x, [0,1,0,-1]) }").layers() == "Pad");
  CHECK(Optimized("(float[2,3] x) => (y) { y = Slice(x, [-1], [-9], [1], [-1]) }").layers() == "Slice");
  CHECK(Optimized("(float[3] x) => (y) { y = Cast<to=1>(Cast<to=6>(x)) }").layers() == "Cast Cast");
  CHECK(Optimized("(float[3] x) => (y) { y = Mul(x, float[2,3]{1}) }").model.output(0).shape == Shape{2, 3});
}

TEST_CASE("repeated work is done once, but not across branches") {
  CHECK(Optimized("(float[4] x) => (y) { y = Concat<axis=0>(Softmax(x), Softmax(x)) }").layers() == "Softmax Concat");
  const Optimized o(R"((float[4] x, bool[] c) => (y) {
    b = If<then_branch = () => (t) { t = Softmax(x) }, else_branch = () => (e) { e = Neg(x) }>(c)
    y = Add(b, Softmax(x)) })");
  CHECK(count_layers(o.model, "Softmax") == 2);
}

}  // namespace
}  // namespace sennet::test
