#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "support/guarded_memory.h"
#include "support/tensor.h"

namespace sennet::test {
namespace {

using enum DataType;

template <class To, class From>
To converted(From value, DataType to = data_type_of<To>(), DataType from = data_type_of<From>()) {
  To result{};
  convert(&value, from, &result, to, 1);
  return result;
}

/// The value of a finite, positive 16-bit float, by the standard's formula.
double value_of_bits(int bits, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const int exponent = bits >> mantissa_bits;
  const double fraction = std::ldexp(bits % (1 << mantissa_bits), -mantissa_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
}

TEST_CASE("convert: every 16-bit float widens exactly, and halfway cases round to even") {
  for (const DataType type : {float16, bfloat16}) {
    CAPTURE(type);
    const int mantissa_bits = type == float16 ? 10 : 7;
    const int infinity = type == float16 ? 0x7c00 : 0x7f80;
    const auto narrowed = [&](double value) { return converted<uint16_t>(value, type); };
    const auto widened = [&](int bits) { return converted<float>(static_cast<uint16_t>(bits), float32, type); };
    int wrong = 0;
    for (int bits = 0; bits < infinity; ++bits) {
      const double value = value_of_bits(bits, mantissa_bits);
      const double halfway = (value + value_of_bits(bits + 1, mantissa_bits)) / 2;
      wrong += widened(bits) != value || widened(bits | 0x8000) != -value;
      wrong += narrowed(value) != bits || narrowed(-value) != (bits | 0x8000);
      wrong += narrowed(halfway) != bits + bits % 2;
      wrong += narrowed(std::nextafter(halfway, 0)) != bits || narrowed(std::nextafter(halfway, 1e300)) != bits + 1;
    }
    CHECK(wrong == 0);
    CHECK(widened(infinity) == INFINITY);
    CHECK(narrowed(1e300) == infinity);
    CHECK(narrowed(1e-300) == 0);
    CHECK(std::isnan(widened(narrowed(NAN))));
  }
}

TEST_CASE("convert: floats are cut towards zero, and saturate") {
  CHECK(converted<int32_t>(2.9f) == 2);
  CHECK(converted<int32_t>(-2.9f) == -2);
  CHECK(converted<int32_t>(3e9f) == INT32_MAX);
  CHECK(converted<int32_t>(-INFINITY) == INT32_MIN);
  CHECK(converted<int32_t>(NAN) == 0);
  CHECK(converted<uint32_t>(-1.0f) == 0);
  CHECK(converted<int64_t>(0x1p63) == INT64_MAX);
  CHECK(converted<int64_t>(-0x1p63) == INT64_MIN);
  CHECK(converted<uint64_t>(0x1p63) == uint64_t{1} << 63);
  CHECK(converted<uint64_t>(1e30f) == UINT64_MAX);
}

TEST_CASE("convert: narrow integers wrap, and wide ones are exact") {
  CHECK(converted<uint8_t>(300.0f) == 44);
  CHECK(converted<int8_t>(int32_t{200}) == -56);
  CHECK(converted<uint16_t>(int64_t{-1}) == 65535);
  CHECK(converted<uint64_t>(INT64_MAX) == uint64_t{INT64_MAX});
  CHECK(converted<double>(UINT64_MAX) == 0x1p64);
  // Through double, this would round twice and end one step lower.
  CHECK(converted<float>((int64_t{1} << 60) + (int64_t{1} << 36) + 1) == 0x1.000002p60f);
}

TEST_CASE("convert: anything but zero is true") {
  CHECK(converted<bool>(0.25f));
  CHECK(converted<bool>(NAN));
  CHECK(converted<bool>(int64_t{1} << 40));
  CHECK(!converted<bool>(-0.0f));
  CHECK(converted<float>(uint8_t{2}, float32, boolean) == 1);
}

TEST_CASE("convert: the first 4-bit element is in the low half") {
  const uint8_t packed[] = {0xf7, 0x08};
  CHECK(Tensor({packed, int4, {3}}).values<int>() == std::vector{7, -1, -8});
  CHECK(Tensor({packed, uint4, {3}}).values<int>() == std::vector{7, 15, 8});
  CHECK(ints({3}, {7, -1, -8}).cast(int4) == Tensor({packed, int4, {3}}));
}

TEST_CASE("convert: every pair of types, misaligned and across block edges") {
  constexpr DataType kTypes[] = {float32, uint8,   int8,   uint16, int16,    int32, int64, boolean,
                                 float16, float64, uint32, uint64, bfloat16, uint4, int4};
  for (const int64_t count : {0, 1, 256, 515}) {
    const Tensor values = random_tensor({count}, 1, 0, 8).cast(int64);
    const Tensor truths = random_tensor({count}, 1, 0, 2).cast(int64);
    for (const DataType from : kTypes) {
      for (const DataType to : kTypes) {
        INFO(count, " from ", from, " to ", to);
        const Tensor& expected = from == boolean || to == boolean ? truths : values;
        GuardedMemory source(byte_size(from, count), Guard::after, 1);
        GuardedMemory target(byte_size(to, count), Guard::after, 3);
        source.fill(expected.cast(from).bytes);
        convert(source.data(), from, target.data(), to, count);
        CHECK(Tensor({target.data(), to, {count}}).cast(int64) == expected);
        CHECK(target.margins_untouched());
      }
    }
  }
}

}  // namespace
}  // namespace sennet::test
