#include <doctest/doctest.h>

#include "support/models.h"

// Loops that scatter into or append to a tensor which they carry. Small cases hold them against sums worked out here,
// and large ones count their work.
namespace sennet::test {
namespace {

/// A loop of `n` iterations over `old`, which starts as `initial` and becomes `new`.
Onnx loop_with(const std::string& inputs, const std::string& initial, const std::string& body,
               const std::string& result = "y = Identity(last)") {
  return Onnx(
      "(int64[] n, " + inputs + ") => (y) {\n last = Loop<body = (int64[] i, bool[] go, old) => (again, new) {\n" +
          "again = Identity(go)\n place = Reshape(i, [1,1])\n" + body + "\n}>(n, _, " + initial + ")\n" + result + "}",
      18);
}

/// In steps of a fixed amount of work.
int64_t counted_work(const Model& model, const Tensors& inputs) {
  Worker worker = must(Worker::create(model));
  set_inputs(worker, inputs);
  must(worker.start());
  int64_t steps = 1;
  while (!must(worker.step(Budget::of_work(100'000))).done) ++steps;
  return steps;
}

constexpr const char* kAddsRowBefore =
    "row = Add(Gather(old, Reshape(i, [1])), Gather(old, Reshape(Sub(i, 1), [1])))\n";
constexpr const char* kIfEven = "even = Equal(Mod(i, 2), 0)\n";

struct Filling {
  std::string body;
  /// After three iterations over the rows {1, 2}, {3, 4} and {5, 6}.
  std::vector<float> expected;
  bool is_in_place = true;
};

std::vector<Filling> fillings() {
  const std::string row = kAddsRowBefore;
  return {
      {row + "new = ScatterND(old, place, row)", {6, 8, 9, 12, 14, 18}},
      {row + "new = ScatterElements(old, Expand(place, Shape(row)), row)", {6, 8, 9, 12, 14, 18}},
      {row + "half = ScatterND(old, place, row)\n new = ScatterND<reduction=\"add\">(half, place, Gather(half, [0]))",
       {12, 16, 27, 36, 44, 58}},
      {row + kIfEven +
           "new = If<then_branch = () => (a) { a = ScatterND(old, place, row) },"
           " else_branch = () => (b) { b = Identity(old) }>(even)",
       {6, 8, 3, 4, 8, 10}},
      {row + "new = Loop<body = (int64[] j, bool[] on, inner) => (more, next) { more = Identity(on)\n"
             " next = ScatterND<reduction=\"add\">(inner, place, row) }>(2, _, old)",
       {13, 18, 35, 48, 85, 114}},
      {"new = ScatterND(old, int64[2,1]{1,0}, Slice(old, [0], [2]))", {3, 4, 1, 2, 5, 6}},
      // These read a version after its update: itself, through a view, in a branch and in an inner loop.
      {"half = ScatterND(old, place, Neg(Gather(old, [0])))\n"
       "new = ScatterND<reduction=\"mul\">(half, place, Gather(old, Reshape(i, [1])))",
       {-1, -4, 3, 16, 5, 24},
       false},
      {row + "first = Slice(old, [0], [1])\n half = ScatterND(old, place, row)\n"
             "new = ScatterND<reduction=\"add\">(half, place, Neg(first))",
       {5, 6, 3, 4, 3, 4},
       false},
      {row + kIfEven +
           "half = ScatterND(old, place, row)\n"
           "new = If<then_branch = () => (a) { a = Identity(half) }, else_branch = () => (b) { b = Identity(old) "
           "}>(even)",
       {6, 8, 3, 4, 8, 10},
       false},
      {"new = Loop<body = (int64[] j, bool[] on, inner) => (more, next) { more = Identity(on)\n"
       " next = ScatterND<reduction=\"add\">(inner, place, Gather(old, Reshape(i, [1]))) }>(2, _, old)",
       {3, 6, 9, 12, 15, 18},
       false},
  };
}

TEST_CASE("in place: a loop that scatters gives the same, and its work grows with its iterations alone") {
  for (const Filling& filling : fillings()) {
    INFO(filling.body);
    const Model small = imported(loop_with("float[3,2] x", "x", filling.body));
    const Tensors inputs = {ints({}, {3}), floats({3, 2}, {1, 2, 3, 4, 5, 6})};
    CHECK(run(small, inputs)[0] == floats({3, 2}, filling.expected));
    CHECK(run(small, {ints({}, {0}), inputs[1]})[0] == inputs[1]);
    if (!filling.is_in_place) continue;

    const Model model = imported(loop_with("float[N,256] x", "x", filling.body));
    const auto work = [&](int64_t rows) { return counted_work(model, {ints({}, {rows}), floats({rows, 256}, {0})}); };
    CHECK(work(400) <= 5 * work(100));
  }
}

TEST_CASE("in place: an index out of range fails the run") {
  const Model model = imported(loop_with("float[3,2] x", "x", "new = ScatterND(old, place, Neg(Gather(old, [0])))"));
  Worker worker = must(Worker::create(model));
  const Tensors inputs = {ints({}, {4}), floats({3, 2}, {1})};
  set_inputs(worker, inputs);
  CHECK(mentions(worker.run(), "index 3 is out of range"));
}

TEST_CASE("in place: a loop that appends gives the same, and its work grows with its iterations alone") {
  const std::string doubled = "twice = Mul(SequenceAt(old, -1), 2.0)\n";
  const std::string joined = "y = ConcatFromSequence<axis=0>(last)";
  const struct {
    std::string initial;
    std::string body;
    std::string result;
    std::vector<float> expected;
  } cases[] = {
      {"SequenceConstruct(x)", doubled + "new = SequenceInsert(old, twice)", joined, {1, 3, 2, 6, 4, 12, 8, 24}},
      {"SequenceConstruct(x)",
       doubled + "new = SequenceInsert(old, twice, SequenceLength(old))",
       joined,
       {1, 3, 2, 6, 4, 12, 8, 24}},
      {"SequenceConstruct(x)",
       "new = SequenceInsert(SequenceInsert(old, Neg(SequenceAt(old, i))), x)",
       joined,
       {1, 3, -1, -3, 1, 3, 1, 3, 1, 3, -1, -3, 1, 3}},
      {"SequenceConstruct(x)",
       doubled + kIfEven +
           "new = If<then_branch = () => (a) { a = SequenceInsert(old, twice) },"
           " else_branch = () => (b) { b = Identity(old) }>(even)",
       joined,
       {1, 3, 2, 6, 4, 12}},
      // Tensors of two sizes.
      {"SequenceConstruct(x)",
       "new = SequenceInsert(old, Mul(Slice(x, Reshape(Mod(i, 2), [1]), [9999]), Gather(SequenceAt(old, -1), -1)))",
       joined,
       {1, 3, 3, 9, 27, 27, 81}},
      {"x", "new = Concat<axis=0>(old, Mul(x, Gather(old, -1)))", "y = Identity(last)", {1, 3, 3, 9, 9, 27, 27, 81}},
  };
  for (const auto& growth : cases) {
    INFO(growth.body);
    const Model small = imported(loop_with("float[2] x", growth.initial, growth.body, growth.result));
    Worker worker = must(Worker::create(small));
    const Tensor x = floats({2}, {1, 3});
    // A second run starts afresh.
    for (int repeat = 0; repeat < 2; ++repeat) {
      CHECK(run(worker, small, {ints({}, {3}), x})[0] == floats({std::ssize(growth.expected)}, growth.expected));
    }
    CHECK(run(worker, small, {ints({}, {0}), x})[0] == x);

    const Model model = imported(loop_with("float[512] x", growth.initial, growth.body, growth.result));
    const auto work = [&](int64_t trips) { return counted_work(model, {ints({}, {trips}), floats({512}, {0})}); };
    CHECK(work(400) <= 5 * work(100));
  }
}

}  // namespace
}  // namespace sennet::test
