#include "element_loop.h"
#include "kernel_set.h"
#include "narrow.h"

// Conversions between types. Each type has loops to and from one or two of int32, int64 and float32, and other pairs
// take several of those, a block at a time. So the code grows with the number of types, and not with that of pairs.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// Of the block that waits between two loops. Two of them take 4 KB of the stack.
constexpr int64_t kBytesOnTheWay = 2048;

#define SENNET_CONVERSION(From, To, formula) loop_of<To, From>([](From x) SENNET_INLINE_LAMBDA { return formula; })

/// C++ leaves a float outside the integer's range undefined. Here it saturates, and NaN gives 0.
template <class Integer, class Float>
SENNET_INLINE Integer saturated(Float x) {
  constexpr Integer kLowest = std::numeric_limits<Integer>::min();
  constexpr Float kEnd = -static_cast<Float>(kLowest);
  const Float raised = x < -kEnd ? -kEnd : x;
  const auto inside = static_cast<Integer>(raised < kEnd ? raised : 0);
  return x >= kEnd ? ~kLowest : inside;
}

/// Rounds to nearest even.
SENNET_INLINE uint32_t bfloat16_of(float x) {
  constexpr uint32_t kQuietNan = 0x7fc00000;
  const auto bits = same_bits<uint32_t>(x);
  const bool is_zero = kReadsDenormalsAsZero && (bits & 0x7f800000) == 0;
  const uint32_t rounded = is_zero ? bits & 0x80000000 : bits + 0x7fff + (bits >> 16 & 1);
  return (x <= kInfinity ? rounded : kQuietNan) >> 16;
}

void widen_halves(int steps, std::byte* out, const std::byte* halves, const std::byte*, const std::byte*) {
  for (int i = 0; i < steps * kStepElements; i += kLanes) {
    store(reinterpret_cast<float*>(out) + i, widen(reinterpret_cast<const Half*>(halves) + i));
  }
}

void narrow_to_halves(int steps, std::byte* out, const std::byte* floats, const std::byte*, const std::byte*) {
  for (int i = 0; i < steps * kStepElements; i += kLanes) {
    const Vec x = load(reinterpret_cast<const float*>(floats) + i);
    narrow(reinterpret_cast<Half*>(out) + i, xsimd::select(x <= Vec(kInfinity), x, Vec(kNan)));
  }
}

/// One loop of a conversion, and the type that it gives.
struct Leg {
  Loop loop;
  Element to;
};

bool is_integer(Element type) {
  return (type >= Element::uint8 && type <= Element::int64) || type == Element::uint32 || type == Element::uint64;
}

Leg leg_from_int32(Element to) {
  if (to == Element::boolean) return {SENNET_CONVERSION(int32_t, uint8_t, x != 0), to};
  if (to == Element::float64) return {SENNET_CONVERSION(int32_t, double, x), to};
  if (!is_integer(to)) return {SENNET_CONVERSION(int32_t, float, x), Element::float32};
  if (size_of(to) == 1) return {SENNET_CONVERSION(int32_t, uint8_t, x), to};
  if (size_of(to) == 2) return {SENNET_CONVERSION(int32_t, uint16_t, x), to};
  return {SENNET_CONVERSION(int32_t, int64_t, x), to};
}

Leg leg_from_int64(Element to) {
  if (to == Element::boolean) return {SENNET_CONVERSION(int64_t, uint8_t, x != 0), to};
  if (to == Element::float64) return {SENNET_CONVERSION(int64_t, double, x), to};
  if (!is_integer(to)) return {SENNET_CONVERSION(int64_t, float, x), Element::float32};
  return {SENNET_CONVERSION(int64_t, int32_t, x), Element::int32};
}

Leg leg_from_float(Element to) {
  switch (to) {
    // By the bits, since a run's floating-point mode compares a denormal as 0.
    case Element::boolean: return {SENNET_CONVERSION(uint32_t, uint8_t, x << 1 != 0), to};
    case Element::uint8: return {SENNET_CONVERSION(float, uint8_t, saturated<int32_t>(x)), to};  // For pixels.
    case Element::float16: return {narrow_to_halves, to};
    case Element::bfloat16: return {SENNET_CONVERSION(float, uint16_t, bfloat16_of(x)), to};
    case Element::float64: return {SENNET_CONVERSION(float, double, x), to};
    case Element::int64: return {SENNET_CONVERSION(float, int64_t, saturated<int64_t>(x)), to};
    default: return {SENNET_CONVERSION(float, int32_t, saturated<int32_t>(x)), Element::int32};
  }
}

