#include <doctest/doctest.h>

#include "asset/asset.h"
#include "layers/params.h"
#include "optimized.h"

// The ways in which exporters spell the parts of a transformer. Optimized holds each against its plain layers.
namespace sennet::test {
namespace {

/// Attention over tensors whose sizes the file does not tie together. `steps` turns the scores `s` into weights `w`.
Optimized with_weights(const std::string& steps) {
  return Optimized(
      R"((float[N,2,T,8] q, float[M,2,8,K] k, float[M,2,K,5] v, float[B,1,Q,L] mask, bool[B,1,Q,L] seen) => (y) {
    s = MatMul(q, k) )" +
      steps + " y = MatMul(w, v) }");
}

runtime::Layer attention_of(const Model& model) {
  const runtime::Asset asset(model.bytes());
  for (size_t i = 0; i < asset.layers().size(); ++i) {
    if (asset.layer(i).type == runtime::LayerType::Attention) return asset.layer(i);
  }
  FAIL("there is no Attention layer");
  return {};
}

TEST_CASE("recognized attention: masks that are added, subtracted, summed and scaled") {
  CHECK(with_weights("w = Softmax(Add(Div(s, 3.0), mask))").layers() == "Attention");
  CHECK(with_weights("w = Softmax(Sub(s, mask))").layers() == "Elementwise Attention");
  CHECK(with_weights("w = Softmax(Mul(Add(mask, Add(s, Abs(mask))), 0.3))").layers() == "Elementwise Attention");
  CHECK(with_weights("w = Softmax(Add(Mul(Tanh(Div(s, 2.0)), 2.0), mask))").layers() == "Attention");
  CHECK(count_layers(with_weights("w = Softmax(Tanh(Add(s, mask)))").model, "Attention") == 0);
  CHECK(count_layers(with_weights("w = Softmax(Mul(Tanh(s), -2.0))").model, "Attention") == 0);
}

TEST_CASE("recognized attention: masks that replace scores, also where they hide all keys of a query") {
  for (const std::string fill : {"-1e4", "-1e9", "-3.4e38", "Log(0.0)"}) {
    CHECK(with_weights("w = Softmax(Where(seen, s, " + fill + "))").layers() == "Where Attention");
    CHECK(with_weights("w = Softmax(Where(seen, " + fill + ", Mul(s, 0.5)))").layers() == "Where Attention");
  }
  CHECK(count_layers(with_weights("w = Softmax(Add(Where(seen, s, -3.4e38), mask))").model, "Attention") == 1);
  CHECK(count_layers(with_weights("w = Softmax(Add(Where(seen, s, -1e4), mask))").model, "Attention") == 0);
  CHECK(count_layers(with_weights("w = Softmax(Where(seen, s, -5.0))").model, "Attention") == 0);
}

TEST_CASE("recognized attention: PyTorch's guard against queries that see no key") {
  const std::string weights = "p = Softmax(Add(s, Where(seen, 0.0, Log(0.0)))) ";
  CHECK(with_weights(weights + "w = Where(IsNaN(p), [0.0], p)").layers() == "Where Attention");
  CHECK(count_layers(with_weights(weights + "w = Where(IsNaN(p), 0.5, p)").model, "Attention") == 0);
}

TEST_CASE("recognized attention: a mask may have more rows and batches than the scores") {
  const Optimized wider(R"((float[1,8] q, float[8,9] k, float[9,5] v, float[2,20,9] mask) => (y) {
    y = MatMul(Softmax(Add(MatMul(q, k), mask)), v) })");
  CHECK(wider.layers() == "Attention");
}

TEST_CASE("recognized attention: a constant mask of one stretch for each query becomes ranges") {
  const auto masked = [](const std::string& mask) {
    return Optimized(
        "(float[2,3,8] q, float[2,8,4] k, float[2,4,5] v) => (y) { y = MatMul(Softmax(Add(MatMul(q, k), "
        "Mul(float[3,4]{" +
        mask + "}, -1e9))), v) }");
  };
  const auto has_mask = [](const Optimized& optimized) {
    return attention_of(optimized.model).has_input(runtime::AttentionInput::kMask);
  };
  CHECK(!has_mask(masked("0,1,1,1, 0,0,1,1, 1,0,0,0")));
  CHECK(has_mask(masked("0,1,0,1, 0,0,1,1, 1,0,0,0")));
  CHECK(has_mask(masked("1,1,1,1, 0,0,1,1, 1,0,0,0")));
}

