#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <functional>

#include "hand_built_graph.h"

// The layers that only move elements choose among many ways, by the sizes of axes and elements. Each case here says
// where an output element comes from, and is large enough for shuffles and for several tiles.
namespace sennet::test {
namespace {

using Index = std::vector<int64_t>;

constexpr DataType kOneOfEachSize[] = {DataType::uint8, DataType::int16, DataType::int32, DataType::int64};

Tensor noise(DataType type, const Shape& shape) {
  Tensor tensor(type, shape);
  uint32_t state = 1;
  for (std::byte& byte : tensor.bytes) {
    state = state * 1664525 + 1013904223;
    byte = static_cast<std::byte>(state >> 24);
  }
  return tensor;
}

std::string list_text(const Index& numbers) {
  std::string text;
  for (const int64_t number : numbers) text += (text.empty() ? "" : ",") + std::to_string(number);
  return "[" + text + "]";
}

/// `to_source` turns the coordinates of an output element into those of its source. Negative ones stand for a zero.
void check_moves(const Shape& in, const std::string& formula, const Shape& out,
                 const std::function<void(Index&)>& to_source) {
  INFO(formula, " of ", in);
  Index sources;
  Index at(out.rank());
  for (int64_t i = 0; i < out.count(); ++i) {
    at.resize(out.rank());
    int64_t rest = i;
    for (int axis = out.rank() - 1; axis >= 0; --axis) {
      at[axis] = rest % out[axis];
      rest /= out[axis];
    }
    to_source(at);
    int64_t source = 0;
    for (int axis = 0; axis < in.rank() && source >= 0; ++axis) {
      source = at[axis] < 0 || at[axis] >= in[axis] ? -1 : source * in[axis] + at[axis];
    }
    sources.push_back(source);
  }
  for (const DataType type : kOneOfEachSize) {
    INFO(type);
    const Tensor x = noise(type, in);
    Tensor expected(type, out);
    const size_t size = x.bytes.size() / in.count();
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] >= 0) std::memcpy(&expected.bytes[i * size], &x.bytes[sources[i] * size], size);
    }
    const Model model = imported(Onnx("() => (y) {}", 19).input("x", in, type).nodes("y = " + formula));
    const bool is_right = run(model, {x})[0] == expected;
    CHECK(is_right);
  }
}

void check_transpose(const Shape& in, const Index& order) {
  Shape out;
  for (const int64_t axis : order) out.push_back(in[static_cast<int>(axis)]);
  Index from(order.size());
  check_moves(in, "Transpose<perm=" + list_text(order) + ">(x)", out, [&](Index& at) {
    for (size_t i = 0; i < order.size(); ++i) from[order[i]] = at[i];
    at = from;
  });
}

TEST_CASE("moves: transposes with few and many channels") {
  for (const int channels : {2, 3, 4, 7, 17, 70}) {
    const int pixels = 7001 / channels;
    check_transpose({2, channels, pixels}, {0, 2, 1});
    check_transpose({2, pixels, channels}, {0, 2, 1});
  }
  check_transpose({101, 2, 58}, {0, 2, 1});
  check_transpose({33, 3, 140}, {0, 2, 1});
  check_transpose({333, 4, 4}, {0, 2, 1});
  check_transpose({41, 37, 3}, {1, 0, 2});
  check_transpose({9, 11, 19}, {1, 0, 2});
  check_transpose({5, 7, 3, 31}, {3, 1, 0, 2});
}

TEST_CASE("moves: DepthToSpace in both orders and layouts") {
  for (const int64_t side : {2, 3}) {
    for (const int64_t channels : {1, 3, 18}) {
      const int64_t depth = channels * side * side;
      const int64_t width = 150 / channels + 3;
      for (const bool crd : {false, true}) {
        const std::string shuffle =
            "DepthToSpace<blocksize=" + std::to_string(side) + (crd ? ", mode=\"CRD\">" : ", mode=\"DCR\">");
        const auto source_channel = [&](int64_t channel, int64_t y, int64_t x) {
          const int64_t place = y % side * side + x % side;
          return crd ? channel * side * side + place : place * channels + channel;
        };
        const std::string planar = shuffle + "(Transpose<perm=[0,3,1,2]>(x))";
        check_moves({1, 5, width, depth}, planar, {1, channels, 5 * side, width * side}, [&](Index& at) {
          at = {0, at[2] / side, at[3] / side, source_channel(at[1], at[2], at[3])};
        });
        check_moves({1, 5, width, depth}, "Transpose<perm=[0,2,3,1]>(" + planar + ")",
                    {1, 5 * side, width * side, channels}, [&](Index& at) {
                      at = {0, at[1] / side, at[2] / side, source_channel(at[3], at[1], at[2])};
                    });
        check_moves({1, depth, 5, width}, shuffle + "(x)", {1, channels, 5 * side, width * side}, [&](Index& at) {
          at = {0, source_channel(at[1], at[2], at[3]), at[2] / side, at[3] / side};
        });
      }
    }
  }
}

