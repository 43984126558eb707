#include <doctest/doctest.h>

#include "support/models.h"

namespace sennet::test {
namespace {

TEST_CASE("an empty batch passes through rows divided by sequences") {
  const Model model = imported(Onnx(R"((float[N,4] x, float[M] lengths) => (y) {
    sequences = Shape(lengths)
    steps = Reshape(x, Concat<axis=0>(sequences, Div(Shape<end=1>(x), sequences), [4]))
    y = Reshape(Tanh(steps), [-1,4]) })"));
  CHECK(run(model, {Tensor(DataType::float32, {0, 4}), Tensor(DataType::float32, {0})})[0].shape == Shape{0, 4});
  CHECK(run(model, {floats({6, 4}, {0}), floats({2}, {3})})[0] == floats({6, 4}, {0}));
  CHECK_THROWS(run(model, {floats({6, 4}, {0}), Tensor(DataType::float32, {0})}));
}

}  // namespace
}  // namespace sennet::test
