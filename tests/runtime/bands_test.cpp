#include <doctest/doctest.h>

#include "banded_model.h"
#include "networks.h"

// Bands must give the bits of whole layers. These tests ask for bands of a few rows, so that small images have many.
namespace sennet::test {
namespace {

struct ChainCase {
  const char* name;
  const char* graph;
  /// Of the roots that keep only a window of their rows.
  int windows;
};

constexpr ChainCase kChains[] = {
    {"an inverted residual", R"((float[N,8,23,9] x) => (y) {
       narrow = Conv<pads=[1,1,1,1]>(x, random[5,8,3,3])
       wide = Relu(Conv(narrow, random[20,5,1,1]))
       filtered = Relu(Conv<group=20, pads=[1,1,1,1]>(wide, random[20,1,3,3]))
       y = Add(Conv(filtered, random[5,20,1,1]), narrow) })",
     5},
    {"an upscaler with channels first at both ends", R"((float[N,3,27,22] x) => (y) {
       a = Relu(Conv<pads=[2,2,2,2]>(x, random[32,3,5,5]))
       b = Relu(Conv<pads=[1,1,1,1]>(a, random[32,32,3,3]))
       y = DepthToSpace<blocksize=2, mode="CRD">(Conv<pads=[1,1,1,1]>(b, random[12,32,3,3])) })",
     3},
    {"a head that is a Dense", R"((float[N,21,9,3] x) => (y) {
       deep = Relu(Conv<pads=[1,1,1,1]>(Transpose<perm=[0,3,1,2]>(x), random[64,3,3,3]))
       y = Transpose<perm=[0,2,3,1]>(Conv(deep, random[2,64,1,1])) })",
     1},
    {"integer layers with a residual", R"((uint8[N,21,9,4] x) => (y) {
       z = uint8{120}
       w = Cast<to=3>(random[4,4,3,3]{-127,127})
       a = com.microsoft.QLinearConv<channels_last=1, pads=[1,1,1,1]>(x, 0.1, z, w, 0.002, int8{0}, 0.1, z)
       b = com.microsoft.QLinearConv<channels_last=1, pads=[1,1,1,1]>(a, 0.1, z, w, 0.002, int8{0}, 0.1, z)
       y = com.microsoft.QLinearAdd(a, 0.1, z, b, 0.1, z, 0.15, z) })",
     1},
    {"strides, dilations and automatic padding", R"((float[N,3,61,11] x) => (y) {
       a = Conv<strides=[2,1], auto_pad="SAME_LOWER">(x, random[6,3,4,3])
       b = Conv<dilations=[2,1], pads=[3,0,1,0]>(a, random[7,6,3,2])
       y = Conv<strides=[3,2]>(b, random[5,7,1,1]) })",
     3},
    {"dilated Winograd, and lanes across pixels", R"((float[N,3,48,24] x) => (y) {
       a = Relu(Conv(x, random[24,3,1,1]))
       b = Relu(Conv<dilations=[2,2], pads=[2,2,2,2]>(a, random[24,24,3,3]))
       y = Conv<pads=[2,2,2,2]>(b, random[3,24,5,5]) })",
     3},
    {"pools", R"((float[N,3,45,12] x) => (y) {
       a = Conv(x, random[6,3,1,1])
       b = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(a)
       c = AveragePool<kernel_shape=[3,2], strides=[2,1], pads=[0,0,1,0], ceil_mode=1, count_include_pad=1>(b)
       y = MaxPool<kernel_shape=[2,2], strides=[2,2], ceil_mode=1>(c) })",
     4},
    {"mirrored and repeated edges", R"((float[N,3,19,10] x) => (y) {
       a = Conv(Pad<mode="reflect">(x, [0,0,2,2,0,0,2,2]), random[6,3,5,5])
       y = Conv(Pad<mode="edge">(Relu(a), [0,0,1,1,0,0,1,1]), random[5,6,3,3]) })",
     2},
    {"branches that write into a Concat", R"((float[N,3,21,7] x) => (y) {
       a = Relu(Conv(x, random[6,3,1,1]))
       both = Concat<axis=1>(Conv(a, random[8,6,1,1]), Conv<pads=[1,1,1,1]>(a, random[9,6,3,3]), a)
       y = Conv<pads=[1,1,1,1]>(both, random[5,23,3,3]) })",
     3},
    {"a result that overwrites rows which a window still needs", R"((float[N,3,25,6] x) => (y) {
       a = Conv(x, random[6,3,1,1])
       b = MaxPool<kernel_shape=[5,1], pads=[2,0,2,0]>(a)
       y = Conv<pads=[1,1,1,1]>(Mul(a, b), random[5,6,3,3]) })",
     3},
    {"operands that broadcast over images, rows or pixels", R"((float[N,3,14,6] x, float[N,6,1,1] gate) => (y) {
       a = MaxPool<kernel_shape=[3,1], pads=[1,0,1,0]>(Conv(x, random[6,3,1,1]))
       y = Conv(Add(Mul(a, gate), random[1,1,14,6]), random[5,6,3,3]) })",
     3},
    {"an output in the middle", R"((float[N,3,20,6] x) => (y, z) {
       a = Relu(Conv(x, random[6,3,1,1]))
       z = Conv<strides=[2,2]>(a, random[5,6,3,3])
       y = Conv<pads=[1,1,1,1]>(a, random[7,6,3,3]) })",
     3},
    {"a signal", R"((float[N,2,90] x) => (y) {
       y = Conv<dilations=[4], pads=[8,0]>(Relu(Conv<pads=[2,2]>(x, random[6,2,5])), random[5,6,3]) })",
     2},
    {"a volume", R"((float[N,2,13,4,5] x) => (y) {
       y = MaxPool<kernel_shape=[3,2,2]>(Conv<pads=[1,1,1,1,1,1]>(x, random[6,2,3,3,3])) })",
     2},
};

