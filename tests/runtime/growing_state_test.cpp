#include <doctest/doctest.h>

#include "allocators.h"
#include "asset/asset.h"
#include "support/language_model.h"
#include "support/models.h"

// A worker's calls on state that grows. tests/importer/growing_state_test.cpp has the models that can have it.
namespace sennet::test {
namespace {

using Tokens = std::vector<int64_t>;

const Model& talker() {
  static const Model model = imported(LanguageModel().onnx(), {.auto_state = true, .last_logits = true});
  return model;
}

Worker talking(int64_t capacity = 12) { return must(Worker::create(talker(), {.state_capacity = capacity})); }

Status say(Worker& worker, const Tokens& tokens) {
  must(worker.set_input(0, {tokens.data(), {1, std::ssize(tokens)}}));
  return worker.run();
}

/// Says the last of `all`, and compares the logits with those of a model that has read them all.
std::string continues(Worker& worker, const Tokens& all) {
  must(say(worker, {all.back()}));
  if (worker.state_length() != std::ssize(all)) return "the length is " + std::to_string(worker.state_length());
  return difference(Tensor(worker.output(0)), LanguageModel().logits(all, 1), {.relative = 0, .absolute = 2e-4});
}

std::vector<std::byte> saved(const Worker& worker) {
  std::vector<std::byte> bytes(worker.state_size());
  must(worker.save_state(bytes));
  return bytes;
}

TEST_CASE("growing state: it can be cut back and reset") {
  Worker worker = talking();
  CHECK(worker.state_capacity() == 12);
  must(say(worker, {1, 2, 3, 4, 5}));
  CHECK(mentions(worker.truncate_state(6), "it holds 5"));
  CHECK(!worker.truncate_state(-1));
  CHECK(!worker.set_input("past_length", ints({}, {6}).view()));
  must(worker.truncate_state(2));
  CHECK(Tensor(worker.output("present_length")) == ints({}, {2}));
  CHECK(continues(worker, {1, 2, 9}) == "");
  must(worker.reset_state());
  CHECK(continues(worker, {7}) == "");
  CHECK(mentions(worker.move_state_row(0, 0), "no rows"));

  Worker plain = must(Worker::create(imported(Onnx("(float[1] x) => (y) { y = Neg(x) }")), {.state_capacity = 5}));
  CHECK(plain.state_capacity() == 0);
  CHECK(mentions(plain.truncate_state(0), "no state that grows"));
  CHECK(Worker().state_length() == 0);
}

TEST_CASE("growing state: it is not cut back beside state that cannot be") {
  const Onnx onnx(R"((float[1,T] x, float[1,P] past, float[1,1] sum_in) => (present, sum_out) {
    present = Concat<axis=1>(past, x) sum_out = Add(sum_in, ReduceSum(present)) })");
  const Model model = imported(onnx, {.auto_state = true});
  Worker worker = must(Worker::create(model));
  run(worker, model, {floats({1, 2}, {1, 2})});
  CHECK(run(worker, model, {floats({1, 1}, {4})})[0] == floats({1, 1}, {10}));
  CHECK(mentions(worker.truncate_state(2), "save and restore"));
}

TEST_CASE("growing state: a run that is cancelled, fails or does not fit leaves it as it was") {
  Worker worker = talking(6);
  must(say(worker, {1, 2, 3}));
  const std::vector<std::byte> before = saved(worker);
  const Tensor other = ints({1, 2}, {8, 9});
  must(worker.set_input(0, other.view()));
  must(worker.start());
  // Up to the last product, by when every cache has been written.
  while (must(worker.step(Budget::of_work(1))).fraction < 0.9f) CHECK(worker.state_length() == 3);
  REQUIRE(worker.running());
  CHECK(saved(worker) == before);
  CHECK(!worker.truncate_state(0));
  worker.cancel();

  CHECK(say(worker, {LanguageModel::kWords}).code() == ErrorCode::invalid_input);
  for (const size_t count : {4, 40}) {
    const Status status = say(worker, Tokens(count, 1));
    CHECK(status.code() == ErrorCode::limit_exceeded);
    CHECK(mentions(status, "holds 3 tokens, and " + std::to_string(count) + " more are past its capacity of 6"));
  }
  CHECK(saved(worker) == before);
  must(say(worker, {4, 5}));
  CHECK(continues(worker, {1, 2, 3, 4, 5, 6}) == "");
  CHECK(say(worker, {7}).code() == ErrorCode::limit_exceeded);
}

TEST_CASE("growing state: a save holds only the tokens, and suits any capacity that has room") {
  Worker worker = talking();
  const size_t empty = worker.state_size();
  must(say(worker, {1, 2, 3, 4, 5}));
  const std::vector<std::byte> bytes = saved(worker);
  CHECK(bytes.size() - empty == 5 * LanguageModel::kBlocks * 2 * 2 * LanguageModel::kDepth * sizeof(float));

  Worker larger = talking(100);
  must(say(larger, {9, 9, 9, 9, 9, 9, 9}));
  must(larger.restore_state(bytes));
  CHECK(saved(larger) == bytes);
  CHECK(continues(larger, {1, 2, 3, 4, 5, 6}) == "");

  Worker small = talking(4);
  must(say(small, {8}));
  CHECK(small.restore_state(bytes).code() == ErrorCode::limit_exceeded);
  CHECK(continues(small, {8, 9}) == "");
  for (const size_t size : {size_t{0}, size_t{20}, bytes.size() - 1}) {
    CHECK(mentions(larger.restore_state(std::span(bytes).first(size)), "truncated"));
  }
  CHECK(continues(larger, {1, 2, 3, 4, 5, 6, 7}) == "");
  const Model wider = imported(LanguageModel{LanguageModel::Style::multi_head}.onnx(), {.auto_state = true});
  CHECK(mentions(must(Worker::create(wider)).restore_state(bytes), "another model"));
}

TEST_CASE("growing state: it takes the present of another model, as Whisper's second decoder does") {
  const Model first = imported(LanguageModel().onnx());
  Tensors inputs = {ints({1, 3}, {1, 2, 3}), ints({1, 3}, {1}), ints({1, 3}, {0, 1, 2})};
  inputs.resize(first.input_count(), Tensor(DataType::float32, {1, 2, 0, 8}));
  const Tensors present = run(first, inputs);

  Worker worker = talking();
  must(say(worker, {9, 9, 9, 9, 9}));
  for (int i = 1; i < first.output_count(); ++i) {
    if (i > 1) CHECK(mentions(say(worker, {4}), "holds 5 tokens, but another was set to 3"));
    must(worker.set_input(i, present[i].view()));
  }
  CHECK(continues(worker, {1, 2, 3, 4}) == "");
  CHECK(worker.set_input(1, Tensor(DataType::float32, {1, 2, 13, 8}).view()).code() == ErrorCode::limit_exceeded);
  CHECK(!worker.set_input(1, Tensor(DataType::float32, {1, 3, 4, 8}).view()));
  CHECK(continues(worker, {1, 2, 3, 4, 5}) == "");
}

TEST_CASE("growing state: no allocation in a reserved worker, and the same bits however tokens are cut") {
  constexpr int64_t kCapacity = 150;
  const Tokens tokens = random_tokens(kCapacity);
  Worker whole = talking(2 * kCapacity);
  must(say(whole, tokens));

  WatchedAllocator allocator;
  ThreadPool pool = must(ThreadPool::create(2));
  Worker worker = must(Worker::create(
      talker(), {.allocator = allocator.hooks(), .jobs = pool.scheduler(), .state_capacity = kCapacity}));
  const Shape largest[] = {{1, 20}};
  must(worker.reserve(largest));
  const int64_t calls = allocator.calls;
  for (int64_t count = 20; worker.state_length() < kCapacity; count = 1) {
    must(worker.set_input(0, {&tokens[worker.state_length()], {1, count}}));
    must(worker.start());
    while (worker.running()) must(worker.step(Budget::of_work(5000)));
  }
  CHECK(allocator.calls == calls);
  CHECK(Tensor(worker.output(0)) == Tensor(whole.output(0)));
  CHECK(saved(worker).size() == saved(whole).size());

  std::vector<std::byte> block(must(Worker::block_size(talker(), largest, {.state_capacity = 30})));
  Worker inside = must(Worker::create_in(block, talker(), largest, {.state_capacity = 30}));
  must(say(inside, {1, 2}));
  CHECK(continues(inside, {1, 2, 3}) == "");
}

TEST_CASE("growing state: a capacity that is negative or too large is an error") {
  CHECK(Worker::create(talker(), {.state_capacity = -1}).status().code() == ErrorCode::invalid_argument);
  CHECK(Worker::create(talker(), {.state_capacity = INT64_MAX}).status().code() == ErrorCode::invalid_argument);
  CHECK(mentions(Worker::create(talker(), {.state_capacity = INT32_MAX}).status(), "max_memory"));
}

TEST_CASE("growing state: a damaged asset cannot make Append write anything but a cache") {
  using namespace runtime;
  const Asset asset(talker().bytes());
  const auto loads_with = [&](const auto& field, auto value) {
    std::vector<std::byte> bytes(talker().bytes().begin(), talker().bytes().end());
    const auto number = static_cast<std::remove_cvref_t<decltype(field)>>(value);
    std::memcpy(&bytes[reinterpret_cast<const std::byte*>(&field) - talker().bytes().data()], &number, sizeof number);
    return Model::copy(bytes).status().ok();
  };
  const PortRecord& cache = asset.inputs()[1];
  CHECK(loads_with(asset.growth()->most_length, 7));
  CHECK(!loads_with(asset.values()[cache.value].kind, ValueRecord::input));
  CHECK(!loads_with(asset.entries<int64_t>(kNumbers, cache.shape)[2], 5));
  CHECK(!loads_with(asset.entries<int64_t>(kNumbers, cache.shape)[1], kDynamic));
  CHECK(!loads_with(asset.header().tables[kGrowth].bytes, 0));
  CHECK(!loads_with(asset.growth()->length_state, 1));
  CHECK(!loads_with(asset.growth()->token_input, 99));
  CHECK(!loads_with(asset.growth()->token_axis, -1));
  CHECK(!loads_with(asset.growth()->most_length, 0));
  CHECK(!loads_with(asset.states()[0].input, 1));
}

}  // namespace
}  // namespace sennet::test
