#include <doctest/doctest.h>

#include <cfloat>

#include "attention_reference.h"
#include "graph/ops.h"
#include "hand_built_graph.h"
#include "layers/split.h"

// The Attention layer at the edges of its bundles and blocks, through ONNX's operator.
namespace sennet::test {
namespace {

struct HeadSizes {
  int64_t heads;
  int64_t shared;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t width;

  Tensors operands(int64_t batch = 1) const {
    return {random_tensor({batch, heads, queries, depth}, 1, -3, 3), random_tensor({batch, shared, keys, depth}, 2),
            random_tensor({batch, shared, keys, width}, 3)};
  }
  Model model(const std::string& attributes, const std::string& more_inputs = "", const std::string& more = "") const {
    const std::string of_keys = "float[N," + std::to_string(shared) + ",K,?] ";
    return imported(Onnx("(float[N," + std::to_string(heads) + ",Q," + std::to_string(depth) + "] q, " + of_keys +
                             "k, " + of_keys + "v" + more_inputs + ") => (y) { y = Attention<" + attributes +
                             ">(q, k, v" + more + ") }",
                         25));
  }
};

/// Few queries and many, with and without groups, and keys in part of a block and in several rounds.
constexpr HeadSizes kHeadSizes[] = {
    {2, 2, 1, 131, 19, 70}, {6, 2, 1, 64, 16, 16}, {4, 1, 2, 67, 8, 5},     {6, 2, 5, 70, 3, 9},
    {1, 1, 67, 130, 5, 7},  {2, 1, 17, 3, 1, 1},   {13, 13, 9, 70, 900, 8}, {1, 1, 2, 700, 200, 3},
};

void check_formula(const HeadSizes& sizes, const Model& model, Tensors inputs, const Tensors& more,
                   const std::function<double(const Score&)>& adjust) {
  INFO(sizes.heads, " heads, ", sizes.queries, " queries, ", sizes.keys, " keys");
  const Tensor expected = attention_by_formula(inputs[0], inputs[1], inputs[2], adjust);
  inputs.insert(inputs.end(), more.begin(), more.end());
  CHECK(difference(run(model, inputs)[0], expected) == "");
}

TEST_CASE("attention layer: plain, causal in a window, and capped") {
  for (const HeadSizes& sizes : kHeadSizes) {
    check_formula(sizes, sizes.model("is_causal=0"), sizes.operands(), {}, [](const Score& s) { return s.value; });
    const int64_t length = sizes.keys - 1;
    const Model windowed =
        sizes.model("is_causal=1, left_window_size=40, softcap=1.5", ", int64[N] lengths", ", _, _, _, lengths");
    check_formula(sizes, windowed, sizes.operands(), {ints({1}, {length})}, [&](Score s) {
      const int64_t position = length - sizes.queries + s.query;
      s.value = 1.5 * std::tanh(s.value / 1.5);
      return s.only_if(s.key <= position && s.key >= position - 40);
    });
  }
}

TEST_CASE("attention layer: masks of every shape, with blocks that they hide") {
  for (const HeadSizes& sizes : std::span(kHeadSizes).first(6)) {
    const Model model = sizes.model("is_causal=0", ", float[?,?,?,?] mask", ", mask");
    for (const Shape& shape : {Shape{2, 1, 1, sizes.keys}, Shape{1, sizes.heads, sizes.queries, sizes.keys}}) {
      // One query sees only hidden keys, and weighs them equally.
      std::vector<float> mask = random_floats(shape.count(), 4);
      for (int64_t i = 0; i < shape.count(); ++i) {
        if (i % sizes.keys >= 60 || i / sizes.keys == 1) mask[i] = -FLT_MAX;
      }
      check_formula(sizes, model, sizes.operands(2), {floats(shape, mask)}, [&](const Score& s) {
        const int64_t row = shape[0] == 2 ? s.batch : s.head * sizes.queries + s.query;
        return s.value + mask[row * sizes.keys + s.key];
      });
    }
  }
}

TEST_CASE("attention layer: no keys give zeros") {
  const HeadSizes sizes = {2, 1, 9, 0, 4, 3};
  CHECK(run(sizes.model("is_causal=0"), sizes.operands())[0] == floats({1, 2, 9, 3}, {0}));
}

TEST_CASE("attention layer: a batch of one can be freed, with groups and ranges") {
  const Onnx onnx(
      "(float[1,4,3,8] q, float[1,2,3,8] k, float[1,2,3,5] v) => (y) { y = Attention<is_causal=1>(q, k, v) }", 23);
  const HeadSizes sizes = {4, 2, 3, 3, 8, 5};
  check_formula(sizes, imported(onnx, {.any_batch = true}), sizes.operands(3), {},
                [](const Score& s) { return s.only_if(s.key <= s.query); });
}

/// The tokens [first, first + count) of each head.
Tensor tokens_of(const Tensor& x, int64_t first, int64_t count) {
  const std::vector<float> all = x.values();
  std::vector<float> some;
  for (int64_t head = 0; head < x.shape[1]; ++head) {
    const auto start = all.begin() + (head * x.shape[2] + first) * x.shape[3];
    some.insert(some.end(), start, start + count * x.shape[3]);
  }
  return floats({1, x.shape[1], count, x.shape[3]}, some);
}

TEST_CASE("attention layer: a token has the same bits in a prompt, alone, and in a buffer with room to spare") {
  const HeadSizes sizes = {6, 2, 150, 150, 21, 18};
  const Model model = sizes.model("is_causal=1", ", int64[N] lengths", ", _, _, _, lengths");
  const Tensors all = sizes.operands();
  const Tensor prompt = run(model, {all[0], all[1], all[2], ints({1}, {150})})[0];
  for (const int64_t token : {0, 63, 64, 130}) {
    const Tensor query = tokens_of(all[0], token, 1);
    const Tensor length = ints({1}, {token + 1});
    const Tensors exact = {query, tokens_of(all[1], 0, token + 1), tokens_of(all[2], 0, token + 1), length};
    CHECK(run(model, exact)[0] == tokens_of(prompt, token, 1));

    // What lies beyond the length is never read.
    std::vector<float> buffer = all[2].values();
    for (int64_t i = 0; i < std::ssize(buffer); ++i) buffer[i] = i / 18 % 150 > token ? NAN : buffer[i];
    CHECK(run(model, {query, all[1], floats(all[2].shape, buffer), length})[0] == tokens_of(prompt, token, 1));
  }
}

/// An asset that has just the layer, in either order of arithmetic, on keys of [batch, heads, depth, tokens].
Model lone_attention(const Tensors& operands, bool in_blocks) {
  HandBuiltGraph built;
  importer::Interface ports = {.outputs = {{.name = "y"}}};
  importer::Operation layer = {runtime::LayerType::Attention};
  for (const Tensor& operand : operands) {
    layer.inputs.push_back(built.input(operand));
    ports.inputs.push_back({.name = "x" + std::to_string(ports.inputs.size())});
  }
  layer.params = importer::numbers(runtime::AttentionParams{.scale = 1, .in_blocks = in_blocks});
  built.graph.roots.push_back(built.graph.add(layer));
  return importer::emit_asset(built.graph, ports);
}

TEST_CASE("attention layer: the first release's order has the bits of the separate layers, however it is cut") {
  for (const auto& [queries, keys] : {std::pair<int64_t, int64_t>{13, 37}, {50, 1001}}) {
    const Tensors operands = {random_tensor({1, 3, queries, 40}, 1), random_tensor({1, 1, 40, keys}, 2),
                              random_tensor({1, 1, keys, 35}, 3)};
    HandBuiltGraph apart;
    const importer::Expr q = apart.input(operands[0]);
    const importer::Expr k = apart.input(operands[1]);
    const importer::Expr v = apart.input(operands[2]);
    CHECK(run(lone_attention(operands, false), operands) == apart.run({matmul(softmax(matmul(q, k), -1), v)}));
  }
}

TEST_CASE("attention layer: the mean of many equal values is that value") {
  constexpr int64_t kKeys = 4096;
  constexpr int64_t kDepth = 70;
  for (const int64_t queries : {1, 40}) {
    const Tensors operands = {floats({queries, 8}, {0}), random_tensor({8, kKeys}, 2), floats({kKeys, kDepth}, {0.1f})};
    const Tensor mean = run(lone_attention(operands, /*in_blocks=*/true), operands)[0];
    // One chain of sums would be off by 4e-5 of it.
    CHECK(difference(mean, floats({queries, kDepth}, {0.1f}), {.relative = 2e-6, .absolute = 0}) == "");
  }
}

TEST_CASE("attention layer: one query pauses among its keys, in either order") {
  constexpr int64_t kKeys = 40000;
  const Tensors operands = {random_tensor({1, 8}, 1), random_tensor({8, kKeys}, 2), random_tensor({kKeys, 8}, 3)};
  Tensors results;
  for (const bool in_blocks : {false, true}) {
    const Model model = lone_attention(operands, in_blocks);
    Worker worker = must(Worker::create(model));
    set_inputs(worker, operands);
    must(worker.start());
    int steps = 1;
    while (!must(worker.step(Budget::of_work(1))).done) ++steps;
    CHECK(steps > 8);
    results.push_back(outputs_of(worker, model)[0]);
  }
  CHECK(difference(results[0], results[1]) == "");
}

}  // namespace
}  // namespace sennet::test
