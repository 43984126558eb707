#include <doctest/doctest.h>

#include "attention_reference.h"
#include "support/models.h"

// The operators that ONNX Runtime's optimizers write, against formulas and against the standard operators.
namespace sennet::test {
namespace {

Tensor int32s(const Shape& shape, const std::vector<int64_t>& values) {
  return ints(shape, values).cast(DataType::int32);
}

/// Runs a graph whose outputs come in pairs that must agree.
void check_pairs(const std::string& graph) {
  INFO(graph);
  const Model model = imported(Onnx(graph, 23));
  const Tensors outputs = run(model, random_inputs(model, 1));
  for (size_t i = 0; i < outputs.size(); i += 2) CHECK(difference(outputs[i], outputs[i + 1]) == "");
}

TEST_CASE("GroupQueryAttention appends to each row at its own length, and sees its window") {
  const Model model = imported(Onnx(R"((float[2,4,2,8] q, float[2,2,2,8] k, float[2,2,2,8] v, float[2,2,P,8] old_k,
      float[2,2,P,8] old_v, int32[2] last, int32[] total) => (y, all_k, all_v) {
    joined, all_k, all_v = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2, local_window_size=3>(
        Reshape(Transpose<perm=[0,2,1,3]>(q), [2,2,32]), Reshape(Transpose<perm=[0,2,1,3]>(k), [2,2,16]),
        Reshape(Transpose<perm=[0,2,1,3]>(v), [2,2,16]), old_k, old_v, last, total)
    y = Transpose<perm=[0,2,1,3]>(Reshape(joined, [2,2,4,8])) })"));
  const int64_t pasts[] = {5, 1};
  for (const int64_t room : {5, 9}) {
    const Tensors inputs = {random_tensor({2, 4, 2, 8}, 1),
                            random_tensor({2, 2, 2, 8}, 2),
                            random_tensor({2, 2, 2, 8}, 3),
                            random_tensor({2, 2, room, 8}, 4),
                            random_tensor({2, 2, room, 8}, 5),
                            int32s({2}, {pasts[0] + 1, pasts[1] + 1}),
                            int32s({}, {7})};
    const auto appended = [&](const Tensor& past, const Tensor& added) {
      const int64_t length = std::max<int64_t>(room, 7);
      std::vector<float> all(length * 4 * 8);
      for (int64_t head = 0; head < 4; ++head) {
        const auto start = all.begin() + head * length * 8;
        std::copy_n(past.values().begin() + head * room * 8, room * 8, start);
        std::copy_n(added.values().begin() + head * 16, 16, start + pasts[head / 2] * 8);
      }
      return floats({2, 2, length, 8}, all);
    };
    const Tensor keys = appended(inputs[3], inputs[1]);
    const Tensor values = appended(inputs[4], inputs[2]);
    const Tensor y = attention_by_formula(inputs[0], keys, values, [&](const Score& s) {
      return s.only_if(s.key <= pasts[s.batch] + s.query && s.key > pasts[s.batch] + s.query - 3);
    });
    CHECK(difference(run(model, inputs), {y, keys, values}) == "");
  }
}

TEST_CASE("GroupQueryAttention unpacks, normalizes and rotates its heads") {
  check_pairs(
      R"((float[1,3,32] x) => (y, expected) { cos = random[5,4] sin = random[5,4] g = random[8] h = random[8]{0,1}
    y = com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, do_rotary=1, rotary_interleaved=1, scale=0.5>(
        x, _, _, _, _, int32[1]{2}, int32{3}, cos, sin, _, _, _, _, _, g, h)
    q, k, v = Split<axis=1>(Transpose<perm=[0,2,1,3]>(Reshape(x, [1,3,4,8])), [2,1,1])
    places = int64[1,3]{0,1,2}
    heads = Attention<is_causal=1, scale=0.5>(
        RotaryEmbedding<interleaved=1>(RMSNormalization<epsilon=1e-6>(q, g), cos, sin, places),
        RotaryEmbedding<interleaved=1>(RMSNormalization<epsilon=1e-6>(k, h), cos, sin, places), v)
    expected = Reshape(Transpose<perm=[0,2,1,3]>(heads), [1,3,16]) })");
}

TEST_CASE("RotaryEmbedding turns halves or neighbours, from the position of the first token") {
  const auto turned = [](const std::string& attributes) {
    const Model model =
        imported(Onnx("(float[1,1,5] x) => (y) { y = com.microsoft.RotaryEmbedding<num_heads=1, "
                      "rotary_embedding_dim=4, " +
                      attributes + ">(x, [1], float[2,2]{9,9,0,1}, float[2,2]{9,9,1,0}) }"));
    return run(model, {floats({1, 1, 5}, {1, 2, 3, 4, 5})})[0];
  };
  CHECK(turned("interleaved=0") == floats({1, 1, 5}, {-3, 2, 1, 4, 5}));
  CHECK(turned("interleaved=1") == floats({1, 1, 5}, {-2, 1, 3, 4, 5}));
}

TEST_CASE("ONNX Runtime's Attention takes its padding as ends, as ends and starts, or as flags") {
  const std::pair<const char*, const char*> paddings[] = {{"int32[2]{3,2}", "1,1,1, 1,1,0"},
                                                          {"int32[4]{3,2,1,0}", "0,1,1, 1,1,0"},
                                                          {"int32[2,3]{1,0,1, 0,1,1}", "1,0,1, 0,1,1"}};
  for (const auto& [given, flags] : paddings) {
    check_pairs(std::string("(float[2,3,4] x) => (y, expected) { w = random[4,14] b = random[14] ") +
                "y = com.microsoft.Attention<num_heads=2, qkv_hidden_sizes=[4,4,6]>(x, w, b, " + given + ") " +
                "q, k, v = Split<axis=2>(Add(MatMul(x, w), b), [4,4,6]) " +
                "expected = Attention<q_num_heads=2, kv_num_heads=2>(q, k, v, bool[2,1,1,3]{" + flags + "}) }");
  }
}

TEST_CASE("ONNX Runtime's attention goes on from a past") {
  check_pairs(R"((float[1,3,4] x, float[2,1,2,5,2] past) => (y, expected, z, expected2, present, both) {
    w = random[4,12] b = random[12]
    y, present = com.microsoft.Attention<num_heads=2, unidirectional=1>(x, w, b, _, past)
    q, k, v = Split<axis=2, num_outputs=3>(MatMul(x, w))
    old_k = Gather(past, 0) old_v = Gather(past, 1)
    z = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, v, b, _, _, old_k, old_v)
    qb, kb, vb = Split<axis=2, num_outputs=3>(Add(MatMul(x, w), b))
    expected, all_k, all_v = Attention<q_num_heads=2, kv_num_heads=2, is_causal=1>(qb, kb, vb, _, old_k, old_v)
    expected2 = Identity(expected)
    both = Concat<axis=0>(Unsqueeze(all_k, [0]), Unsqueeze(all_v, [0])) })");
}

