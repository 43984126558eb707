#include <doctest/doctest.h>

#include "allocators.h"
#include "networks.h"

// How the plan treats branches and loops from one run to the next.
namespace sennet::test {
namespace {

Tensor flag(bool value) { return ints({}, {value}).cast(DataType::boolean); }

/// Runs whole, then again after a cancelled run, one tile at a time.
void check_runs(Worker& worker, const Model& model, const Tensors& inputs, const Tensors& expected) {
  CHECK(run(worker, model, inputs) == expected);
  must(worker.start());
  for (int i = 0; i < 5 && worker.running(); ++i) must(worker.step(Budget::of_work(1)));
  worker.cancel();
  run_in_steps(worker, Budget::of_work(1));
  CHECK(outputs_of(worker, model) == expected);
}

TEST_CASE("control flow: a shape error in a branch counts only if the branch is taken") {
  const Model model = imported(Onnx(R"((bool[] adds, float[A] a, float[B] b) => (y) {
    y = If<then_branch = () => (sum) { sum = Add(a, b) }, else_branch = () => (negated) { negated = Neg(a) }>(adds)
  })"));
  Worker worker = must(Worker::create(model));
  const Tensor a = floats({3}, {1, 2, 3});
  const Tensor b = floats({2}, {1});
  const Tensors taken = {flag(true), a, b};
  set_inputs(worker, taken);
  CHECK(mentions(worker.run(), "sum"));
  check_runs(worker, model, {flag(false), a, b}, {floats({3}, {-1, -2, -3})});
  check_runs(worker, model, {flag(true), a, a}, {floats({3}, {2, 4, 6})});
}

TEST_CASE("control flow: branches may give different shapes") {
  const Model model = imported(Onnx(R"((bool[] doubles, float[N] x) => (y) {
    y = Neg(If<then_branch = () => (twice) { twice = Concat<axis=0>(x, x) },
               else_branch = () => (first) { first = Slice(x, [0], [1]) }>(doubles))
  })"));
  Worker worker = must(Worker::create(model));
  for (const int64_t count : {2, 1, 300, 2}) {
    check_runs(worker, model, {flag(true), floats({count}, {7})}, {floats({2 * count}, {-7})});
    check_runs(worker, model, {flag(false), floats({count}, {8})}, {floats({1}, {-8})});
  }
}

TEST_CASE("control flow: a branch that shapes decide allocates nothing within the reserved batch") {
  const Model model = imported(Onnx(R"((float[N,16] x) => (y) {
    y = If<then_branch = () => (small) { small = Add(MatMul(MatMul(x, float[16,64]{1}), float[64,16]{1}), x) },
           else_branch = () => (large) { large = Neg(x) }>(Less(Gather(Shape(x), 0), 4))
  })"));
  Worker worker = must(Worker::create(model));
  const Shape largest[] = {{1000, 16}};
  must(worker.reserve(largest));
  for (const int64_t rows : {1000, 3, 4, 1}) {
    const Tensors inputs = {floats({rows, 16}, {1})};
    set_inputs(worker, inputs);
    CHECK(heap_calls_during([&] { must(worker.run()); }) == 0);
    CHECK(Tensor(worker.output(0)) == floats({rows, 16}, {rows < 4 ? 16 * 64 + 1.0f : -1.0f}));
  }
}

TEST_CASE("control flow: a loop's length, and the shapes that grow with it, may change each run") {
  const Model model = imported(Onnx(R"((int64[] trips, float[1] x) => (grown, squares) {
    grown, squares = Loop<body = (int64[] i, bool[] go, float[?] before) => (again, after, square) {
      again = Identity(go)
      after = Concat<axis=0>(before, Add(x, Cast<to=1>(i)))
      square = Mul(i, i)
    }>(trips, _, x)
  })"));
  Worker worker = must(Worker::create(model));
  for (const int64_t trips : {3, 0, 100, 1, 0, 40}) {
    CAPTURE(trips);
    std::vector<float> grown = {0.5f};
    std::vector<int64_t> squares;
    for (int64_t i = 0; i < trips; ++i) {
      grown.push_back(0.5f + static_cast<float>(i));
      squares.push_back(i * i);
    }
    check_runs(worker, model, {ints({}, {trips}), floats({1}, {0.5f})},
               {floats({trips + 1}, grown), ints({trips}, squares)});
  }
}

TEST_CASE("control flow: what nested loops read from outside survives all their iterations") {
  const Model model = imported(Onnx(R"((float[N] x) => (a, b) {
    step = Neg(x)
    a, b = Loop<body = (int64[] i, bool[] go, float[N] first, float[N] second) => (again, next_first, next_second) {
      again = Identity(go)
      next_first = Identity(second)
      next_second = Loop<body = (int64[] j, bool[] on, float[N] before) => (still, after) {
        still = Identity(on)
        after = Sub(before, Mul(step, 2.0))
      }>(3, _, Add(first, second))
    }>(4, _, x, x)
  })"));
  // Each outer iteration turns (a, b) into (b, a + b + 6 x).
  Worker worker = must(Worker::create(model));
  for (const int64_t count : {1, 100}) {
    check_runs(worker, model, {floats({count}, {1})}, {floats({count}, {29}), floats({count}, {50})});
  }
}

}  // namespace
}  // namespace sennet::test
