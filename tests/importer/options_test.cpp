#include <doctest/doctest.h>

#include "optimized.h"
#include "sennet/sennet_import.h"

namespace sennet::test {
namespace {

TEST_CASE("chosen outputs may be inner values, and drop what they do not need") {
  const Onnx onnx("(float[2] x, float[2] other) => (y) { inner = Neg(x) y = NoSuchOperator(inner, other) }");
  const std::string_view inner[] = {"inner"};
  const std::string_view missing[] = {"nothing"};
  const Model model = imported(onnx, {.outputs = inner});
  CHECK(model.input_count() == 1);
  CHECK(run(model, {floats({2}, {1, -2})})[0] == floats({2}, {-1, 2}));
  CHECK(mentions(try_import(onnx, {.outputs = missing}).status(), "'nothing'"));
}

TEST_CASE("inputs and outputs can be renamed, but not to one name") {
  const Onnx onnx("(float[2] a, float[2] b) => (y) { y = Add(a, b) }");
  const Rename good[] = {{"a", "b"}, {"b", "a"}, {"y", "sum"}};
  const Rename clash[] = {{"a", "b"}};
  const Model model = imported(onnx, {.renames = good});
  CHECK(model.find_input("a") == 1);
  CHECK(model.find_output("sum") == 0);
  CHECK(try_import(onnx, {.renames = clash}).status().code() == ErrorCode::invalid_argument);
}

TEST_CASE("a batch that was fixed at 1 can be freed") {
  const Onnx onnx(R"((float[1,2,4,4] x) => (y) {
    big = Resize(Conv(x, random[3,2,1,1]), _, _, [1,3,8,8])
    y = Softmax(MatMul(Reshape(Reshape(big, [3,64]), [1,-1]), random[192,5]{-0.1,0.1})) })");
  const Model fixed = imported(onnx);
  const Model freed = imported(onnx, {.any_batch = true});
  const Tensor batch = random_tensor({3, 2, 4, 4}, 1);
  const Tensor together = run(freed, {batch})[0];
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

TEST_CASE("a recurrent node that is passed over leaves no state") {
  // The first node's input weights are for 3 features.
  const Onnx onnx(R"((float[1,1,2] x) => (broken, y) {
    broken = RNN<hidden_size=4>(x, random[1,4,3], random[1,4,4])
    y = RNN<hidden_size=5>(x, random[1,5,2], random[1,5,5])
  })");
  const Model model = imported(onnx, {.allow_unsupported = true, .auto_state = true});
  CHECK(model.warning_count() == 1);
  REQUIRE(model.input_count() == 2);
  CHECK(model.input(1).name == "y/hidden_in");
}

TEST_CASE("equal errors and warnings share a line, and the observer still gets each") {
  const Onnx onnx("(float[2] x) => (y) { a = Strange(x) b = Odd(a) c = Strange(b) y = Strange(c) }");
  int errors = 0;
  const auto count = [](void* sum, Severity severity, const char*) {
    *static_cast<int*>(sum) += severity == Severity::error;
  };
  const Status status = try_import(onnx, {.observer = {count, nullptr, &errors}}).status();
  CHECK(errors == 4);
  CHECK(mentions(status, "Strange node 'a' (first of 3): unknown"));
  CHECK(mentions(status, "\nOdd node 'b': unknown"));
  CHECK(!mentions(status, "'c'"));
  const Model model = imported(onnx, {.allow_unsupported = true});
  REQUIRE(model.warning_count() == 2);
  CHECK(model.warning(0).starts_with("Strange node 'a' (first of 3): "));
}

TEST_CASE("an input with an initializer is a constant, unless it is kept") {
  const Onnx onnx(
      "(float[1,2] gain, float[1,2] x) => (y) { gain = float[1,2]{2,3} w = [1.0] y = Mul(Mul(x, gain), w) }");
  const Tensor x = floats({1, 2}, {1, 10});
  CHECK(run(imported(onnx), {x})[0] == floats({1, 2}, {2, 30}));
  const std::string_view gain[] = {"gain"};
  const Rename renames[] = {{"gain", "g"}};
  const Model model = imported(onnx, {.any_batch = true, .renames = renames, .keep_inputs = gain});
  CHECK(model.find_input("g") == 0);
  CHECK(run(model, {floats({1, 2}, {5, 7}), x})[0] == floats({1, 2}, {5, 70}));
  CHECK(run(model, {Tensor(), floats({2, 2}, {1, 2, 3, 4})})[0] == floats({2, 2}, {2, 6, 6, 12}));

  for (const auto& [name, reason] : {std::pair("x", "no initializer"), {"w", "only as an"}, {"z", "no input"}}) {
    const std::string_view wrong[] = {name};
    CHECK(mentions(try_import(onnx, {.keep_inputs = wrong}).status(), reason));
  }
  const float one = 1;
  const NamedTensor constants[] = {{"gain", {&one, {}}}};
  CHECK(mentions(try_import(onnx, {.constants = constants, .keep_inputs = gain}).status(), "both"));

  const char* const names[] = {"gain"};
  const sennet_import_options in_c = {.struct_size = sizeof in_c, .keep_inputs = names, .keep_input_count = 1};
  const std::vector<std::byte> bytes = onnx.bytes();
  sennet_model* handle = nullptr;
  REQUIRE(sennet_import_onnx_bytes(bytes.data(), bytes.size(), &in_c, &handle, nullptr) == SENNET_OK);
  CHECK(sennet_model_input_count(handle) == 2);
  sennet_model_destroy(handle);
}

TEST_CASE("a default follows its input's layout, and must fit its shape") {
  const Onnx onnx("(float[1,2,1,W] x) => (y) { x = float[1,2,1,3]{1,2,3,4,5,6} y = Conv(x, float[1,2,1,1]{1,10}) }");
  const std::string_view x[] = {"x"};
  const Model model = imported(onnx, {.channels_last_io = true, .keep_inputs = x});
  CHECK(Tensor(model.input_default(0)) == floats({1, 1, 3, 2}, {1, 4, 2, 5, 3, 6}));
  CHECK(run(model, {})[0] == floats({1, 1, 3, 1}, {41, 52, 63}));
  const InputShape wider[] = {{"x", {1, 2, 1, 4}}};
  const Model pinned = imported(onnx, {.shapes = wider, .keep_inputs = x});
  CHECK(!pinned.input_default(0));
  CHECK(pinned.warning_count() == 1);
  const Onnx misfit("(float[3] x) => (y) { x = [1.0,2] y = Neg(x) }");
  CHECK(try_import(misfit, {.keep_inputs = x}).status().code() == ErrorCode::invalid_model);
}

TEST_CASE("a newer opset imports with a warning") {
  CHECK(imported(Onnx("(float[2] x) => (y) { y = Relu(x) }", 26)).warning_count() == 0);
  CHECK(imported(Onnx("(float[2] x) => (y) { y = Relu(x) }", 27)).warning_count() == 1);
}

TEST_CASE("plain arithmetic on float64 keeps its digits") {
  const double big[] = {1e200, 1 + 0x1p-40};
  const double doubled[] = {2e200, 2 + 0x1p-39};
  CHECK(run(imported(Onnx("(double[2] x) => (y) { y = Add(x, x) }")), {Tensor({big, {2}})})[0] ==
        Tensor({doubled, {2}}));
}

}  // namespace
}  // namespace sennet::test
