#include <doctest/doctest.h>

#include "core/memory.h"
#include "optimized.h"

namespace sennet::test {
namespace {

constexpr int64_t kRows = 250;
constexpr int64_t kColumns = 96;
constexpr double kMatrixBytes = kRows * kColumns * sizeof(float);

/// Imports it with and without optimization, and gives the larger size of the weights.
double stored_bytes(const Onnx& onnx, ImportOptions options = {}) {
  const Model optimized = imported(onnx, options);
  options.optimize = false;
  const Model plain = imported(onnx, options);
  const Tensors inputs = random_inputs(plain);
  CHECK(rounding_difference(run(optimized, inputs), run(plain, inputs)) == "");
  return static_cast<double>(std::max(optimized.weight_bytes(), plain.weight_bytes()));
}

Onnx with_matrix(const std::string& graph) {
  Onnx onnx(graph);
  onnx.random("w", {kRows, kColumns}, -0.1f, 0.1f);
  return onnx;
}

TEST_CASE("a weight that many nodes scale differently is stored once") {
  for (const char* step :
       {"Mul(MatMul(x, w), random[96])", "MatMul(Mul(x, random[250]), w)", "Gemm<alpha=0.3>(x, w)"}) {
    const std::string sum = std::string("Sum(MatMul(x, w), ") + step + ", " + step + ", " + step + ")";
    CHECK(stored_bytes(with_matrix("(float[2,250] x) => (y) { y = " + sum + " }")) < 1.1 * kMatrixBytes);
  }
}

TEST_CASE("a weight that both branches read is stored once") {
  const Onnx onnx = with_matrix(R"((float[2,250] x, bool[] c) => (y) {
    y = If<then_branch = () => (t) { t = MatMul(x, w) }, else_branch = () => (e) { e = MatMul(Abs(x), w) }>(c) })");
  CHECK(stored_bytes(onnx) < 1.1 * kMatrixBytes);
}

TEST_CASE("a convolution that serves images of several sizes is stored once") {
  const std::string head =
      "(float[1,64,32,32] a, float[1,64,6,6] b, float[1,64,3,3] c) => (p, q, r) { "
      "w = random[64,64,3,3]{-0.1,0.1} p = Mul(Conv(a, w), random[64,1,1]) ";
  const Onnx shared(head + "q = Mul(Conv(b, w), random[64,1,1]) r = Conv(c, w) }");
  CHECK(stored_bytes(shared) < 1.05 * stored_bytes(Onnx(head + "q = Neg(b) r = Neg(c) }")));
}

TEST_CASE("a matrix that is used both ways round is stored once, and gives both products") {
  const std::vector<float> matrix = random_floats(kRows * kColumns, 1, -0.1f, 0.1f);
  const std::vector<float> input = random_floats(kRows, 2);
  std::vector<float> expected(kRows);
  for (int64_t column = 0; column < kColumns; ++column) {
    double code = 0;
    for (int64_t row = 0; row < kRows; ++row) code += input[row] * matrix[row * kColumns + column];
    for (int64_t row = 0; row < kRows; ++row)
      expected[row] += static_cast<float>(code * matrix[row * kColumns + column]);
  }
  for (const std::string decoder : {"MatMul(h, Transpose(w))", "Gemm<transB=1>(h, w)"}) {
    Onnx onnx("(float[1,250] x) => (y) { h = MatMul(x, w) y = " + decoder + " }");
    onnx.constant("w", floats({kRows, kColumns}, matrix));
    CHECK(stored_bytes(onnx) < 1.1 * kMatrixBytes);
    CHECK(difference(run(imported(onnx), {floats({1, kRows}, input)})[0], floats({1, kRows}, expected)) == "");
  }
}

TEST_CASE("a tied embedding is stored once, in each format") {
  for (const std::string head : {"MatMul(h, Transpose(w))", "Gemm<transB=1, alpha=0.5>(h, w)"}) {
    const Onnx onnx = with_matrix("(int64[N] x) => (y) { h = Tanh(Gather(w, x)) y = " + head + " }");
    CHECK(stored_bytes(onnx) < 1.1 * kMatrixBytes);
    CHECK(count_layers(imported(onnx), "Pack") == 0);
    CHECK(imported(onnx, {.weights = WeightFormat::float16}).weight_bytes() < 0.55 * kMatrixBytes);
    CHECK(imported(onnx, {.weights = WeightFormat::int8}).weight_bytes() < 0.3 * kMatrixBytes);
  }
}

TEST_CASE("importing a large embedding takes no memory for a second copy") {
  constexpr int64_t kWords = 4200;
  constexpr int64_t kWidth = 1024;
  const Tensor stretch = random_tensor({kWords / 100, kWidth}, 1).cast(DataType::float16).cast(DataType::float32);
  Tensor table(DataType::float32, {kWords, kWidth});
  for (auto at = table.bytes.begin(); at != table.bytes.end(); at += std::ssize(stretch.bytes)) {
    std::ranges::copy(stretch.bytes, at);
  }
  const Tensors word = {ints({1}, {kWords - 1})};
  // It counts all that an import takes, and outlives the models.
  size_t taken = 0;
  const Allocator counting = {[](void* user, size_t size, size_t alignment) {
                                *static_cast<size_t*>(user) += size;
                                return runtime::allocate({}, size, alignment);
                              },
                              [](void*, void* memory, size_t size) { runtime::release({}, memory, size); }, &taken};
  const auto imported_within = [&](const char* nodes, const Tensor& weights) {
    taken = 0;
    Model model =
        imported(Onnx("(int64[N] x) => (rows, y) {}").constant("w", weights).nodes(nodes), {.allocator = counting});
    CHECK(taken < weights.bytes.size() * 11 / 10);
    return model;
  };

  const Model halves = imported_within("rows = Cast<to=1>(Gather(w, x)) y = Neg(rows)", table.cast(DataType::float16));
  CHECK(run(halves, word)[0] == table.rows(kWords - 1, 1));

  const Tensors tied = run(imported_within("rows = Gather(w, x) y = MatMul(rows, Transpose(w))", table), word);
  CHECK(tied[0] == table.rows(kWords - 1, 1));
  double square = 0;
  for (const float element : tied[0].values()) square += double{element} * element;
  CHECK(tied[1].values().back() == doctest::Approx(square));
}

TEST_CASE("a tied embedding gives the table's rows, and refuses those of its padding") {
  const Tensor table = random_tensor({kRows, kColumns}, 1);
  Onnx onnx("(int64[N] x) => (rows, y) { rows = Gather(w, x) y = Gemm<transB=1>(rows, w) }");
  const Model model = imported(onnx.constant("w", table));
  REQUIRE(count_layers(model, "GatherPacked") == 1);
  std::vector<int64_t> indices;
  for (int64_t index = -kRows; index < kRows; ++index) indices.push_back(index);
  const Tensor rows = run(model, {ints({2 * kRows}, indices)})[0];
  CHECK(rows.rows(0, kRows) == table);
  CHECK(rows.rows(kRows, kRows) == table);
  for (const int64_t outside : {kRows, -kRows - 1}) {
    Worker worker = must(Worker::create(model));
    const Tensors inputs = {ints({1}, {outside})};
    set_inputs(worker, inputs);
    CHECK(mentions(worker.run(), "out of range"));
  }
}

TEST_CASE("the weights of a float16 file stay float16, and give what they would as float32") {
  struct Kind {
    const char* graph;
    Shape weights;
  };
  for (const Kind& kind : {
           Kind{"(float[2,128] x) => (y) { y = Mul(MatMul(Mul(x, random[128]), w), random[96]) }", {128, 96}},
           Kind{"(float[1,64,9,9] x) => (y) { y = Conv<strides=[2,2]>(x, w, random[64]) }", {64, 64, 3, 3}},
           Kind{"(float[1,256,9,9] x) => (y) { y = Conv<group=256>(x, w) }", {256, 1, 7, 7}},
           Kind{"(float[1,64,3,3] x) => (y) { y = ConvTranspose(x, w) }", {64, 32, 3, 3}},
           Kind{"(float[3,2,128] x) => (y, h) { y, h = GRU<hidden_size=128>(x, w, Neg(w)) }", {1, 384, 128}},
           Kind{"(int64[5] x) => (y) { y = Gather(w, x) }", {200, 64}},
           Kind{"(int64[5] x) => (y) { y = Gemm<transB=1>(Gather(w, x), w) }", {208, 64}},
           Kind{"(float[2,200,64] x) => (y) { y = Add(x, w) }", {200, 64}},
       }) {
    INFO(std::string(kind.graph));
    const Tensor halves = random_tensor(kind.weights, 1, -0.1f, 0.1f).cast(DataType::float16);
    Onnx narrow(kind.graph);
    narrow.constant("half", halves).nodes("w = Cast<to=1>(half)");
    Onnx wide(kind.graph);
    wide.constant("w", halves.cast(DataType::float32));
    const Model kept = imported(narrow);
    const Model widened = imported(wide);
    CHECK(kept.weight_bytes() < 0.56 * widened.weight_bytes());
    const Tensors inputs = random_inputs(kept);
    CHECK(difference(run(kept, inputs), run(widened, inputs)) == "");
  }
}

}  // namespace
}  // namespace sennet::test
