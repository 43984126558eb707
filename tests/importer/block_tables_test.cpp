#include <doctest/doctest.h>

#include "core/memory.h"
#include "quantized_matrix.h"

// GatherBlockQuantized, and DequantizeLinear in blocks or by rows.
namespace sennet::test::blocks {
namespace {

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
  size_t taken = 0;
  const Allocator counting = {
      .allocate =
          [](void* user, size_t size, size_t alignment) {
            *static_cast<size_t*>(user) += size;
            return runtime::allocate({}, size, alignment);
          },
      .free = [](void*, void* memory, size_t size) { runtime::release({}, memory, size); },
      .user = &taken,
  };
  const Model model = imported(onnx, {.allocator = counting});
  // The packed matrix and the asset, and little else.
  CHECK(taken >= model.bytes().size());
  CHECK(taken < model.bytes().size() * 5 / 2);
}

}  // namespace
}  // namespace sennet::test::blocks
