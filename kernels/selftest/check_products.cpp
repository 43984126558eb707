#include "checks.h"

// The matrix products: gemm, gemm_across_rows and dot, and the weights of Winograd's.
namespace sennet::selftest {
namespace {

using kernels::kPanel;
using kernels::WeightType;

enum class Layout { rows, windows, windows_in_fours };

/// Gives the call weights of its type, and returns their values.
std::span<float> make_weights(Bench& bench, kernels::Gemm& call) {
  const int64_t count = extent((call.columns + kPanel - 1) / kPanel, call.panel_stride, call.depth * kPanel);
  const std::span<float> values = bench.random_floats(count);
  call.weights = values.data();
  if (call.weight_type == WeightType::float16) {
    const std::span<uint16_t> halves = bench.array<uint16_t>(count);
    for (int64_t i = 0; i < count; ++i) {
      halves[i] = static_cast<uint16_t>(bench.random_bits() & 0xbfff);  // Below 2, denormals included.
      if (i == 1) halves[i] = 0x7c00;                                   // Infinity.
      values[i] = half_value(halves[i]);
    }
    call.weights = halves.data();
  } else if (call.weight_type == WeightType::int8) {
    const std::span<int8_t> bytes = bench.array<int8_t>(count);
    for (int64_t i = 0; i < count; ++i) {
      bytes[i] = static_cast<int8_t>(bench.random_bits());
      values[i] = bytes[i];
    }
    call.weights = bytes.data();
  }
  return values;
}

/// Draws a bias, a residual and a clamp, or none, and returns the output.
std::span<float> make_output(Bench& bench, kernels::Gemm& call) {
  if (bench.coin()) call.bias = bench.random_floats(call.columns).data();
  call.finish = bench.random_clamp();
  call.finish.residual_stride = call.columns + 2;
  if (bench.coin())
    call.finish.residual = bench.random_floats(extent(call.rows, call.columns + 2, call.columns)).data();
  call.out_stride = call.columns + 1;
  const std::span<float> out = bench.random_floats(extent(call.rows, call.out_stride, call.columns));
  call.out = out.data();
  return out;
}

float finished(float sum, const kernels::Finish& finish, int64_t row, int64_t column) {
  if (finish.residual) sum += finish.residual[row * finish.residual_stride + column];
  return clamped(sum, finish);
}

int64_t row_start(const kernels::Gemm& call, int64_t row) {
  if (call.line_rows == 0) return row * call.row_step;
  return row / call.line_rows * call.line_step + row % call.line_rows * call.row_step;
}

void check_one_gemm(Bench& bench, int64_t rows, int64_t columns, int64_t depth, Layout layout, WeightType type) {
  constexpr const char* kLayouts[] = {"rows", "windows", "windows in fours"};
  constexpr const char* kTypes[] = {"float32", "float16", "int8"};
  bench.start("gemm of {} rows, {} columns and depth {}, from {} and {} weights",
              {rows, columns, depth, kLayouts[static_cast<int>(layout)], kTypes[static_cast<int>(type)]});
  kernels::Gemm call = {.rows = rows, .columns = columns, .depth = depth, .row_step = depth + 1};
  const std::span<int32_t> offsets = bench.array<int32_t>(depth);
  const int32_t run = layout == Layout::windows ? 3 : 4;
  for (int32_t k = 0; k < depth; ++k) offsets[k] = layout == Layout::rows ? k : k / run * 11 + k % run;
  if (layout != Layout::rows) {
    call.offsets = offsets.data();
    call.offsets_in_fours = layout == Layout::windows_in_fours;
    call.row_step = 2;
    call.line_rows = 1 + bench.random_bits() % (rows + 2);
    call.line_step = 2 * call.line_rows + 3;
  }
  call.a = bench.random_floats(rows > 0 && depth > 0 ? row_start(call, rows - 1) + offsets.back() + 1 : 0).data();
  call.weight_type = type;
  call.panel_stride = (depth + 1) * kPanel;
  const std::span<float> weights = make_weights(bench, call);
  if (bench.coin()) call.upcoming = weights.data() + weights.size();
  call.resumes = bench.coin();
  const std::span<float> out = make_output(bench, call);

  const std::span<float> expected = bench.copy(out);
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t start = row_start(call, row);
    for (int64_t column = 0; column < columns; ++column) {
      float& sum = expected[row * call.out_stride + column];
      if (!call.resumes) sum = call.bias ? call.bias[column] : 0.0f;
      const int64_t first_weight = column / kPanel * call.panel_stride + column % kPanel;
      for (int64_t k = 0; k < depth; ++k)
        sum = bench.mul_add(call.a[start + offsets[k]], weights[first_weight + k * kPanel], sum);
      sum = finished(sum, call.finish, row, column);
    }
  }
  bench.set.gemm(call);
  bench.expect_bits(out, expected);
}

void check_one_across_rows(Bench& bench, int64_t rows, int64_t columns, int64_t depth) {
  bench.start("gemm across {} rows, of {} columns and depth {}", {rows, columns, depth});
  const std::span<int32_t> offsets = bench.array<int32_t>(depth);
  for (int32_t k = 0; k < depth; ++k) offsets[k] = k / 3 * 11 + k % 3;
  kernels::Gemm call = {.rows = rows, .columns = columns, .depth = depth, .row_step = 1, .offsets = offsets.data()};
  call.a = bench.random_floats(rows + offsets.back()).data();
  call.panel_stride = (depth + 1) * kPanel;
  const std::span<float> weights = make_weights(bench, call);
  call.bias = bench.random_floats(columns).data();
  call.finish = bench.random_clamp();
  call.out_stride = rows + 1;
  const std::span<float> out = bench.random_floats(extent(columns, call.out_stride, rows));
  call.out = out.data();

  const std::span<float> expected = bench.copy(out);
  for (int64_t column = 0; column < columns; ++column) {
    const int64_t first_weight = column / kPanel * call.panel_stride + column % kPanel;
    for (int64_t row = 0; row < rows; ++row) {
      float sum = call.bias[column];
      for (int64_t k = 0; k < depth; ++k)
        sum = bench.mul_add(call.a[row + offsets[k]], weights[first_weight + k * kPanel], sum);
      expected[column * call.out_stride + row] = clamped(sum, call.finish);
    }
  }
  bench.set.gemm_across_rows(call);
  bench.expect_bits(out, expected);
}

/// Narrow taps must give the bits of their values as floats, which check_winograd holds against a convolution.
void check_narrow_taps(Bench& bench, int m, int taps, WeightType type) {
  bench.start("Winograd's F({}, {}) from narrow weights", {m, taps});
  constexpr int64_t kInputs = 3;
  const int side = m + taps - 1;
  kernels::Gemm panel = {.columns = kPanel, .depth = kInputs * taps * taps, .weight_type = type};
  const std::span<float> values = make_weights(bench, panel);
  const std::span<float> got =
      bench.random_floats(extent(int64_t{side} * side, kInputs * kPanel + 1, kInputs * kPanel));
  const std::span<float> expected = bench.copy(got);
  kernels::WinogradWeights call = {
      m, side, kInputs, panel.weights, type, kInputs * kPanel, kPanel, got.data(), kInputs * kPanel + 1};
  bench.set.winograd_weights(call);
  call.taps = values.data();
  call.type = WeightType::float32;
  call.positions = expected.data();
  bench.set.winograd_weights(call);
  bench.expect_bits(got, expected);
}

void check_one_dot(Bench& bench, int64_t rows, int64_t columns, int64_t depth) {
  bench.start("dot of {} rows, {} columns and depth {}", {rows, columns, depth});
  kernels::Gemm call = {.rows = rows, .columns = columns, .depth = depth, .row_step = depth + 1};
  call.panel_stride = depth + 2;
  call.a = bench.random_floats(extent(rows, call.row_step, depth)).data();
  const std::span<float> weights = bench.random_floats(extent(columns, call.panel_stride, depth));
  call.weights = weights.data();
  const std::span<float> out = make_output(bench, call);

  const std::span<float> expected = bench.copy(out);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      float lanes[16] = {};
      for (int64_t k = 0; k < depth; ++k) {
        lanes[k % 16] =
            bench.mul_add(call.a[row * call.row_step + k], weights[column * call.panel_stride + k], lanes[k % 16]);
      }
      for (int half = 8; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) lanes[i] += lanes[i + half];
      }
      const float sum = lanes[0] + (call.bias ? call.bias[column] : 0.0f);
      expected[row * call.out_stride + column] = finished(sum, call.finish, row, column);
    }
  }
  bench.set.dot(call);
  bench.expect_bits(out, expected);
}

}  // namespace

