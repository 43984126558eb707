#include "checks.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "platform/float_mode.h"

namespace sennet::selftest {

void Bench::start(const char* format, std::initializer_list<runtime::Message::Part> parts) {
  end();
  ++cases_;
  case_ = runtime::Message();
  case_.add(format, parts);
}

void Bench::end() {
  const bool intact = memory_.release_all(memory_.user);
  if (!intact && failure().empty()) failure_.add("{}: it wrote outside its output", {case_.text()});
}

uint32_t Bench::random_bits() {
  random_state_ = random_state_ * 6364136223846793005u + 1442695040888963407u;  // Knuth's linear congruence.
  return static_cast<uint32_t>(random_state_ >> 32);
}

std::span<float> Bench::random_floats(int64_t count, float low, float high) {
  const std::span<float> values = array<float>(count);
  for (float& value : values) value = low + (high - low) * (static_cast<float>(random_bits()) * 0x1p-32f);
  return values;
}

std::span<float> Bench::copy(std::span<const float> values) {
  const std::span<float> copies = array<float>(static_cast<int64_t>(values.size()));
  std::copy(values.begin(), values.end(), copies.begin());
  return copies;
}

kernels::Finish Bench::random_clamp() {
  if (coin()) return {.clamps = false, .low = -0.5f, .high = 0.75f};
  if (coin()) return {.clamps = true, .low = 0, .high = INFINITY};
  return {.clamps = true, .low = -0.5f, .high = 0.75f};
}

float Bench::mul_add(float a, float b, float c) const {
  if (!set.fuses_multiply_add) return a * b + c;
  // Some C libraries' fmaf rounds twice. The product is exact in double, and a sum that is rounded to odd there then
  // rounds to the right float.
  const double product = double{a} * b;
  double sum = product + c;
  const double taken = sum - product;
  const double lost = (product - (sum - taken)) + (c - taken);
  uint64_t bits = 0;
  std::memcpy(&bits, &sum, sizeof bits);
  if (std::isfinite(sum) && lost != 0) {
    const bool went_away_from_zero = (lost < 0) != (sum < 0);
    bits = (bits - went_away_from_zero) | 1;
    std::memcpy(&sum, &bits, sizeof sum);
  }
  return static_cast<float>(sum);
}

void Bench::expect(bool holds, int64_t element) {
  if (!holds && failure().empty()) failure_.add("{}: element {} is wrong", {case_.text(), element});
}

void Bench::expect_bits(std::span<const float> got, std::span<const float> expected) {
  for (size_t i = 0; i < got.size(); ++i) {
    const bool equal = got[i] == expected[i] && std::signbit(got[i]) == std::signbit(expected[i]);
    expect(equal || (std::isnan(got[i]) && std::isnan(expected[i])), static_cast<int64_t>(i));
  }
}

float clamped(float value, const kernels::Finish& finish) {
  return finish.clamps ? std::clamp(value, finish.low, finish.high) : value;
}

float half_value(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float size = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) {
    size = std::ldexp(static_cast<float>(fraction), -24);
  } else if (exponent < 31) {
    size = std::ldexp(static_cast<float>(1024 + fraction), exponent - 25);
  }
  return bits >> 15 ? -size : size;
}

void check_all(Bench& bench) {
  const platform::ScopedFloatMode float_mode;
  for (const auto check :
       {check_gemm,      check_dot,           check_depthwise,   check_pool,         check_winograd, check_blend,
        check_map,       check_reduce,        check_softmax,     check_convert,      check_combine,  check_fold,
        check_transpose, check_pixels,        check_lines,       check_thin_product, check_weigh,    check_cell,
        check_shuffles,  check_byte_products, check_byte_levels, check_blocks}) {
    if (bench.failure().empty()) check(bench);
  }
  bench.end();
}

}  // namespace sennet::selftest
