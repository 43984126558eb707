#include "each_set.h"

namespace sennet::test {
namespace {

void check(int64_t rows, int64_t columns, int64_t depth, bool finishes) {
  INFO(rows, " x ", columns, " x ", depth);
  kernels::Gemm g = {.rows = rows, .columns = columns, .depth = depth, .row_step = depth + 1};
  g.panel_stride = depth + 2;
  g.finish = {nullptr, columns, finishes, -0.5f, 0.75f};
  g.out_stride = columns + 1;
  const Floats a = random_floats(extent(rows, g.row_step, depth), 1);
  const Floats weights = random_floats(extent(columns, g.panel_stride, depth), 2);
  const Floats bias = random_floats(columns, 3), residual = random_floats(rows * columns, 4);

  std::vector<Exact> expected(extent(rows, g.out_stride, columns));
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < columns; ++c) {
      Sum sum;
      for (int64_t k = 0; k < depth; ++k) sum.add(double{a[r * g.row_step + k]} * weights[c * g.panel_stride + k]);
      sum.add(bias[c]);
      if (finishes) sum.add(residual[r * columns + c]);
      expected[r * g.out_stride + c] = sum.clamped(g.finish);
    }
  }
  check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
    g.a = buffers.copy(a);
    g.weights = buffers.copy(weights);
    g.bias = buffers.copy(bias);
    g.finish.residual = finishes ? buffers.copy(residual) : nullptr;
    g.out = buffers.copy(Floats(expected.size(), kUntouched));
    set.dot(g);
    return std::span(g.out, expected.size());
  });
}

TEST_CASE("dot: sizes around every edge") {
  for (const int columns : {1, 2, 3, 4, 5, 7, 8}) {
    for (const int depth : {0, 1, 3, 4, 9, 15, 16, 17, 24, 31, 64, 133})
      check(1 + depth % 3, columns, depth, depth % 2 == 0);
  }
}

}  // namespace
}  // namespace sennet::test
