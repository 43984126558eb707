#include <algorithm>
#include <cmath>
#include <cstring>

#include "checks.h"

// The kernels that search, scan and transform lines.
namespace sennet::selftest {
namespace {

constexpr int64_t kLineWidths[] = {1, 3, 4, 7, 8, 15, 16, 17, 33, 70};

/// Few different numbers, so that many tie, and the special ones among them.
std::span<float> tying_floats(Bench& bench, int64_t count) {
  constexpr float kValues[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0f, -0.0f, 1, -1, 2, -2, 0.5f, -0.5f, 3};
  const std::span<float> values = bench.array<float>(count);
  for (float& value : values) value = kValues[bench.random_bits() % std::size(kValues)];
  return values;
}

bool is_ranked_below(float a, float b) { return !std::isnan(a) && (std::isnan(b) || a < b); }

void check_find_leaders(Bench& bench, int64_t rows, int64_t columns, bool smallest, bool last_of_ties) {
  bench.start("find_leaders of {} rows and {} columns", {rows, columns});
  const int64_t stride = columns + 1;
  const std::span<float> x = tying_floats(bench, extent(rows, stride, columns));
  const std::span<float> places = bench.random_floats(columns);
  bench.set.find_leaders({rows, columns, x.data(), stride, smallest, last_of_ties, places.data()});
  const auto beats = [&](float a, float b) { return smallest ? is_ranked_below(a, b) : is_ranked_below(b, a); };
  for (int64_t column = 0; column < columns; ++column) {
    int64_t best = 0;
    for (int64_t row = 1; row < rows; ++row) {
      const float value = x[row * stride + column];
      const float leader = x[best * stride + column];
      if (last_of_ties ? !beats(leader, value) : beats(value, leader)) best = row;
    }
    bench.expect(places[column] == static_cast<float>(best), column);
  }
}

int32_t listing_key(float value) {
  if (std::isnan(value)) return INT32_MAX;
  int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits < 0 ? -(bits & INT32_MAX) : bits;
}

void check_list_below(Bench& bench, int64_t count, int32_t key_flip) {
  bench.start("list_below of {} elements", {count});
  const std::span<float> x = tying_floats(bench, count);
  const std::span<int32_t> places = bench.array<int32_t>(count);
  const int32_t bound = listing_key(x[bench.random_bits() % x.size()]) ^ key_flip;
  int64_t found = -1;
  bench.set.list_below({count, x.data(), key_flip, bound, places.data(), &found});
  int64_t expected = 0;
  for (int64_t i = 0; i < count; ++i) {
    if ((listing_key(x[i]) ^ key_flip) < bound) bench.expect(places[expected++] == i, i);
  }
  bench.expect(found == expected, count);
}

/// The answer must turn exactly at the largest overlap.
void check_find_overlap(Bench& bench, int64_t count) {
  bench.start("find_overlap among {} boxes", {count});
  const std::span<float> others = bench.random_floats(kernels::FindOverlap::kEdges * count);
  const float box[] = {-0.5f, 0.25f, -0.75f, 0.5f};
  float largest = 0;
  for (int64_t i = 0; i < count; ++i) {
    float area = 1;
    float other_area = 1;
    float shared = 1;
    for (int64_t low = 0; low < kernels::FindOverlap::kEdges; low += 2) {
      float& other_low = others[low * count + i];
      float& other_high = others[(low + 1) * count + i];
      if (other_high < other_low) std::swap(other_low, other_high);
      area *= box[low + 1] - box[low];
      other_area *= other_high - other_low;
      shared *= std::max(std::min(box[low + 1], other_high) - std::max(box[low], other_low), 0.0f);
    }
    largest = std::max(largest, shared / (area + other_area - shared));
  }
  for (const float most : {largest, largest > 0 ? std::nextafter(largest, 0.0f) : -1}) {
    bool overlaps = most == largest;
    bench.set.find_overlap({box, count, others.data(), count, most, &overlaps});
    bench.expect(overlaps == (most < largest), 0);
  }
}

void check_accumulate(Bench& bench, int64_t columns, bool multiplies, bool upwards) {
  bench.start("accumulate of {} columns", {columns});
  constexpr int64_t kRows = 3;
  const std::span<float> x = bench.random_floats(extent(kRows + 1, columns + 1, columns));
  const std::span<float> out = bench.random_floats(std::ssize(x));
  const std::span<float> expected = bench.copy(out);
  const int64_t stride = upwards ? -(columns + 1) : columns + 1;
  const int64_t start = (upwards ? kRows - 1 : 1) * (columns + 1);
  bench.set.accumulate({kRows, columns, x.data() + start, out.data() + start, stride, multiplies});
  for (int64_t row = 0; row < kRows; ++row) {
    for (int64_t at = start + row * stride; at < start + row * stride + columns; ++at) {
      expected[at] = multiplies ? expected[at - stride] * x[at] : expected[at - stride] + x[at];
    }
  }
  bench.expect_bits(out, expected);
}

void check_eliminate(Bench& bench, int64_t columns, int64_t pivot) {
  bench.start("eliminate of {} columns with pivot {}", {columns, pivot});
  // The bench's own buffers are not aligned for doubles.
  constexpr int64_t kRows = 4;
  constexpr int64_t kStride = 25;
  double matrix[kRows * kStride];
  double expected[kRows * kStride];
  for (double& element : matrix) element = bench.random_bits() / 7.0 + 1;
  for (int64_t i = 0; i < kRows * kStride; ++i) {
    const int64_t column = i % kStride;
    const double factor = matrix[i - column + pivot] / matrix[pivot];
    expected[i] = i >= kStride && column < columns ? matrix[i] - factor * matrix[column] : matrix[i];
  }
  bench.set.eliminate({kRows - 1, columns, pivot, matrix, matrix + kStride, kStride});
  for (int64_t i = 0; i < kRows * kStride; ++i) bench.expect(matrix[i] == expected[i], i);
}

struct ComplexNumber {
  float re;
  float im;

