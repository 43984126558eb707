#include <doctest/doctest.h>

#include <random>

#include "support/models.h"

namespace sennet::test {
namespace {

struct WindowAlong {
  int64_t size = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t outputs() const { return (size + before + after - (taps - 1) * dilation - 1) / stride + 1; }
};

struct IntegerConvolution {
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;
  /// One with fewer axes has leading ones of size 1 here.
  WindowAlong axes[3];
  int rank;

  Shape shape(int64_t first, int64_t second, int64_t (*along)(const WindowAlong&)) const {
    Shape sizes = {first, second};
    for (int i = 3 - rank; i < 3; ++i) sizes.push_back(along(axes[i]));
    return sizes;
  }
  std::string list(int64_t WindowAlong::*field) const {
    std::string text;
    for (int i = 3 - rank; i < 3; ++i) text += (text.empty() ? "" : ",") + std::to_string(axes[i].*field);
    return text;
  }
};

constexpr int64_t kIntegerImages = 2;

/// By the definition, from steps.
std::vector<int64_t> plain_sums(const IntegerConvolution& conv, const std::vector<int>& image,
                                const std::vector<int>& filters) {
  const auto& [z, y, x] = conv.axes;
  const int64_t taps = z.taps * y.taps * x.taps;
  const int64_t pixels = z.outputs() * y.outputs() * x.outputs();
  const int64_t volume = z.size * y.size * x.size;
  const int64_t outputs = conv.groups * conv.group_outputs;
  std::vector<int64_t> sums(kIntegerImages * outputs * pixels);
  for (int64_t i = 0; i < pixels * taps; ++i) {
    int64_t pixel = i / taps;
    int64_t tap = i % taps;
    int64_t place = 0;
    int64_t step = 1;
    bool is_inside = true;
    for (int index = 2; index >= 0; --index) {
      const WindowAlong& axis = conv.axes[index];
      const int64_t at = pixel % axis.outputs() * axis.stride + tap % axis.taps * axis.dilation - axis.before;
      is_inside &= at >= 0 && at < axis.size;
      place += at * step;
      step *= axis.size;
      pixel /= axis.outputs();
      tap /= axis.taps;
    }
    for (int64_t plane = 0; is_inside && plane < kIntegerImages * outputs; ++plane) {
      const int* levels = image.data() + plane / conv.group_outputs * conv.group_inputs * volume + place;
      const int* weights = filters.data() + plane % outputs * conv.group_inputs * taps + i % taps;
      int sum = 0;
      for (int64_t c = 0; c < conv.group_inputs; ++c) sum += levels[c * volume] * weights[c * taps];
      sums[plane * pixels + i / taps] += sum;
    }
  }
  return sums;
}

void check_integer_convolution(const IntegerConvolution& conv, uint64_t seed) {
  const int64_t outputs = conv.groups * conv.group_outputs;
  const Shape image_shape =
      conv.shape(kIntegerImages, conv.groups * conv.group_inputs, [](const WindowAlong& axis) { return axis.size; });
  const Shape filter_shape = conv.shape(outputs, conv.group_inputs, [](const WindowAlong& axis) { return axis.taps; });
  const bool is_signed = seed % 2;
  const Tensor image = random_tensor(image_shape, seed, is_signed ? -128 : 0, is_signed ? 128 : 256)
                           .cast(is_signed ? DataType::int8 : DataType::uint8);
  const Tensor filters = random_tensor(filter_shape, seed + 1, 0, 256).cast(DataType::uint8);
  // Weights that are symmetric, or have one zero point, or one for each output.
  Tensor zeros = ints({}, {seed % 3 == 0 ? 128 : 77}).cast(DataType::uint8);
  if (seed % 3 == 2) zeros = random_tensor({outputs}, seed, 0, 256).cast(DataType::uint8);

  std::vector<int> x = image.values<int>();
  for (int& level : x) level -= 5;
  std::vector<int> w = filters.values<int>();
  const std::vector<int> w_zeros = zeros.values<int>();
  for (size_t i = 0; i < w.size(); ++i) w[i] -= w_zeros[i / (w.size() / w_zeros.size())];
  const Shape result_shape =
      conv.shape(kIntegerImages, outputs, [](const WindowAlong& axis) { return axis.outputs(); });

  const std::string node = "y = ConvInteger<group=" + std::to_string(conv.groups) + ", strides=[" +
                           conv.list(&WindowAlong::stride) + "], dilations=[" + conv.list(&WindowAlong::dilation) +
                           "], pads=[" + conv.list(&WindowAlong::before) + "," + conv.list(&WindowAlong::after) +
                           "]>(x, w, " + (is_signed ? "int8" : "uint8") + "{5}, zeros)";
  INFO(node, " of ", image_shape, " and ", filter_shape, ", seed ", seed);
  Onnx onnx;
  onnx.input("x", image.shape, image.type).constant("w", filters).constant("zeros", zeros).outputs("y").nodes(node);
  const Model model = imported(onnx);
  CHECK(count_layers(model, "QuantizedConv") == 1);
  CHECK(difference(run(model, {image})[0], ints(result_shape, plain_sums(conv, x, w)).cast(DataType::int32)) == "");
}

TEST_CASE("integer convolutions of random geometry give the sums of the definition") {
  std::mt19937 random(1);
  const auto one_of = [&](std::initializer_list<int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  for (uint64_t seed = 0; seed < 90; ++seed) {
    IntegerConvolution conv = {
        .groups = one_of({1, 1, 2}), .group_inputs = one_of({1, 3, 4, 7, 16}), .group_outputs = one_of({1, 12, 17})};
    if (seed % 5 < 2) conv = {.groups = one_of({2, 16, 21}), .group_inputs = 1, .group_outputs = one_of({1, 1, 2})};
    conv.rank = static_cast<int>(one_of({1, 2, 2, 3}));
    for (int i = 3 - conv.rank; i < 3; ++i) {
      WindowAlong& axis = conv.axes[i];
      axis = {.taps = one_of({1, 2, 3, 3, 5}),
              .stride = one_of({1, 1, 2, 4}),
              .dilation = one_of({1, 1, 1, 6}),
              .before = one_of({0, 0, 1, 3}),
              .after = one_of({0, 0, 1, 2})};
      if (conv.rank == 3) axis.taps = std::min<int64_t>(axis.taps, 2);
      axis.size = (axis.taps - 1) * axis.dilation + (conv.rank == 3 ? 2 : one_of({1, 4, 9}));
    }
    check_integer_convolution(conv, seed);
  }
}

TEST_CASE("integer convolutions that take several blocks, tiles and areas give the sums of the definition") {
  const auto same = [](int64_t size) { return WindowAlong{.size = size, .taps = 3, .before = 1, .after = 1}; };
  uint64_t seed = 0;
  for (const IntegerConvolution& conv : std::vector<IntegerConvolution>{
           {1, 3, 20, {{}, same(3), same(500)}, 2},
           {1, 60, 70, {{}, same(5), same(13)}, 2},
           {1, 30, 150, {{}, {.size = 9}, {.size = 11}}, 2},
           {1, 5000, 33, {{}, {}, {.size = 9}}, 1},
           {1, 9, 3500, {{}, {}, {.size = 1}}, 1},
           {300, 1, 1, {{}, same(3), same(30)}, 2},
           {24, 1, 1, {{}, same(2), same(250)}, 2},
       }) {
    check_integer_convolution(conv, seed++);
    check_integer_convolution(conv, seed++);
  }
}

}  // namespace
}  // namespace sennet::test
