#include <doctest/doctest.h>

#include <array>

#include "allocators.h"
#include "networks.h"

namespace sennet::test {
namespace {

std::vector<std::byte> saved_state(const Worker& worker) {
  std::vector<std::byte> saved(worker.state_size());
  must(worker.save_state(saved));
  return saved;
}

/// Sums its input over the runs, in one state with the batch first and, times 1 and 10, in one with the batch second.
struct Summer {
  Model model = imported(Onnx(R"((float[N,1] x, float[N,1] sum_in, float[2,N,1] pair_in) => (sum_out, pair_out) {
    sum_out = Add(sum_in, x)
    pair_out = Add(pair_in, Mul(x, float[2,1,1]{1,10}))
  })"),
                         {.auto_state = true});
  Worker worker = must(Worker::create(model));

  Tensors add(const std::vector<float>& x) { return run(worker, model, {floats({std::ssize(x), 1}, x)}); }
  static Tensors sums(const std::vector<float>& totals) {
    std::vector<float> pair = totals;
    for (const float total : totals) pair.push_back(10 * total);
    return {floats({std::ssize(totals), 1}, totals), floats({2, std::ssize(totals), 1}, pair)};
  }
};

TEST_CASE_FIXTURE(Summer, "state: is carried from run to run, and can be reset for all or for one agent") {
  REQUIRE(model.state_count() == 2);
  CHECK(model.state(0).batch_axis == 0);
  CHECK(model.state(1).batch_axis == 1);
  CHECK(add({1, 2, 3}) == sums({1, 2, 3}));
  CHECK(add({1, 2, 3}) == sums({2, 4, 6}));
  must(worker.reset_state(1));
  CHECK(add({1, 2, 3}) == sums({3, 2, 9}));
  CHECK(!worker.reset_state(-1));
  must(worker.reset_state());
  CHECK(add({1, 2, 3}) == sums({1, 2, 3}));
}

TEST_CASE_FIXTURE(Summer, "state: rows keep it when the batch changes, and new rows start at zero") {
  add({1, 2, 3});
  CHECK(add({1, 1}) == sums({2, 3}));
  CHECK(add({1, 1, 1, 1}) == sums({3, 4, 1, 1}));
  std::vector<float> many(100);
  std::vector<float> totals = {3, 4, 1, 1};
  totals.resize(100);
  CHECK(add(many) == sums(totals));
  CHECK(add({}) == sums({}));
  CHECK(add({5}) == sums({5}));
}

TEST_CASE_FIXTURE(Summer, "state: reserving keeps it, and a changing batch then allocates nothing") {
  add({1, 2});
  const Shape largest[] = {{1000, 1}};
  must(worker.reserve(largest));
  CHECK(add({1, 2}) == sums({2, 4}));
  const std::vector<float> zeros(1000);
  CHECK(heap_calls_during([&] {
          for (const int64_t rows : {1000, 3, 700, 2}) {
            must(worker.set_input(0, {zeros.data(), {rows, 1}}));
            must(worker.run());
          }
        }) == 0);
  CHECK(outputs_of(worker, model) == sums({2, 4}));
}

TEST_CASE_FIXTURE(Summer, "state: the host can set it, and bind its outputs") {
  const Tensors start = sums({7, 8});
  must(worker.set_input("sum_in", start[0].view()));
  must(worker.set_input("pair_in", start[1].view()));
  float bound[2];
  must(worker.bind_output("sum_out", bound, sizeof bound));
  CHECK(add({1, 1}) == sums({8, 9}));
  bound[0] = -100;
  CHECK(add({1, 1}) == sums({9, 10}));
}

TEST_CASE_FIXTURE(Summer, "state: a cancelled or failed run leaves it as it was") {
  add({1, 2});
  const Tensors more = {floats({2, 1}, {5})};
  set_inputs(worker, more);
  must(worker.start());
  REQUIRE(!must(worker.step(Budget::of_work(1))).done);
  worker.cancel();
  float too_small = 0;
  must(worker.bind_output(0, &too_small, sizeof too_small));
  CHECK(!worker.run());
  must(worker.bind_output(0, nullptr, 0));
  CHECK(add({0, 0}) == sums({1, 2}));
}

TEST_CASE_FIXTURE(Summer, "state: a save restores it, on another worker too") {
  add({1, 2, 3});
  const std::vector<std::byte> saved = saved_state(worker);
  add({4});
  must(worker.restore_state(saved));
  CHECK(add({1, 1, 1}) == sums({2, 3, 4}));
  must(worker.restore_state(saved));
  CHECK(add({2, 2, 2}) == sums({3, 4, 5}));
  worker = must(Worker::create(model));
  must(worker.restore_state(saved));
  CHECK(add({1, 1, 1}) == sums({2, 3, 4}));
}

TEST_CASE_FIXTURE(Summer, "state: a save that is cut short or of another model changes nothing") {
  add({1, 2, 3});
  std::vector<std::byte> saved = saved_state(worker);
  CHECK(!worker.save_state(std::span(saved).first(saved.size() - 1)));
  add({1, 1});
  for (size_t size = 0; size < saved.size(); ++size) CHECK(!worker.restore_state(std::span(saved).first(size)));
  CHECK(!worker.restore_state(saved_state(must(Worker::create(network("policy"))))));
  CHECK(add({0, 0}) == sums({2, 3}));
}

TEST_CASE_FIXTURE(Summer, "state: its outputs show it after a reset or a restore, and can be an input") {
  float bound[3];
  must(worker.bind_output(0, bound, sizeof bound));
  add({1, 2, 3});
  const std::vector<std::byte> saved = saved_state(worker);
  must(worker.reset_state(1));
  CHECK(outputs_of(worker, model) == sums({1, 0, 3}));
  must(worker.reset_state());
  CHECK(outputs_of(worker, model) == sums({0, 0, 0}));
  add({9});
  must(worker.restore_state(saved));
  CHECK(outputs_of(worker, model) == sums({1, 2, 3}));

  must(worker.set_input("x", worker.output(0)));
  must(worker.run());
  must(worker.run());
  CHECK(outputs_of(worker, model) == sums({3, 6, 9}));
}

TEST_CASE_FIXTURE(Summer, "state: a row that leaves the batch is forgotten, even with no run between") {
  const float zeros[3] = {};
  for (const int64_t rows : {2, 0}) {
    must(worker.reset_state());
    add({1, 2, 3});
    must(worker.set_input(0, {zeros, {rows, 1}}));
    const std::vector<std::byte> saved = saved_state(worker);
    const Tensors expected = rows == 2 ? sums({1, 2, 0}) : sums({0, 0, 0});
    CHECK(add({0, 0, 0}) == expected);
    must(worker.restore_state(saved));
    CHECK(add({0, 0, 0}) == expected);
  }
}

TEST_CASE_FIXTURE(Summer, "state: one row is read, written and moved") {
  using Row = std::array<float, 3>;
  const auto read = [&](int64_t row) {
    Row elements = {-1, -1, -1};
    must(worker.read_state_row(row, std::as_writable_bytes(std::span(elements))));
    return elements;
  };
  const Row seven = {7, 7, 70};
  const auto write = [&](int64_t row) { return worker.write_state_row(row, std::as_bytes(std::span(seven))); };
  const float zeros[5] = {};
  REQUIRE(worker.state_row_size() == sizeof(Row));
  CHECK(mentions(write(0), "no row 0"));
  add({1, 2, 3});
  CHECK(read(1) == Row{2, 2, 20});
  must(worker.move_state_row(2, 0));
  must(worker.move_state_row(1, 1));
  CHECK(add({1, 1, 1}) == sums({4, 3, 1}));

  SUBCASE("the last agent takes a dead one's row after the batch has shrunk") {
    must(worker.set_input(0, {zeros, {2, 1}}));
    must(worker.move_state_row(2, 1));
    CHECK(add({0, 0}) == sums({4, 1}));
  }
  SUBCASE("an agent joins with a memory") {
    CHECK(mentions(write(4), "set the inputs of the larger batch first"));
    must(worker.set_input(0, {zeros, {5, 1}}));
    CHECK(read(4) == Row{0, 0, 0});
    must(write(4));
    CHECK(add({0, 0, 0, 0, 0}) == sums({4, 3, 1, 0, 7}));
  }
  SUBCASE("a row that is written while the batch is small keeps that") {
    must(worker.set_input(0, {zeros, {1, 1}}));
    must(write(2));
    CHECK(add({0, 0, 0}) == sums({4, 0, 7}));
  }
  SUBCASE("bad calls change nothing") {
    std::byte too_small[11] = {};
    CHECK(mentions(worker.read_state_row(0, too_small), "takes 12"));
    CHECK(mentions(worker.write_state_row(0, too_small), "takes 12"));
    CHECK(!worker.move_state_row(0, 3));
    CHECK(!worker.move_state_row(-1, 0));
    must(worker.set_input(0, {zeros, {3, 1}}));
    must(worker.start());
    CHECK(mentions(worker.move_state_row(0, 1), "under way"));
    CHECK(mentions(write(0), "under way"));
    worker.cancel();
    CHECK(add({0, 0, 0}) == sums({4, 3, 1}));
  }
}

TEST_CASE("state: outputs that hand one state's input to another see the old values") {
  const Onnx onnx(R"((float[1] x, float[1] a_in, float[1] b_in) => (a_out, b_out, before) {
    a_out = Identity(x)
    b_out = Identity(a_in)
    before = Identity(b_in)
  })");
  const Model model = imported(onnx, {.auto_state = true});
  Worker worker = must(Worker::create(model));
  for (const float x : {1.0f, 2.0f, 3.0f}) run(worker, model, {floats({1}, {x})});
  CHECK(run(worker, model, {floats({1}, {4})}) == Tensors{floats({1}, {4}), floats({1}, {3}), floats({1}, {2})});
}

