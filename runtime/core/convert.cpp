#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/data_type.h"

// convert() between any two types. Elements go through a block of the widest type of their kind, so the code grows with
// the number of types and not with the number of pairs. The loops are plain, and the build asks the compiler to
// vectorize this file.
namespace sennet {
namespace {

/// Elements in a block: at most 2 KB of the stack. It is even, so blocks of 4-bit elements start on whole bytes.
constexpr int64_t kConvertedAtOnce = 256;

template <class To, class From>
To bits_as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// The types that C++ lacks, or whose bytes may hold anything.
struct Half {
  uint16_t bits;
};
struct BrainHalf {
  uint16_t bits;
};
struct Bool {
  uint8_t byte;
};

/// Computes every case and then chooses, since a loop without branches can be vectorized.
float widened(Half half) {
  constexpr uint32_t kSmallestNormal = 0x400;
  constexpr uint32_t kInfinity = 0x7c00;
  // What a float's exponent field holds more than a half's: the difference of the biases, or of the largest values.
  constexpr uint32_t kFiniteRebias = (127 - 15) << 23;
  constexpr uint32_t kInfiniteRebias = (255 - 31) << 23;

  const uint32_t size = half.bits & 0x7fffu;
  const uint32_t sign = (half.bits & 0x8000u) << 16;
  const uint32_t denormal = bits_as<uint32_t>(static_cast<float>(size) * 0x1p-24f);
  const uint32_t normal = (size << 13) + (size >= kInfinity ? kInfiniteRebias : kFiniteRebias);
  return bits_as<float>(sign | (size < kSmallestNormal ? denormal : normal));
}
float widened(BrainHalf half) { return bits_as<float>(uint32_t{half.bits} << 16); }
uint8_t widened(Bool flag) { return flag.byte != 0; }
template <class T>
T widened(T value) {
  return value;
}

/// Rounds once, to nearest even, to a 16-bit float with that many mantissa bits.
template <int kMantissa>
uint16_t rounded_to_16_bits(double value) {
  constexpr int kDoubleMantissa = 52;
  constexpr int kDoubleBias = 1023;
  constexpr uint64_t kLeadingOne = uint64_t{1} << kDoubleMantissa;
  constexpr int kBias = (1 << (14 - kMantissa)) - 1;
  constexpr uint64_t kInfinity = 0x7fff >> kMantissa << kMantissa;
  constexpr uint64_t kQuietBit = 1 << (kMantissa - 1);
  if (std::isnan(value)) return static_cast<uint16_t>(kInfinity | kQuietBit);

  const auto bits = bits_as<uint64_t>(value);
  const uint64_t sign = bits >> 63 << 15;
  const int exponent = static_cast<int>(bits >> kDoubleMantissa & 0x7ff) - kDoubleBias + kBias;
  const uint64_t mantissa = (bits & (kLeadingOne - 1)) | kLeadingOne;

  // A result below the smallest exponent is denormal, and drops more bits. Adding just under a half, and the lowest
  // bit that stays, sends a tie to the even side.
  const int dropped = std::min(kDoubleMantissa - kMantissa + std::max(1 - exponent, 0), 63);
  const uint64_t under_half = (uint64_t{1} << (dropped - 1)) - 1;
  const uint64_t kept = (mantissa + under_half + (mantissa >> dropped & 1)) >> dropped;

  // The leading one adds the last 1 to the exponent's field, and so does a carry from rounding.
  const uint64_t size = kept + (static_cast<uint64_t>(std::max(exponent - 1, 0)) << kMantissa);
  return static_cast<uint16_t>(sign | std::min(size, kInfinity));
}

template <class Bits>
bool has_bits_beside_sign(Bits bits) {
#ifdef __clang__
  __asm__("" : "+r"(bits));  // Or Clang would turn the test back into a comparison of floats.
#endif
  return bits << 1 != 0;
}

// By their bits, since a run's floating-point mode compares a denormal as 0.
bool differs_from_zero(float value) { return has_bits_beside_sign(bits_as<uint32_t>(value)); }
bool differs_from_zero(double value) { return has_bits_beside_sign(bits_as<uint64_t>(value)); }
template <class Integer>
bool differs_from_zero(Integer value) {
  return value != 0;
}

/// C++ leaves a float outside the integer's range undefined. Here it saturates, and NaN gives 0. Types below 32 bits
/// saturate as int32 and then wrap.
template <class To, class Float>
To float_to_integer(Float value) {
  using Saturated = std::conditional_t<sizeof(To) < 4, int32_t, To>;
  constexpr Saturated kLow = std::numeric_limits<Saturated>::min();
  constexpr Saturated kHigh = std::numeric_limits<Saturated>::max();
  if (value >= static_cast<Float>(kHigh)) return static_cast<To>(kHigh);
  const Saturated low_or_nan = value < 0 ? kLow : 0;
  return static_cast<To>(value > static_cast<Float>(kLow) ? static_cast<Saturated>(value) : low_or_nan);
}

template <class To, class Wide>
To narrowed(Wide value) {
  if constexpr (std::is_same_v<To, Half>) {
    return {rounded_to_16_bits<10>(static_cast<double>(value))};
  } else if constexpr (std::is_same_v<To, BrainHalf>) {
    return {rounded_to_16_bits<7>(static_cast<double>(value))};
  } else if constexpr (std::is_same_v<To, Bool>) {
    return {differs_from_zero(value)};
  } else if constexpr (std::is_floating_point_v<Wide> && std::is_integral_v<To>) {
    return float_to_integer<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `visit` with an element of that type, unless it has less than a byte.
template <class Visitor>
void with_type(DataType type, Visitor visit) {
  switch (type) {
    case DataType::float32: visit(float{}); break;
    case DataType::float64: visit(double{}); break;
    case DataType::float16: visit(Half{}); break;
    case DataType::bfloat16: visit(BrainHalf{}); break;
    case DataType::boolean: visit(Bool{}); break;
    case DataType::uint8: visit(uint8_t{}); break;
    case DataType::int8: visit(int8_t{}); break;
    case DataType::uint16: visit(uint16_t{}); break;
    case DataType::int16: visit(int16_t{}); break;
    case DataType::uint32: visit(uint32_t{}); break;
    case DataType::int32: visit(int32_t{}); break;
    case DataType::uint64: visit(uint64_t{}); break;
    case DataType::int64: visit(int64_t{}); break;
    default: break;
  }
}

template <class Wide>
void read_block(const std::byte* from, DataType type, Wide* block, int64_t count) {
  if (runtime::is_4_bit(type)) {
    // The low half of a byte comes first. Flipping the sign bit and subtracting it extends the sign.
    const int sign_bit = type == DataType::int4 ? 8 : 0;
    for (int64_t i = 0; i < count; ++i) {
      const int nibble = (static_cast<int>(from[i / 2]) >> (i % 2 * 4)) & 15;
      block[i] = static_cast<Wide>((nibble ^ sign_bit) - sign_bit);
    }
    return;
  }
  with_type(type, [&]<class From>(From element) {
    // Floats never go through a block of integers, so those loops are left out.
    if constexpr (std::is_floating_point_v<Wide> || !std::is_floating_point_v<decltype(widened(element))>) {
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(&element, from + i * sizeof element, sizeof element);
        block[i] = static_cast<Wide>(widened(element));
      }
    }
  });
}

template <class Wide>
void write_block(const Wide* block, std::byte* to, DataType type, int64_t count) {
  if (runtime::is_4_bit(type)) {
    const auto nibble = [&](int64_t i) { return i < count ? narrowed<uint8_t>(block[i]) & 15 : 0; };
    for (int64_t i = 0; i < count; i += 2) to[i / 2] = static_cast<std::byte>(nibble(i) | nibble(i + 1) << 4);
    return;
  }
  with_type(type, [&]<class To>(To element) {
    for (int64_t i = 0; i < count; ++i) {
      element = narrowed<To>(block[i]);
      std::memcpy(to + i * sizeof element, &element, sizeof element);
    }
  });
}

template <class Wide>
void convert_through(const std::byte* from, DataType from_type, std::byte* to, DataType to_type, int64_t count) {
  Wide block[kConvertedAtOnce];
  const size_t from_step = byte_size(from_type, kConvertedAtOnce);
  const size_t to_step = byte_size(to_type, kConvertedAtOnce);
  for (size_t index = 0; count > 0; ++index) {
    const int64_t length = std::min(count, kConvertedAtOnce);
    read_block(from + index * from_step, from_type, block, length);
    write_block(block, to + index * to_step, to_type, length);
    count -= length;
  }
}

}  // namespace

void convert(const void* from, DataType from_type, void* to, DataType to_type, int64_t count) {
  if (count <= 0 || type_bits(from_type) == 0) return;
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  const bool fits_float = type_bits(from_type) <= 16 || from_type == DataType::float32;
  const bool only_integers = !runtime::is_float(from_type) && !runtime::is_float(to_type);
  if (from_type == to_type) {
    std::memcpy(to, from, byte_size(to_type, count));
  } else if (fits_float && !only_integers) {
    // Half the bytes are twice the speed. Between integers it will not do, since those wrap where floats saturate.
    convert_through<float>(source, from_type, target, to_type, count);
  } else if (runtime::is_float(from_type)) {
    convert_through<double>(source, from_type, target, to_type, count);
  } else if (from_type == DataType::uint64) {
    convert_through<uint64_t>(source, from_type, target, to_type, count);
  } else {
    convert_through<int64_t>(source, from_type, target, to_type, count);
  }
}

}  // namespace sennet
