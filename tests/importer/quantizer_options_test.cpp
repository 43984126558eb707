#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "quantizing.h"

namespace sennet::test {
namespace {

/// Four layers in a row. One feature of `third`'s input is 300 times the others and has no say, so that layer rounds
/// away what matters.
Quantizing with_one_bad_layer(QuantizeMode mode) {
  Onnx onnx(R"((float[N,64] x) => (y) {
    first = MatMul(x, random[64,64]{-0.2,0.2})
    second = MatMul(Relu(first), random[64,64]{-0.2,0.2})
    third = MatMul(Concat<axis=1>(Softmax(second), Add(ReduceMax<axes=[1]>(x), 30.0)), w)
    y = MatMul(Softmax(third), random[64,64])
  })");
  std::vector<float> weights = random_floats(65 * 64, 5, -8, 8);
  std::fill(weights.end() - 64, weights.end(), 0.0f);
  onnx.constant("w", floats({65, 64}, weights));
  return {onnx, random_samples(4, {8, 64}), {.quantize = {.mode = mode}}};
}

TEST_CASE("the quantizer names the layer that loses most, and keeps it float32 by name or by max_error") {
  for (const QuantizeMode mode : {QuantizeMode::int8, QuantizeMode::dynamic}) {
    Quantizing test = with_one_bad_layer(mode);
    CHECK(test.largest_error(test.quantize()) > 0.2);
    REQUIRE(test.layers.size() == 4);
    CHECK(test.layers[0].name == "third");
    CHECK(test.layers[0].loss > 10 * test.layers[1].loss);
    CHECK(test.layers[3].loss > 0);

    const std::string_view names[] = {"third"};
    test.options.quantize.keep_float = names;
    const Model by_name = test.quantize();
    CHECK(test.float_layers() == "third ");
    CHECK(test.largest_error(by_name) < 0.05);

    test.options.quantize = {.mode = mode, .max_error = 0.05};
    CHECK(std::ranges::equal(test.quantize().bytes(), by_name.bytes()));
    CHECK(test.float_layers() == "third ");
    CHECK(test.reported_errors.at("y") == doctest::Approx(test.largest_error(by_name)));

    test.options.quantize.max_error = 0.9 * test.largest_error(by_name);
    CHECK(test.largest_error(test.quantize()) <= test.options.quantize.max_error);

    test.options.quantize.max_error = 1e-9;
    const Model none = test.quantize();
    CHECK(test.largest_error(none) == 0);
    CHECK(none.warning(0).starts_with("no layer is quantized"));

    test.options.weights = WeightFormat::int8;
    CHECK(mentions(test.try_quantize().status(), "the rounded weights alone"));
  }
}

TEST_CASE("keep_float takes any node that a layer came from, or the whole list") {
  const Onnx onnx(R"((float[N,16] x) => (y) {
    product = MatMul(x, random[16,16])
    sum = Add(product, random[16])
    active = Relu(sum)
    y = MatMul(active, random[16,16])
  })");
  Quantizing test(onnx, random_samples(1, {8, 16}));
  for (const std::string_view name : {"product", "sum", "product, sum", "product, sum, active"}) {
    test.options.quantize.keep_float = {&name, 1};
    test.quantize();
    CHECK(test.float_layers() == "product, sum ");
  }
  const std::string_view unknown = "prod";
  test.options.quantize.keep_float = {&unknown, 1};
  CHECK(mentions(test.try_quantize().status(), "cannot keep 'prod' float32"));
}

TEST_CASE("the error of an integer output is the share of its elements that differ") {
  const Onnx onnx("(float[N,16] x) => (y) { y = ArgMax<axis=1>(MatMul(x, random[16,32])) }");
  Quantizing test(onnx, random_samples(1, {1000, 16}));
  const std::vector<float> got = run(test.quantize(), test.samples[0])[0].values();
  const std::vector<float> expected = run(test.exact, test.samples[0])[0].values();
  int differing = 0;
  for (size_t i = 0; i < got.size(); ++i) differing += got[i] != expected[i];
  CHECK(differing > 0);
  CHECK(test.reported_errors.at("y") == differing / 1000.0);
}

TEST_CASE("samples are what a worker of the imported model takes") {
  Onnx onnx("(float[1,3,6,5] x, float[1] gain) => (y) { y = Conv(Mul(x, gain), random[8,3,3,3]) }");
  onnx.constant("gain", floats({1}, {2}));
  const Rename renames[] = {{"x", "image"}, {"y", "features"}};
  const std::string_view kept[] = {"gain"};
  Quantizing test(onnx, random_samples(2, {1, 6, 5, 3}),
                  {.channels_last_io = true, .renames = renames, .keep_inputs = kept});
  // The second sample gets the default again, and not this.
  test.samples[0] = {random_tensor({1, 6, 5, 3}, 1, -0.001f, 0.001f), floats({1}, {100})};
  const Model model = test.quantize();
  CHECK(test.reported_errors.contains("features"));
  test.samples.erase(test.samples.begin());
  CHECK(test.largest_error(model) < 0.02);
}

