#include <doctest/doctest.h>

#include "support/models.h"

namespace sennet::test {
namespace {

Tensor truth(bool value) { return ints({}, {value}).cast(DataType::boolean); }

/// A model and one worker, which keeps whatever a run leaves behind.
struct Runner {
  Model model;
  Worker worker;

  explicit Runner(const Onnx& onnx) : model(imported(onnx)), worker(must(Worker::create(model, {}))) {}
  Tensors operator()(const Tensors& inputs) { return run(worker, model, inputs); }
  Status status_of(const Tensors& inputs) {
    set_inputs(worker, inputs);
    return worker.run();
  }
};

TEST_CASE("If on a constant leaves only its branch") {
  const Model model = imported(Onnx(R"((float[2] x) => (y) {
    y = If<then_branch = () => (t) { t = NoSuchOperator(x) }, else_branch = () => (e) { e = Neg(x) }>(bool{0})
  })"));
  CHECK(count_layers(model, "If") == 0);
  CHECK(run(model, {floats({2}, {1, 2})})[0] == floats({2}, {-1, -2}));
}

TEST_CASE("branches may differ in shape and rank") {
  Runner runner(Onnx(R"((float[2] x, bool[] c) => (y, shape) {
    y = If<then_branch = () => (t) { t = Concat<axis=0>(x, x) },
           else_branch = () => (e) { e = ReduceSum<keepdims=0>(x) }>(c)
    shape = Shape(y)
  })"));
  const Tensor x = floats({2}, {1, 2});
  for (int repeat = 0; repeat < 2; ++repeat) {
    CHECK(difference(runner({x, truth(true)}), {floats({4}, {1, 2, 1, 2}), ints({1}, {4})}) == "");
    CHECK(difference(runner({x, truth(false)}), {floats({}, {3}), ints({0}, {})}) == "");
  }
}

TEST_CASE("a branch's shape error counts only if it is taken") {
  Runner runner(Onnx(R"((float[2] x, bool[] c) => (y) {
    y = If<then_branch = () => (t) { t = Reshape(x, [3]) }, else_branch = () => (e) { e = Neg(x) }>(c)
  })"));
  const Tensor x = floats({2}, {1, 2});
  CHECK(mentions(runner.status_of({x, truth(true)}), "cannot reshape"));
  CHECK(runner({x, truth(false)})[0] == floats({2}, {-1, -2}));

  const Onnx both(R"((float[2] x, bool[] c) => (y) {
    y = If<then_branch = () => (t) { t = Reshape(x, [3]) }, else_branch = () => (e) { e = Reshape(x, [5]) }>(c)
  })");
  CHECK(mentions(try_import(both).status(), "cannot reshape"));
}

TEST_CASE("carried values change together") {
  Runner runner(Onnx(R"((int64[] trips) => (a, b, history) {
    a, b, history = Loop<body = (i, c, p, q) => (c, q, sum, p) { sum = Add(p, q) }>(trips, bool{1}, 0, 1)
  })"));
  CHECK(difference(runner({ints({}, {6})}), {ints({}, {8}), ints({}, {13}), ints({6}, {0, 1, 1, 2, 3, 5})}) == "");
  CHECK(difference(runner({ints({}, {0})}), {ints({}, {0}), ints({}, {1}), ints({0}, {})}) == "");
  CHECK(difference(runner({ints({}, {-3})}), {ints({}, {0}), ints({}, {1}), ints({0}, {})}) == "");
}

TEST_CASE("a condition ends a loop, or keeps it from starting") {
  Runner runner(Onnx(R"((float[1] x, bool[] start) => (y, steps) {
    y, steps = Loop<body = (i, c, v) => (more, next, next) {
      next = Mul(v, 2.0)
      more = Less(next, 10.0)
    }>(_, start, x)
  })"));
  CHECK(difference(runner({floats({1}, {1}), truth(true)}), {floats({1}, {16}), floats({4, 1}, {2, 4, 8, 16})}) == "");
  CHECK(difference(runner({floats({1}, {1}), truth(false)}), {floats({1}, {1}), floats({0, 1}, {})}) == "");
  CHECK(difference(runner({floats({1}, {7}), truth(true)}), {floats({1}, {14}), floats({1, 1}, {14})}) == "");
}

TEST_CASE("a loop without a condition input ignores the body's") {
  Runner runner(Onnx(R"((int64[] x) => (y) {
    y = Loop<body = (i, c, v) => (stop, next) { stop = Not(c) next = Add(v, 1) }>(3, _, x)
  })"));
  CHECK(runner({ints({}, {10})})[0] == ints({}, {13}));
}

TEST_CASE("a carried tensor that grows is not taken for its first shape") {
  Runner runner(Onnx(R"((float[1] x) => (y, sizes) {
    y, sizes = Loop<body = (i, c, v) => (c, next, size) {
      next = Concat<axis=0>(v, v)
      size = Size(v)
    }>(3, _, x)
  })"));
  CHECK(difference(runner({floats({1}, {5})}), {floats({8}, {5}), ints({3}, {1, 2, 4})}) == "");
}

TEST_CASE("a scan output must keep its shape") {
  Runner runner(Onnx(R"((float[4] x, int64[] trips) => (y) {
    y = Loop<body = (i, c) => (c, part) { part = Slice(x, [0], Add(i, [1])) }>(trips, _)
  })"));
  const Tensor x = floats({4}, {1, 2, 3, 4});
  CHECK(mentions(runner.status_of({x, ints({}, {2})}), "changes its shape"));
  CHECK(runner({x, ints({}, {1})})[0] == floats({1, 1}, {1}));
}

TEST_CASE("a body's shape error counts only if the loop runs") {
  Runner runner(Onnx(R"((float[2] x, int64[] trips) => (y) {
    y = Loop<body = (i, c, v) => (c, next) { next = Reshape(v, [3]) }>(trips, _, x)
  })"));
  const Tensor x = floats({2}, {1, 2});
  CHECK(runner({x, ints({}, {0})})[0] == x);
  CHECK(mentions(runner.status_of({x, ints({}, {1})}), "cannot reshape"));
}

TEST_CASE("deeply nested loops that each change a shape import in few attempts") {
  // Each level starts again from one element, so each has to widen. Two attempts a level would pass the limit.
  constexpr int kDepth = 14;
  std::string body = "r0 = Concat<axis=0>(v0, x)";
  for (int level = 1; level <= kDepth; ++level) {
    const std::string inner = std::to_string(level - 1);
    body = "r" + std::to_string(level) + " = Loop<body = (i" + inner + ", c" + inner + ", v" + inner + ") => (c" +
           inner + ", r" + inner + ") {" + body + "}>(1, _, x)";
  }
  ImportOptions options;
  options.limits.max_nodes = 2000;
  const Model model = imported(Onnx("(float[1] x) => (r" + std::to_string(kDepth) + ") {" + body + "}"), options);
  CHECK(run(model, {floats({1}, {3})})[0] == floats({2}, {3}));
}

TEST_CASE("Scan follows its axes and directions") {
  Runner runner(Onnx(R"((float[2,T] x) => (total, sums) {
    total, sums = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1],
                       scan_output_directions=[1], body = (s, e) => (t, t) { t = Add(s, e) }>(float[2]{0}, x)
  })"));
  CHECK(difference(runner({floats({2, 3}, {1, 2, 3, 10, 20, 30})}),
                   {floats({2}, {6, 60}), floats({2, 3}, {6, 5, 3, 60, 50, 30})}) == "");
}

