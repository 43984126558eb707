#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <utility>

#include "each_set.h"
#include "operations.h"
#include "support/environment.h"

namespace sennet::test {
namespace {

using kernels::Op;
using selftest::error_in_ulps;
using selftest::Operation;
using selftest::operations;
using Operands = std::vector<Floats>;

std::vector<FamilyResult> map_on_each_set(const Operation& operation, const Operands& operands) {
  return call_each_set([&](const kernels::Kernels& set, Buffers& buffers) {
    kernels::Map m = {.op = operation.op, .rows = 1, .columns = std::ssize(operands[0])};
    for (size_t i = 0; i < operands.size(); ++i) m.in[i] = {buffers.copy(operands[i])};
    m.out = buffers.copy(operands[0]);
    m.alpha = operation.alpha;
    m.beta = operation.beta;
    set.map(m);
    return std::span(m.out, operands[0].size());
  });
}

double exact_result(const Operation& operation, const Operands& operands, size_t i) {
  return operation.exact(operands[0][i], operands.size() > 1 ? operands[1][i] : operation.alpha,
                         operands.size() > 2 ? operands[2][i] : operation.beta);
}

/// Half lie evenly among all normal floats up to `largest`, and half in the ranges where activations bend.
Floats samples(int64_t count, float largest, uint64_t seed) {
  Floats values = random_floats(count, seed);
  const uint64_t first = std::bit_cast<uint32_t>(FLT_MIN);
  const uint64_t span = std::bit_cast<uint32_t>(largest) - first;
  constexpr float kRanges[] = {1, 4, 12, 100};
  for (int64_t i = 0; i < count; i += 2) {
    // Each operand walks its range with another step, so that all sizes meet.
    const auto bits = static_cast<uint32_t>(first + span * (i * (1 + 1000 * seed) % count) / count);
    values[i] = std::copysign(std::bit_cast<float>(bits), values[i]);
    values[i + 1] *= std::min(kRanges[i / 2 % 4], largest);
  }
  return values;
}

TEST_CASE("map: the table of references has every operation") {
  std::vector<Op> known;
  std::vector<Op> listed;
  for (int number = 0; number < 256; ++number) {
    if (kernels::arity(static_cast<Op>(number)) > 0) known.push_back(static_cast<Op>(number));
  }
  for (const Operation& operation : operations()) listed.push_back(operation.op);
  CHECK(listed == known);
}

// SENNET_ULP_SAMPLES=4000000 measures closely, and prints the figures.
TEST_CASE("map: errors stay within their bounds") {
  constexpr int64_t kUsualSamples = 20'000;
  const int64_t count = number_from_environment("SENNET_ULP_SAMPLES", kUsualSamples) / 2 * 2;
  for (const Operation& operation : operations()) {
    Operands operands;
    for (int i = 0; i < kernels::arity(operation.op); ++i)
      operands.push_back(samples(count, operation.largest_operand, i));
    for (const FamilyResult& family : map_on_each_set(operation, operands)) {
      double worst = 0;
      float worst_operand = 0;
      for (int64_t i = 0; i < count; ++i) {
        const double error =
            error_in_ulps(family.values[i], exact_result(operation, operands, i), operation.smallest_result);
        if (error > worst) worst_operand = operands[0][i];
        worst = std::max(worst, error);
      }
      INFO(std::string(operation.name), ", fused ", family.fused, ", at ", worst_operand);
      CHECK(worst <= operation.ulps);
      if (count == kUsualSamples) continue;
      std::printf("%-15s %-8s %7.3f ULP at %.9g\n", operation.name, family.fused ? "fused" : "unfused", worst,
                  worst_operand);
    }
  }
}

TEST_CASE("map: sine and cosine keep their bound beside multiples of a quarter turn") {
  Floats angles;
  for (int quarters = 1; quarters < 6000; ++quarters)
    angles.push_back(static_cast<float>(quarters * std::numbers::pi / 2));
  for (const Op op : {Op::sin, Op::cos}) {
    const Operation& operation = *std::ranges::find(operations(), op, &Operation::op);
    for (const FamilyResult& family : map_on_each_set(operation, {angles})) {
      double worst = 0;
      for (size_t i = 0; i < angles.size(); ++i) {
        worst = std::max(worst, error_in_ulps(family.values[i], operation.exact(angles[i], 0, 0), 0));
      }
      CHECK(worst <= operation.ulps);
    }
  }
}

TEST_CASE("map: NaN, infinities, signed zeros and ties, in every combination") {
  const Floats specials = {NAN, INFINITY, -INFINITY, 0.0f, -0.0f, 1, -1, 0.5f, -0.5f, 2.5f, -3};
  for (const Operation& operation : operations()) {
    Operands operands(kernels::arity(operation.op));
    const auto combinations = static_cast<size_t>(std::pow(specials.size(), operands.size()));
    for (size_t i = 0; i < combinations; ++i) {
      size_t digits = i;
      for (Floats& operand : operands)
        operand.push_back(specials[std::exchange(digits, digits / specials.size()) % specials.size()]);
    }
    for (const FamilyResult& family : map_on_each_set(operation, operands)) {
      for (size_t i = 0; i < combinations; ++i) {
        const double exact = exact_result(operation, operands, i);
        const float got = family.values[i];
        INFO(std::string(operation.name), " of ", operands[0][i], " and ", operands.back()[i], " is ", got,
             ", expected ", exact);
        CHECK(error_in_ulps(got, exact, operation.smallest_result) <= operation.ulps);
        if (exact == 0 && operands[0][i] == 0) CHECK(std::signbit(got) == std::signbit(exact));
      }
    }
  }
}

TEST_CASE("map: an element's result does not depend on its lane or its neighbours") {
  for (const Operation& operation : operations()) {
    INFO(std::string(operation.name));
    const Floats values = samples(74, 1e9f, 0);
    call_each_set([&](const kernels::Kernels& set, Buffers& buffers) {
      const kernels::Source source = {buffers.copy(values), 1};
      float* together = buffers.copy(values);
      float* alone = buffers.copy(values);
      set.map({operation.op, 1, 74, {source, source, source}, together, 0, operation.alpha, operation.beta});
      set.map({operation.op, 74, 1, {source, source, source}, alone, 1, operation.alpha, operation.beta});
      CHECK(bit_difference({alone, 74}, {together, 74}) == "");
      return std::span(alone, 74);
    });
  }
}

/// How an operand repeats: bit 0 splats each row's first element, and bit 1 repeats the first row.
void check_broadcast(const Operation& operation, int64_t columns, int repeats) {
  INFO(std::string(operation.name), ", ", columns, " columns, repeats ", repeats);
  constexpr int64_t kRows = 3;
  kernels::Map m = {.op = operation.op, .rows = kRows, .columns = columns, .out_stride = columns + 2};
  Operands operands;
  for (int i = 0; i < kernels::arity(operation.op); ++i, repeats >>= 2) {
    const int64_t width = repeats & 1 ? 1 : columns;
    m.in[i] = {nullptr, repeats & 2 ? 0 : width + 1, (repeats & 1) != 0};
    operands.push_back(random_floats(extent(kRows, m.in[i].row_stride, width), i, 0.5f, 2));
  }
  std::vector<Exact> expected(extent(kRows, m.out_stride, columns));
  for (int64_t r = 0; r < kRows; ++r) {
    for (int64_t c = 0; c < columns; ++c) {
      double in[3] = {};
      for (size_t i = 0; i < operands.size(); ++i)
        in[i] = operands[i][r * m.in[i].row_stride + (m.in[i].splat ? 0 : c)];
      const double exact = operation.exact(in[0], in[1], in[2]);
      expected[r * m.out_stride + c] = {exact, std::abs(exact) * operation.ulps * 0x1p-23};
    }
  }
  check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
    for (size_t i = 0; i < operands.size(); ++i) m.in[i].data = buffers.copy(operands[i]);
    m.out = buffers.copy(Floats(expected.size(), kUntouched));
    set.map(m);
    return std::span(m.out, expected.size());
  });
}

TEST_CASE("map: every broadcast, at widths around the vector edges") {
  for (const Op op : {Op::neg, Op::tan, Op::sub, Op::pow, Op::normalize}) {
    const Operation& operation = *std::ranges::find(operations(), op, &Operation::op);
    for (int repeats = 0; repeats < 1 << 2 * kernels::arity(op); ++repeats) check_broadcast(operation, 19, repeats);
    for (const int columns : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 32, 33}) check_broadcast(operation, columns, 0);
  }
}

TEST_CASE("map: the output may be an operand") {
  const Floats a = random_floats(37, 1);
  const Floats b = random_floats(37, 2);
  std::vector<Exact> expected;
  for (size_t i = 0; i < a.size(); ++i) expected.push_back({a[i] - b[i]});
  for (const int overwritten : {0, 1}) {
    check_each_set(expected, [&](const kernels::Kernels& set, Buffers& buffers) {
      float* const in[] = {buffers.copy(a), buffers.copy(b)};
      set.map({Op::sub, 1, 37, {{in[0]}, {in[1]}}, in[overwritten]});
      return std::span(in[overwritten], 37);
    });
  }
}

}  // namespace
}  // namespace sennet::test
