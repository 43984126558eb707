#include <doctest/doctest.h>

#include "support/models.h"

namespace sennet::test {
namespace {

TEST_CASE("ScatterND over a box of constant indices becomes slices") {
  const Model model =
      imported(Onnx(R"((float[3,3] x, float[2] u) => (y) { y = ScatterND(x, int64[2,2]{1,1, 1,-1}, u) })"));
  CHECK(count_layers(model, "Scatter") == 0);
  CHECK(run(model, {floats({3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}), floats({2}, {-1, -2})})[0] ==
        floats({3, 3}, {1, 2, 3, 4, -1, -2, 7, 8, 9}));
}

TEST_CASE("ScatterND keeps the order of indices that only look like a box") {
  const Model model = imported(Onnx(R"((float[4] u) => (y) { y = ScatterND(float[5]{0}, int64[4,1]{0,2,1,3}, u) })"));
  CHECK(run(model, {floats({4}, {1, 2, 3, 4})})[0] == floats({5}, {1, 3, 2, 4, 0}));
}

TEST_CASE("scatters combine narrow integers") {
  const Model model = imported(Onnx(R"((int8[3] u) => (sum, least) {
    sum = ScatterElements<reduction="add">(int8[2]{100,1}, [0,0,1], u)
    least = ScatterElements<reduction="min">(int8[2]{100,1}, [0,0,1], u)
  })",
                                    18));
  CHECK(difference(run(model, {ints({3}, {20, 10, -5}).cast(DataType::int8)}),
                   {ints({2}, {-126, -4}).cast(DataType::int8), ints({2}, {10, -5}).cast(DataType::int8)}) == "");
}

TEST_CASE("OneHot counts from the end only since opset 11") {
  const char* text = "(int64[2] x) => (y) { y = OneHot<axis=0>(x, 3, [0.0,1]) }";
  CHECK(run(imported(Onnx(text, 9)), {ints({2}, {1, -1})})[0] == floats({3, 2}, {0, 0, 1, 0, 0, 0}));
  CHECK(run(imported(Onnx(text, 11)), {ints({2}, {1, -1})})[0] == floats({3, 2}, {0, 0, 1, 0, 0, 1}));
}

TEST_CASE("sizes that depend on data may be 0") {
  const Model model = imported(Onnx(R"((float[2,2] x) => (places, values, counts) {
    places = NonZero(x)
    values, firsts, groups, counts = Unique(GatherND(x, Transpose(places)))
  })"));
  CHECK(difference(run(model, {floats({2, 2}, {5, 0, -1, 5})}),
                   {ints({2, 3}, {0, 1, 1, 0, 0, 1}), floats({2}, {-1, 5}), ints({2}, {1, 2})}) == "");
  CHECK(difference(run(model, {floats({2, 2}, {0})}), {ints({2, 0}, {}), floats({0}, {}), ints({0}, {})}) == "");
}

TEST_CASE("MaxUnpool puts each maximum back where MaxPool found it") {
  const Model model = imported(Onnx(R"((float[1,1,3,3] x) => (y) {
    pooled, places = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)
    y = MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(pooled, places, Shape(x))
  })"));
  CHECK(run(model, {floats({1, 1, 3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9})})[0] ==
        floats({1, 1, 3, 3}, {0, 0, 0, 0, 5, 0, 0, 0, 0}));
}

TEST_CASE("MaxRoiPool takes whole pixels") {
  const Model model = imported(Onnx(R"((float[1,1,2,4] x) => (y) {
    y = MaxRoiPool<pooled_shape=[1,2], spatial_scale=0.5>(x, float[2,5]{0,0,0,6,2, 0,2,0,4,0})
  })"));
  CHECK(run(model, {floats({1, 1, 2, 4}, {1, 8, 3, 4, 5, 6, 7, 2})})[0] == floats({2, 1, 1, 2}, {8, 7, 8, 3}));
}

