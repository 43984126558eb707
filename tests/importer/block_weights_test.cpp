#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/models.h"

// Weights in blocks of a few bits. Expected values follow from (level - zero) scale, in double.
namespace sennet::test {
namespace {

std::string text(int64_t number) { return std::to_string(number); }

std::vector<int64_t> random_levels(int64_t count, uint64_t seed, int bits) {
  std::vector<int64_t> levels;
  for (const float number : random_floats(count, seed, 0, static_cast<float>(1 << bits))) {
    levels.push_back(std::min<int64_t>(static_cast<int64_t>(number), (1 << bits) - 1));
  }
  return levels;
}

/// Each row of `width` starts a new byte, and fills `padded_width` places.
Tensor packed_rows(const std::vector<int64_t>& levels, int64_t width, int64_t padded_width, int bits) {
  const int64_t row_bytes = (padded_width * bits + 7) / 8;
  const int64_t rows = std::ssize(levels) / width;
  std::vector<int64_t> bytes(rows * row_bytes);
  for (int64_t i = 0; i < std::ssize(levels); ++i) {
    bytes[i / width * row_bytes + i % width * bits / 8] |= levels[i] << (i % width * bits % 8);
  }
  return ints({rows, row_bytes}, bytes).cast(DataType::uint8);
}

enum class Zeros { middle, packed, floats };

struct Matrix {
  int64_t outputs, depth, block;
  int bits = 4;
  Zeros zeros = Zeros::middle;
  DataType scale_type = DataType::float32;

  int64_t blocks = (depth + block - 1) / block;
  std::vector<int64_t> levels = random_levels(outputs * depth, 1, bits);
  std::vector<int64_t> zero_levels = random_levels(outputs * blocks, 2, bits);
  std::vector<float> zero_floats = random_floats(outputs * blocks, 3, 0, static_cast<float>(1 << bits));
  Tensor scales = random_tensor({outputs, blocks}, 4, -1.0f / (1 << bits), 1.0f / (1 << bits)).cast(scale_type);

  /// [outputs, depth]. `groups` may name the block of each depth.
  std::vector<float> weights(const std::vector<int64_t>& groups = {}) const {
    const std::vector<float> factors = scales.values();
    std::vector<float> result;
    for (int64_t i = 0; i < outputs * depth; ++i) {
      const int64_t place = i / depth * blocks + (groups.empty() ? i % depth / block : groups[i % depth]);
      double zero = zeros == Zeros::packed ? static_cast<double>(zero_levels[place]) : 1 << (bits - 1);
      if (zeros == Zeros::floats) zero = zero_floats[place];
      result.push_back(static_cast<float>((static_cast<double>(levels[i]) - zero) * factors[place]));
    }
    return result;
  }

  /// As the constants w, s and z.
  Onnx& add_to(Onnx& onnx) const {
    onnx.constant("w", packed_rows(levels, depth, blocks * block, bits)).constant("s", scales);
    if (zeros == Zeros::floats) return onnx.constant("z", floats({outputs, blocks}, zero_floats));
    return onnx.constant("z", packed_rows(zero_levels, blocks, blocks, bits));
  }
  std::string zero_input() const { return zeros == Zeros::middle ? "_" : "z"; }
  std::string product(const std::string& x, int accuracy = 0, const std::string& more_inputs = "") const {
    return "com.microsoft.MatMulNBits<K=" + text(depth) + ", N=" + text(outputs) + ", bits=" + text(bits) +
           ", block_size=" + text(block) + ", accuracy_level=" + text(accuracy) + ">(" + x + ", w, s, " + zero_input() +
           more_inputs + ")";
  }
  Onnx product_model(int accuracy = 0, const std::string& more_inputs = "") const {
    Onnx onnx("(float[N," + text(depth) + "] x) => (y) { y = " + product("x", accuracy, more_inputs) + " }");
    return add_to(onnx);
  }
};

Tensor times_transposed(const Tensor& x, const std::vector<float>& weights) {
  const std::vector<float> rows = x.values();
  const int64_t depth = x.shape[1];
  const int64_t outputs = std::ssize(weights) / depth;
  std::vector<float> result;
  for (int64_t i = 0; i < x.shape[0] * outputs; ++i) {
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += double{rows[i / outputs * depth + k]} * weights[i % outputs * depth + k];
    result.push_back(static_cast<float>(sum));
  }
  return floats({x.shape[0], outputs}, result);
}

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

std::vector<int64_t> each_index(int64_t rows) {
  std::vector<int64_t> indices;
  for (int64_t row = 0; row < rows; ++row) indices.push_back(row % 2 == 0 ? row : row - rows);
  return indices;
}

TEST_CASE("blocks: a tied table is stored once, gives its rows, and refuses those of its padding") {
  for (const Matrix& matrix : {Matrix{250, 96, 32}, Matrix{250, 96, 32, 4, Zeros::packed, DataType::float16},
                               Matrix{250, 64, 16, 8, Zeros::packed}}) {
    Onnx onnx("(int64[N] x) => (rows, y) { rows = com.microsoft.GatherBlockQuantized<bits=" + text(matrix.bits) +
              ", block_size=" + text(matrix.block) + ">(w, x, s, " + matrix.zero_input() +
              ") y = " + matrix.product("rows", 4) + " }");
    const Model model = imported(matrix.add_to(onnx));
    CHECK(model.weight_bytes() < 1.1 * static_cast<double>(onnx.bytes().size()));
    const Tensor table = floats({matrix.outputs, matrix.depth}, matrix.weights()).cast(matrix.scale_type);
    CHECK(difference(run(model, {ints({250}, each_index(250))})[0], table, {0, 0}) == "");
    for (const int64_t outside : {250, -251}) {
      Worker worker = must(Worker::create(model));
      const Tensors inputs = {ints({1}, {outside})};
      set_inputs(worker, inputs);
      CHECK(mentions(worker.run(), "out of range"));
    }
  }
}

TEST_CASE("blocks: a table that is gathered or quantized along another axis is right") {
  const Onnx onnx(R"((int32[2] x) => (y) {
    y = com.microsoft.GatherBlockQuantized<gather_axis=1, quantize_axis=0, block_size=2>(
        int4[3,2]{-8,7,1,2,3,-4}, x, float[2,2]{1,2,3,4}, int4[2,2]{0,1,-1,2})
  })",
                  21);
  const Tensor y = run(imported(onnx), {ints({2}, {1, 0}).cast(DataType::int32)})[0];
  CHECK(y == floats({3, 2}, {12, -8, 2, 1, -24, 12}));
}