TEST_CASE("recognized attention: a mask that is added between two views of the heads") {
  const Optimized viewed(R"((float[6,5,8] q, float[6,8,7] k, float[6,7,4] v, float[2,1,5,7] mask) => (y) {
    y = MatMul(Softmax(Reshape(Add(Reshape(MatMul(q, k), [2,3,5,7]), mask), [6,5,7])), v) })");
  CHECK(viewed.layers() == "Expand Attention");
}

TEST_CASE("recognized attention: views that group the heads anew, as in Bloom and GPT-NeoX") {
  const auto attentions = [](const std::string& queries, const std::string& result) {
    const std::string inputs = "(float[" + queries + "] q, float[6,8,7] k, float[6,7,4] v, float[6,1,7] slopes, " +
                               "float[2,1,5,7] mask) => (y) ";
    return count_layers(Optimized(inputs + "{ s = Add(MatMul(q, k), slopes) y = " + result + " }").model, "Attention");
  };
  const std::string weights = "Softmax(Add(Reshape(s, [2,3,5,7]), mask))";
  CHECK(attentions("6,5,8", "MatMul(Reshape(" + weights + ", [6,5,7]), v)") == 1);
  CHECK(attentions("6,5,8", "MatMul(" + weights + ", Reshape(v, [2,3,7,4]))") == 1);
  CHECK(attentions("6,5,8", "MatMul(Reshape(" + weights + ", [3,2,5,7]), Reshape(v, [3,2,7,4]))") == 1);
  // All heads share these queries.
  CHECK(attentions("1,5,8", "MatMul(" + weights + ", Reshape(v, [2,3,7,4]))") == 0);
  // These views move rows to other matrices, and the last comes behind a mask that has doubled the scores.
  CHECK(attentions("6,5,8", "MatMul(Reshape(" + weights + ", [3,10,7]), Slice(v, [0], [3]))") == 0);
  CHECK(attentions("6,5,8", "MatMul(Softmax(Reshape(Add(s, mask), [12,5,7])), Concat<axis=0>(v, v))") == 0);
}

TEST_CASE("recognized attention: a floor under masked scores, as in OPT") {
  const std::string twice_hidden = "hidden = Where(seen, 0.0, -3.4e38) sum = Add(s, Add(hidden, hidden)) ";
  CHECK(count_layers(with_weights(twice_hidden + "w = Softmax(Max(sum, -3.4e38))").model, "Attention") == 1);
  CHECK(count_layers(with_weights(twice_hidden + "w = Softmax(Max(sum, -1.0))").model, "Attention") == 0);
}

TEST_CASE("recognized attention: heads that are repeated for their group are read in place") {
  const auto repeating = [](const std::string& keys, const std::string& values) {
    return Optimized("(float[2,6,5,8] q, float[2,2,7,8] k, float[2,2,7,8] v) => (y) { keys = Reshape(" + keys +
                     ", [2,6,7,8]) values = Reshape(" + values + R"(, [2,6,7,8])
      turned = Reshape(Transpose<perm=[0,2,1]>(Reshape(keys, [-1,7,8])), [2,6,8,7])
      y = MatMul(Softmax(MatMul(Mul(q, [0.5]), Mul(turned, [0.5]))), values) })");
  };
  const Optimized grouped = repeating("Expand(Unsqueeze(k, [2]), [2,2,3,7,8])", "Tile(Unsqueeze(v, [2]), [1,1,3,1,1])");
  CHECK(grouped.layers() == "Attention");
  CHECK(attention_of(grouped.model).as<runtime::AttentionParams>().group == 3);

  // These repeat all heads in turn, and each token.
  const std::string in_turn = "Expand(Unsqueeze(k, [1]), [2,3,2,7,8])";
  CHECK(attention_of(repeating(in_turn, in_turn).model).as<runtime::AttentionParams>().group == 0);
  const std::string tokens = "Expand(Unsqueeze(k, [3]), [2,2,7,3,8])";
  CHECK(attention_of(repeating(tokens, tokens).model).as<runtime::AttentionParams>().group == 0);
}