TEST_CASE("bands: they give the bits of whole layers, at any height, batch and budget") {
  for (const ChainCase& chain : kChains) {
    const Model model = imported(Onnx(chain.graph));
    for (const int64_t batch : {1, 2}) {
      const Tensors inputs = random_inputs(model, 0, batch);
      const Tensors expected = run(model, inputs);
      for (const int64_t pixels : {1, 20}) {
        INFO(std::string(chain.name), ": ", layer_types(model), ", batch ", batch, ", pixels ", pixels);
        BandedModel banded(model, inputs, pixels);
        REQUIRE(banded.fault() == "none");
        if (pixels == 1) CHECK(banded.window_count() == chain.windows);
        CHECK(banded.run() == expected);
        CHECK(banded.run(Budget::of_work(1)) == expected);
      }
    }
  }
}

TEST_CASE("bands: padding that reaches beyond a band's rows keeps a layer whole") {
  for (const char* last : {R"(Conv(Pad<mode="wrap">(a, [0,0,1,1,0,0,1,1]), random[5,6,3,3]))",
                           R"(Conv(Pad<mode="reflect">(a, [0,0,4,0,0,0,0,0]), random[5,6,3,3]))",
                           R"(Conv<pads=[3,0,3,0]>(a, random[5,6,3,3]))"}) {
    INFO(std::string(last));
    const std::string first = "(float[1,3,20,6] x) => (y) { a = Relu(Conv(x, random[6,3,1,1])) y = ";
    const Model model = imported(Onnx(first + last + " }", 19));
    const Tensors inputs = random_inputs(model);
    BandedModel banded(model, inputs, 1);
    CHECK(banded.fault() == "none");
    CHECK(banded.run() == run(model, inputs));
  }
}

TEST_CASE("bands: a chain runs again in each iteration of a loop") {
  const Model model = imported(Onnx(R"((float[1,6,12,5] x) => (y) {
    y = Loop<body = (int64[] i, bool[] go, float[1,6,12,5] v) => (go, next) {
      next = Conv<pads=[1,1,1,1]>(Relu(Conv(v, random[7,6,1,1])), random[6,7,3,3])
    }>(3, _, x) })"));
  const Tensors inputs = random_inputs(model);
  BandedModel banded(model, inputs, 1);
  CHECK(banded.window_count() > 0);
  CHECK(banded.run() == run(model, inputs));
}

/// Its first result takes 256 bytes a pixel.
const Model& expanding_model() {
  static const Model model = imported(Onnx(R"((float[N,1,H,W] x) => (y) {
    pooled = MaxPool<kernel_shape=[3,1], pads=[1,0,1,0]>(Conv(x, random[64,1,1,1]))
    y = Conv<strides=[1,16]>(pooled, random[16,64,1,1]) })"));
  return model;
}

TEST_CASE("bands: a 4K image needs memory for only a few rows of what lies between its layers") {
  Worker worker = must(Worker::create(expanding_model(), {.max_memory = 100 << 20}));
  const Shape image = {1, 1, 2160, 3840};
  must(worker.reserve({&image, 1}));
  CHECK(worker.arena_bytes() < static_cast<size_t>(image.count()) * sizeof(float) + (16 << 20));
}

TEST_CASE("bands: threads, steps, the profiler and reserved memory work as they do on whole layers") {
  const Model& model = expanding_model();
  const Tensors inputs = {random_tensor({2, 1, 100, 50}, 1)};
  const Tensors expected = BandedModel(model, inputs, BandedModel::kWholeLayers).run();

  struct Calls {
    std::vector<int> counts;
    int open = -1;
  };
  Calls calls = {std::vector<int>(model.layer_count())};
  const auto begin = [](void* user, int layer) {
    Calls& self = *static_cast<Calls*>(user);
    CHECK(std::exchange(self.open, layer) == -1);
    ++self.counts.at(layer);
  };
  const auto end = [](void* user, int layer) { CHECK(std::exchange(static_cast<Calls*>(user)->open, -1) == layer); };
  const ThreadPool pool = must(ThreadPool::create(3));
  Worker worker = must(Worker::create(model, {.jobs = pool.scheduler(), .profiler = {begin, end, &calls}}));
  must(worker.reserve(shapes_of(inputs)));
  const size_t reserved = worker.memory_bytes();
  CHECK(run(worker, model, inputs) == expected);

  int64_t flops = 0;
  for (int layer = 0; layer < model.layer_count(); ++layer) {
    flops += worker.layer_stats(layer).flops;
    if (std::string(model.layer(layer).type) == "Pool") CHECK(calls.counts[layer] >= 4);
  }
  CHECK(flops == 2 * (inputs[0].shape.count() + expected[0].shape.count()) * 64);

  must(worker.start());
  for (Progress before; !before.done;) {
    const Progress now = must(worker.step(Budget::of_work(1)));
    REQUIRE(runtime::in_range(now.fraction - before.fraction, 1e-6f, 0.1f));
    before = now;
  }
  CHECK(outputs_of(worker, model) == expected);

  // A run that was cancelled inside a chain starts at its first strip again.
  must(worker.start());
  for (int i = 0; i < 9; ++i) must(worker.step(Budget::of_work(1)));
  worker.cancel();
  const Tensors one = {inputs[0].rows(1, 1)};
  CHECK(run(worker, model, one)[0] == expected[0].rows(1, 1));
  CHECK(worker.memory_bytes() == reserved);
}

}  // namespace
}  // namespace sennet::test
