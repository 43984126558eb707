#include <algorithm>
#include <cmath>

#include "checks.h"
#include "kernels/cell.h"
#include "kernels/thin_product.h"
#include "kernels/weigh.h"

// The kernels of attention and of recurrent cells. Exponentials come from the set's `map`, which has its own check.
namespace sennet::selftest {
namespace {

using kernels::Cell;
using kernels::kKeyBlock;
using kernels::kPanel;
using kernels::Op;

float mapped(const Bench& bench, Op op, float x) {
  bench.set.map({.op = op, .rows = 1, .columns = 1, .in = {{.data = &x}}, .out = &x});
  return x;
}

void check_one_thin_product(Bench& bench, int64_t rows, int64_t columns, int64_t depth, bool is_transposed) {
  bench.start("thin product of {} rows, {} columns and depth {}, {}",
              {rows, columns, depth, is_transposed ? "transposed" : "straight"});
  const int64_t b_rows = is_transposed ? columns : depth;
  const int64_t b_columns = is_transposed ? depth : columns;
  kernels::ThinProduct call = {.rows = rows,
                               .columns = columns,
                               .depth = depth,
                               .a_row_step = depth + 1,
                               .b_stride = b_columns + 3,
                               .b_is_transposed = is_transposed,
                               .resumes = bench.coin(),
                               .out_stride = columns + 1,
                               .matrices = bench.coin() ? 2 : 1};
  call.a_matrix_step = extent(rows, call.a_row_step, depth);
  call.b_matrix_step = extent(b_rows, call.b_stride, b_columns);
  call.out_matrix_step = extent(rows, call.out_stride, columns);
  call.a = bench.random_floats(call.matrices * call.a_matrix_step).data();
  call.b = bench.random_floats(call.matrices * call.b_matrix_step).data();
  const std::span<float> out = bench.random_floats(call.matrices * call.out_matrix_step);
  call.out = out.data();

  const std::span<float> expected = bench.copy(out);
  for (int64_t matrix = 0; matrix < call.matrices; ++matrix) {
    for (int64_t i = 0; i < rows * columns; ++i) {
      const int64_t row = i / columns;
      const int64_t column = i % columns;
      float& sum = expected[matrix * call.out_matrix_step + row * call.out_stride + column];
      if (!call.resumes) sum = 0;
      for (int64_t k = 0; k < depth; ++k) {
        const int64_t at = is_transposed ? column * call.b_stride + k : k * call.b_stride + column;
        const float left = call.a[matrix * call.a_matrix_step + row * call.a_row_step + k];
        sum = bench.mul_add(left, call.b[matrix * call.b_matrix_step + at], sum);
      }
    }
  }
  bench.set.thin_product(call);
  bench.expect_bits(out, expected);
}

void check_one_weigh(Bench& bench, int64_t queries, int64_t keys, bool in_lanes) {
  bench.start("weigh of {} queries and {} keys, in {}", {queries, keys, in_lanes ? "lanes" : "rows"});
  constexpr int64_t kDepth = 19;
  const int64_t room = in_lanes ? (queries + kPanel - 1) / kPanel * kPanel : queries;
  const std::span<float> scores = bench.random_floats(room * kKeyBlock, -9, 9);
  const std::span<float> weights = bench.random_floats(room * kKeyBlock);
  const std::span<float> starts = bench.random_floats(room, -3, 3);
  const std::span<float> ends = bench.random_floats(room, -0.5f, static_cast<float>(keys));
  const std::span<float> maxima = bench.random_floats(room, -9, 9);
  const std::span<float> sums = bench.random_floats(room, 1, 9);
  const std::span<float> results = bench.random_floats(room * kDepth);
  for (int64_t i = 0; i < room; ++i) {
    starts[i] = std::ceil(starts[i]);
    ends[i] = std::ceil(ends[i]);
    if (bench.coin()) maxima[i] = -INFINITY;
  }
  const std::span<float> old_maxima = bench.copy(maxima);
  const std::span<float> old_sums = bench.copy(sums);
  const std::span<float> old_results = bench.copy(results);
  const bool has_ranges = keys < kKeyBlock || bench.coin();
  const kernels::Weigh call = {.queries = queries,
                               .keys = keys,
                               .lanes = in_lanes ? room : 0,
                               .scores = scores.data(),
                               .scale = 0.7f,
                               .starts = has_ranges ? starts.data() : nullptr,
                               .ends = has_ranges ? ends.data() : nullptr,
                               .weights = weights.data(),
                               .maxima = maxima.data(),
                               .sums = sums.data(),
                               .results = results.data(),
                               .depth = kDepth};
  bench.set.weigh(call);

  for (int64_t i = 0; i < queries; ++i) {
    float seen[kKeyBlock];
    float highest = old_maxima[i];
    for (int64_t j = 0; j < keys; ++j) {
      const bool is_seen = !has_ranges || (static_cast<float>(j) >= starts[i] && static_cast<float>(j) < ends[i]);
      seen[j] = is_seen ? call.scale * scores[in_lanes ? j * room + i : i * kKeyBlock + j] : -INFINITY;
      highest = std::max(highest, seen[j]);
    }
    const float reference = highest == -INFINITY ? 0 : highest;
    float partial[4] = {};
    for (int64_t j = 0; j < keys; ++j) {
      const float weight = mapped(bench, Op::exp, seen[j] - reference);
      const int64_t at = in_lanes ? (i / kPanel * kKeyBlock + j) * kPanel + i % kPanel : i * kKeyBlock + j;
      bench.expect(weights[at] == weight, at);
      partial[j % 4] += weight;
    }
    const float fade = mapped(bench, Op::exp, old_maxima[i] - reference);
    const float sum = bench.mul_add(fade, old_sums[i], (partial[0] + partial[2]) + (partial[1] + partial[3]));
    bench.expect(maxima[i] == highest && sums[i] == sum, i);
    for (int64_t k = 0; k < kDepth; ++k) {
      const int64_t at = in_lanes ? k * room + i : i * kDepth + k;
      bench.expect(results[at] == old_results[at] * fade, at);
    }
  }
}

void check_one_cell(Bench& bench, Cell::Kind kind, int64_t rows, int64_t columns) {
  bench.start("cell {} of {} rows and {} columns", {static_cast<int64_t>(kind), rows, columns});
  const int64_t gates = kind == Cell::lstm ? 4 : 3;
  const int64_t padded = (columns + kPanel - 1) / kPanel * kPanel;
  const int64_t stride = columns + 1;
  const int64_t size = extent(rows, stride, columns);
  // The carried state, the hidden state and the output.
  const std::span<float> written = bench.random_floats(3 * size);
  const Cell call = {
      .kind = kind,
      .rows = rows,
      .columns = columns,
      .sums = {bench.random_floats(rows * gates * padded, -4, 4).data(), gates * padded, padded},
      .shares = {bench.random_floats(rows * gates * columns).data(), gates * columns, columns},
      .stride = stride,
      .old = bench.random_floats(size).data(),
      .carried = written.data(),
      .hidden = written.data() + size,
      .out = written.data() + 2 * size,
  };

  const std::span<float> expected = bench.copy(written);
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t row = i / columns;
    const int64_t at = row * stride + i % columns;
    const auto sum = [&](int gate) { return call.sums.data[(row * gates + gate) * padded + i % columns]; };
    const auto share = [&](int gate) { return call.shares.data[(row * gates + gate) * columns + i % columns]; };
    const auto open = [&](Op op, int gate) { return mapped(bench, op, sum(gate) + share(gate)); };
    float& carried = expected[at];
    float& hidden = expected[size + at];
    if (kind == Cell::gru_gates) {
      carried = open(Op::sigmoid, 0);
      hidden = open(Op::sigmoid, 1) * call.old[at];
      continue;
    }
    if (kind == Cell::lstm) {
      carried = bench.mul_add(open(Op::sigmoid, 2), call.old[at], open(Op::tanh, 3) * open(Op::sigmoid, 0));
      hidden = open(Op::sigmoid, 1) * mapped(bench, Op::tanh, carried);
    } else if (kind == Cell::gru) {
      const float candidate = mapped(bench, Op::tanh, bench.mul_add(sum(2), open(Op::sigmoid, 1), share(2)));
      hidden = bench.mul_add(open(Op::sigmoid, 0), call.old[at] - candidate, candidate);
    } else {
      hidden = bench.mul_add(carried, call.old[at] - open(Op::tanh, 2), open(Op::tanh, 2));
    }
    expected[2 * size + at] = hidden;
  }
  bench.set.cell(call);
  bench.expect_bits(written, expected);
}

}  // namespace

void check_thin_product(Bench& bench) {
  for (const bool is_transposed : {false, true}) {
    for (const int64_t rows : {1, 2, 3, 4, 6}) {
      for (const int64_t columns : {1, 4, 7, 9, 16, 19, 32, 37, 64, 67}) {
        for (const int64_t depth : {0, 3, 8, 18}) check_one_thin_product(bench, rows, columns, depth, is_transposed);
      }
      check_one_thin_product(bench, rows, 35, 133, is_transposed);
      check_one_thin_product(bench, rows, 133, 35, is_transposed);
    }
  }
}

void check_weigh(Bench& bench) {
  for (const bool in_lanes : {false, true}) {
    for (const int64_t queries : {1, 5, 16, 21}) {
      for (const int64_t keys : {1, 4, 7, 17, 63, 64, 64}) check_one_weigh(bench, queries, keys, in_lanes);
    }
  }
}

void check_cell(Bench& bench) {
  for (const Cell::Kind kind : {Cell::lstm, Cell::gru, Cell::gru_gates, Cell::gru_candidate}) {
    for (const int64_t columns : {1, 3, 4, 8, 11, 16, 35}) check_one_cell(bench, kind, 1 + columns % 3, columns);
  }
}

}  // namespace sennet::selftest
