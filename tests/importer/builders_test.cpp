#include <cmath>

#include "graph/build_convolution.h"
#include "graph/build_gemm.h"
#include "graph/build_pool.h"
#include "graph/build_recurrence.h"
#include "hand_built_graph.h"

// The builders as a front end other than ONNX's uses them, against plain loops.
namespace sennet::test {
namespace {

using importer::ChannelOrder;

/// Of one spatial axis.
runtime::Window line_window(int64_t stride, int64_t padding) {
  return {.rank = 1, .axes = {{.stride = stride, .dilation = 1, .before = padding, .after = padding}}};
}

/// One image of one spatial axis, from its elements in [position][channel] order.
Tensor line_image(const std::vector<float>& elements, int64_t channels, ChannelOrder order) {
  const int64_t length = std::ssize(elements) / channels;
  if (order == ChannelOrder::last) return floats({1, length, channels}, elements);
  std::vector<float> planar(elements.size());
  for (int64_t i = 0; i < std::ssize(elements); ++i) planar[i % channels * length + i / channels] = elements[i];
  return floats({1, channels, length}, planar);
}

void check_convolution_builder(int64_t groups, ChannelOrder order, bool is_transposed) {
  constexpr int64_t kChannels = 4;
  constexpr int64_t kTaps = 3;
  constexpr int64_t kStride = 2;
  constexpr int64_t kPadding = 1;
  // A transposed convolution goes from the short side to the long one.
  constexpr int64_t kLong = 8;
  constexpr int64_t kShort = 4;
  const int64_t per_group = kChannels / groups;
  const std::vector<float> image = random_floats((is_transposed ? kShort : kLong) * kChannels, 1);
  const std::vector<float> weights = random_floats(kChannels * per_group * kTaps, 2);
  const std::vector<float> bias = random_floats(kChannels, 3);

  std::vector<float> expected((is_transposed ? kLong : kShort) * kChannels);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = bias[i % kChannels];
  for (int64_t position = 0; position < kShort; ++position) {
    for (int64_t i = 0; i < std::ssize(weights); ++i) {
      const int64_t channel = i / kTaps / per_group;
      const int64_t long_channel = channel / per_group * per_group + i / kTaps % per_group;
      const int64_t long_position = position * kStride + i % kTaps - kPadding;
      if (long_position < 0 || long_position >= kLong) continue;
      int64_t from = long_position * kChannels + long_channel;
      int64_t to = position * kChannels + channel;
      if (is_transposed) std::swap(from, to);
      expected[to] += weights[i] * image[from];
    }
  }

  HandBuiltGraph built;
  const importer::ConvolutionSpec spec = {.window = line_window(kStride, kPadding),
                                          .channels = order,
                                          .groups = groups,
                                          .is_transposed = is_transposed,
                                          .output_padding = {is_transposed ? 1 : 0}};
  const importer::Expr result = build_convolution(built.input(line_image(image, kChannels, order)),
                                                  built.constant(floats({kChannels, per_group, kTaps}, weights)),
                                                  built.constant(floats({kChannels}, bias)), spec);
  CHECK(difference(built.run({result})[0], line_image(expected, kChannels, order)) == "");
}

TEST_CASE("builders: convolutions, grouped, depthwise and transposed, in either channel order") {
  for (const int64_t groups : {1, 2, 4}) {
    for (const ChannelOrder order : {ChannelOrder::last, ChannelOrder::first}) {
      CAPTURE(groups);
      check_convolution_builder(groups, order, false);
      check_convolution_builder(groups, order, true);
    }
  }
}

TEST_CASE("builders: a convolution refuses a bias of the wrong length") {
  HandBuiltGraph built;
  const importer::Expr result =
      build_convolution(built.input(floats({1, 4, 2}, {1})), built.constant(floats({3, 2, 1}, {1})),
                        built.constant(floats({2}, {1})), {.window = line_window(1, 0)});
  CHECK(!result);
  CHECK(mentions(built.graph.take_error(), "expected [3]"));
}

TEST_CASE("builders: pools in either channel order") {
  using runtime::PoolParams;
  const auto pairs = [](PoolParams::Kind kind) {
    return PoolParams{.window = line_window(2, 0), .taps = {2}, .kind = kind};
  };
  for (const ChannelOrder order : {ChannelOrder::last, ChannelOrder::first}) {
    HandBuiltGraph built;
    // Its channels are 3, -4, 0, 12 and -6, 8, 24, 0.
    const importer::Expr image = built.input(line_image({3, -6, -4, 8, 0, 24, 12, 0}, 2, order));
    const Tensors got = built.run({
        build_pool(image, pairs(PoolParams::maximum), order),
        build_pool(image, pairs(PoolParams::average), order),
        build_norm_pool(image, pairs(PoolParams::sum), 2, order),
        build_global_pool(image, runtime::ReduceParams::mean, order),
        build_global_norm_pool(image, 2, order),
    });
    const Tensors expected = {
        line_image({3, 8, 12, 24}, 2, order),  line_image({-0.5f, 1, 6, 12}, 2, order),
        line_image({5, 10, 12, 24}, 2, order), line_image({2.75f, 6.5f}, 2, order),
        line_image({13, 26}, 2, order),
    };
    CHECK(difference(got, expected) == "");
  }
}

TEST_CASE("builders: a max pool's indices count through the whole tensor") {
  HandBuiltGraph built;
  const importer::Expr image = built.input(floats({2, 2, 2}, {1, 2, 4, 3, 6, 5, 7, 8}));
  const importer::PooledMaxima maxima = build_max_pool_with_indices(
      image, {.window = line_window(2, 0), .taps = {2}, .kind = runtime::PoolParams::maximum});
  const Tensors expected = {floats({2, 2, 1}, {2, 4, 6, 8}), ints({2, 2, 1}, {1, 2, 4, 7})};
  CHECK(difference(built.run({maxima.values, maxima.indices}), expected) == "");
}

void check_gemm_builder(const importer::GemmSpec& spec, bool has_constant_weights) {
  constexpr int64_t kRows = 2;
  constexpr int64_t kDepth = 5;
  constexpr int64_t kColumns = 3;
  const std::vector<float> a = random_floats(kRows * kDepth, 1);
  const std::vector<float> b = random_floats(kDepth * kColumns, 2);
  const std::vector<float> addend = random_floats(kColumns, 3);
  std::vector<float> expected;
  for (int64_t i = 0; i < kRows; ++i) {
    for (int64_t j = 0; j < kColumns; ++j) {
      double sum = 0;
      for (int64_t k = 0; k < kDepth; ++k) {
        sum += a[spec.transposes_a ? k * kRows + i : i * kDepth + k] *
               b[spec.transposes_b ? j * kDepth + k : k * kColumns + j];
      }
      expected.push_back(static_cast<float>(spec.alpha * sum + spec.beta * addend[j]));
    }
  }

  HandBuiltGraph built;
  const importer::Expr left = built.input(floats(spec.transposes_a ? Shape{kDepth, kRows} : Shape{kRows, kDepth}, a));
  const Tensor weights = floats(spec.transposes_b ? Shape{kColumns, kDepth} : Shape{kDepth, kColumns}, b);
  const importer::Expr right = has_constant_weights ? built.constant(weights) : built.input(weights);
  const importer::Expr result = build_gemm(left, right, built.constant(floats({kColumns}, addend)), spec);
  CHECK(difference(built.run({result})[0], floats({kRows, kColumns}, expected)) == "");
}

TEST_CASE("builders: matrix products with transposes and scales") {
  for (const bool has_constant_weights : {false, true}) {
    check_gemm_builder({}, has_constant_weights);
    check_gemm_builder({.transposes_a = true, .beta = 0}, has_constant_weights);
    check_gemm_builder({.transposes_b = true, .beta = 3}, has_constant_weights);
    check_gemm_builder({.transposes_a = true, .transposes_b = true, .alpha = 0.5, .beta = -2}, has_constant_weights);
  }
}

/// A cell of one input and one hidden unit, by its textbook formulas.
struct ScalarCell {
  runtime::RecurrentParams::Cell kind;
  int64_t gates;
  std::vector<float> input_weights = random_floats(gates, 1);
  std::vector<float> recurrent_weights = random_floats(gates, 2);
  std::vector<float> biases = random_floats(2 * gates, 3);
  float hidden = 0.5f;
  float cell = -0.25f;