TEST_CASE("blocks: a DequantizeLinear stays packed before a product or a Gather, and is right before anything") {
  struct Use {
    const char* formula;
    bool depth_is_last;
    const char* layers;
  };
  for (const DataType type : {DataType::int4, DataType::uint4, DataType::int8, DataType::uint8}) {
    const int bits = type_bits(type);
    const bool is_by_row = type == DataType::uint4;
    const Matrix matrix = {79, 125, is_by_row ? 125 : 24, bits, Zeros::packed};
    const int64_t shift = type == DataType::int4 || type == DataType::int8 ? 1 << (bits - 1) : 0;
    const Tensor x = random_tensor({3, matrix.depth}, 1);
    for (const Use& use : {Use{"MatMul(x, d)", false, "BlockDense"}, Use{"Gemm<transB=1>(x, d)", true, "BlockDense"},
                           Use{"MatMul(x, Transpose(d))", true, "BlockDense"},
                           Use{"Gather(d, i)", true, "GatherBlocks"}, Use{"Add(d, zero)", true, nullptr}}) {
      INFO(type, " ", std::string(use.formula));
      const auto laid_out = [&](const auto& numbers, int64_t width, int64_t less) {
        std::vector<float> result;
        for (int64_t i = 0; i < std::ssize(numbers); ++i) {
          const int64_t place = use.depth_is_last ? i : i % matrix.outputs * width + i / matrix.outputs;
          result.push_back(static_cast<float>(numbers[place] - less));
        }
        if (width == 1) return floats({matrix.outputs}, result);
        return floats(use.depth_is_last ? Shape{matrix.outputs, width} : Shape{width, matrix.outputs}, result);
      };
      const std::string axis = text(use.depth_is_last != is_by_row);
      Onnx onnx("(float[3,125] x, int64[79] i, float[1] zero) => (y) { d = DequantizeLinear<axis=" + axis +
                    (is_by_row ? "" : ", block_size=24") + ">(w, s, z) y = " + use.formula + " }",
                21);
      onnx.constant("w", laid_out(matrix.levels, matrix.depth, shift).cast(type));
      onnx.constant("z", laid_out(matrix.zero_levels, matrix.blocks, shift).cast(type));
      onnx.constant("s", laid_out(matrix.scales.values(), matrix.blocks, 0));
      const Model model = imported(onnx);
      if (use.layers) CHECK(layer_types(model) == use.layers);
      CHECK(model.weight_bytes() < 1.15 * static_cast<double>(onnx.bytes().size()));

      const Tensor y = run(model, {x, ints({79}, each_index(79)), floats({1}, {0})})[0];
      const Tensor table = floats({matrix.outputs, matrix.depth}, matrix.weights());
      CHECK(difference(y, y.shape[0] == 3 ? times_transposed(x, matrix.weights()) : table) == "");
    }
  }
}

TEST_CASE("blocks: a table of int8 with a scale for each row or column is looked up as it is stored") {
  const Matrix matrix = {100, 100, 100, 8, Zeros::packed};
  const std::vector<float> scales = matrix.scales.values();
  for (const int axis : {0, 1}) {
    Onnx onnx("(int64[2,50] x) => (y) { y = Gather(DequantizeLinear<axis=" + text(axis) + ">(w, s, z), x) }");
    onnx.constant("w", ints({100, 100}, matrix.levels).cast(DataType::uint8)).constant("s", floats({100}, scales));
    const Model model = imported(onnx.constant("z", ints({100}, matrix.zero_levels).cast(DataType::uint8)));
    CHECK(model.weight_bytes() < 1.1 * static_cast<double>(onnx.bytes().size()));
    CHECK(layer_types(model).ends_with("Gather Dequantize"));
    std::vector<float> expected;
    for (int i = 0; i < 100 * 100; ++i) {
      const int channel = axis == 0 ? i / 100 : i % 100;
      expected.push_back(static_cast<float>(matrix.levels[i] - matrix.zero_levels[channel]) * scales[channel]);
    }
    CHECK(run(model, {ints({2, 50}, each_index(100))})[0] == floats({2, 50, 100}, expected));
  }
}

TEST_CASE("blocks: import never holds the weights wider than they are") {
  const Matrix matrix = {512, 512, 32};
  Onnx onnx("(float[1,512] x) => (y) { y = MatMul(x, DequantizeLinear<axis=0, block_size=32>(w, s)) }", 21);
  onnx.constant("w", ints({512, 512}, matrix.levels).cast(DataType::uint4)).constant("s", random_tensor({16, 512}, 1));
  // The packed matrix, the asset and the graph.
  CHECK(try_import(onnx, {.limits = {.max_memory = onnx.bytes().size() * 5 / 2}}).status().ok());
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
}  // namespace sennet::test
