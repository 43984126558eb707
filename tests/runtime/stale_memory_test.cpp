#include <doctest/doctest.h>

#include "allocators.h"
#include "asset/asset.h"
#include "layers/params.h"
#include "networks.h"
#include "planned_model.h"

// Forged assets that try to read what an earlier run, or the host, has left in memory.
namespace sennet::test {
namespace {

using runtime::LayerType;

/// An asset that a test rewires.
struct Forgery {
  std::vector<std::byte> bytes;

  explicit Forgery(const char* graph) {
    const Model model = imported(Onnx(graph));
    bytes.assign(model.bytes().begin(), model.bytes().end());
  }
  /// The first of that type, or the one after so many others.
  runtime::Layer layer(LayerType type, int skipped = 0) const {
    const runtime::Asset asset(bytes);
    for (size_t i = 0; i < asset.layers().size(); ++i) {
      if (asset.layer(i).type == type && skipped-- == 0) return asset.layer(i);
    }
    throw std::runtime_error("there is no such layer");
  }
  static void rewire(const runtime::ValueId& place, runtime::ValueId value) {
    const_cast<runtime::ValueId&>(place) = value;
  }
  void expose(runtime::ValueId value) const { rewire(runtime::Asset(bytes).outputs()[0].value, value); }

  /// The first output for `inputs`, which must be the same on fresh memory and after a run on `secrets`.
  Tensor output_for(const Tensors& inputs, const Tensors& secrets) const {
    const Model model = must(Model::copy(bytes));
    WatchedAllocator dirty;
    Worker worker = must(Worker::create(model, {.allocator = dirty.hooks()}));
    const Tensor fresh = run(worker, model, inputs)[0];
    run(worker, model, secrets);
    CHECK(run(worker, model, inputs)[0] == fresh);
    return fresh;
  }
};

Tensor truth(bool value) { return ints({}, {value}).cast(DataType::boolean); }

TEST_CASE("stale memory: a branch that is not taken leaves zeros") {
  const Forgery forged(R"((float[4] x, bool[] c) => (y) {
    y = If<then_branch = () => (t) { t = Softmax(x) }, else_branch = () => (e) { e = Neg(x) }>(c) })");
  SUBCASE("in its result") { forged.expose(forged.layer(LayerType::Softmax).outputs[0]); }
  SUBCASE("in a variable that only it assigns") {
    // The other branch's Assign becomes a placeholder, which writes nothing.
    REQUIRE(forged.layer(LayerType::Assign, 1).params.size() == 1);
    const_cast<int64_t&>(forged.layer(LayerType::Assign, 1).params[0]) = runtime::AssignParams::empty_stack;
  }
  const Tensor x = floats({4}, {1, 2, 3, 4});
  CHECK(forged.output_for({x, truth(false)}, {x, truth(true)}) == floats({4}, {0}));
}

TEST_CASE("stale memory: a result whose size depends on data is empty if its branch is not taken") {
  const Forgery forged(R"((float[4] x, bool[] c) => (y) {
    y = If<then_branch = () => (t) { t = Softmax(Compress(x, Greater(x, 0.0))) }, else_branch = () => (e) { e = Neg(x) }>(c) })");
  forged.expose(forged.layer(LayerType::Softmax).outputs[0]);
  const Tensor x = floats({4}, {1, 2, 3, 4});
  CHECK(forged.output_for({x, truth(false)}, {x, truth(true)}).shape == Shape{0});
}

TEST_CASE("stale memory: rows of a stack that no iteration writes are zeros") {
  const char* fixed_count = R"((float[2] x, int64[] n, int64[] m) => (y) {
    y = Loop<body = (int64[] i, bool[] go) => (go, row) { row = Neg(x) }>(3, _) })";
  const char* given_count = R"((float[2] x, int64[] n, int64[] m) => (y) {
    y = Loop<body = (int64[] i, bool[] go) => (go, row) { row = Neg(x) }>(m, _) })";
  for (const char* graph : {fixed_count, given_count}) {
    const Forgery forged(graph);
    Forgery::rewire(forged.layer(LayerType::Loop).inputs[runtime::LoopInput::kTrips],
                    runtime::Asset(forged.bytes).inputs()[1].value);
    const Tensor three = ints({}, {3});
    CHECK(forged.output_for({floats({2}, {1}), ints({}, {1}), three}, {floats({2}, {9}), three, three}) ==
          floats({3, 2}, {-1, -1, 0, 0, 0, 0}));
  }
}

TEST_CASE("stale memory: the room that NonZero does not fill is zeros") {
  const Forgery forged("(bool[4] x) => (y) { y = NonZero(x) }");
  forged.expose(forged.layer(LayerType::NonZero).outputs[0]);
  const Tensor output =
      forged.output_for({ints({4}, {0, 0, 0, 1}).cast(DataType::boolean)}, {ints({4}, {1}).cast(DataType::boolean)});
  CHECK(output == ints({4}, {3, 0, 0, 0}));
}

TEST_CASE("stale memory: a fresh arena holds none of the host's bytes") {
  const Model model = imported(Onnx("(float[100] x) => (y) { y = Neg(x) }"));
  const Tensors inputs = random_inputs(model);
  WatchedAllocator dirty;
  Worker worker = must(Worker::create(model, {.allocator = dirty.hooks()}));
  set_inputs(worker, inputs);
  must(worker.prepare());
  CHECK(Tensor(worker.output(0)) == floats({100}, {0}));
}

TEST_CASE("stale memory: a run clears nothing in an imported model without branches or loops") {
  for (const Model* model : {&network("vision"), &network("recurrent"), &data_dependent_network()}) {
    const PlannedModel planned(*model, 20);
    for (const runtime::Clearing::OfLayer& layer : planned.plan.clearing().layers) {
      CHECK((!layer.clears_its_room && layer.first_cleared == runtime::kAbsent));
    }
  }
}

}  // namespace
}  // namespace sennet::test