  static ComplexNumber at(const float* numbers, int64_t index) { return {numbers[2 * index], numbers[2 * index + 1]}; }
  ComplexNumber operator+(ComplexNumber b) const { return {re + b.re, im + b.im}; }
  ComplexNumber operator-(ComplexNumber b) const { return {re - b.re, im - b.im}; }
  ComplexNumber operator*(ComplexNumber b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
};

ComplexNumber butterfly_output(const kernels::FftPass& call, int64_t butterfly, int64_t line, int64_t k) {
  const int64_t gap = call.rest * call.stride;
  const auto x = [&](int64_t j) { return ComplexNumber::at(call.from, (butterfly + j * gap) * call.lines + line); };
  const ComplexNumber twiddle = ComplexNumber::at(call.roots, k * (butterfly - butterfly % call.stride));
  if (call.radix != 4) {
    ComplexNumber sum = x(0);
    for (int64_t j = 1; j < call.radix; ++j) sum = sum + x(j) * ComplexNumber::at(call.roots, j * k % call.radix * gap);
    return sum * twiddle;
  }
  if (k == 0) return (x(0) + x(2)) + (x(1) + x(3));
  if (k == 2) return ((x(0) + x(2)) - (x(1) + x(3))) * twiddle;
  const ComplexNumber odd = x(1) - x(3);
  const ComplexNumber turned = {odd.im, -odd.re};
  return (k == 1 ? x(0) - x(2) + turned : x(0) - x(2) - turned) * twiddle;
}

/// All butterflies but the first. Any numbers will do for the roots.
void check_fft_pass(Bench& bench, int64_t radix, int64_t stride, int64_t lines) {
  bench.start("fft_pass of radix {}, stride {} and {} lines", {radix, stride, lines});
  constexpr int64_t kRest = 3;
  const int64_t size = radix * kRest * stride;
  const std::span<float> roots = bench.random_floats(2 * size);
  const std::span<float> from = bench.random_floats(2 * size * lines);
  const std::span<float> to = bench.random_floats(2 * size * lines);
  const std::span<float> expected = bench.copy(to);
  const kernels::FftPass call = {radix, kRest, stride, lines, 1, kRest * stride, roots.data(), from.data(), to.data()};
  bench.set.fft_pass(call);
  for (int64_t butterfly = call.first_butterfly; butterfly < call.end_butterfly; ++butterfly) {
    for (int64_t k = 0; k < radix; ++k) {
      const int64_t element = (butterfly / stride * radix + k) * stride + butterfly % stride;
      for (int64_t line = 0; line < lines; ++line) {
        const ComplexNumber result = butterfly_output(call, butterfly, line, k);
        expected[2 * (element * lines + line)] = result.re;
        expected[2 * (element * lines + line) + 1] = result.im;
      }
    }
  }
  bench.expect_bits(to, expected);
}

}  // namespace

void check_lines(Bench& bench) {
  for (const int64_t width : kLineWidths) {
    for (int flags = 0; flags < 4; ++flags) {
      const bool first_flag = (flags & 1) != 0;
      const bool second_flag = (flags & 2) != 0;
      for (const int64_t rows : {1, 2, 6}) check_find_leaders(bench, rows, width, first_flag, second_flag);
      check_list_below(bench, width, first_flag ? -1 : 0);
      check_find_overlap(bench, width);
      check_accumulate(bench, width, first_flag, second_flag);
    }
  }
  for (const int64_t columns : {8, 24}) {
    for (const int64_t pivot : {0, 7}) check_eliminate(bench, columns, pivot);
  }
  for (const int64_t radix : {2, 3, 4, 7}) {
    for (const int64_t stride : {1, 5}) {
      for (const int64_t lines : {1, 3, 8}) check_fft_pass(bench, radix, stride, lines);
    }
  }
}

}  // namespace sennet::selftest
