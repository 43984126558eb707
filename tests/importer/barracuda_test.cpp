#include <doctest/doctest.h>

#include <cmath>

#include "support/models.h"
#include "support/nn.h"

// Barracuda's .nn files. Expected values are worked out from the description of the format.
namespace sennet::test {
namespace {

Result<Model> import_nn(const std::string& file, const ImportOptions& options = {}) {
  return import_onnx(std::as_bytes(std::span(file)), options);
}

Nn single_nn(const Shape& shape, Nn::Layer layer, int version = 16) {
  layer.name = "y";
  if (layer.inputs.empty()) layer.inputs = {"x"};
  return {
      .inputs = {{"x", {-1, shape[1], shape[2], shape[3]}}}, .outputs = {"y"}, .layers = {layer}, .version = version};
}

/// In each version, where the layer says nothing of an axis.
std::string nn_misses(const Nn::Layer& layer, const Tensor& x, const Tensor& expected) {
  std::string found;
  for (const int version : {16, 18, 20}) {
    found += difference(run(must(import_nn(single_nn(x.shape, layer, version).bytes())), {x})[0], expected);
  }
  return found;
}

Tensor nn_vector(const std::vector<float>& values) { return floats({1, 1, 1, std::ssize(values)}, values); }

/// Two rows of three pixels.
Tensor nn_image() { return floats({1, 2, 3, 1}, {1, 2, 3, 4, 5, 6}); }

TEST_CASE("barracuda: products") {
  const Tensor two_pixels = floats({2, 1, 2, 1}, {1, 2, 3, 4});
  CHECK(nn_misses({.type = 1, .tensors = {floats({2, 1, 1, 2}, {1, 10, 100, 1000}), nn_vector({0.5f, -1})}}, two_pixels,
                  floats({2, 1, 1, 2}, {201.5f, 2009, 403.5f, 4029})) == "");
  // A window of one row and two columns, with a column of padding on the left and a row at the bottom.
  const Tensors taps = {floats({1, 2, 1, 1}, {10, 1}), nn_vector({0.5f})};
  CHECK(nn_misses({.type = 20, .pad = {1, 0, 0, 1}, .stride = {2, 1}, .tensors = taps}, nn_image(),
                  floats({1, 3, 2, 1}, {1.5f, 23.5f, 4.5f, 56.5f, 0.5f, 0.5f})) == "");
  CHECK(nn_misses({.type = 20, .pad = {-1, -1, -1, -1}, .stride = {1, 2}, .tensors = taps}, nn_image(),
                  floats({1, 1, 3, 1}, {12.5f, 23.5f, 30.5f})) == "");
  CHECK(nn_misses({.type = 20, .pad = {-2}, .stride = {1, 2}, .tensors = taps}, nn_image(),
                  floats({1, 1, 3, 1}, {1.5f, 12.5f, 23.5f})) == "");
  const Tensors square = {floats({1, 1, 2, 2}, {1, 10, 100, 1000}), nn_vector({0, 0})};
  CHECK(nn_misses({.type = 20, .pad = {0, 0, 0, 0}, .stride = {1, 1}, .tensors = square}, nn_vector({1, 2}),
                  nn_vector({201, 2010})) == "");
  const Tensors by_channel = {nn_vector({2, 3}), nn_vector({1, -1})};
  CHECK(nn_misses({.type = 21, .pad = {0, 0, 0, 0}, .stride = {1, 1}, .tensors = by_channel}, nn_vector({1, 2}),
                  nn_vector({3, 5})) == "");
  CHECK(nn_misses({.type = 51, .tensors = by_channel}, nn_vector({1, 2}), nn_vector({3, 5})) == "");
}

TEST_CASE("barracuda: pools, sums and moves") {
  const Tensor x = nn_image();
  CHECK(nn_misses({.type = 25, .pad = {0, 0, 0, 0}, .stride = {1, 1}, .pool = {3, 1}}, x,
                  floats({1, 2, 1, 1}, {3, 6})) == "");
  CHECK(nn_misses({.type = 26, .pad = {0, 0, 1, 0}, .stride = {2, 2}, .pool = {2, 2}}, x,
                  floats({1, 1, 2, 1}, {3, 4.5f})) == "");
  CHECK(nn_misses({.type = 27}, x, nn_vector({6})) == "");
  CHECK(nn_misses({.type = 28}, x, nn_vector({3.5f})) == "");
  CHECK(nn_misses({.type = 128, .inputs = {"x", "left over"}, .axis = -2}, x, floats({1, 2, 1, 1}, {6, 15})) == "");
  CHECK(nn_misses({.type = 124, .axis = -3}, x, floats({1, 1, 3, 1}, {4, 5, 6})) == "");
  CHECK(nn_misses({.type = 200}, x, nn_vector({1, 2, 3, 4, 5, 6})) == "");
  CHECK(nn_misses({.type = 201, .pool = {0, 1, -1, 2}}, x, floats({1, 1, 3, 2}, x.values())) == "");
  CHECK(nn_misses({.type = 211, .pad = {0, -1, 1, 0}, .stride = {1, 0, 1, 1}, .pool = {0, 0, 0, 0}}, x,
                  floats({1, 1, 2, 1}, {5, 6})) == "");
  CHECK(nn_misses({.type = 211,
                   .pad = {0, 0, 0, 0, 0, 0, 0, 0},
                   .stride = {1, 1, 1, 1, 1, 1, 2, 1},
                   .pool = {1, 1, 0, 1, 1, 1, 3, 1}},
                  x, floats({1, 1, 2, 1}, {1, 3})) == "");
  CHECK(nn_misses({.type = 67, .pool = {3}, .alpha = 5, .beta = -1}, floats({2, 1, 1, 1}, {2, 7}),
                  floats({2, 1, 1, 3}, {-1, -1, 5, -1, -1, -1})) == "");
  // H is axis 1 of four, and axis 5 of eight.
  for (const auto& [version, axis] : {std::pair(16, 1), std::pair(18, 5)}) {
    const Nn nn = single_nn(x.shape, {.type = 210, .inputs = {"x", "x"}, .axis = axis}, version);
    CHECK(run(must(import_nn(nn.bytes())), {x})[0] == floats({1, 4, 3, 1}, {1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6}));
  }
}

TEST_CASE("barracuda: arithmetic goes from the left, and any layer may end with an activation") {
  const Tensors others = {nn_vector({2}), nn_vector({2, 1})};
  const std::pair<int, std::vector<float>> results[] = {
      {100, {7, 4}},  {101, {-1, -2}}, {102, {12, 2}}, {103, {0.75f, 0.5f}},
      {104, {81, 1}}, {110, {2, 1}},   {111, {3, 2}},  {112, {7 / 3.0f, 4 / 3.0f}}};
  for (const auto& [type, expected] : results) {
    CHECK_MESSAGE(nn_misses({.type = type, .tensors = others}, nn_vector({3, 1}), nn_vector(expected)) == "", type);
  }
  const float low = 1 / (1 + std::exp(1.0f));
  const float high = 1 / (1 + std::exp(-7.0f));
  const std::pair<int, std::vector<float>> activations[] = {{1, {0, 7}},
                                                            {2, {1 / (1 + std::exp(8.0f)), 1 / (1 + std::exp(-8.0f))}},
                                                            {3, {std::tanh(-1.0f), std::tanh(7.0f)}},
                                                            {4, {low, high}},
                                                            {5, {0.5f * std::expm1(-1.0f), 7}},
                                                            {6, {0, 6}},
                                                            {7, {-0.5f, 7}},
                                                            {9, {-low, 7 * high}},
                                                            {103, {0.5f, 2}},
                                                            {111, {NAN, std::sqrt(7.0f)}},
                                                            {113, {std::exp(-1.0f), std::exp(7.0f)}},
                                                            {114, {NAN, std::log(7.0f)}}};
  for (const auto& [activation, expected] : activations) {
    const Nn::Layer layer = {.type = 200, .activation = activation, .alpha = 0.5f, .beta = 2};
    CHECK_MESSAGE(nn_misses(layer, nn_vector({-1, 7}), nn_vector(expected)) == "", activation);
  }
}

TEST_CASE("barracuda: normal draws have their mean, deviation and shape") {
  const Tensor x = floats({2, 1, 1, 2000}, {0});
  const Tensor draws = run(must(import_nn(single_nn(x.shape, {.type = 64, .alpha = 2, .beta = 10}).bytes())), {x})[0];
  REQUIRE(draws.shape == x.shape);
  double sum = 0;
  double squares = 0;
  for (const float draw : draws.values()) {
    sum += draw;
    squares += (draw - 10) * (draw - 10);
  }
  CHECK(std::abs(sum / 4000 - 10) < 0.15);
  CHECK(std::abs(squares / 4000 - 4) < 0.4);
  CHECK(must(import_nn(single_nn(x.shape, {.type = 64, .pool = {1, 2, 3, 4}}).bytes())).output(0).shape ==
        Shape{1, 2, 3, 4});
}

/// Adds its input to its memory, in the manner of ML-Agents.
Nn counting_nn() {
  return {.inputs = {{"größe", {-1, 1, 1, 1}}, {"recurrent_in", {-1, 1, 1, 2}}},
          .outputs = {"y", "recurrent_out"},
          .layers = {{.name = "version_number",
                      .type = 255,
                      .tensors = {nn_vector({2}), nn_vector({0.5f})},
                      .tensor_names = {"version_number", "half"}},
                     {.name = "sum", .type = 100, .inputs = {"größe", "cell"}},
                     {.name = "recurrent_out", .type = 50, .inputs = {"sum"}},
                     {.name = "y", .type = 102, .inputs = {"sum", "half"}}},
          .memories = {{"cell", {1, 1, 1, 1}, "sum"}},
          .version = 20,
          .has_half_weights = true,
          .has_notes = true};
}

TEST_CASE("barracuda: names, constants and notes survive") {
  const std::string file = counting_nn().bytes();
  const Model model = must(import_nn(file));
  REQUIRE(model.input_count() == 3);
  REQUIRE(model.output_count() == 3);
  CHECK(model.input(0).name == "größe");
  CHECK(model.input(2).shape == Shape{kDynamic, 1, 1, 1});
  CHECK(model.output(2).name == "sum");
  CHECK(model.state_count() == 0);
  CHECK(Tensor(model.find_constant("version_number")) == nn_vector({2}));
  CHECK(model.find_metadata("task") == "test");
  CHECK(model.find_metadata("onnx.producer") == "trainer");
  CHECK(model.warning_count() == 1);
  CHECK(mentions(Model::copy(std::as_bytes(std::span(file))).status(), "found a Barracuda .nn model"));
}

TEST_CASE("barracuda: memories become state, and nothing else does") {
  const std::string file = counting_nn().bytes();
  const Model whole = must(import_nn(file, {.auto_state = true}));
  REQUIRE(whole.state_count() == 1);
  CHECK(whole.input(whole.state(0).input).name == "cell");

  const std::string_view outputs[] = {"y"};
  const Model model = must(import_nn(file, {.auto_state = true, .outputs = outputs}));
  REQUIRE(model.input_count() == 2);
  Worker worker = must(Worker::create(model));
  const Tensors inputs = {floats({2, 1, 1, 1}, {1, 3})};
  CHECK(run(worker, model, inputs)[0] == floats({2, 1, 1, 1}, {0.5f, 1.5f}));
  CHECK(run(worker, model, inputs)[0] == floats({2, 1, 1, 1}, {1, 3}));
}

TEST_CASE("barracuda: an unknown layer is refused by name, unless no output needs it") {
  Nn nn = counting_nn();
  nn.layers.push_back({.name = "enlarge", .type = 23, .inputs = {"y"}});
  nn.layers.push_back({.name = "later", .type = 77, .inputs = {"enlarge"}});
  CHECK(import_nn(nn.bytes()).ok());
  nn.outputs = {"later"};
  const Status status = import_nn(nn.bytes()).status();
  CHECK(status.code() == ErrorCode::unsupported);
  CHECK(mentions(status, "node 'enlarge': Barracuda's layer type 23 (Upsample2D)"));
  CHECK(mentions(status, "node 'later': Barracuda's layer type 77"));
  CHECK(import_nn(nn.bytes(), {.allow_unsupported = true}).ok());
}

TEST_CASE("barracuda: damage and limits") {
  Nn nn = counting_nn();
  nn.has_notes = false;
  const std::string file = nn.bytes();
  for (size_t size = 8; size < file.size(); ++size)
    CHECK(mentions(import_nn(file.substr(0, size)).status(), "truncated"));
  CHECK(mentions(import_nn(file, {.limits = {.max_file_bytes = 100}}).status(), "max_file_bytes"));
  CHECK(mentions(import_nn(file, {.limits = {.max_nodes = 3}}).status(), "max_nodes"));
  CHECK(mentions(import_nn(file, {.limits = {.max_memory = 1000}}).status(), "max_memory"));
  const ImportObserver cancels = {.progress = [](void*, float fraction) { return fraction == 0; }};
  CHECK(import_nn(file, {.observer = cancels}).status().code() == ErrorCode::cancelled);

  nn.layers[1].inputs[1] = "y";
  CHECK(mentions(import_nn(nn.bytes()).status(), "node 'sum': nothing before it produces the value 'y'"));
  nn.version = 21;
  CHECK(mentions(import_nn(nn.bytes()).status(), "version 21"));
  const Nn::Layer dense = {.type = 1, .tensors = {floats({3, 1, 1, 1}, {1}), nn_vector({0})}};
  CHECK(mentions(import_nn(single_nn({1, 1, 1, 2}, dense).bytes()).status(), "node 'y'"));
}

}  // namespace
}  // namespace sennet::test