TEST_CASE("an index out of range fails the run") {
  for (const std::string node : {
           "GatherElements(x, Unsqueeze(i, [0]))",
           "GatherND(x, i)",
           "ScatterElements(x, Unsqueeze(i, [0]), float[1,2]{0})",
           "ScatterND(x, i, 0.0)",
           "ReverseSequence<batch_axis=0, time_axis=1>(x, i)",
           "TensorScatter<axis=1>(x, float[2,1]{0}, i)",
           "MaxUnpool<kernel_shape=[1]>(float[1,1,2]{1}, Unsqueeze(i, [0,1]))",
           "RoiAlign(float[1,1,2,2]{1}, float[2,4]{0}, i)",
       }) {
    CAPTURE(node);
    const Model model = imported(Onnx("(float[2,3] x, int64[2] i) => (y) { y = " + node + " }", 24));
    Worker worker = must(Worker::create(model, {}));
    const Tensors inputs = {floats({2, 3}, {1}), ints({2}, {0, 4})};
    set_inputs(worker, inputs);
    CHECK(worker.run().code() == ErrorCode::invalid_input);
  }
}

TEST_CASE("malformed indexing and vision operators are errors") {
  for (const std::string node : {
           "GatherElements(x, [0])",
           "GatherElements<axis=2>(x, int64[1,1]{0})",
           "GatherND(x, [0,0,0])",
           "GatherND<batch_dims=2>(x, int64[2,1]{0})",
           "GatherND(x, 0)",
           "ScatterElements(x, int64[1,1]{0}, float[1,2]{0})",
           "ScatterND(x, int64[1,1]{0}, float[3,1]{0})",
           "ScatterND(x, int64[1,1]{2}, float[1,3]{0})",
           "ScatterND<reduction=\"mean\">(x, [0], float[3]{0})",
           "OneHot(x, 0, [0,1])",
           "OneHot(x, 3, [0,1,2])",
           "OneHot<axis=-4>(x, 3, [0,1])",
           "Compress<axis=2>(x, bool[1]{1})",
           "Compress(x, bool[1,1]{1})",
           "Unique<axis=2>(x)",
           "Trilu([1.0,2])",
           "EyeLike(image)",
           "ReverseSequence<batch_axis=0>(x, [1,1])",
           "ReverseSequence(x, [1,1])",
           "TensorScatter(x, x)",
           "GridSample(x, x)",
           "GridSample(image, float[1,2,2,3]{0})",
           "AffineGrid(float[1,3,2]{0}, [1,1,2,2])",
           "AffineGrid(float[1,2,3]{0}, [1,1])",
           "RoiAlign(image, x, [0,0])",
           "RoiAlign<output_height=0>(image, float[1,4]{0}, [0])",
           "MaxRoiPool(image, float[1,5]{0})",
           "MaxRoiPool<pooled_shape=[1,1]>(image, x)",
           "NonMaxSuppression(x, x)",
           "DeformConv(image, x, image)",
           "DeformConv(image, float[1,2,2,2]{0}, image)",
           "DeformConv<group=0>(image, float[1,2,1,1]{0}, image)",
           "DeformConv<offset_group=3>(image, float[1,2,1,1]{0}, float[1,6,4,4]{0})",
           "DeformConv<strides=[0,1]>(image, float[1,2,1,1]{0}, image)",
           "Col2Im(float[1,4,3]{0}, [3,3], [2,2])",
           "Col2Im(float[1,4,4]{0}, [3,3], [2])",
           "Col2Im(float[1,4,4]{0}, [3,3], [0,2])",
           "MaxUnpool(image, image)",
           "MaxUnpool<kernel_shape=[2,2]>(image, [0])",
           "CenterCropPad(x, [2])",
           "CenterCropPad<axes=[2]>(x, [2])",
           "CenterCropPad(x, [2,-1])",
       }) {
    CAPTURE(node);
    CHECK_FALSE(try_import(Onnx("(float[2,3] x, float[1,2,4,4] image) => (y) { y = " + node + " }", 24)).status().ok());
  }
}

}  // namespace
}  // namespace sennet::test