TEST_CASE("the last query of a unidirectional MultiHeadAttention sees all keys") {
  check_pairs(R"((float[1,2,4] q, float[1,3,4] k) => (y, expected) {
    y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, k)
    expected = Attention<q_num_heads=2, kv_num_heads=2>(q, k, k, bool[2,3]{1,0,0, 1,1,1}) })");
}

TEST_CASE("MultiHeadAttention takes packed operands, and keys that have their heads") {
  check_pairs(R"((float[2,3,2,3,4] all) => (a, expected, b, expected2, c, expected3) {
    q = Reshape(Gather<axis=3>(all, 0), [2,3,8]) k = Gather<axis=3>(all, 1) v = Gather<axis=3>(all, 2)
    a = com.microsoft.MultiHeadAttention<num_heads=2>(all)
    b = com.microsoft.MultiHeadAttention<num_heads=2>(q, Gather<axis=3>(all, [1,2]))
    c = com.microsoft.MultiHeadAttention<num_heads=2>(q, Transpose<perm=[0,2,1,3]>(k), Transpose<perm=[0,2,1,3]>(v))
    expected = Attention<q_num_heads=2, kv_num_heads=2>(q, Reshape(k, [2,3,8]), Reshape(v, [2,3,8]))
    expected2 = Identity(expected) expected3 = Identity(expected) })");
}

TEST_CASE("the fused normalizations are their parts") {
  check_pairs(R"((float[2,3,6] x, float[2,3,6] skip) => (y, expected) { g = random[6] b = random[6]{0,1}
    y = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=0.1>(x, skip, g, b)
    expected = RMSNormalization<epsilon=0.1>(Add(Add(x, skip), b), g) })");
  check_pairs(R"((int32[2,3] words, int32[2,3] kinds) => (y, expected, lengths, counted, sum, parts) {
    table = random[2,6] places = random[5,6] segments = random[2,6]{0,1} g = random[6] b = random[6]{0,1}
    y, lengths, sum = com.microsoft.EmbedLayerNormalization<epsilon=0.1>(words, kinds, table, places, segments, g, b,
                                                                         int32[2,3]{1,1,1, 1,0,0})
    counted = Identity(int32[2]{3,1})
    parts = Add(Add(Gather(table, words), Gather(places, [0,1,2])), Gather(segments, kinds))
    expected = LayerNormalization<epsilon=0.1>(parts, g, b) })");
}

