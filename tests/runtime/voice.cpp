#include "voice.h"

namespace sennet::test {
namespace {

Model make_voice(const std::string& frames) {
  return imported(Onnx(R"((float[1,16,T] sounds, float[T] durations, float[F] ruler) => (samples) {
    encoded = Tanh(Conv<pads=[1,1]>(sounds, random[16,16,3]{-0.3,0.3}))
    times = Range(0.0, )" +
                       frames + R"(, 1.0)
    ends = Unsqueeze(CumSum(durations, 0), [1])
    path = And(Less(times, ends), GreaterOrEqual(times, Sub(ends, Unsqueeze(durations, [1]))))
    a = ConvTranspose<strides=[8]>(MatMul(encoded, Cast<to=1>(path)), random[16,32,8]{-0.3,0.3})
    b = Add(a, Conv<pads=[1,1]>(LeakyRelu(a), random[32,32,3]{-0.1,0.1}))
    c = Add(b, Conv<pads=[3,3], dilations=[3]>(LeakyRelu(b), random[32,32,3]{-0.1,0.1}))
    left, right = Split<axis=1>(c)
    d = Concat<axis=1>(Mul(Tanh(left), Sigmoid(right)), Conv(c, random[16,32,1]{-0.1,0.1}))
    samples = Reshape(Tanh(Conv<pads=[3,3]>(d, random[1,32,7]{-0.1,0.1})), [-1])
  })"));
}

}  // namespace

const Model& voice(Length length) {
  // Both have two calls, since the seeds of the weights count those.
  static const Model from_data = make_voice("Cast<to=1>(ReduceSum<keepdims=0>(durations))");
  static const Model from_shape = make_voice("Cast<to=1>(Size(ruler))");
  return length == Length::from_data ? from_data : from_shape;
}

Tensors line_of(int64_t frames) {
  const auto eighth = static_cast<float>(frames) / 8;
  return {random_tensor({1, 16, 4}, 1), floats({4}, {eighth, 3 * eighth, 0, 4 * eighth}), floats({frames}, {0})};
}

}  // namespace sennet::test
