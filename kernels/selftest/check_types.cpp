#include <algorithm>
#include <cmath>
#include <cstring>

#include "checks.h"
#include "layers/combination.h"

// The kernels for types other than float32: convert, combine and fold. The references widen each element to 64 bits
// with sennet::convert, which is a plain loop, and compute there.
namespace sennet::selftest {
namespace {

using enum DataType;
using kernels::Combination;
using kernels::Folding;
using runtime::element_of;
using runtime::element_size;
using runtime::is_float;
using runtime::is_signed_integer;
using Bytes = std::span<std::byte>;

constexpr DataType kWholeTypes[] = {boolean, uint8, int8,    uint16,   int16,   uint32, int32,
                                    uint64,  int64, float16, bfloat16, float32, float64};
/// Fewer than one step of the kernels, whole steps, and steps with a tail.
constexpr int kElementCounts[] = {1, 37, 64, 150};

uint64_t random_word(Bench& bench) {
  const uint64_t high = bench.random_bits();
  return high << 32 | bench.random_bits();
}

/// Any bits, small numbers and the edges of each type's range, in turn.
Bytes random_elements(Bench& bench, DataType type, int64_t count) {
  constexpr double kEdges[] = {0,       -0.0,     1,      -1,      2.5,    255.9,  -128.5, 65519,   65520, 0x1p-25,
                               0x3p-25, 0x1p-130, 0x1p31, -0x1p31, 0x1p32, 0x1p50, 0x1p63, -0x1p63, NAN,   INFINITY};
  const int64_t size = element_size(type);
  const Bytes elements = bench.array<std::byte>(count * size);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = random_word(bench);
    const int64_t shortened = static_cast<int64_t>(bits) >> (bits >> 8) % 64;
    const int64_t small = static_cast<int64_t>(bits >> 60) - 4;
    std::byte* element = &elements[i * size];
    switch (bench.random_bits() >> 30) {
      case 0: std::memcpy(element, &bits, size); break;
      case 1: convert(&shortened, int64, element, type, 1); break;
      case 2: convert(&small, int64, element, type, 1); break;
      default: convert(&kEdges[(bits >> 8) % std::size(kEdges)], float64, element, type, 1);
    }
  }
  return elements;
}

template <class T>
T number_at(const void* elements, DataType type, int64_t index) {
  T number = 0;
  convert(static_cast<const std::byte*>(elements) + index * element_size(type), type, &number, data_type_of<T>(), 1);
  return number;
}

/// Any NaN matches any other.
bool is_same_element(const std::byte* got, const void* expected, DataType type) {
  if (std::memcmp(got, expected, element_size(type)) == 0) return true;
  return std::isnan(number_at<double>(got, type, 0)) && std::isnan(number_at<double>(expected, type, 0));
}

void check_one_convert(Bench& bench, DataType from, DataType to, int64_t count) {
  bench.start("convert of {} elements from {} to {}", {count, from, to});
  const Bytes source = random_elements(bench, from, count);
  const Bytes got = bench.array<std::byte>(count * element_size(to));
  const Bytes expected = bench.array<std::byte>(std::ssize(got));
  bench.set.convert({count, source.data(), element_of(from), got.data(), element_of(to)});
  convert(source.data(), from, expected.data(), to, count);
  const int64_t size = element_size(to);
  for (int64_t i = 0; i < count; ++i) bench.expect(is_same_element(&got[i * size], &expected[i * size], to), i);
}

bool is_comparison(Combination op) { return op >= Combination::equal && op <= Combination::less_equal; }
bool is_division(Combination op) { return op >= Combination::div && op <= Combination::remainder; }

bool combine_takes(Combination op, DataType type) {
  if (op == Combination::choose) return true;
  if (type == boolean) return op >= Combination::bit_and && op <= Combination::equal;
  if (type == float64) return op <= Combination::div || is_comparison(op);
  if (is_float(type)) return type == float32 && is_comparison(op);
  return !is_division(op) || type == int64;
}

double combined_doubles(Combination op, double a, double b) {
  switch (op) {
    case Combination::add: return a + b;
    case Combination::sub: return a - b;
    case Combination::mul: return a * b;
    case Combination::div: return a / b;
    case Combination::equal: return a == b;
    case Combination::less: return a < b;
    default: return a <= b;
  }
}

uint64_t combined_integers(Combination op, DataType type, uint64_t a, uint64_t b) {
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  const bool is_less = is_signed_integer(type) ? x < y : a < b;
  const uint64_t own_bits = UINT64_MAX >> ((64 - type_bits(type)) & 63);
  const bool shifts_all_out = b >= 64 || b >= static_cast<uint64_t>(type_bits(type));
  if (is_division(op) && (y == 0 || (x == INT64_MIN && y == -1))) return static_cast<uint64_t>(kernels::kDeclined);
  switch (op) {
    case Combination::add: return a + b;
    case Combination::sub: return a - b;
    case Combination::mul: return a * b;
    case Combination::div: return x / y;
    case Combination::mod: return x % y + (x % y != 0 && (x < 0) != (y < 0) ? y : 0);
    case Combination::remainder: return x % y;
    case Combination::minimum: return is_less ? a : b;
    case Combination::maximum: return is_less ? b : a;
    case Combination::shift_left: return shifts_all_out ? 0 : a << b;
    case Combination::shift_right: return shifts_all_out ? 0 : (a & own_bits) >> b;
    case Combination::bit_and: return a & b;
    case Combination::bit_or: return a | b;
    case Combination::bit_xor: return a ^ b;
    case Combination::equal: return a == b;
    case Combination::less: return is_less;
    default: return is_less || a == b;
  }
}

bool is_right_combination(const kernels::CombineElements& call, DataType type, int64_t index) {
  const DataType out_type = is_comparison(call.op) ? boolean : type;
  const std::byte* got = static_cast<const std::byte*>(call.out) + index * element_size(out_type);
  const auto place = [&](int operand) { return call.in[operand].splat ? 0 : index; };
  const auto operand = [&]<class T>(int i, T) { return number_at<T>(call.in[i].data, type, place(i)); };
  if (call.op == Combination::choose) {
    const int chosen = number_at<int32_t>(call.in[0].data, boolean, place(0)) ? 1 : 2;
    const auto* from = static_cast<const std::byte*>(call.in[chosen].data);
    return std::memcmp(got, from + place(chosen) * element_size(type), element_size(type)) == 0;
  }
  uint64_t expected = 0;
  if (is_float(type)) {
    const double result = combined_doubles(call.op, operand(0, double{}), operand(1, double{}));
    convert(&result, float64, &expected, out_type, 1);
    return is_same_element(got, &expected, out_type);
  }
  if (is_division(call.op) && number_at<int64_t>(got, int64, 0) == kernels::kDeclined) {
    if (std::max(std::abs(operand(0, double{})), std::abs(operand(1, double{}))) >= 0x1p50) return true;
  }
  const uint64_t result = combined_integers(call.op, type, operand(0, uint64_t{}), operand(1, uint64_t{}));
  convert(&result, uint64, &expected, out_type, 1);
  return is_same_element(got, &expected, out_type);
}

/// Operand `splat` repeats its first element, if there is such an operand.
void check_one_combine(Bench& bench, Combination op, DataType type, int64_t count, int splat) {
  bench.start("combine ({}) of {} elements of {}, with splat {}", {static_cast<int>(op), count, type, splat});
  kernels::CombineElements call = {.op = op, .type = element_of(type), .count = count};
  for (int i = 0; i < (op == Combination::choose ? 3 : 2); ++i) {
    const DataType own_type = op == Combination::choose && i == 0 ? boolean : type;
    call.in[i] = {random_elements(bench, own_type, i == splat ? 1 : count).data(), i == splat};
  }
  call.out = bench.array<std::byte>(count * (is_comparison(op) ? 1 : element_size(type))).data();
  bench.set.combine(call);
  for (int64_t i = 0; i < count; ++i) bench.expect(is_right_combination(call, type, i), i);
}

uint64_t folded_integers(Folding op, int64_t total, int64_t x, int64_t weight) {
  switch (op) {
    case Folding::sum: return runtime::plus(total, x);
    case Folding::sum_abs: return runtime::plus(total, runtime::times<int64_t>(x, x < 0 ? -1 : 1));
    case Folding::sum_squares: return runtime::plus(total, runtime::times(x, x));
    case Folding::weighted_sum: return runtime::plus(total, runtime::times(x, weight));
    case Folding::product: return runtime::times(total, x);
    case Folding::max: return std::max(total, x);
    default: return std::min(total, x);
  }
}

/// Writes what the line's total should become to `expected`.
void fold_one_line(const kernels::Fold& call, DataType type, int64_t line, std::byte* expected) {
  const auto place = [&](int64_t j) { return call.down_columns ? j * call.stride + line : line * call.stride + j; };
  if (type == float64) {
    auto total = number_at<double>(call.totals, type, line);
    const int64_t in_lanes = call.down_columns ? 0 : call.length / 16 * 16;
    for (int lane = 0; lane < 16 && in_lanes > 0; ++lane) {
      double sum = 0;
      for (int64_t j = lane; j < in_lanes; j += 16) sum += number_at<double>(call.x, type, place(j));
      total += sum;
    }
    for (int64_t j = in_lanes; j < call.length; ++j) total += number_at<double>(call.x, type, place(j));
    std::memcpy(expected, &total, sizeof total);
    return;
  }
  auto total = number_at<int64_t>(call.totals, type, line);
  for (int64_t j = 0; j < call.length; ++j) {
    const auto x = number_at<int64_t>(call.x, type, place(j));
    total = static_cast<int64_t>(folded_integers(call.op, total, x, number_at<int64_t>(call.weights, type, j)));
  }
  convert(&total, int64, expected, type, 1);
}

/// Doubles of one size, whose sums round, and odd integers, whose products do not end as 0.
Bytes random_terms(Bench& bench, DataType type, int64_t count) {
  const int64_t size = element_size(type);
  const Bytes terms = bench.array<std::byte>(count * size);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = type == float64 ? random_word(bench) >> 11 | uint64_t{0x3fe} << 52 : random_word(bench) | 1;
    std::memcpy(&terms[i * size], &bits, size);
  }
  return terms;
}

