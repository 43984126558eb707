#include <doctest/doctest.h>

#include <cmath>

#include "quantized_matrix.h"

// MatMulNBits and MatMulBnb4.
namespace sennet::test::blocks {
namespace {

/// Whole steps of 2^-7 with 127 in each eight, which rounding to int8 keeps in any block.
Tensor rows_that_round_exactly(int64_t rows, int64_t depth) {
  std::vector<float> values = random_floats(rows * depth, 5, -127, 127);
  for (int64_t i = 0; i < rows * depth; ++i) values[i] = (i % depth % 8 == 0 ? 127 : std::round(values[i])) / 128;
  return floats({rows, depth}, values);
}

constexpr Tolerance kSumTolerance = {.relative = 1e-5, .absolute = 5e-5};

std::vector<Matrix> forms_of_matrix() {
  return {{70, 64, 32},
          {17, 77, 32, 4, Zeros::packed},
          {64, 96, 16, 4, Zeros::floats},
          {65, 200, 128, 4, Zeros::packed, DataType::float16},
          {130, 40, 64, 8},
          {3, 1100, 512, 8, Zeros::packed},
          {20, 48, 16, 2, Zeros::packed}};
}

TEST_CASE("blocks: MatMulNBits gives the product, and a row the same bits in any batch") {
  for (const Matrix& matrix : forms_of_matrix()) {
    for (const int accuracy : {0, 4}) {
      INFO(matrix.product("x", accuracy));
      const Model model = imported(matrix.product_model(accuracy));
      CHECK(layer_types(model) == "BlockDense");
      const Tensor exact = rows_that_round_exactly(5, matrix.depth);
      CHECK(difference(run(model, {exact})[0], times_transposed(exact, matrix.weights()), kSumTolerance) == "");

      const Tensor x = random_tensor({73, matrix.depth}, 6);
      const Tensor y = run(model, {x})[0];
      for (const int64_t rows : {1, 3, 16, 25}) CHECK(run(model, {x.rows(40, rows)})[0] == y.rows(40, rows));
    }
  }
}

TEST_CASE("blocks: tiles and rounds of a large product add up to the whole") {
  const Matrix matrix = {150, 1000, 32};
  const Tensor x = rows_that_round_exactly(73, matrix.depth);
  const Tensor expected = times_transposed(x, matrix.weights());
  for (const int accuracy : {0, 4}) {
    const Model model = imported(matrix.product_model(accuracy));
    CHECK(difference(run(model, {x})[0], expected, kSumTolerance) == "");
    CHECK(difference(run(model, {x.rows(0, 16)})[0], expected.rows(0, 16), kSumTolerance) == "");
  }
}

TEST_CASE("blocks: only accuracy_level 4 rounds the rows, and an outlier only its own block") {
  const Matrix matrix = {16, 64, 32};
  std::vector<float> values(64, 0.25f);
  values[0] = 127;
  const Tensor x = floats({1, 64}, values);
  std::fill_n(values.begin() + 1, 31, 0.0f);
  const auto result = [&](int accuracy) { return run(imported(matrix.product_model(accuracy)), {x})[0]; };
  CHECK(difference(result(3), times_transposed(x, matrix.weights()), kSumTolerance) == "");
  CHECK(difference(result(4), times_transposed(floats({1, 64}, values), matrix.weights()), kSumTolerance) == "");
}

TEST_CASE("blocks: a bias, a residual and an activation run in the layer") {
  const Matrix matrix = {32, 32, 16};
  Onnx onnx("(float[N,32] x) => (y) { y = Relu(Add(x, " + matrix.product("x", 0, ", _, float[32]{0.5}") + ")) }");
  const Model model = imported(matrix.add_to(onnx), {.any_batch = true});
  CHECK(layer_types(model) == "BlockDense");
  const Tensor x = random_tensor({3, 32}, 1);
  const std::vector<float> residual = x.values();
  std::vector<float> expected = times_transposed(x, matrix.weights()).values();
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = std::max(expected[i] + 0.5f + residual[i], 0.0f);
  CHECK(difference(run(model, {x})[0], floats({3, 32}, expected)) == "");
}

TEST_CASE("blocks: scrambled groups and computed weights are right") {
  for (const Matrix& matrix : forms_of_matrix()) {
    INFO(matrix.product("x"));
    const Tensor x = random_tensor({2, matrix.depth}, 1);
    std::vector<int64_t> groups;
    for (int64_t k = 0; k < matrix.depth; ++k) groups.push_back(k % matrix.blocks);
    Onnx scrambled = matrix.product_model(0, ", g");
    scrambled.constant("g", ints({matrix.depth}, groups).cast(DataType::int32));
    CHECK(difference(run(imported(scrambled), {x})[0], times_transposed(x, matrix.weights(groups)), kSumTolerance) ==
          "");

    const Tensor levels = packed_rows(matrix.levels, matrix.depth, matrix.blocks * matrix.block, matrix.bits);
    constexpr std::string_view kKept[] = {"w"};
    Onnx computed = matrix.product_model();
    computed.input("w", levels.shape, DataType::uint8);
    const Model model = imported(computed, {.keep_inputs = kKept});
    CHECK(difference(run(model, {x, levels})[0], times_transposed(x, matrix.weights()), kSumTolerance) == "");
  }
}

TEST_CASE("blocks: tensors that do not fit the attributes are refused") {
  const std::pair<const char*, const char*> kFaults[] = {
      {"<K=32, N=4, block_size=32>(x, uint8[4,15]{1}, random[4])", "expected 64 elements"},
      {"<K=32, N=4, block_size=32>(x, uint8[4,16]{1}, random[3])", "expected 4 elements"},
      {"<K=32, N=4, block_size=32>(x, uint8[4,16]{1}, random[4], uint8[2]{1})", "expected 4 elements"},
      {"<K=32, N=4, block_size=32>(x, int8[4,16]{1}, random[4])", "expected uint8"},
      {"<K=32, N=4, block_size=32, bits=3>(x, uint8[4,12]{1}, random[4])", "3 bits"},
      {"<K=32, N=4, block_size=0>(x, uint8[4,16]{1}, random[4])", "block_size is 0"},
      {"<K=32, N=4, block_size=32, weight_prepacked=1>(x, uint8[4,16]{1}, random[4])", "GPU"},
      {"<K=16, N=4, block_size=16>(x, uint8[4,8]{1}, random[4])", "input channels"},
  };
  for (const auto& [node, message] : kFaults) {
    INFO(std::string(node));
    const Onnx onnx(std::string("(float[2,32] x) => (y) { y = com.microsoft.MatMulNBits") + node + " }");
    CHECK(mentions(try_import(onnx).status(), message));
  }
}

TEST_CASE("blocks: MatMulBnb4 reads both kinds of code, with a byte's high bits first") {
  const auto weights = [](int kind) {
    // The codes 3, 15, 7, 0, 5 and 10, in blocks of 4.
    const Onnx onnx("(float[3,3] x) => (y) { y = com.microsoft.MatMulBnb4<K=3, N=2, block_size=4, quant_type=" +
                    text(kind) + ">(x, uint8[3]{63,112,90}, float[2]{2,3}) }");
    return run(imported(onnx), {floats({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1})})[0];
  };
  CHECK(difference(weights(0), floats({3, 2}, {2, 0, -0.5f, 1.5f, 0.5f, -2})) == "");
  CHECK(difference(weights(1), floats({3, 2}, {-0.789835f, -2, 2, -0.55432f, 0, 0.738337f})) == "");
}

}  // namespace
}  // namespace sennet::test::blocks