  void step(float x) {
    const auto of_input = [&](int gate) { return input_weights[gate] * x + biases[gate]; };
    const auto of_state = [&](int gate, float state) { return recurrent_weights[gate] * state + biases[gates + gate]; };
    const auto sum = [&](int gate) { return of_input(gate) + of_state(gate, hidden); };
    const auto gate = [&](int index) { return 1 / (1 + std::exp(-sum(index))); };
    if (kind == runtime::RecurrentParams::rnn) {
      hidden = std::tanh(sum(0));
    } else if (kind == runtime::RecurrentParams::lstm) {
      cell = gate(2) * cell + gate(0) * std::tanh(sum(3));
      hidden = gate(1) * std::tanh(cell);
    } else {
      const bool resets_first = kind == runtime::RecurrentParams::gru;
      const float remembered = resets_first ? of_state(2, gate(1) * hidden) : gate(1) * of_state(2, hidden);
      hidden = (1 - gate(0)) * std::tanh(of_input(2) + remembered) + gate(0) * hidden;
    }
  }
};

void check_recurrence_builder(ScalarCell reference, bool reverse) {
  const runtime::Activation sigmoid = {.op = static_cast<int64_t>(kernels::Op::sigmoid)};
  const runtime::Activation tanh = {.op = static_cast<int64_t>(kernels::Op::tanh)};
  const bool has_cell = reference.kind == runtime::RecurrentParams::lstm;
  const std::vector<float> steps = {0.75f, -1, 0.25f};

  HandBuiltGraph built;
  const importer::Expr absent = built.graph.absent();
  const importer::RecurrenceInputs inputs = {
      .steps = built.input(floats({3, 1, 1}, steps)),
      .input_weights = built.constant(floats({reference.gates, 1}, reference.input_weights)),
      .recurrent_weights = built.constant(floats({reference.gates, 1}, reference.recurrent_weights)),
      .biases = built.constant(floats({2 * reference.gates}, reference.biases)),
      .first_hidden = built.input(floats({1, 1}, {reference.hidden})),
      .first_cell = has_cell ? built.input(floats({1, 1}, {reference.cell})) : absent,
      .lengths = absent,
      .peepholes = absent,
  };
  const importer::RecurrenceOutputs outputs = build_recurrence(
      inputs,
      {.cell = reference.kind, .reverse = reverse, .activations = {reference.gates == 1 ? tanh : sigmoid, tanh, tanh}});
  REQUIRE(static_cast<bool>(outputs.last_cell) == has_cell);

  std::vector<float> all_hidden(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    const size_t time = reverse ? steps.size() - 1 - i : i;
    reference.step(steps[time]);
    all_hidden[time] = reference.hidden;
  }
  std::vector<importer::Expr> wanted = {outputs.all_hidden, outputs.last_hidden};
  Tensors expected = {floats({3, 1, 1}, all_hidden), floats({1, 1}, {reference.hidden})};
  if (has_cell) {
    wanted.push_back(outputs.last_cell);
    expected.push_back(floats({1, 1}, {reference.cell}));
  }
  CHECK(difference(built.run(wanted), expected) == "");
}

TEST_CASE("builders: each recurrent cell, in either direction") {
  using runtime::RecurrentParams;
  for (const bool reverse : {false, true}) {
    check_recurrence_builder({.kind = RecurrentParams::rnn, .gates = 1}, reverse);
    check_recurrence_builder({.kind = RecurrentParams::gru, .gates = 3}, reverse);
    check_recurrence_builder({.kind = RecurrentParams::gru_linear_before_reset, .gates = 3}, reverse);
    check_recurrence_builder({.kind = RecurrentParams::lstm, .gates = 4}, reverse);
  }
}

}  // namespace
}  // namespace sennet::test
