#include <doctest/doctest.h>

#include <deque>

#include "networks.h"
#include "support/guarded_memory.h"

namespace sennet::test {
namespace {

void check_bound_run(Worker& worker, const Tensors& inputs, const Tensors& expected, Guard guard, size_t gap) {
  std::deque<GuardedMemory> sources;
  std::deque<GuardedMemory> targets;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    GuardedMemory& memory = sources.emplace_back(inputs[i].bytes.size(), guard, gap);
    memory.fill(inputs[i].bytes);
    memory.make_read_only();
    must(worker.set_input(i, {memory.data(), inputs[i].type, inputs[i].shape}));
  }
  for (int i = 0; i < std::ssize(expected); ++i) {
    const size_t size = expected[i].bytes.size();
    must(worker.bind_output(i, targets.emplace_back(size, guard, gap).data(), size));
  }
  must(worker.run());
  for (int i = 0; i < std::ssize(expected); ++i) {
    CHECK(worker.output(i).data == targets[i].data());
    CHECK(Tensor(worker.output(i)) == expected[i]);
    CHECK(targets[i].margins_untouched());
  }
}

TEST_CASE("binding: buffers may be misaligned, lie against guard pages, and move each run") {
  for (const Isa isa : {Isa::best, Isa::best_unfused}) {
    if (!isa_available(isa)) continue;
    for (const auto& net : networks()) {
      Worker worker = must(Worker::create(net.model, {.isa = isa}));
      for (const int64_t batch : {1, 3}) {
        for (const size_t gap : {0, 1, 4}) {
          INFO(net.name, ", batch ", batch, ", gap ", gap);
          const Tensors inputs = random_inputs(net.model, gap, batch);
          const Tensors expected = run(net.model, inputs, {.isa = isa});
          for (const Guard guard : {Guard::after, Guard::before}) check_bound_run(worker, inputs, expected, guard, gap);
        }
      }
    }
  }
}

TEST_CASE("binding: outputs that are views, inputs, constants or sized by data") {
  const Model model = imported(Onnx(R"((float[2,4] x) => (x, view, twin, same, part, fixed, size, found) {
    twin = Neg(x)
    same = Identity(twin)
    view = Reshape(twin, [8])
    part = Slice(twin, [1], [2])
    fixed = Identity([1.5, 2])
    size = Shape(x)
    found = NonZero(part)
  })"));
  const Tensor x = floats({2, 4}, {1, 2, 3, 4, 5, 0, 7, 8});
  const std::vector<float> negated = {-1, -2, -3, -4, -5, -0.0f, -7, -8};
  const Tensors expected = {x,
                            floats({8}, negated),
                            floats({2, 4}, negated),
                            floats({2, 4}, negated),
                            floats({1, 4}, {-5, -0.0f, -7, -8}),
                            floats({2}, {1.5f, 2}),
                            ints({2}, {2, 4}),
                            ints({2, 3}, {0, 0, 0, 0, 2, 3})};
  Worker worker = must(Worker::create(model));
  CHECK(run(worker, model, {x}) == expected);
  check_bound_run(worker, {x}, expected, Guard::after, 0);
  check_bound_run(worker, {x}, expected, Guard::before, 1);
}

struct Doubler {
  Model model = imported(Onnx("(float[N,2] x:0) => (y:0) { y:0 = Add(x:0, x:0) }"));
  Worker worker = must(Worker::create(model));
  float x[4] = {1, 2, 3, 4};
};

TEST_CASE_FIXTURE(Doubler, "binding: an input is not copied, and stays bound") {
  must(worker.set_input("x", {x, {2, 2}}));
  must(worker.prepare());
  CHECK(worker.output("y").shape == Shape{2, 2});
  x[0] = 10;
  must(worker.run());
  CHECK(Tensor(worker.output("y:0")) == floats({2, 2}, {20, 4, 6, 8}));
}

TEST_CASE_FIXTURE(Doubler, "binding: an output buffer that is too small is an error, and is left alone") {
  std::vector<float> y = {0, 0};
  must(worker.bind_output("y", y.data(), 8));
  must(worker.set_input(0, {x, {1, 2}}));
  must(worker.run());
  CHECK(y == std::vector<float>{2, 4});

  x[0] = 10;
  must(worker.set_input(0, {x, {2, 2}}));
  CHECK(mentions(worker.run(), "takes 16 bytes, but is bound to 8"));
  must(worker.bind_output(0, nullptr, 0));
  must(worker.run());
  CHECK(Tensor(worker.output(0)) == floats({2, 2}, {20, 4, 6, 8}));
  CHECK(y == std::vector<float>{2, 4});
}

TEST_CASE_FIXTURE(Doubler, "binding: bad input names what was found and expected, and changes nothing") {
  CHECK(mentions(worker.run(), "'x:0' is not set"));
  must(worker.set_input(0, {x, {2, 2}}));
  const int32_t whole[2] = {};
  CHECK(mentions(worker.set_input("z", {x, {2, 2}}), "no input 'z'; expected one of 'x:0'"));
  CHECK(mentions(worker.set_input(0, {whole, {1, 2}}), "found type int32, expected float32"));
  for (const Shape& shape : {Shape{4}, Shape{1, 4}, Shape{-1, 2}, Shape{INT64_MAX, 2}, Shape{1, 2, 1}}) {
    CHECK(worker.set_input(0, {x, shape}).code() == ErrorCode::invalid_input);
  }
  CHECK(worker.set_input(0, {nullptr, DataType::float32, {1, 2}}).code() == ErrorCode::invalid_input);
  CHECK(worker.set_input(1, {x, {2, 2}}).code() == ErrorCode::invalid_argument);
  CHECK(worker.bind_output(-1, x, 16).code() == ErrorCode::invalid_argument);
  CHECK(worker.reserve({}).code() == ErrorCode::invalid_argument);
  CHECK(!worker.output("z"));
  must(worker.run());
  CHECK(Tensor(worker.output(0)) == floats({2, 2}, {2, 4, 6, 8}));
}

TEST_CASE_FIXTURE(Doubler, "binding: a model and a worker may be moved, and an empty one refuses every call") {
  must(worker.set_input(0, {x, {1, 2}}));
  const Model moved_model = std::exchange(model, {});
  Worker moved = std::exchange(worker, {});
  must(moved.run());
  CHECK(Tensor(moved.output(0)) == floats({1, 2}, {2, 4}));

  CHECK(!Worker::create(model));
  for (const Status& status : {worker.run(), worker.prepare(), worker.step({}).status(), worker.set_input("x", {}),
                               worker.bind_output("y", x, 8), worker.reset_state(), worker.save_state({})}) {
    CHECK(status.code() == ErrorCode::invalid_argument);
  }
  CHECK(!worker.output(0));
}

TEST_CASE("binding: an error in shapes or values names its layer, and the next run works") {
  const Model model = imported(Onnx(R"((float[A] a, float[B] b, int64[1] at) => (picked) {
    picked = Gather(total, at)
    total = Add(a, b)
  })"));
  Worker worker = must(Worker::create(model));
  const Tensor a = floats({3}, {1, 2, 3});
  const Tensors bad_shape = {a, floats({2}, {1}), ints({1}, {0})};
  const Tensors bad_index = {a, a, ints({1}, {3})};
  set_inputs(worker, bad_shape);
  CHECK(mentions(worker.run(), "total"));
  set_inputs(worker, bad_index);
  CHECK(mentions(worker.run(), "picked"));
  CHECK(!worker.running());
  CHECK(run(worker, model, {a, a, ints({1}, {-1})})[0] == floats({1}, {6}));
}

}  // namespace
}  // namespace sennet::test
