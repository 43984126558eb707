#include "networks.h"

#include <algorithm>

namespace sennet::test {
namespace {

constexpr const char* kPolicy = R"((float[N,19] senses, float[N,9] goal) => (chances, choice, value) {
  hidden = Tanh(Gemm<transB=1>(Concat<axis=1>(senses, goal), random[33,28]{-0.3,0.3}, random[33]))
  logits = Add(MatMul(Mul(hidden, Sigmoid(hidden)), random[33,7]), random[7])
  chances = Softmax<axis=1>(logits)
  choice = ArgMax<axis=1>(logits)
  value = ReduceMean<axes=[1]>(hidden)
})";

constexpr const char* kVision = R"((float[N,3,22,26] image) => (mask, classes) {
  stem = Relu(Conv<pads=[1,1,1,1]>(image, random[32,3,3,3]{-0.3,0.3}, random[32]))
  block = Relu(Add(Conv<pads=[1,1,1,1]>(stem, random[32,32,3,3]{-0.1,0.1}), stem))
  down = HardSwish(Conv<pads=[1,1,1,1], strides=[2,2], group=32>(block, random[32,1,3,3]))
  normal = InstanceNormalization(Conv(down, random[21,32,1,1]), random[21], random[21])
  up = ConvTranspose<strides=[2,2]>(normal, random[21,9,2,2])
  pooled = MaxPool<kernel_shape=[2,2], strides=[2,2]>(block)
  mask = Sigmoid(Conv(Concat<axis=1>(up, Resize<mode="linear">(pooled, _, [1.0,1,2,2])), random[2,41,1,1]{-0.1,0.1}))
  classes = MatMul(Flatten(GlobalAveragePool(down)), random[32,5])
})";

constexpr const char* kAttention = R"((int64[N,24] tokens) => (y) {
  x = Add(Gather(random[2,48], tokens), random[24,48])
  q, k, v = Split<axis=2>(MatMul(LayerNormalization(x, random[48], random[48]), random[48,144]{-0.2,0.2}))
  heads = [0,24,3,16]
  scores = MatMul(Transpose<perm=[0,2,1,3]>(Reshape(q, heads)), Transpose<perm=[0,2,3,1]>(Reshape(k, heads)))
  mixed = MatMul(Softmax(Mul(scores, 0.25)), Transpose<perm=[0,2,1,3]>(Reshape(v, heads)))
  y = Add(x, Erf(Reshape(Transpose<perm=[0,2,1,3]>(mixed), Shape(x))))
})";

constexpr const char* kRecurrent = R"((float[N,12,10] x) => (y) {
  states = LSTM<hidden_size=40>(Transpose<perm=[1,0,2]>(x), random[1,160,10], random[1,160,40]{-0.2,0.2}, random[1,320])
  _, last = GRU<hidden_size=9, direction="bidirectional">(Squeeze(states, [1]), random[2,27,40], random[2,27,9])
  y = Transpose<perm=[1,0,2]>(last)
})";

constexpr const char* kLoop = R"((float[N,20] x) => (y, history) {
  w = random[20,20]{-0.4,0.4}
  y, stacked = Loop<body = (int64[] i, bool[] go, float[N,20] before) => (again, after, sum) {
    again = Identity(go)
    after = If<then_branch = () => (a) { a = Tanh(MatMul(before, w)) },
               else_branch = () => (b) { b = Add(before, x) }>(Equal(Mod(i, 2), 0))
    sum = ReduceSum(after, [1])
  }>(7, _, x)
  history = Transpose<perm=[1,0,2]>(stacked)
})";

constexpr const char* kShapes = R"((float[N,6,5] x, uint8[N,3] flags) => (best, places, halves, same) {
  batch = Slice(Shape(x), [0], [1])
  ones = ConstantOfShape<value=float[1]{1}>(Concat<axis=0>(batch, [2]))
  flat = Reshape(Pad<mode="reflect">(x, [0,0,1,0,0,2]), Concat<axis=0>(batch, [48]))
  best, places = TopK(CumSum(Concat<axis=1>(Slice(flat, [3], [40], [1]), ones), 1), [4])
  halves = Cast<to=10>(Where(Cast<to=9>(flags), Slice(flat, [0], [3], [1]), -1.5))
  same = Identity(x)
})";

constexpr const char* kQuantized = R"((float[N,3,30,30] x) => (y) {
  s = 0.05
  z = uint8{120}
  a = QLinearConv<pads=[1,1,1,1]>(QuantizeLinear(x, 0.01, z), 0.01, z, Cast<to=3>(random[22,3,3,3]{-127,127}), 0.005, int8{0}, s, z)
  b = QLinearConv<pads=[1,1,1,1], group=22>(a, s, z, Cast<to=3>(random[22,1,3,3]{-127,127}), 0.005, int8{3}, s, z)
  c = QLinearConv(MaxPool<kernel_shape=[2,2]>(b), s, z, Cast<to=3>(random[40,22,1,1]{-127,127}), 0.003, int8{-4}, s, z)
  gate = com.microsoft.QLinearGlobalAveragePool(c, s, z, s, z)
  y = DequantizeLinear(com.microsoft.QLinearMul(c, s, z, gate, s, z, s, z), s, z)
})";

}  // namespace

const std::vector<Network>& networks() {
  static const std::vector<Network> all = [] {
    std::vector<Network> made;
    const auto add = [&](const char* name, const char* text) {
      made.push_back({name, Onnx(text), imported(Onnx(text))});
    };
    add("policy", kPolicy);
    add("vision", kVision);
    add("attention", kAttention);
    add("recurrent", kRecurrent);
    add("loop", kLoop);
    add("shapes", kShapes);
    add("quantized", kQuantized);
    return made;
  }();
  return all;
}

const Model& network(std::string_view name) {
  return networks().at(std::ranges::find(networks(), name, &Network::name) - networks().begin()).model;
}

const Model& data_dependent_network() {
  static const Model model = imported(Onnx(R"((float[N,8] x) => (places, doubled) {
    places = NonZero(Greater(x, 0.0))
    doubled = Mul(GatherND(x, Transpose(places)), 2.0)
  })"));
  return model;
}

void run_batch(Worker& worker, const Tensors& inputs, int64_t rows) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    TensorView view = inputs[i].view();
    view.shape[0] = rows;
    must(worker.set_input(i, view));
  }
  must(worker.run());
}

int run_in_steps(Worker& worker, const Budget& budget) {
  must(worker.start());
  int steps = 1;
  while (!must(worker.step(budget)).done) ++steps;
  return steps;
}

std::vector<Shape> shapes_of(const Tensors& tensors) {
  std::vector<Shape> shapes;
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape);
  return shapes;
}

}  // namespace sennet::test
