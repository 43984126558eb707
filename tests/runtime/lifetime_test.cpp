#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <future>

#include "allocators.h"
#include "networks.h"
#include "support/files.h"

namespace sennet::test {
namespace {

template <class Streams>
concept TakesStreams = requires(Worker worker) { worker.set_random_streams(std::declval<Streams>()); };
static_assert(TakesStreams<std::vector<uint64_t>&> && TakesStreams<std::span<uint64_t>>);
static_assert(!TakesStreams<std::vector<uint64_t>> && !TakesStreams<std::array<uint64_t, 2>>);

struct Lifetimes {
  const Model& policy = network("policy");
  const Tensors inputs = random_inputs(policy);
  const Tensors expected = run(policy, inputs);
  /// Overwrites what it frees.
  WatchedAllocator allocator;

  Result<Model> copy() { return Model::copy(policy.bytes(), {allocator.hooks()}); }
};

TEST_CASE_FIXTURE(Lifetimes, "lifetime: a worker keeps a temporary model") {
  const TemporaryFolder folder;
  const std::string path = folder.path("policy.sennet");
  must(policy.save(path.c_str()));
  Worker worker = must(Worker::create(*Model::load(path.c_str())));
  CHECK(run(worker, policy, inputs) == expected);

  std::vector<std::byte> block(must(Worker::block_size(*copy(), shapes_of(inputs))));
  Worker in_block = must(Worker::create_in(block, *copy(), shapes_of(inputs)));
  CHECK(run(in_block, policy, inputs) == expected);
  in_block = {};
  CHECK(allocator.held == 0);
}

TEST_CASE_FIXTURE(Lifetimes, "lifetime: the last of a model and its workers frees the asset, in any order") {
  int order[] = {0, 1, 2};
  do {
    Model model = must(copy());
    Worker workers[] = {must(Worker::create(model)), must(Worker::create(model))};
    Model moved = std::move(model);
    for (const int ending : order) {
      CHECK(allocator.held == policy.bytes().size());
      if (ending == 2) {
        moved = must(Model::copy(network("loop").bytes()));
      } else {
        CHECK(run(workers[ending], policy, inputs) == expected);
        workers[ending] = {};
      }
    }
    CHECK(allocator.held == 0);
  } while (std::next_permutation(std::begin(order), std::end(order)));
}

TEST_CASE_FIXTURE(Lifetimes, "lifetime: a reference keeps a temporary result, and temporary bytes are copied") {
  const Model& model = *copy();
  CHECK(allocator.held == policy.bytes().size());
  CHECK(run(model, inputs) == expected);

  const std::span<const std::byte> bytes = policy.bytes();
  const Model borrowed = must(Model::borrow(std::vector(bytes.begin(), bytes.end()), {allocator.hooks()}));
  CHECK(allocator.held == 2 * bytes.size());
  CHECK(run(borrowed, inputs) == expected);
}

TEST_CASE("threads: a worker keeps a temporary pool") {
  const Model& model = network("vision");
  const Tensors inputs = random_inputs(model);
  WatchedAllocator allocator;
  Worker worker = must(Worker::create(model, {.jobs = ThreadPool::create(2, allocator.hooks())->scheduler()}));
  CHECK(allocator.held > 0);
  CHECK(run(worker, model, inputs) == run(model, inputs));
}

TEST_CASE_FIXTURE(Lifetimes, "threads: workers end on many threads while their model does") {
  Model model = must(Model::copy(policy.bytes()));
  std::vector<std::future<Tensors>> results;
  for (int thread = 0; thread < 4; ++thread) {
    const auto run_and_end = [this](Worker worker) { return run(worker, policy, inputs); };
    results.push_back(std::async(std::launch::async, run_and_end, must(Worker::create(model))));
  }
  model = {};
  for (std::future<Tensors>& result : results) CHECK(result.get() == expected);
}

TEST_CASE("lifetime: the list of custom layers is copied") {
  std::vector<CustomLayer> layers = {{
      .domain = "com.game",
      .name = "Seven",
      .infer = [](void*, const CustomCall&, std::span<CustomOutput> outputs) -> const char* {
        outputs[0].type = DataType::float32;
        return nullptr;
      },
      .run = [](void*, const CustomCall&, std::span<const CustomOutput> outputs) -> const char* {
        *static_cast<float*>(outputs[0].data) = 7;
        return nullptr;
      },
  }};
  const Model model = imported(Onnx("(float[1] x) => (y) { y = com.game.Seven(x) }"), {.custom_layers = layers});
  Worker worker = must(Worker::create(model, {.custom_layers = layers}));
  layers[0] = {.domain = "gone", .name = "Gone"};
  CHECK(run(worker, model, random_inputs(model))[0] == floats({}, {7}));
}

}  // namespace
}  // namespace sennet::test