TEST_CASE("the operators with 8-bit weights are those with floats, on a rounded input") {
  const std::string rounded =
      "levels, step, zero = DynamicQuantizeLinear(x) near = DequantizeLinear(levels, step, zero) ";
  check_pairs("(float[2,3,4] x) => (y, expected) { " + rounded + R"(
    w = Cast<to=3>(random[4,12]{-99,99}) s = random[12]{0.005,0.01} z = int8[12]{3} b = random[12]
    y = com.microsoft.QAttention<num_heads=2>(levels, w, b, step, s, _, zero, z)
    expected = com.microsoft.Attention<num_heads=2>(near, DequantizeLinear<axis=1>(w, s, z), b) })");
  check_pairs("(float[3,2,4] x) => (y, expected) { " + rounded + R"(
    w = Cast<to=2>(random[2,4,20]{0,255}) r = Cast<to=2>(random[2,5,20]{0,255}) b = random[2,40]
    s = random[2,20]{0.002,0.004} t = [0.003,0.002] z = uint8[2]{120,130}
    y = com.microsoft.DynamicQuantizeLSTM<hidden_size=5, direction="bidirectional">(
        x, w, r, b, _, _, _, _, s, uint8[2,20]{128}, t, z)
    real_w = Mul(Sub(Cast<to=1>(w), 128.0), Unsqueeze(s, [1]))
    expected = LSTM<hidden_size=5, direction="bidirectional">(
        near, Transpose<perm=[0,2,1]>(real_w), Transpose<perm=[0,2,1]>(DequantizeLinear<axis=0>(r, t, z)), b) })");
}

TEST_CASE("Inverse swaps rows, for any size") {
  const Model model =
      imported(Onnx("(float[2,N,N] x) => (y, unit) { y = com.microsoft.Inverse(x) unit = MatMul(x, y) }"));
  CHECK(difference(run(model, {floats({2, 2, 2}, {0, 2, 4, 0, 1, 2, 3, 4})})[0],
                   floats({2, 2, 2}, {0, 0.25f, 0.5f, 0, -2, 1, 1.5f, -0.5f})) == "");
  std::vector<float> identities(size_t{2} * 9 * 9);
  for (size_t i = 0; i < identities.size(); ++i) identities[i] = i % 81 % 10 == 0 ? 1 : 0;
  CHECK(difference(run(model, {random_tensor({2, 9, 9}, 1)})[1], floats({2, 9, 9}, identities), {0, 1e-4}) == "");
}

TEST_CASE("NhwcMaxPool pools signed bytes with their channels last") {
  const Model model =
      imported(Onnx("(int8[1,1,3,2] x) => (y) { y = com.microsoft.NhwcMaxPool<kernel_shape=[1,2]>(x) }"));
  CHECK(run(model, {ints({1, 1, 3, 2}, {-5, 7, -9, 3, -128, 4}).cast(DataType::int8)})[0] ==
        ints({1, 1, 2, 2}, {-5, 7, -9, 4}).cast(DataType::int8));
}

TEST_CASE("what these operators cannot do is refused by name") {
  const auto refusal = [](const std::string& node) {
    return try_import(Onnx("(float[1,2,8] x) => (y) { y = com.microsoft." + node + " }")).status();
  };
  const std::string grouped = "GroupQueryAttention<num_heads=2, kv_num_heads=2";
  const std::string operands = ">(x, x, x, _, _, int32[1]{1}, int32{2}";
  CHECK(refusal(grouped + ", smooth_softmax=-1" + operands + ")").ok());
  CHECK(mentions(refusal(grouped + ", smooth_softmax=1" + operands + ")"), "smooth_softmax"));
  CHECK(mentions(refusal(grouped + ", k_quant_type=\"PER_TENSOR\"" + operands + ")"), "k_quant_type"));
  CHECK(mentions(refusal(grouped + operands + ", _, _, _, _, random[2])"), "head_sink"));
  CHECK(mentions(refusal("Attention<num_heads=2, do_rotary=1>(x, random[8,24])"), "do_rotary"));
  CHECK(mentions(refusal("Attention<num_heads=2>(x, random[8,25])"), "3 equal parts"));
  CHECK(mentions(refusal("RotaryEmbedding<scale=2.0>(x, [0], random[4,2], random[4,2])"), "scale"));
  CHECK(mentions(refusal("nchwc.ReorderInput(x)"), "ORT_ENABLE_EXTENDED"));
}

}  // namespace
}  // namespace sennet::test