TEST_CASE("Scan at opset 8 stops at each sample's length") {
  Runner runner(Onnx(R"((int64[2] lengths, float[2,3] x) => (total, sums) {
    total, sums = Scan<num_scan_inputs=1, directions=[1], body = (s, e) => (t, t) { t = Add(s, e) }>(lengths, float[2]{0}, x)
  })",
                     8));
  const Tensor x = floats({2, 3}, {1, 2, 3, 10, 20, 30});
  CHECK(difference(runner({ints({2}, {3, 2}), x}), {floats({2}, {6, 30}), floats({2, 3}, {3, 5, 6, 20, 30, 0})}) == "");
  CHECK(mentions(runner.status_of({ints({2}, {4, 2}), x}), "out of range"));
}

TEST_CASE("malformed control flow is an error") {
  for (const std::string node : {
           "If<then_branch = () => (t) { t = Neg(x) }>(c)",
           "If<then_branch = () => (t) { t = Neg(x) }, else_branch = () => (e) { e = Shape(x) }>(c)",
           "If<then_branch = () => (t) { t = Neg(x) }, else_branch = () => (e) { e = SequenceConstruct(x) }>(c)",
           "If<then_branch = () => (t) { t = Neg(x) }, else_branch = () => () {}>(c)",
           "If<then_branch = () => (t) { t = Neg(x) }, else_branch = () => (e) { e = Abs(x) }>(x)",
           "Loop<body = (i, k) => (k, x) {}>(2, c, x)",
           "Loop<body = (i, k, v) => (k) {}>(2, c, x)",
           "Loop<body = (i, k, v) => (v, v) {}>(2, c, x)",
           "Loop<body = (i, k, v) => (k, i) {}>(2, c, x)",
           "Loop<body = (i, k, v) => (k, v) {}>([2,2], c, x)",
           "Loop<body = (i, k) => (k, s) { s = SequenceEmpty() }>(2, c)",
           "Scan<num_scan_inputs=2, body = (e) => (e) {}>(x)",
           "Scan<num_scan_inputs=1, scan_input_axes=[2], body = (e) => (e) {}>(x)",
           "Scan<num_scan_inputs=1, scan_output_axes=[5], body = (e) => (e) {}>(x)",
           "Scan<num_scan_inputs=1, scan_output_axes=[0,0], body = (e) => (e) {}>(x)",
           "Scan<num_scan_inputs=2, body = (e, f) => (e) {}>(x, float[5]{0})",
       }) {
    CAPTURE(node);
    CHECK_FALSE(try_import(Onnx("(float[2,3] x, bool[] c) => (y) { y = " + node + " }")).status().ok());
  }
}

}  // namespace
}  // namespace sennet::test
