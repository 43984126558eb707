#include <doctest/doctest.h>

#include "optimized.h"

namespace sennet::test {
namespace {

/// The transposes beyond those of the input and the output, with `middle` turning c into m between two convolutions.
int inner_transposes(const std::string& middle, int channels = 8, const std::string& sizes = "N,8,H,W") {
  const Optimized o("(float[" + sizes + "] x) => (y) { c = Conv(x, random[8,8,1,1]) " + middle +
                        " y = Conv(m, random[8," + std::to_string(channels) + ",1,1]) }",
                    17, {}, 6);
  return count_layers(o.model, "Transpose") - 2;
}

TEST_CASE("channels stay last through layers that take any layout") {
  CHECK(inner_transposes("m = Concat<axis=1>(c, x)", 16) == 0);
  CHECK(inner_transposes("a, b = Split<axis=1>(c) m = Mul(a, Sigmoid(b))", 4) == 0);
  CHECK(inner_transposes("m = Slice(c, [1,0], [5,99], [2,3], [1,2])") == 0);
  CHECK(inner_transposes("m = Pad<mode=\"edge\">(c, [0,1,1,0,0,1,0,2])", 10) == 0);
  CHECK(inner_transposes("m = Resize<mode=\"linear\">(c, _, [1.0,1.0,2.0,1.5])") == 0);
  CHECK(inner_transposes("m = Mul(c, Sigmoid(GlobalAveragePool(c)))") == 0);
  CHECK(inner_transposes("m = Mul(c, Unsqueeze(ReduceMax<axes=[1], keepdims=0>(c), [1]))") == 0);
  CHECK(inner_transposes("m = Concat<axis=1>(c, Expand(GlobalMaxPool(c), Shape(c)))", 16) == 0);
  CHECK(inner_transposes("m = Concat<axis=1>(c, ConstantOfShape([1,8,40,40]))", 16, "1,8,40,40") == 0);
  CHECK(inner_transposes("m = Softmax<axis=1>(c)") == 0);
  CHECK(inner_transposes("m = Where(Less(c, 0.0), random[8,1,1], c)") == 0);
  CHECK(inner_transposes("m = Reshape(Softmax<axis=2>(Reshape(c, [0,8,-1])), Shape(c))") == 0);
}

TEST_CASE("a channel shuffle is one transpose within each pixel") {
  CHECK(inner_transposes("m = Reshape(Transpose<perm=[0,2,1,3,4]>(Reshape(c, [-1,2,4,5,6])), [-1,8,5,6])", 8,
                         "N,8,5,6") == 1);
}

TEST_CASE("a reshape that mixes channels with pixels keeps its transposes") {
  CHECK(inner_transposes("m = Reshape(c, [-1,6,8,5])", 6, "N,8,5,6") == 2);
}

TEST_CASE("channels stay last in one and three dimensions, and inside a branch or a loop") {
  CHECK(Optimized("(float[N,8,T] x) => (y) { y = Conv(Relu(MaxPool<kernel_shape=[2]>(x)), random[8,8,1]) }").layers() ==
        "Transpose Pool Elementwise Conv Transpose");
  CHECK(Optimized("(float[N,8,4,4,4] x) => (y) { y = Conv(Relu(Conv(x, random[8,8,2,2,2])), random[8,8,2,2,2]) }")
            .layers() == "Transpose Conv Conv Transpose");
  const std::string two = "Conv(Relu(Conv(v, random[8,8,1,1])), random[8,8,1,1])";
  const Optimized branch("(float[1,8,4,4] v, bool[] c) => (y) { y = If<then_branch = () => (t) { t = " + two +
                         " }, else_branch = () => (e) { e = Neg(v) }>(c) }");
  const Optimized loop(
      "(float[1,8,4,4] x) => (y) { y = Loop<body = (int64[] i, bool[] c, float[1,8,4,4] v) => (c, n) { n = " + two +
      " }>(2, _, x) }");
  for (const Optimized* o : {&branch, &loop})
    CHECK(o->layers().find("Transpose Conv Conv Transpose") != std::string::npos);
}

TEST_CASE("a transpose beside a Dense goes into its weights") {
  CHECK(Optimized("(float[N,8,3,2] x) => (y) { y = Gemm<transB=1>(Flatten(Conv(x, random[8,8,1,1])), random[5,48]) }")
            .layers() == "Transpose Conv Dense");
  CHECK(Optimized("(float[N,5] x) => (y) { y = Conv(Relu(Mul(Reshape(MatMul(x, random[5,48]), [-1,8,3,2]), "
                  "random[8,1,1])), random[8,8,1,1]) }")
            .layers() == "Dense Conv Transpose");
}

TEST_CASE("a transpose that moves elements between a Dense's rows stays") {
  CHECK(Optimized("(float[2,8,3,2] x) => (y) { y = MatMul(Reshape(Conv(x, random[8,8,1,1]), [8,12]), random[12,5]) }")
            .layers() == "Transpose Conv Transpose Dense");
}

TEST_CASE("a first convolution reads a few channels where they lie") {
  CHECK(Optimized("(float[1,3,9,9] x) => (y) { y = Conv<pads=[1,1,1,1]>(x, random[8,3,3,3]) }").layers() ==
        "Conv Transpose");
  CHECK(Optimized("(float[1,3,9,9] x) => (y) { y = Conv<group=3>(x, random[3,1,3,3]) }").layers() ==
        "Transpose Conv Transpose");
}

TEST_CASE("channels-last inputs and outputs apply to images alone") {
  const Optimized o(
      R"((float[N,3,H,5] x, float[2,3,4,5] other) => (y, z, s) { y = Conv(Sub(x, random[3,1,1]), random[8,3,1,1]) z = Relu(other) s = Shape(y) })",
      17, {.channels_last_io = true});
  CHECK(count_layers(o.model, "Transpose") == 0);
  CHECK(o.model.input(0).shape == Shape{kDynamic, kDynamic, 5, 3});
  CHECK(o.model.input(0).size_names[1] == "H");
  CHECK(o.model.input(0).layout == Layout::channels_last);
  CHECK(o.model.output(0).shape == Shape{kDynamic, kDynamic, 5, 8});
  CHECK(o.model.input(1).layout == Layout::as_exported);
  CHECK(o.model.output(1).layout == Layout::as_exported);
  CHECK(run(o.model, {floats({2, 7, 5, 3}, {0}), floats({2, 3, 4, 5}, {0})})[2] == ints({4}, {2, 8, 7, 5}));

  const Model swap =
      imported(Onnx("(float[1,2,1,2] x) => (y) { y = Conv(x, float[2,2,1,1]{0,1,1,0}) }"), {.channels_last_io = true});
  CHECK(run(swap, {floats({1, 1, 2, 2}, {1, 2, 3, 4})})[0] == floats({1, 1, 2, 2}, {2, 1, 4, 3}));
}

}  // namespace
}  // namespace sennet::test
