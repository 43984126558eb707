#include <doctest/doctest.h>

#include "sennet_onnx.pb.h"
#include "support/models.h"

namespace sennet::test {
namespace {

Tensor number(int64_t value) { return ints({}, {value}); }

Status status_of(const Model& model, const Tensors& inputs) {
  Worker worker = must(Worker::create(model, {}));
  set_inputs(worker, inputs);
  return worker.run();
}

TEST_CASE("a sequence that import can follow leaves no layers of its own") {
  const Model model = imported(Onnx(R"((float[2] x) => (y) {
    s = SequenceInsert(SequenceConstruct(x, x), Neg(x), -1)
    y = SequenceAt(SequenceErase(s, 0), 0)
  })"));
  CHECK(model.layer_count() == 1);
  CHECK(run(model, {floats({2}, {1, 2})})[0] == floats({2}, {-1, -2}));
}

TEST_CASE("a run may pick among tensors of any shapes") {
  const Model model = imported(Onnx(R"((int64[] p) => (y) {
    y = SequenceAt(SequenceConstruct(7.0, float[2,0]{}, float[1,2]{8,9}), p)
  })"));
  CHECK(run(model, {number(0)})[0] == floats({}, {7}));
  CHECK(run(model, {number(1)})[0] == floats({2, 0}, {}));
  CHECK(run(model, {number(-1)})[0] == floats({1, 2}, {8, 9}));
  CHECK(mentions(status_of(model, {number(3)}), "out of range"));
}

TEST_CASE("a run may insert and erase anywhere") {
  const Model model = imported(Onnx(R"((int64[] p, int64[] q) => (y) {
    s = SequenceInsert(SequenceConstruct(float[2,1]{1,2}, float[2,2]{3,4,5,6}), float[2,1]{7,8}, p)
    y = ConcatFromSequence<axis=1>(SequenceErase(s, q))
  })"));
  CHECK(run(model, {number(0), number(1)})[0] == floats({2, 3}, {7, 3, 4, 8, 5, 6}));
  CHECK(run(model, {number(-1), number(-1)})[0] == floats({2, 2}, {1, 7, 2, 8}));
  CHECK(run(model, {number(2), number(0)})[0] == floats({2, 3}, {3, 4, 7, 5, 6, 8}));
  CHECK(mentions(status_of(model, {number(3), number(0)}), "out of range"));
  CHECK(mentions(status_of(model, {number(-3), number(0)}), "out of range"));
  CHECK(mentions(status_of(model, {number(0), number(3)}), "out of range"));
}

TEST_CASE("a loop that only appends collects without copying the sequence") {
  const Model model = imported(Onnx(R"((float[2] x, int64[] trips) => (y) {
    last, s = Loop<body = (i, c, v, list) => (c, next, longer) {
      next = Add(v, x)
      longer = SequenceInsert(list, next)
    }>(trips, _, x, SequenceEmpty())
    y = ConcatFromSequence<axis=0, new_axis=1>(s)
  })"));
  const std::string layers = layer_types(model);
  CHECK(layers.substr(0, layers.find("EndLoop")).find("Concat") == std::string::npos);
  CHECK(run(model, {floats({2}, {1, 10}), number(3)})[0] == floats({3, 2}, {2, 20, 3, 30, 4, 40}));
}

TEST_CASE("a loop may read the sequence that it extends") {
  const Model model = imported(Onnx(R"((int64[] trips) => (y) {
    s = Loop<body = (i, c, list) => (c, longer) {
      longer = SequenceInsert(list, Add(SequenceAt(list, -1), SequenceAt(list, -2)))
    }>(trips, _, SequenceConstruct([1], [1]))
    y = ConcatFromSequence<axis=0>(s)
  })"));
  CHECK(run(model, {number(4)})[0] == ints({6}, {1, 1, 2, 3, 5, 8}));
  CHECK(run(model, {number(0)})[0] == ints({2}, {1, 1}));
}

TEST_CASE("a split may depend on the run") {
  const Model model = imported(Onnx(R"((float[2,3] x, int64[K] lengths) => (count, last, y) {
    s = SplitToSequence<axis=1>(x, lengths)
    count = SequenceLength(s)
    last = SequenceAt(s, -1)
    y = ConcatFromSequence<axis=1>(SequenceMap<body = (part) => (sum) { sum = ReduceSum(part, [1]) }>(s))
  })"));
  const Tensor x = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  CHECK(difference(run(model, {x, ints({3}, {1, 0, 2})}),
                   {number(3), floats({2, 2}, {2, 3, 5, 6}), floats({2, 3}, {1, 0, 5, 4, 0, 11})}) == "");
  CHECK(mentions(status_of(model, {x, ints({2}, {1, 1})}), "do not add up"));
}

TEST_CASE("PyTorch's unbind drops the axis") {
  const Model model = imported(Onnx(R"((float[N,2] x) => (y) {
    y = SequenceAt(SplitToSequence<keepdims=0>(x, 1), -1)
  })"));
  CHECK(run(model, {floats({2, 2}, {1, 2, 3, 4})})[0] == floats({2}, {3, 4}));
}

TEST_CASE("tensors that differ in shape cannot be stacked") {
  const Model model = imported(Onnx(R"((int64[] p) => (y) {
    s = SequenceConstruct(float[2,3]{1}, float[2,3]{1}, float[3,2]{2})
    y = ConcatFromSequence<axis=0, new_axis=1>(SequenceErase(s, p))
  })"));
  CHECK(run(model, {number(2)})[0] == floats({2, 2, 3}, {1}));
  CHECK(mentions(status_of(model, {number(0)}), "differ in shape"));
}

TEST_CASE("a loop may fill an optional") {
  const std::string filled = R"(
    maybe = Loop<body = (i, c, before) => (c, after) { after = Optional(Add(x, i)) }>(trips, _, nothing)
  )";
  const auto model_of = [&](const std::string& result) {
    Onnx onnx("(int64[2] x, int64[] trips) => (y) { nothing = Optional<type=0>() " + filled + result + "}");
    proto::Attribute& type = *onnx.proto().mutable_graph()->mutable_node(0)->mutable_attribute(0);
    type.Clear();
    type.set_name("type");
    type.mutable_tp()->mutable_tensor_type()->set_elem_type(static_cast<int>(DataType::int64));
    return imported(onnx);
  };
  const Model has = model_of("y = Cast<to=7>(OptionalHasElement(maybe))");
  const Model get = model_of("y = OptionalGetElement(maybe)");
  const Tensor x = ints({2}, {10, 20});
  CHECK(run(has, {x, number(0)})[0] == number(0));
  CHECK(run(has, {x, number(3)})[0] == number(1));
  CHECK(run(get, {x, number(3)})[0] == ints({2}, {12, 22}));
  CHECK(mentions(status_of(get, {x, number(0)}), "the optional is empty"));
}

TEST_CASE("malformed sequence operators are errors") {
  for (const std::string node : {
           "SequenceAt(x, 0)",
           "SequenceAt(s, 2)",
           "SequenceAt(s, [0,1])",
           "SequenceAt(SequenceEmpty(), p)",
           "SequenceLength(SequenceConstruct())",
           "SequenceLength(SequenceConstruct(x, p))",
           "SequenceLength(SequenceInsert(s, p))",
           "SequenceLength(SequenceInsert(s, x, -3))",
           "SequenceLength(SequenceErase(SequenceEmpty()))",
           "SequenceLength(SplitToSequence<axis=2>(x))",
           "SequenceLength(SplitToSequence(x, 0))",
           "SequenceLength(SplitToSequence(x, [1,2]))",
           "SequenceLength(SplitToSequence(x, [3,-1]))",
           "SequenceLength(SequenceMap<body = (a, b) => (a) {}>(s))",
           "SequenceLength(SequenceMap<body = (a, b) => (a) {}>(s, SequenceConstruct(x)))",
           "ConcatFromSequence(s)",
           "ConcatFromSequence<axis=0>(SequenceEmpty())",
           "ConcatFromSequence<axis=2>(SequenceErase(s, p))",
           "OptionalGetElement(Optional())",
           "Neg(s)",
       }) {
    CAPTURE(node);
    const Onnx onnx("(float[2,3] x, int64[] p) => (y) { s = SequenceConstruct(x, x) y = " + node + " }");
    CHECK_FALSE(try_import(onnx).status().ok());
  }
}

}  // namespace
}  // namespace sennet::test