void check_one_fold(Bench& bench, Folding op, DataType type, int64_t lines, int64_t length, bool down_columns) {
  bench.start("fold ({}) of {} lines of {} {}, {}",
              {static_cast<int>(op), lines, length, type, down_columns ? "down columns" : "along rows"});
  const int64_t size = element_size(type);
  const int64_t stride = (down_columns ? lines : length) + (bench.coin() ? 1 : 0);
  const int64_t count = down_columns ? extent(length, stride, lines) : extent(lines, stride, length);
  const Bytes totals = random_terms(bench, type, lines);
  const kernels::Fold call = {.op = op,
                              .type = element_of(type),
                              .lines = lines,
                              .length = length,
                              .x = random_terms(bench, type, count).data(),
                              .down_columns = down_columns,
                              .stride = stride,
                              .weights = random_terms(bench, type, length).data(),
                              .totals = totals.data()};
  const Bytes expected = bench.array<std::byte>(lines * size);
  for (int64_t line = 0; line < lines; ++line) fold_one_line(call, type, line, &expected[line * size]);
  bench.set.fold(call);
  for (int64_t i = 0; i < lines; ++i) bench.expect(is_same_element(&totals[i * size], &expected[i * size], type), i);
}

void check_folds_of(Bench& bench, Folding op, DataType type) {
  for (const int lines : {1, 3, 15, 16, 21}) {
    for (const int length : {0, 1, 16, 37}) {
      check_one_fold(bench, op, type, lines, length, true);
      if (op != Folding::weighted_sum && lines != 15) check_one_fold(bench, op, type, lines, length, false);
    }
  }
}

}  // namespace

void check_convert(Bench& bench) {
  for (const DataType from : kWholeTypes) {
    for (const DataType to : kWholeTypes) {
      if (!kernels::can_convert(element_of(from), element_of(to))) continue;
      // The last takes several blocks on a way through other types.
      for (const int count : {1, 64, 590}) check_one_convert(bench, from, to, count);
    }
  }
}

void check_combine(Bench& bench) {
  for (int number = 0; number <= static_cast<int>(Combination::choose); ++number) {
    const auto op = static_cast<Combination>(number);
    for (const DataType type : kWholeTypes) {
      if (!combine_takes(op, type)) continue;
      for (const int count : kElementCounts) check_one_combine(bench, op, type, count, -1);
      for (int splat = 0; splat < 3; ++splat) check_one_combine(bench, op, type, bench.coin() ? 5 : 590, splat);
    }
  }
}

void check_fold(Bench& bench) {
  for (int op = 0; op <= static_cast<int>(Folding::weighted_sum); ++op) {
    for (const DataType type : {int32, int64}) check_folds_of(bench, static_cast<Folding>(op), type);
  }
  check_folds_of(bench, Folding::sum, float64);
}

}  // namespace sennet::selftest
