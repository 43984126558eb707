#include <cmath>

#include "each_set.h"

namespace sennet::test {
namespace {

using kernels::Reduction;
using Lines = std::vector<Floats>;

constexpr Reduction kReductions[] = {Reduction::sum,     Reduction::sum_abs, Reduction::sum_squares, Reduction::sum_exp,
                                     Reduction::product, Reduction::max,     Reduction::min};

Exact reference(Reduction op, const Floats& line, double center) {
  Sum sum;
  double product = 1;
  double largest = -INFINITY;
  double smallest = INFINITY;
  for (const double x : line) {
    if (op == Reduction::sum) sum.add(x);
    if (op == Reduction::sum_abs) sum.add(std::abs(x));
    if (op == Reduction::sum_squares) sum.add((x - center) * (x - center));
    if (op == Reduction::sum_exp) sum.add(std::exp(x - center));
    product *= x;
    if (x > largest || std::isnan(x)) largest = x;
    if (x < smallest || std::isnan(x)) smallest = x;
  }
  if (op == Reduction::max) return {largest};
  if (op == Reduction::min) return {smallest};
  if (op == Reduction::product) return {product, static_cast<double>(line.size()) * 0x1p-24 * std::abs(product)};
  Exact total = sum.result();
  // Their terms are rounded too: the difference, and then the square or the exponential.
  if (op == Reduction::sum_squares || op == Reduction::sum_exp) total.error += 4 * 0x1p-24 * total.value;
  return total;
}

/// Reduces the same lines along rows and down columns.
void check(Reduction op, const Lines& lines, bool has_centers) {
  const int64_t count = std::ssize(lines);
  const int64_t length = std::ssize(lines[0]);
  INFO("reduction ", static_cast<int>(op), " of ", count, " lines of ", length);
  const Floats centers = has_centers ? random_floats(count, 99, -0.5f, 0.5f) : Floats(count);
  Floats rows(extent(count, length + 1, length), NAN);
  Floats columns(extent(length, count + 2, count), NAN);
  std::vector<Exact> expected;
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = 0; j < length; ++j) rows[i * (length + 1) + j] = columns[j * (count + 2) + i] = lines[i][j];
    expected.push_back(reference(op, lines[i], centers[i]));
  }
  check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
    const float* center = has_centers ? buffers.copy(centers) : nullptr;
    float* along = buffers.copy(Floats(count));
    float* down = buffers.copy(Floats(count));
    set.reduce({op, count, length, buffers.copy(rows), false, length + 1, center, along});
    set.reduce({op, count, length, buffers.copy(columns), true, count + 2, center, down});
    CHECK(bit_difference({along, lines.size()}, {down, lines.size()}) == "");
    return std::span(along, lines.size());
  });
}

TEST_CASE("reduce: both directions give the same bits, at sizes around the tile edges") {
  int turn = 0;
  for (const Reduction op : kReductions) {
    for (const int length : {0, 1, 2, 3, 4, 5, 8, 9, 12, 15, 16, 17, 31, 32, 33, 100}) {
      for (const int count : {1, 7, 16, 21}) {
        Lines lines;
        for (int i = 0; i < count; ++i) {
          // A product of small numbers would underflow.
          lines.push_back(random_floats(length, i, op == Reduction::product ? 0.7f : -1.3f, 1.3f));
        }
        check(op, lines, ++turn % 3 == 0);
      }
    }
  }
}

TEST_CASE("reduce: a special value in any place") {
  constexpr int kLength = 21;
  for (const Reduction op : kReductions) {
    for (const float special : {NAN, INFINITY, -INFINITY}) {
      Lines lines(kLength, random_floats(kLength, 1, 0.7f, 1.3f));
      for (int i = 0; i < kLength; ++i) lines[i][i] = special;
      check(op, lines, false);
    }
    Lines zeros(kLength, Floats(kLength, -0.0f));
    for (int i = 1; i < kLength; ++i) zeros[i][i] = 0.0f;
    check(op, zeros, false);
  }
}

}  // namespace
}  // namespace sennet::test
