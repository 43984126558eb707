#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/data_type.h"

// Elements go through a block of the widest type of their kind, so the code grows with the number of types and not
// with the number of pairs.
namespace sennet {
namespace {

constexpr int64_t kBlock = 256;

template <class To, class From>
To bits_as(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

struct Half {
  uint16_t bits;
};
struct BrainHalf {
  uint16_t bits;
};
struct Bool {
  uint8_t byte;
};

float widened(Half h) {
  const uint32_t size = h.bits & 0x7fffu, sign = (h.bits & 0x8000u) << 16;
  const uint32_t denormal = bits_as<uint32_t>(static_cast<float>(size) * 0x1p-24f);
  const uint32_t normal = (size << 13) + (size >= 0x7c00 ? 0x70000000u : 0x38000000u);
  return bits_as<float>(sign | (size < 0x400 ? denormal : normal));
}
float widened(BrainHalf h) { return bits_as<float>(uint32_t{h.bits} << 16); }
uint8_t widened(Bool b) { return b.byte != 0; }
template <class T>
T widened(T value) {
  return value;
}

/// Rounds once, to nearest even, to a 16-bit float with that many mantissa bits.
template <int kMantissa>
uint16_t rounded_to_16_bits(double value) {
  constexpr int kBias = (1 << (14 - kMantissa)) - 1;
  constexpr uint64_t kInfinity = 0x7fff >> kMantissa << kMantissa;
  const auto bits = bits_as<uint64_t>(value);
  const uint64_t sign = bits >> 63 << 15;
  if (std::isnan(value)) return static_cast<uint16_t>(kInfinity | 1 << (kMantissa - 1));
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + kBias;
  const int dropped = std::min(52 - kMantissa + std::max(1 - exponent, 0), 63);
  const uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{1} << 52;
  const uint64_t kept = (mantissa + (uint64_t{1} << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
  return static_cast<uint16_t>(sign | std::min(kept + (uint64_t(std::max(exponent - 1, 0)) << kMantissa), kInfinity));
}

// By their bits, since a run's floating-point mode compares a denormal as 0.
bool differs_from_zero(float value) { return bits_as<uint32_t>(value) << 1 != 0; }
bool differs_from_zero(double value) { return bits_as<uint64_t>(value) << 1 != 0; }
template <class Integer>
bool differs_from_zero(Integer value) {
  return value != 0;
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
    using Saturated = std::conditional_t<sizeof(To) < 4, int32_t, To>;
    constexpr Saturated kLow = std::numeric_limits<Saturated>::min(), kHigh = std::numeric_limits<Saturated>::max();
    if (value >= static_cast<Wide>(kHigh)) return static_cast<To>(kHigh);
    return static_cast<To>(value > static_cast<Wide>(kLow) ? static_cast<Saturated>(value) : value < 0 ? kLow : 0);
  } else {
    return static_cast<To>(value);
  }
}

template <class Visitor>
void with_type(DataType type, Visitor visit) {
  switch (type) {
    case DataType::float32: return visit(float{});
    case DataType::float64: return visit(double{});
    case DataType::float16: return visit(Half{});
    case DataType::bfloat16: return visit(BrainHalf{});
    case DataType::boolean: return visit(Bool{});
    case DataType::uint8: return visit(uint8_t{});
    case DataType::int8: return visit(int8_t{});
    case DataType::uint16: return visit(uint16_t{});
    case DataType::int16: return visit(int16_t{});
    case DataType::uint32: return visit(uint32_t{});
    case DataType::int32: return visit(int32_t{});
    case DataType::uint64: return visit(uint64_t{});
    case DataType::int64: return visit(int64_t{});
    default: return;
  }
}

template <class Wide>
void read_block(const std::byte* from, DataType type, Wide* block, int64_t count) {
  if (runtime::is_4_bit(type)) {
    const int sign = type == DataType::int4 ? 8 : 0;
    for (int64_t i = 0; i < count; ++i) {
      block[i] = static_cast<Wide>(((static_cast<int>(from[i / 2]) >> i % 2 * 4 & 15) ^ sign) - sign);
    }
  }
  with_type(type, [&]<class From>(From element) {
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
  Wide block[kBlock];
  const size_t from_step = byte_size(from_type, kBlock), to_step = byte_size(to_type, kBlock);
  for (size_t i = 0; count > 0; count -= kBlock, ++i) {
    read_block(from + i * from_step, from_type, block, std::min(count, kBlock));
    write_block(block, to + i * to_step, to_type, std::min(count, kBlock));
  }
}

}  // namespace

void convert(const void* from, DataType from_type, void* to, DataType to_type, int64_t count) {
  if (count <= 0 || type_bits(from_type) == 0) return;
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  if (from_type == to_type) {
    std::memcpy(to, from, byte_size(to_type, count));
  } else if (type_bits(from_type) <= 16 || from_type == DataType::float32) {
    // A float holds these exactly, and half the bytes are twice the speed.
    const bool wraps = !runtime::is_float(from_type) && !runtime::is_float(to_type);
    (wraps ? convert_through<int64_t> : convert_through<float>)(source, from_type, target, to_type, count);
  } else if (runtime::is_float(from_type)) {
    convert_through<double>(source, from_type, target, to_type, count);
  } else if (from_type == DataType::uint64) {
    convert_through<uint64_t>(source, from_type, target, to_type, count);
  } else {
    convert_through<int64_t>(source, from_type, target, to_type, count);
  }
}

}  // namespace sennet