TEST_CASE("options of the quantizer that make no sense are refused") {
  const Onnx onnx("(float[N,4] x, float[N,4] z) => (y) { y = MatMul(Add(x, z), random[4,4]) }");
  const Tensor good = random_tensor({2, 4}, 1);
  const Tensor bad = random_tensor({2, 5}, 1);
  const auto refusal = [&](const QuantizeOptions& options) {
    const Status status = try_import(onnx, {.quantize = options}).status();
    CHECK(status.code() == ErrorCode::invalid_argument);
    return status;
  };
  CHECK(mentions(refusal({.mode = QuantizeMode::int8}), "needs samples"));
  CHECK(mentions(refusal({.mode = QuantizeMode::dynamic, .max_error = 0.1}), "needs samples"));
  CHECK(mentions(refusal({.mode = QuantizeMode::dynamic, .max_error = NAN}), "max_error"));
  CHECK(mentions(refusal({.max_error = 0.1}), "need a quantize mode"));
  CHECK(mentions(refusal({.mode = static_cast<QuantizeMode>(3)}), "no quantize mode 3"));

  const NamedTensor whole[] = {{"x", good.view()}, {"z", good.view()}};
  const auto with_second = [&](const std::vector<NamedTensor>& inputs, std::string_view name = "") {
    const CalibrationSample samples[] = {{.inputs = whole}, {.inputs = inputs, .name = name}};
    return refusal({.mode = QuantizeMode::int8, .samples = samples});
  };
  CHECK(mentions(with_second({whole[0]}), "sample 1: input 'z' is missing"));
  CHECK(mentions(with_second({whole[0], whole[0]}), "'x' is given twice"));
  CHECK(mentions(with_second({whole[0], {"q", good.view()}}), "no input 'q'"));
  CHECK(mentions(with_second({whole[0], {"z", bad.view()}}, "night"), "sample 'night': input 'z'"));
}

TEST_CASE("quantizing reports rising progress, and can be cancelled at any report") {
  struct Host {
    std::vector<float> fractions;
    size_t last_report = SIZE_MAX;
  } host;
  const auto on_progress = [](void* user, float fraction) {
    Host& self = *static_cast<Host*>(user);
    self.fractions.push_back(fraction);
    return self.fractions.size() < self.last_report;
  };
  Quantizing test(Onnx("(float[N,4] x) => (y) { y = MatMul(Relu(MatMul(x, random[4,4])), random[4,4]) }"),
                  random_samples(2, {2, 4}));
  test.options.observer = {.progress = on_progress, .user = &host};
  test.options.quantize.max_error = 1e-6;
  test.quantize();
  CHECK(std::is_sorted(host.fractions.begin(), host.fractions.end()));
  CHECK(host.fractions.back() == 1);

  const size_t reports = host.fractions.size();
  for (size_t last = 1; last <= reports; last += 11) {
    host = {.last_report = last};
    CHECK(test.try_quantize().status().code() == ErrorCode::cancelled);
    CHECK(host.fractions.size() == last);
  }
}

TEST_CASE("quantizing stays within max_memory") {
  Quantizing test(Onnx("(float[N,4] x) => (y) { y = MatMul(x, random[4,256]) }"), random_samples(1, {1024, 4}));
  test.options.limits.max_memory = 1 << 20;
  CHECK(test.try_quantize().status().code() == ErrorCode::limit_exceeded);
  test.options.limits.max_memory = 8 << 20;
  CHECK(test.try_quantize().status().ok());
}

TEST_CASE("quantized models: an editor quantizes with recorded frames") {
  const std::vector<std::byte> file = Onnx("(float[1,64] obs) => (y) { y = MatMul(obs, random[64,64]) }").bytes();
  const std::vector<std::vector<float>> frames = {random_floats(64, 1), random_floats(64, 2)};

  std::vector<sennet::NamedTensor> inputs;
  for (const std::vector<float>& frame : frames) inputs.push_back({"obs", {frame.data(), {1, 64}}});
  std::vector<sennet::CalibrationSample> samples;
  for (const sennet::NamedTensor& input : inputs) samples.push_back({.inputs = {&input, 1}});

  sennet::ImportOptions options;
  options.quantize = {.mode = sennet::QuantizeMode::int8, .samples = samples, .max_error = 0.02};
  sennet::Result<sennet::Model> model = sennet::import_onnx(file, options);

  CHECK(must(std::move(model)).weight_bytes() < 0.35 * 64 * 64 * sizeof(float));
}

}  // namespace
}  // namespace sennet::test
