#include <doctest/doctest.h>

#include "optimized.h"

namespace sennet::test {
namespace {

TEST_CASE("chosen outputs may be inner values, and drop what they do not need") {
  const Onnx onnx("(float[2] x, float[2] other) => (y) { inner = Neg(x) y = NoSuchOperator(inner, other) }");
  const std::string_view inner[] = {"inner"}, missing[] = {"nothing"};
  const Model model = imported(onnx, {.outputs = inner});
  CHECK(model.input_count() == 1);
  CHECK(run(model, {floats({2}, {1, -2})})[0] == floats({2}, {-1, 2}));
  CHECK(mentions(try_import(onnx, {.outputs = missing}).status(), "'nothing'"));
}

TEST_CASE("inputs and outputs can be renamed, but not to one name") {
  const Onnx onnx("(float[2] a, float[2] b) => (y) { y = Add(a, b) }");
  const Rename good[] = {{"a", "b"}, {"b", "a"}, {"y", "sum"}}, clash[] = {{"a", "b"}};
  const Model model = imported(onnx, {.renames = good});
  CHECK(model.find_input("a") == 1);
  CHECK(model.find_output("sum") == 0);
  CHECK(try_import(onnx, {.renames = clash}).status().code() == ErrorCode::invalid_argument);
}

TEST_CASE("a batch that was fixed at 1 can be freed") {
  const Onnx onnx(R"((float[1,2,4,4] x) => (y) {
    big = Resize(Conv(x, random[3,2,1,1]), _, _, [1,3,8,8])
    y = Softmax(MatMul(Reshape(Reshape(big, [3,64]), [1,-1]), random[192,5]{-0.1,0.1})) })");
  const Model fixed = imported(onnx), freed = imported(onnx, {.any_batch = true});
  const Tensor batch = random_tensor({3, 2, 4, 4}, 1), together = run(freed, {batch})[0];
  for (int row = 0; row < 3; ++row) CHECK(difference(together.rows(row, 1), run(fixed, {batch.rows(row, 1)})[0]) == "");
}

TEST_CASE("a node that mixes rows prevents that, by name") {
  for (const std::string mixing : {"ReduceMean(x)", "Softmax<axis=0>(x)", "Squeeze(x, [0])",
                                   "Concat<axis=1>(x, float[1,2]{0})", "Concat<axis=0>(x, x)"}) {
    const Status status =
        try_import(Onnx("(float[1,4] x) => (y) { culprit = " + mixing + " y = Neg(culprit) }"), {.any_batch = true})
            .status();
    CHECK_MESSAGE(mentions(status, "'culprit'"), mixing);
  }
}

TEST_CASE("constants can be read without running") {
  const Model model = imported(Onnx(R"((float[1] x) => (y, size, ghost) {
    version_number = [3.0] large = float[300]{1} size = Identity([128]) y = Neg(x) })"));
  CHECK(Tensor(model.find_constant("version_number")) == floats({1}, {3}));
  CHECK(Tensor(model.find_constant("size")) == ints({1}, {128}));
  CHECK(!model.find_constant("large"));
  CHECK(model.find_metadata("onnx.opset") == "17");
  REQUIRE(model.warning_count() == 1);
  CHECK(model.warning(0).find("'ghost'") != std::string_view::npos);
}

TEST_CASE("all errors are reported at once, and can be passed over") {
  const Onnx onnx("(float[2] x) => (y) { a = Strange(x) b = Relu<odd=1>(x) c = Neg(a) y = Add(c, b) }");
  const Status status = try_import(onnx).status();
  CHECK(mentions(status, "Strange node 'a'"));
  CHECK(mentions(status, "'odd'"));
  CHECK(!mentions(status, "'c'"));
  const Model model = imported(onnx, {.allow_unsupported = true});
  CHECK(model.warning_count() == 2);
  CHECK(run(model, {floats({2}, {1, -2})})[0] == floats({2}, {0, 0}));
}

TEST_CASE("a newer opset imports with a warning") {
  CHECK(imported(Onnx("(float[2] x) => (y) { y = Relu(x) }", 26)).warning_count() == 0);
  CHECK(imported(Onnx("(float[2] x) => (y) { y = Relu(x) }", 27)).warning_count() == 1);
}

TEST_CASE("plain arithmetic on float64 keeps its digits") {
  const double big[] = {1e200, 1 + 0x1p-40}, doubled[] = {2e200, 2 + 0x1p-39};
  CHECK(run(imported(Onnx("(double[2] x) => (y) { y = Add(x, x) }")), {Tensor({big, {2}})})[0] ==
        Tensor({doubled, {2}}));
}

}  // namespace
}  // namespace sennet::test