Leg leg_from_double(Element to) {
  if (to == Element::float32) return {SENNET_CONVERSION(double, float, x), to};
  if (to == Element::int64) return {SENNET_CONVERSION(double, int64_t, saturated<int64_t>(x)), to};
  return {SENNET_CONVERSION(double, int32_t, saturated<int32_t>(x)), Element::int32};
}

Leg first_leg(Element from, Element to) {
  using enum Element;
  // Pixels and masks are common enough for loops of their own.
  if (from == uint8 && to == float32) return {SENNET_CONVERSION(uint8_t, float, x), to};
  if (from == boolean && to == float32) return {SENNET_CONVERSION(uint8_t, float, x != 0 ? 1.0f : 0.0f), to};
  if (size_of(from) == 1 && size_of(to) == 1) return {SENNET_CONVERSION(uint8_t, uint8_t, x != 0), to};
  switch (from) {
    case boolean: return {SENNET_CONVERSION(uint8_t, int32_t, x != 0), int32};
    case uint8: return {SENNET_CONVERSION(uint8_t, int32_t, x), int32};
    case int8: return {SENNET_CONVERSION(int8_t, int32_t, x), int32};
    case uint16: return {SENNET_CONVERSION(uint16_t, int32_t, x), int32};
    case int16: return {SENNET_CONVERSION(int16_t, int32_t, x), int32};
    case uint32: return {SENNET_CONVERSION(uint32_t, int64_t, x), int64};
    case int32: return leg_from_int32(to);
    case float16: return {widen_halves, float32};
    case bfloat16: return {SENNET_CONVERSION(uint16_t, uint32_t, uint32_t{x} << 16), float32};
    case float32: return leg_from_float(to);
    case float64: return leg_from_double(to);
    default: return leg_from_int64(to);
  }
}

#undef SENNET_CONVERSION

/// Integers wrap, so a change of sign alone keeps their bits.
bool has_same_bits(Element from, Element to) {
  return from == to || (is_integer(from) && is_integer(to) && size_of(from) == size_of(to));
}

}  // namespace

void convert(const Convert& call) {
  SENNET_ASSERT(call.count >= 0);
  const int from_size = size_of(call.from_type);
  const int to_size = size_of(call.to_type);
  if (has_same_bits(call.from_type, call.to_type)) {
    if (call.count > 0) std::memcpy(call.to, call.from, call.count * to_size);
    return;
  }

  // The longest ways are like that from int8 through int32 and float32 to float16.
  constexpr int kMostLegs = 3;
  Loop loops[kMostLegs];
  int sizes[kMostLegs + 1] = {from_size};
  int legs = 0;
  for (Element type = call.from_type; !has_same_bits(type, call.to_type); ++legs) {
    SENNET_ASSERT(legs < kMostLegs);
    const Leg leg = first_leg(type, call.to_type);
    type = leg.to;
    loops[legs] = leg.loop;
    sizes[legs + 1] = size_of(type);
  }

  alignas(kStepElements) std::byte blocks[kMostLegs - 1][kBytesOnTheWay];
  // No later block has wider elements than the first.
  const int64_t at_once = legs <= 1 ? call.count : kBytesOnTheWay / sizes[1];
  for (int64_t first = 0; first < call.count; first += at_once) {
    const std::byte* from = static_cast<const std::byte*>(call.from) + first * from_size;
    for (int leg = 0; leg < legs; ++leg) {
      std::byte* to = leg + 1 == legs ? static_cast<std::byte*>(call.to) + first * to_size : blocks[leg];
      run_loop(loops[leg], least(at_once, call.count - first), {{from, sizes[leg]}}, to, sizes[leg + 1]);
      from = to;
    }
  }
}

}  // namespace sennet::kernels::SENNET_ISA
