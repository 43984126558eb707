#include <doctest/doctest.h>

#include "sennet/builder.h"
#include "support/models.h"

// sennet::Builder without files. joined_models_test.cpp has those.
namespace sennet::test {
namespace {

using Term = Builder::Value;

Tensors build_and_run(const Builder& builder, const Tensors& inputs, const ImportOptions& options = {}) {
  return run(must(builder.build(options)), inputs);
}

/// The error of a model that gives `make(x)`, for an x of that type and two elements.
template <class Make>
Status failure_of(DataType type, Make make) {
  Builder builder;
  builder.output(make(builder.input("x", type, {2})), "y");
  return builder.build().status();
}

TEST_CASE("builder: weights are copied, and nodes fuse") {
  Builder builder;
  std::vector<float> weights = {1, 10, 100, -1000};
  const Term x = builder.input("x", DataType::float32, {kDynamic, 2});
  const Term product = builder.node("MatMul", {x, builder.constant({weights.data(), {2, 2}})});
  builder.output((product + 0.5).then("Relu"), "y");
  builder.scalar(7);
  weights.assign(4, 0);

  const Model model = must(builder.build());
  CHECK(layer_types(model) == "Dense");
  CHECK(model.input(0).shape == Shape{kDynamic, 2});
  CHECK(model.output(0).name == "y");
  CHECK(model.constant_count() == 0);
  CHECK(run(model, {floats({2, 2}, {1, 2, 3, 0})})[0] == floats({2, 2}, {201.5f, 0, 3.5f, 30.5f}));
  CHECK(must(builder.build()).content_hash() == model.content_hash());
}

TEST_CASE("builder: operators and helpers") {
  Builder builder;
  const Term x = builder.input("x", DataType::float32, {2, 3});
  builder.output(1 - x / 2.0 * x + -x);
  builder.output(x.transpose({1, 0}).slice(0, 1).reshape({-1}));
  builder.output(x.slice(-1, 0, -2).cast(DataType::int32) / 3 + 1);
  const Tensors found = build_and_run(builder, {floats({2, 3}, {1, 2, 3, 4, 5, 6})});
  CHECK(found[0] == floats({2, 3}, {-0.5f, -3, -6.5f, -11, -16.5f, -23}));
  CHECK(found[1] == floats({4}, {2, 5, 3, 6}));
  CHECK(found[2] == ints({2, 1}, {1, 2}).cast(DataType::int32));
  CHECK(must(builder.build()).output(1).name == "Reshape_1");
}

TEST_CASE("builder: a plain number takes the other side's type, or is refused") {
  Builder builder;
  builder.output(builder.input("x", DataType::float16, {1}) * 0.5);
  builder.output(builder.input("n", DataType::int64, {1}) + 9'007'199'254'740'993);
  const Tensors found = build_and_run(builder, {floats({1}, {3}).cast(DataType::float16), ints({1}, {0})});
  CHECK(found == Tensors{floats({1}, {1.5f}).cast(DataType::float16), ints({1}, {9'007'199'254'740'993})});

  CHECK(mentions(failure_of(DataType::uint8, [](Term x) { return x / 255.0; }), "arithmetic on 'x': a real number"));
  CHECK(mentions(failure_of(DataType::uint8, [](Term x) { return x + 256; }), "256 does not fit its type, uint8"));
  CHECK(mentions(failure_of(DataType::uint64, [](Term x) { return x + -1; }), "-1 does not fit"));
  CHECK(failure_of(DataType::int8, [](Term x) { return x + -128; }).ok());
}

TEST_CASE("builder: each kind of attribute, further outputs, other domains and inputs left out") {
  Builder builder;
  const Term x = builder.input("x", DataType::float32, {1, 4});
  const float seven = 7;
  builder.output(x.then("LeakyRelu", {{"alpha", 0.25}}));
  builder.output(x.then("ai.onnx.LeakyRelu", {{"alpha", 2}}));
  builder.output(builder.node("Pad", {x, builder.ints({0, 1, 0, 0})}, {{"mode", "edge"}}));
  builder.output(builder.node("Clip", {x, Term(), builder.scalar(1.0f)}));
  builder.output(builder.ints({2}).then("ConstantOfShape", {{"value", TensorView(&seven, {1})}}));
  builder.output(x.then("ai.onnx.ml.Scaler", {{"offset", {1.0, 1.0, 0.0, 0.0}}, {"scale", {2.0f}}}));
  builder.output(builder.node("Constant", {}, {{"value_ints", {5}}}));
  Term halves[2];
  builder.node("Split", {x}, {{"axis", 1}, {"num_outputs", 2}}, halves);
  builder.output(halves[1]);
  CHECK(halves[1].name() == "Split_1_output_1");

  const std::string_view activations[] = {"Relu"};
  const Term one = builder.constant({&seven, {1, 1, 1}}) / 7;
  builder.output(builder.node("RNN", {x.reshape({4, 1, 1}), one, one}, {{"activations", activations}}).reshape({4}));

  CHECK(build_and_run(builder, {floats({1, 4}, {-4, 1, 2, 3})}) ==
        Tensors{floats({1, 4}, {-1, 1, 2, 3}), floats({1, 4}, {-8, 1, 2, 3}), floats({1, 5}, {-4, -4, 1, 2, 3}),
                floats({1, 4}, {-4, 1, 1, 1}), floats({2}, {7}), floats({1, 4}, {-10, 0, 4, 6}), ints({1}, {5}),
                floats({1, 2}, {2, 3}), floats({4}, {0, 1, 3, 6})});
}

TEST_CASE("builder: branches and loops") {
  Builder builder;
  const Term x = builder.input("x", DataType::float32, {});
  builder.begin_subgraph();
  builder.input("iteration", DataType::int64, {});
  builder.output(builder.input("goes_on", DataType::boolean, {}));
  const Term sum = builder.input("x", DataType::float32, {});
  builder.begin_subgraph();
  builder.output(sum * 2);
  const Subgraph doubled = builder.end_subgraph();
  builder.begin_subgraph();
  builder.output(sum + x);
  const Subgraph added = builder.end_subgraph();
  const Term is_small = builder.node("Less", {sum, builder.scalar(10.0f)});
  const Term next = builder.node("If", {is_small}, {{"then_branch", doubled}, {"else_branch", added}});
  builder.output(next);
  builder.output(next);
  CHECK(mentions(builder.build().status(), "build(): a subgraph has been begun and not ended"));
  const Subgraph body = builder.end_subgraph();

  Term results[2];
  builder.node("Loop", {builder.scalar(int64_t{4}), Term(), x}, {{"body", body}}, results);
  builder.output(results[1]);
  CHECK(build_and_run(builder, {floats({}, {3})})[0] == floats({4}, {6, 12, 15, 18}));

  builder.output(next);
  CHECK(mentions(builder.take_error(), "the value lies in a subgraph that has ended"));
  builder.node("If", {x}, {{"then_branch", doubled}});
  CHECK(mentions(builder.take_error(), "begun and ended in this graph"));
  builder.end_subgraph();
  CHECK(mentions(builder.take_error(), "end_subgraph(): none has been begun"));
}

TEST_CASE("builder: the options name its inputs and nodes") {
  Builder builder;
  const Term x = builder.input("x", DataType::float32, {kDynamic});
  const Term total = x + builder.input("total_in", DataType::float32, {kDynamic});
  builder.output(total, "total_out");
  builder.output(-total, "y");
  const Model model = must(builder.build({.auto_state = true}));
  Worker worker = must(Worker::create(model));
  run(worker, model, {floats({1}, {2})});
  CHECK(run(worker, model, {floats({1}, {3})})[1] == floats({1}, {-5}));

  const std::string_view inner[] = {"Add_1"};
  CHECK(build_and_run(builder, {floats({1}, {2}), floats({1}, {5})}, {.outputs = inner}) == Tensors{floats({1}, {7})});
}

TEST_CASE("builder: the first error names its call, and a call that fails changes nothing") {
  Builder builder;
  const Term x = builder.input("x", DataType::float32, {2});
  builder.output(-x, "y");
  const uint64_t before = must(builder.build()).content_hash();

  const Term failed = builder.input("y", DataType::float32, {2});
  CHECK(!failed);
  builder.output(failed + 1, "z");
  CHECK(builder.build().status().code() == ErrorCode::invalid_argument);
  CHECK(mentions(builder.take_error(), "input('y'): an input or an output has that name already"));

  const auto refusal = [&](auto&&) { return builder.take_error(); };
  Builder other;
  const Term foreign = other.input("x", DataType::float32, {2});
  CHECK(mentions(refusal(builder.node("Clip", {x, failed})), "node('Clip'): input 1 comes from a call that failed"));
  CHECK(mentions(refusal(x + foreign), "another builder"));
  CHECK(mentions(refusal(builder.node("Abs", {Term().then("Neg")})), "input 0 comes from a call that failed"));
  CHECK(mentions(refusal(builder.node("", {x})), "expected the name of an operator"));
  CHECK(mentions(refusal(x.then("Elu", {{"alpha", 1}, {"alpha", 2}})), "'alpha' is given twice"));
  CHECK(mentions(refusal(builder.constant({})), "constant(): the tensor needs a type"));
  CHECK(mentions(refusal(builder.input("z", DataType::float32, {0})), "input('z'): expected at most 8 sizes"));
  CHECK(mentions(refusal(builder.input("z", DataType{8}, {})), "there is no type 8"));
  builder.output(x, "y");
  CHECK(mentions(builder.take_error(), "output('y'): an input or an output has that name already"));
  builder.output(Term(), "z");
  CHECK(mentions(builder.take_error(), "output('z'): the value is empty"));
  CHECK(must(builder.build()).content_hash() == before);
}

TEST_CASE("builder: the import's errors name the call too") {
  CHECK(mentions(failure_of(DataType::float32,
                            [](Term x) {
                              return x.then("Softmax").then("Softmax", {{"axsi", 0}});
                            }),
                 "node('Softmax') that gave 'Softmax_2': unknown attribute 'axsi'"));
  CHECK(mentions(failure_of(DataType::float32, [](Term x) { return x.then("Sofmax"); }), "unknown operator"));
  CHECK(mentions(failure_of(DataType::float32, [](Term x) { return x.reshape({3}); }), "node('Reshape')"));
  CHECK(mentions(Builder().build().status(), "no outputs"));
}

TEST_CASE("builder: limits, and values that move with it") {
  Builder first({.limits = {.max_depth = 1, .max_memory = 100}});
  const std::vector<float> numbers(20, 1);
  const Term fits = first.constant({numbers.data(), {20}});
  Builder builder = std::move(first);
  builder.constant({numbers.data(), {20}});
  CHECK(builder.take_error().code() == ErrorCode::limit_exceeded);
  builder.begin_subgraph();
  builder.begin_subgraph();
  CHECK(mentions(builder.take_error(), "max_depth"));
  builder.end_subgraph();
  builder.output(fits * 2);
  CHECK(build_and_run(builder, {})[0] == floats({20}, {2}));
}

}  // namespace
}  // namespace sennet::test
