#include <doctest/doctest.h>

#include <algorithm>
#include <thread>

#include "networks.h"

namespace sennet::test {
namespace {

/// Checks that calls pair up, on the thread that made it.
struct Recorder {
  std::vector<int> layers;
  int open = -1;
  std::thread::id thread = std::this_thread::get_id();

  Profiler hooks() {
    const auto begin = [](void* user, int layer) {
      Recorder& self = *static_cast<Recorder*>(user);
      CHECK((std::exchange(self.open, layer) == -1 && std::this_thread::get_id() == self.thread));
      self.layers.push_back(layer);
    };
    const auto end = [](void* user, int layer) {
      CHECK(std::exchange(static_cast<Recorder*>(user)->open, -1) == layer);
    };
    return {begin, end, this};
  }
};

TEST_CASE("profiler: calls pair up within each run and each step") {
  const ThreadPool pool = must(ThreadPool::create(2));
  for (const auto& net : networks()) {
    INFO(net.name);
    Recorder recorder;
    Worker worker = must(Worker::create(net.model, {.jobs = pool.scheduler(), .profiler = recorder.hooks()}));
    const Tensors inputs = random_inputs(net.model);
    run(worker, net.model, inputs);
    const std::vector<int> whole = std::exchange(recorder.layers, {});
    CHECK(!whole.empty());

    must(worker.start());
    while (worker.running()) {
      must(worker.step(Budget::of_work(1)));
      REQUIRE(recorder.open == -1);
    }
    // A layer that spans steps is reported in each.
    recorder.layers.erase(std::unique(recorder.layers.begin(), recorder.layers.end()), recorder.layers.end());
    CHECK(recorder.layers == whole);
  }
}

TEST_CASE("profiler: a layer that fails is ended too") {
  const Model model = imported(Onnx("(int64[1] at) => (y) { y = Gather(random[2], at) }"));
  Recorder recorder;
  Worker worker = must(Worker::create(model, {.profiler = recorder.hooks()}));
  const Tensors inputs = {ints({1}, {5})};
  set_inputs(worker, inputs);
  CHECK(!worker.run());
  CHECK(recorder.layers.size() == 1);
  CHECK(recorder.open == -1);
}

TEST_CASE("profiler: an index gives the layer's name, shape and operations") {
  const Model model = imported(Onnx("(float[N,20] x) => (product) { product = MatMul(x, random[20,30]) }"));
  Recorder recorder;
  Worker worker = must(Worker::create(model, {.profiler = recorder.hooks()}));
  run(worker, model, random_inputs(model, 0, 7));
  REQUIRE(recorder.layers.size() == 1);
  const int index = recorder.layers[0];
  CHECK(std::string(model.layer(index).type) == "Dense");
  CHECK(std::string(model.layer(index).name) == "product");
  CHECK(worker.layer_stats(index).shape == Shape{7, 30});
  CHECK(worker.layer_stats(index).flops == 2 * 7 * 20 * 30);
  CHECK(worker.layer_stats(model.layer_count()).type == DataType::undefined);
}

}  // namespace
}  // namespace sennet::test
