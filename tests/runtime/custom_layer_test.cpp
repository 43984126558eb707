#include <doctest/doctest.h>

#include "allocators.h"
#include "networks.h"

namespace sennet::test {
namespace {

/// Repeats each row `times` times, multiplied by `gain`, and also gives the length of its `label`.
struct Repeater {
  int runs = 0;
  const char* failure = nullptr;
  CustomLayer layers[1] = {{"com.game", "Repeat", infer, compute, this}};
  Onnx onnx{R"((float[N,2] x) => (y, length) {
    repeated, length = com.game.Repeat<times=2, gain=0.5, label="abc">(Neg(x), _)
    y = Add(repeated, 1.0)
  })"};
  Model model = imported(onnx, {.custom_layers = layers});
  Tensors inputs = {floats({2, 2}, {2, 4, 6, 8})};
  Tensors expected = {floats({2, 4}, {0, -1, 0, -1, -2, -3, -2, -3}), ints({}, {3})};

  static const char* infer(void*, const CustomCall& call, std::span<CustomOutput> outputs) {
    const Shape& shape = call.inputs[0].shape;
    if (shape.rank() != 2) return "it needs a matrix";
    if (shape[0] > 100) return "too many rows";
    if (call.inputs[0].data || call.inputs[1] || call.attribute("missing")) return "the contract is broken";
    outputs[0] = {nullptr, DataType::float32, {shape[0], shape[1] * call.attribute("times").as<int64_t>()[0]}};
    outputs[1] = {nullptr, DataType::int64, {}};
    return nullptr;
  }

  static const char* compute(void* user, const CustomCall& call, std::span<const CustomOutput> outputs) {
    const std::span<const float> x = call.inputs[0].as<float>();
    const int64_t width = call.inputs[0].shape[1];
    const int64_t wider = outputs[0].shape[1];
    for (int64_t i = 0; i < outputs[0].shape.count(); ++i) {
      static_cast<float*>(outputs[0].data)[i] =
          x[i / wider * width + i % width] * call.attribute("gain").as<float>()[0];
    }
    *static_cast<int64_t*>(outputs[1].data) = call.attribute("label").shape.count();
    ++static_cast<Repeater*>(user)->runs;
    return static_cast<Repeater*>(user)->failure;
  }
};

TEST_CASE_FIXTURE(Repeater, "custom layer: runs from a loaded asset, with its attributes, and allocates nothing") {
  const Model loaded = must(Model::copy(model.bytes()));
  Worker worker = must(Worker::create(loaded, {.custom_layers = layers}));
  CHECK(run(worker, loaded, inputs) == expected);
  CHECK(heap_calls_during([&] { run_in_steps(worker, Budget::of_work(1)); }) == 0);
  CHECK(runs == 2);
  CHECK(run(worker, loaded, {inputs[0].rows(1, 1)})[0] == expected[0].rows(1, 1));
}

TEST_CASE_FIXTURE(Repeater, "custom layer: one that is absent is named") {
  CHECK(mentions(try_import(onnx).status(), "Repeat"));
  const Status status = Worker::create(model).status();
  CHECK(status.code() == ErrorCode::unsupported);
  CHECK(mentions(status, "Repeat of domain com.game"));
}

TEST_CASE_FIXTURE(Repeater, "custom layer: its errors reach the caller, and the worker goes on") {
  const Onnx of_vector("(float[2] x) => (y) { y, n = com.game.Repeat<times=2>(x, _) }");
  CHECK(mentions(try_import(of_vector, {.custom_layers = layers}).status(), "it needs a matrix"));

  Worker worker = must(Worker::create(model, {.custom_layers = layers}));
  const Tensors many = {floats({101, 2}, {0})};
  set_inputs(worker, many);
  CHECK(mentions(worker.run(), "too many rows"));
  set_inputs(worker, inputs);
  failure = "the level {} is not loaded";
  const Status status = worker.run();
  CHECK(mentions(status, "the level {} is not loaded"));
  CHECK(mentions(status, "repeated"));
  failure = nullptr;
  CHECK(run(worker, model, inputs) == expected);
}

TEST_CASE_FIXTURE(Repeater, "custom layer: is not baked, since it may read the game") {
  const Onnx of_constant("() => (y) { y, n = com.game.Repeat<times=1, gain=2.0>(float[1,1]{3}, _) }");
  const Model constant = imported(of_constant, {.custom_layers = layers});
  CHECK(runs == 0);
  CHECK(run(constant, {}, {.custom_layers = layers})[0] == floats({1, 1}, {6}));
  CHECK(runs == 1);
}

}  // namespace
}  // namespace sennet::test