TEST_CASE("moves: short rows are sliced, joined, reversed and expanded") {
  for (const int64_t width : {1, 3, 5, 12, 29, 58}) {
    const int64_t rows = 4001 / width;
    const std::string end = std::to_string(width + 1);
    check_moves({rows, width + 2}, "Slice(x, [1], [" + end + "], [1])", {rows, width}, [](Index& at) { ++at[1]; });
    check_moves({rows, width}, "Concat<axis=1>(x, x)", {rows, 2 * width}, [&](Index& at) { at[1] %= width; });
    check_moves({rows, width}, "Slice(x, [-1], [-9999], [0], [-1])", {rows, width},
                [&](Index& at) { at[0] = rows - 1 - at[0]; });
    check_moves({rows, width}, "Slice(x, [-1], [-9999], [1], [-1])", {rows, width},
                [&](Index& at) { at[1] = width - 1 - at[1]; });
    check_moves({rows, 1}, "Expand(x, " + list_text({2, 1, width}) + ")", {2, rows, width}, [](Index& at) {
      at = {at[1], 0};
    });
  }
  check_moves({31, 301}, "Slice(x, [1,0], [99,999], [0,1], [2,2])", {15, 151}, [](Index& at) {
    at = {2 * at[0] + 1, 2 * at[1]};
  });
}

TEST_CASE("moves: each mode of Pad, on pixels and on planes") {
  const std::pair<const char*, int64_t (*)(int64_t, int64_t)> modes[] = {
      {"constant", [](int64_t i, int64_t) { return i; }},
      {"edge", [](int64_t i, int64_t size) { return std::clamp<int64_t>(i, 0, size - 1); }},
      {"reflect", [](int64_t i, int64_t size) { return size - 1 - std::abs(size - 1 - std::abs(i)); }},
      {"wrap", [](int64_t i, int64_t size) { return (i + size) % size; }},
  };
  const std::pair<Shape, Index> cases[] = {
      {{19, 23, 3}, {1, 2, 0, 2, 1, 0}},  {{3, 19, 150}, {0, 2, 3, 0, 1, 20}}, {{2, 900, 3}, {0, 0, 1, 0, 0, 2}},
      {{3, 4, 4200}, {1, 0, 0, 1, 0, 0}}, {{1, 1, 30000}, {0, 0, 7, 0, 0, 9}}, {{5, 9, 21}, {2, 2, 0, 0, 3, 0}},
  };
  for (const auto& mode : modes) {
    for (const auto& padding : cases) {
      const Shape& in = padding.first;
      const Index& pads = padding.second;
      Shape out = in;
      for (int axis = 0; axis < 3; ++axis) out[axis] += pads[axis] + pads[axis + 3];
      check_moves(in, "Pad<mode=\"" + std::string(mode.first) + "\">(x, " + list_text(pads) + ")", out, [&](Index& at) {
        for (int axis = 0; axis < 3; ++axis) at[axis] = mode.second(at[axis] - pads[axis], in[axis]);
      });
    }
  }
}

TEST_CASE("moves: Tile, and Resize to the nearest element") {
  const std::pair<Shape, Index> cases[] = {{{9, 47, 3}, {2, 3, 2}},  {{2, 20, 45}, {1, 2, 3}},
                                           {{13, 31, 3}, {3, 2, 1}}, {{7, 9, 21}, {2, 2, 1}},
                                           {{2, 500, 1}, {1, 1, 5}}, {{1, 1, 9000}, {1, 2, 2}}};
  for (const auto& growth : cases) {
    const Shape& in = growth.first;
    const Index& times = growth.second;
    const Index sizes = {in[0] * times[0], in[1] * times[1], in[2] * times[2]};
    const Shape out = {sizes[0], sizes[1], sizes[2]};
    check_moves(in, "Tile(x, " + list_text(times) + ")", out, [&](Index& at) {
      for (int axis = 0; axis < 3; ++axis) at[axis] %= in[axis];
    });
    check_moves(in, "Resize(x, _, _, " + list_text(sizes) + ")", out, [&](Index& at) {
      for (int axis = 0; axis < 3; ++axis) at[axis] /= times[axis];
    });
  }
  // The crop starts at index -10 and ends at 109.
  check_moves({100, 100},
              "Resize<coordinate_transformation_mode=\"tf_crop_and_resize\">"
              "(x, [-0.101,-0.101,1.101,1.101], _, [120,120])",
              {120, 120}, [](Index& at) {
                for (int64_t& index : at) {
                  const double place = (-0.101f + static_cast<double>(index) * (1.101f + 0.101f) / 119) * 99;
                  index = place < 0 || static_cast<float>(place) > 99 ? -1 : std::lround(place);
                }
              });
}

