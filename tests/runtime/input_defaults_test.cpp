#include <doctest/doctest.h>

#include "allocators.h"
#include "asset/asset.h"
#include "emit/emitter.h"
#include "graph/ops.h"
#include "networks.h"
#include "sennet/sennet.h"

namespace sennet::test {
namespace {

/// The asset of y = x + offset, both float[N,2], with this default for offset. As state, offset is fed by y.
Model adder_with_default(const Tensor& offset, bool is_state = false) {
  const ImportOptions options;
  importer::Session session(options);
  importer::Graph graph(session);
  for (int i = 0; i < 2; ++i)
    graph.inputs.push_back(graph.input(DataType::float32, runtime::Dims{graph.symbols.unknown(), 2}));
  graph.roots = {graph.inputs[0] + graph.inputs[1]};

  importer::Interface ports = {.inputs = {{"x"}, {"offset"}}, .outputs = {{"y"}}};
  ports.inputs[1].default_elements = importer::SharedBytes(offset.bytes.data(), [](const std::byte*) {});
  ports.inputs[1].default_shape = offset.shape;
  if (is_state) ports.states = {{.input = 1, .output = 0, .batch_axis = 0, .leader = 0, .leader_axis = 0}};
  Model model = importer::emit_asset(graph, ports);
  if (session.failed()) must(session.failure());
  return model;
}

struct Defaulted {
  const Tensor offset = floats({1, 2}, {10, 20});
  const Model model = adder_with_default(offset);
  const Tensor x = floats({2, 2}, {1, 2, 3, 4});
  const Tensors with_default = {floats({2, 2}, {11, 22, 13, 24})};
};

TEST_CASE_FIXTURE(Defaulted, "defaults: an input has its default until it is set, and can have it back") {
  CHECK(Tensor(model.input_default(1)) == offset);
  for (const int index : {-1, 0, 2}) CHECK(!model.input_default(index));
  Worker worker = must(Worker::create(model));
  CHECK(mentions(worker.prepare(), "'x' is not set"));
  CHECK(run(worker, model, {x}) == with_default);
  CHECK(run(worker, model, {x, x})[0] == floats({2, 2}, {2, 4, 6, 8}));
  must(worker.set_input(1, model.input_default(1)));
  CHECK(run(worker, model, {x}) == with_default);
}

TEST_CASE_FIXTURE(Defaulted, "defaults: their shapes may be left out of reserve and block_size") {
  const Shape largest[] = {{2, 2}};
  std::vector<std::byte> block(must(Worker::block_size(model, largest)));
  Worker worker = must(Worker::create_in(block, model, largest));
  CHECK(run(worker, model, {x}) == with_default);
  CHECK(!worker.reserve({}));
}

TEST_CASE_FIXTURE(Defaulted, "defaults: each row of a state starts at its default") {
  const Model carrying = adder_with_default(offset, true);
  Worker worker = must(Worker::create(carrying));
  CHECK(run(worker, carrying, {x}) == with_default);
  must(worker.reset_state(0));
  CHECK(run(worker, carrying, {floats({3, 2}, {1})})[0] == floats({3, 2}, {11, 21, 14, 25, 11, 21}));
  must(worker.reset_state());
  CHECK(run(worker, carrying, {x}) == with_default);
}

TEST_CASE_FIXTURE(Defaulted, "defaults: the C API gives them") {
  sennet_model* handle = nullptr;
  REQUIRE(sennet_model_borrow(model.bytes().data(), model.bytes().size(), nullptr, &handle, nullptr) == SENNET_OK);
  sennet_tensor tensor = {};
  CHECK(sennet_model_input_default(handle, 1, &tensor) == 1);
  CHECK(Tensor(TensorView(tensor.data, DataType{tensor.type}, {tensor.shape.sizes[0], tensor.shape.sizes[1]})) ==
        offset);
  sennet_model_destroy(handle);
}

TEST_CASE_FIXTURE(Defaulted, "defaults: only an asset that has one is of version 2, and a bad one is refused") {
  using namespace runtime;
  CHECK(Asset(model.bytes()).header().version == 2);
  for (const auto& net : networks()) {
    const uint32_t expected = count_layers(net.model, "Attention") > 0 ? 3 : 1;
    CHECK(Asset(net.model.bytes()).header().version == expected);
  }

  std::vector<std::byte> bytes(model.bytes().begin(), model.bytes().end());
  const Asset asset(bytes);
  auto& record = const_cast<InputDefaultRecord&>(asset.table<InputDefaultRecord>(kInputDefaults)[0]);
  auto& value = const_cast<ValueRecord&>(asset.values()[record.value]);
  SUBCASE("in version 1") { const_cast<Header&>(asset.header()).version = 1; }
  SUBCASE("of no input") { record.input = 2; }
  SUBCASE("of no value") { record.value = 1000; }
  SUBCASE("that is no constant") { record.value = model.output_value(0); }
  SUBCASE("of another type") { value.type = static_cast<uint16_t>(DataType::int8); }
  SUBCASE("of another shape") { value.shape.count = 1; }
  CHECK(mentions(Model::copy(bytes).status(), "bad default of an input"));
}

}  // namespace
}  // namespace sennet::test