TEST_CASE("state: a stream through carried state equals one whose state the caller feeds") {
  const Onnx onnx(R"((float[1,N,6] x, float[1,N,10] h, float[1,N,10] c) => (y, next_h, next_c) {
    y, next_h, next_c = LSTM<hidden_size=10>(x, random[1,40,6], random[1,40,10], random[1,80], _, h, c)
  })");
  const StatePair pairs[] = {{"next_h", "h"}, {"next_c", "c"}};
  const Model carrying = imported(onnx, {.states = pairs});
  const Model plain = imported(onnx);
  Worker worker = must(Worker::create(carrying));
  Tensors fed = {{}, floats({1, 3, 10}, {0}), floats({1, 3, 10}, {0})};
  for (int frame = 0; frame < 10; ++frame) {
    fed[0] = random_tensor({1, 3, 6}, frame);
    const Tensors expected = run(plain, fed);
    REQUIRE(run(worker, carrying, {fed[0]}) == expected);
    fed = expected;
  }
}

TEST_CASE("state: a recurrent layer with a memory of its own equals one run over the whole sequence") {
  for (const std::string layer : {"LSTM<hidden_size=5>(x, random[1,20,6], random[1,20,5])",
                                  "GRU<hidden_size=5>(x, random[1,15,6], random[1,15,5])"}) {
    INFO(layer);
    const Onnx onnx("(float[T,N,6] x) => (y) { y = " + layer + " }");
    const Tensor sequence = random_tensor({8, 3, 6}, 1);
    const Tensor expected = run(imported(onnx), {sequence})[0];
    const Model model = imported(onnx, {.auto_state = true});
    Worker worker = must(Worker::create(model));
    for (int frame = 0; frame < 8; ++frame)
      CHECK(run(worker, model, {sequence.rows(frame, 1)})[0] == expected.rows(frame, 1));
  }
}

}  // namespace
}  // namespace sennet::test
