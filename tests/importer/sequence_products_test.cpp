#include <doctest/doctest.h>

#include <cmath>

#include "layers/split.h"
#include "optimized.h"

// Thin matrix products and recurrent cells, at the sizes where their tiles change.
namespace sennet::test {
namespace {

TEST_CASE("a row of a MatMul has the same bits alone as among many, whichever way the right side lies") {
  for (const std::string right : {"b", "Transpose<perm=[0,2,1]>(turned)"}) {
    const Model model = imported(
        Onnx("(float[1,M,K] a, float[1,K,N] b, float[1,N,K] turned) => (y) { y = Relu(MatMul(a, " + right + ")) }"));
    for (const auto& [depth, columns] : {std::pair<int64_t, int64_t>{3, 5}, {64, 64}, {530, 275}}) {
      Tensors inputs = {random_tensor({1, 13, depth}, 1), random_tensor({1, depth, columns}, 2),
                        random_tensor({1, columns, depth}, 3)};
      const std::vector<float> left = inputs[0].values();
      const std::vector<float> all = run(model, inputs)[0].values();
      for (const int64_t rows : {1, 7}) {
        inputs[0] = floats({1, rows, depth}, {left.begin(), left.begin() + rows * depth});
        CHECK(run(model, inputs)[0] == floats({1, rows, columns}, {all.begin(), all.begin() + rows * columns}));
      }
    }
  }
}

TEST_CASE("a column of a MatMul has the same bits alone as among many") {
  const Model model = imported(Onnx(R"((float[2,290,530] a, float[2,530,2] b) => (alone, among) {
    alone = MatMul(a, Neg(Slice(b, [1], [2], [2]))) among = Slice(MatMul(a, Neg(b)), [1], [2], [2]) })"));
  const Tensors outputs = run(model, random_inputs(model));
  CHECK(outputs[0] == outputs[1]);
}

TEST_CASE("many small matrices multiply, with either side broadcast") {
  const Model model = imported(Onnx("(float[?,?,3,4] a, float[?,?,4,2] b) => (y) { y = MatMul(a, b) }"));
  for (const Shape& stack : {Shape{50, 7}, Shape{50, 1}, Shape{1, 7}}) {
    const Tensors inputs = {random_tensor({50, 7, 3, 4}, 1), random_tensor({stack[0], stack[1], 4, 2}, 2)};
    const std::vector<float> a = inputs[0].values();
    const std::vector<float> b = inputs[1].values();
    std::vector<float> expected(size_t{50} * 7 * 3 * 2);
    for (int64_t i = 0; i < std::ssize(expected); ++i) {
      const int64_t matrix = i / 42 % stack[0] * stack[1] + i / 6 % 7 % stack[1];
      for (int64_t k = 0; k < 4; ++k) expected[i] += a[i / 2 * 4 + k] * b[matrix * 8 + k * 2 + i % 2];
    }
    CHECK(difference(run(model, inputs)[0], floats({50, 7, 3, 2}, expected)) == "");
  }
}

TEST_CASE("Einsum starts with the pair whose product is the smallest") {
  const Optimized skinning(
      "(float[V,24] w, float[24,3,4] m, float[V,4] p) => (y) { y = Einsum<equation=\"vj,vb,jab->va\">(w, p, m) }");
  CHECK(skinning.layers() == "MatMul MatMul");
}

/// Two time steps of a cell of that many gates, whose sequences have lengths of their own.
Model recurrent_model(const std::string& cell, int64_t gates, int64_t hidden) {
  const std::string rows = std::to_string(gates * hidden);
  const std::string units = std::to_string(hidden);
  return imported(Onnx("(float[2,N,3] x, int32[N] lengths, float[1,N," + units + "] h) => (y) { y = " + cell +
                       ">(x, random[1," + rows + ",3], random[1," + rows + "," + units + "]{-0.1,0.1}, random[1," +
                       std::to_string(2 * gates * hidden) + "], lengths, h) }"));
}

TEST_CASE("a fused cell has the bits of its separate operations, and a row the same in any batch") {
  const std::pair<std::string, int64_t> cells[] = {
      {"LSTM<input_forget=0", 4}, {"GRU<linear_before_reset=0", 3}, {"GRU<linear_before_reset=1", 3}};
  for (const auto& [cell, gates] : cells) {
    // In the larger batch, the larger cell is cut along its rows, its columns and its depth.
    for (const auto& [hidden, batch] : {std::pair<int64_t, int64_t>{5, 3}, {210, 49}}) {
      const std::string name = cell + " of " + std::to_string(hidden);
      INFO(name);
      std::vector<int64_t> lengths(batch, 2);
      lengths[1] = 1;
      const Tensors inputs = {random_tensor({2, batch, 3}, 1), ints({batch}, lengths).cast(DataType::int32),
                              random_tensor({1, batch, hidden}, 2)};
      const Model fused = recurrent_model(cell, gates, hidden);
      const Tensor all = run(fused, inputs)[0];
      // No gate comes near this clip, but the fused kernel has none.
      CHECK(run(recurrent_model(cell + ", clip=1000.0", gates, hidden), inputs)[0] == all);

      const std::vector<float> x = inputs[0].values();
      const std::vector<float> h = inputs[2].values();
      const Tensors first = {floats({2, 1, 3}, {x[0], x[1], x[2], x[3 * batch], x[3 * batch + 1], x[3 * batch + 2]}),
                             inputs[1].rows(0, 1), floats({1, 1, hidden}, {h.begin(), h.begin() + hidden})};
      const std::vector<float> last = all.rows(1, 1).values();
      CHECK(run(fused, first)[0].rows(1, 1) == floats({1, 1, 1, hidden}, {last.begin(), last.begin() + hidden}));
    }
  }
}

TEST_CASE("one time step of a large cell pauses") {
  constexpr int64_t kHidden = 320;
  constexpr int64_t kBatch = 48;
  const Model model = recurrent_model("LSTM<input_forget=0", 4, kHidden);
  const Tensors inputs = {random_tensor({2, kBatch, 3}, 1), ints({kBatch}, {2}).cast(DataType::int32),
                          random_tensor({1, kBatch, kHidden}, 2)};
  Worker worker = must(Worker::create(model));
  set_inputs(worker, inputs);
  must(worker.start());
  int64_t steps = 1;
  while (!must(worker.step(Budget::of_work(1))).done) ++steps;
  CHECK(steps * 3 * runtime::TileWork::kMost / 2 > 2 * kBatch * 4 * kHidden * kHidden);
}

}  // namespace
}  // namespace sennet::test