void check_gemm(Bench& bench) {
  constexpr Layout kLayouts[] = {Layout::rows, Layout::windows, Layout::windows_in_fours};
  // Each tile of each vector width, whole and with each kind of ragged edge. The options are drawn, so shapes repeat.
  for (const int rows : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 25}) {
    for (const int lanes : {4, 8, 16}) {
      for (int vectors = 1; vectors <= (rows == 1 ? 9 : 5); ++vectors) {
        const int repeats = rows <= 8 ? 16 : 1;
        for (int repeat = 0; repeat < repeats; ++repeat) {
          for (const Layout layout : kLayouts) {
            const int missing = bench.coin() ? 0 : static_cast<int>(bench.random_bits() % lanes);
            const int depth = repeat == 0 && layout == Layout::rows ? 65 : 9;
            check_one_gemm(bench, rows, vectors * lanes - missing, depth, layout, WeightType::float32);
          }
        }
      }
    }
  }
  // The depths lie around the blocks in which narrow weights are widened.
  for (const WeightType type : {WeightType::float32, WeightType::float16, WeightType::int8}) {
    for (const int rows : {1, 2, 7}) {
      for (const int columns : {5, 64, 147}) {
        for (const int depth : {0, 1, 7, 128, 133}) {
          for (const Layout layout : kLayouts) check_one_gemm(bench, rows, columns, depth, layout, type);
        }
      }
    }
  }
  // Enough tiles to prefetch several panels, and to finish with them.
  for (const int rows : {16, 29, 61}) check_one_gemm(bench, rows, 150, 33, Layout::rows, WeightType::float32);
  for (int columns = 1; columns <= 23; ++columns) {
    for (int rows = 0; rows <= 7 * kPanel; rows += kPanel) check_one_across_rows(bench, rows, columns, 1 + columns % 7);
  }
  for (const WeightType type : {WeightType::float16, WeightType::int8}) {
    check_narrow_taps(bench, 2, 3, type);
    check_narrow_taps(bench, 4, 3, type);
    check_narrow_taps(bench, 2, 5, type);
  }
}

void check_dot(Bench& bench) {
  for (int columns = 1; columns <= 8; ++columns) {
    for (int depth = 0; depth <= 33; ++depth) check_one_dot(bench, 1 + depth % 3, columns, depth);
    check_one_dot(bench, 2, columns, 133);
  }
}

}  // namespace sennet::selftest