TEST_CASE("recognized attention: groups as PyTorch's newer exporter writes them for free sizes") {
  const Optimized exported(R"((float[N,T,64] x, float[M,1,1,1] gain) => (y) {
    batch = Shape<end=1>(x) length = Shape<start=1, end=2>(x)
    q, one = Split<axis=1>(Transpose<perm=[0,2,1,3]>(Reshape(x, Concat<axis=0>(batch, length, [8,8]))), [6,2])
    wide = Expand(Unsqueeze(Mul(one, gain), [2]), Concat<axis=0>(batch, [2,3], length, [8]))
    k = Reshape(wide, Concat<axis=0>(batch, [6], length, [8]))
    merged = Reshape(k, Concat<axis=0>([-1], length, [8]))
    turned = Reshape(Transpose<perm=[0,2,1]>(merged), Concat<axis=0>(batch, [6,8], length))
    y = MatMul(Softmax(MatMul(q, Mul(turned, 0.5))), k) })");
  CHECK(attention_of(exported.model).as<runtime::AttentionParams>().group == 3);
}

TEST_CASE("recognized attention: a past is copied once, and never transposed") {
  const Optimized decoder(R"((float[N,2,T,8] q, float[N,T,2,8] k, float[N,2,P,8] past) => (y, present) {
    present = Concat<axis=2>(past, Transpose<perm=[0,2,1,3]>(k))
    y = MatMul(Softmax(MatMul(q, Transpose<perm=[0,1,3,2]>(present))), present) })");
  CHECK(decoder.layers() == "Transpose Concat Attention");
}

TEST_CASE("recognized attention: a head too deep to pause in stays two products") {
  const Optimized deep(
      "(float[2,2100] q, float[2100,3] k, float[3,4] v) => (y) { y = MatMul(Softmax(MatMul(q, k)), v) }");
  CHECK(deep.layers() == "MatMul Softmax MatMul");
}

TEST_CASE("recognized attention: nn.MultiheadAttention's result is written with its tokens first") {
  const Optimized merged(R"((float[1,4,6,8] q, float[1,4,8,6] k, float[1,4,6,8] v) => (y) {
    y = Reshape(Transpose<perm=[2,0,1,3]>(MatMul(Softmax(MatMul(q, k)), v)), [6,32]) })");
  CHECK(merged.layers() == "Attention");
}

TEST_CASE("a rotary embedding swaps its halves in one copy") {
  const auto rotating = [](const std::string& first, const std::string& second) {
    return Optimized(
        "(float[2,3,5,8] x, float[2,1,5,8] cos, float[2,1,5,8] sin) => (y) { turned = Concat<axis=-1>(Neg(Slice(x, " +
        first + ", [3])), Slice(x, " + second + ", [3])) y = Add(Mul(x, cos), Mul(turned, sin)) }");
  };
  CHECK(rotating("[4], [99]", "[0], [4]").layers() == "Slice Elementwise Elementwise");
  CHECK(count_layers(rotating("[0], [4]", "[4], [8]").model, "Concat") == 1);
}

TEST_CASE("a decoder's RMS norm and gated feed-forward block take no layer beside their products") {
  for (const std::string normal : {"Mul(x, Div(1.0, Sqrt(mean)))", "Mul(x, Reciprocal(Sqrt(mean)))",
                                   "Div(x, Sqrt(mean))", "Mul(Pow(mean, -0.5), x)"}) {
    for (const std::string activated : {"Mul(gate, Sigmoid(gate))", "Gelu<approximate=\"tanh\">(gate)"}) {
      const Optimized block(
          "(float[N,T,16] x) => (y) { mean = Add(ReduceMean(Pow(x, 2.0), [-1]), 1e-6) "
          "n = Mul(random[16], " +
              normal +
              ") gate = MatMul(n, random[16,40]) "
              "y = Add(x, MatMul(Mul(" +
              activated + ", MatMul(n, random[16,40]{-1,0.5})), random[40,16])) }",
          20);
      CHECK(block.layers() == "Normalize Dense Dense Dense");
    }
  }
}

}  // namespace
}  // namespace sennet::test