TEST_CASE("moves: Gather of channels, of rows and of long blocks") {
  const std::pair<Shape, Index> cases[] = {
      {{2001, 3, 1}, {2, 1, 0}},    {{2001, 4, 1}, {-1}},     {{300, 40, 1}, {39, 0, 7, 7, 21, -2, 5, 30, 1}},
      {{300, 6, 3}, {5, 0, 2, -3}}, {{3, 9, 21}, {8, 0, -1}}, {{1, 3, 6000}, {2, -3}},
  };
  for (const auto& gather : cases) {
    const Shape& in = gather.first;
    const Index& picks = gather.second;
    check_moves(in, "Gather<axis=1>(x, " + list_text(picks) + ")", {in[0], std::ssize(picks), in[2]},
                [&](Index& at) { at[1] = (picks[at[1]] + in[1]) % in[1]; });
  }
}

TEST_CASE("moves: Gather refuses an index that is out of range, whichever way it copies") {
  for (const Shape& shape : {Shape{500, 3, 1}, Shape{1, 3, 2}, Shape{1, 3, 20000}}) {
    const Model model = imported(Onnx("(int64[2] i) => (y) {}").input("x", shape).nodes("y = Gather<axis=1>(x, i)"));
    Worker worker = must(Worker::create(model));
    const Tensors inputs = {ints({2}, {0, -4}), random_tensor(shape, 1)};
    set_inputs(worker, inputs);
    CHECK(mentions(worker.run(), "index -4 is out of range"));
  }
}

/// Along one axis, between pixel centres, with each product and the sum rounded to float32.
std::vector<float> resized_linearly(const std::vector<float>& x, Shape& shape, int axis, int64_t size) {
  const int64_t length = shape[axis];
  const int64_t inner = runtime::product(shape, axis + 1);
  shape[axis] = size;
  std::vector<float> y(shape.count());
  for (int64_t i = 0; i < shape.count(); ++i) {
    const double place = (static_cast<double>(i / inner % size) + 0.5) * length / size - 0.5;
    const auto below = static_cast<int64_t>(std::floor(place));
    const auto at = [&](int64_t index) {
      return x[(i / inner / size * length + std::clamp<int64_t>(index, 0, length - 1)) * inner + i % inner];
    };
    const volatile float first = at(below) * static_cast<float>(1 - (place - below));
    const volatile float second = at(below + 1) * static_cast<float>(place - below);
    y[i] = first + second;
  }
  return y;
}

TEST_CASE("moves: a linear Resize of floats, and of uint8 to the nearest even number") {
  const std::pair<Shape, Index> cases[] = {{{1, 9, 11, 21}, {1, 18, 22, 21}}, {{1, 37, 70, 3}, {1, 50, 161, 3}},
                                           {{2, 40, 300, 1}, {2, 23, 90, 1}}, {{1, 1, 30, 5}, {1, 1, 45, 5}},
                                           {{2, 3, 4, 16}, {3, 5, 7, 16}},    {{1, 2, 1, 9000}, {1, 3, 1, 9000}}};
  for (const auto& sizes : cases) {
    INFO(sizes.first);
    const Tensor bytes = noise(DataType::uint8, sizes.first);
    Shape shape = sizes.first;
    std::vector<float> expected = bytes.values();
    for (int axis = 3; axis >= 0; --axis) expected = resized_linearly(expected, shape, axis, sizes.second[axis]);

    HandBuiltGraph built;
    const auto resize = [&](const Tensor& x) {
      const importer::Expr none = built.graph.absent();
      return built.graph.add({runtime::LayerType::Resize,
                              {built.input(x), none, none, built.graph.ints(sizes.second), none},
                              importer::numbers(runtime::ResizeParams{.filter = runtime::ResizeParams::linear})});
    };
    const Tensors got = built.run({resize(bytes.cast(DataType::float32)), resize(bytes)});
    CHECK(difference(got[0], floats(shape, expected)) == "");
    for (float& value : expected) value = std::nearbyint(value);
    CHECK(difference(got[1], floats(shape, expected).cast(DataType::uint8)) == "");
  }
}

}  // namespace
}  // namespace sennet::test
