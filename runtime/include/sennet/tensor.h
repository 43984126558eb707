#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>

#include "sennet/export.h"
#include "sennet/language.h"

// Element types, shapes and views. Nothing here owns memory.
namespace sennet {

/// Element types, numbered as in ONNX. A bool is one byte, 0 or 1. The 4-bit types hold two elements a byte, the
/// first in the low half.
enum class DataType : int32_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
  uint4 = 21,
  int4 = 22,
};

/// NumPy's name for the type ("float32", "bool"), or "undefined".
SENNET_API const char* type_name(DataType type);
/// 0 for a number that is not a DataType.
SENNET_API int type_bits(DataType type);
/// The bytes that `count` elements take.
SENNET_API size_t byte_size(DataType type, int64_t count);
/// Converts `count` elements as ONNX's Cast does. Floats saturate on their way to 32-bit and 64-bit integers, NaN
/// becomes 0, and narrower integers wrap. The two buffers must not overlap.
SENNET_API void convert(const void* from, DataType from_type, void* to, DataType to_type, int64_t count);

/// The DataType of a C++ number type.
template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DataType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8);
    return sizeof(T) == 4 ? DataType::float32 : DataType::float64;
  } else {
    static_assert(std::is_integral_v<T>, "tensors hold numbers");
    constexpr bool kSigned = std::is_signed_v<T>;
    if (sizeof(T) == 1) return kSigned ? DataType::int8 : DataType::uint8;
    if (sizeof(T) == 2) return kSigned ? DataType::int16 : DataType::uint16;
    if (sizeof(T) == 4) return kSigned ? DataType::int32 : DataType::uint32;
    return kSigned ? DataType::int64 : DataType::uint64;
  }
}

inline constexpr int kMaxRank = 8;
/// In a model's description of its tensors: a size that is only known once there are inputs.
inline constexpr int64_t kDynamic = -1;

/// Up to kMaxRank sizes, outermost first. The default is a scalar.
class Shape {
 public:
  constexpr Shape() = default;
  /// More than kMaxRank sizes give a shape that every call refuses.
  constexpr explicit Shape(std::span<const int64_t> sizes) {
    for (const int64_t size : sizes) push_back(size);
  }
  constexpr Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}

  constexpr int rank() const { return rank_; }
  /// `axis` must be from 0 to rank() - 1.
  constexpr int64_t operator[](int axis) const { return sizes_[axis]; }
  constexpr int64_t& operator[](int axis) { return sizes_[axis]; }
  constexpr const int64_t* begin() const { return sizes_; }
  constexpr const int64_t* end() const { return sizes_ + rank_; }
  /// One more than kMaxRank gives a shape that every call refuses.
  constexpr void push_back(int64_t size) {
    if (rank_ < kMaxRank) {
      sizes_[rank_++] = size;
    } else {
      sizes_[0] = INT64_MIN;
    }
  }

  /// The number of elements, or -1 if a size is negative or the sizes other than 0 multiply to more than 2^48.
  SENNET_API int64_t count() const;

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (int axis = 0; axis < a.rank_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  int64_t sizes_[kMaxRank] = {};
  int32_t rank_ = 0;
};

/// Dense row-major elements in memory that someone else owns. They need no alignment and no padding.
struct TensorView {
  const void* data = nullptr;
  DataType type = DataType::undefined;
  Shape shape;

  TensorView() = default;
  TensorView(const void* elements, DataType element_type, const Shape& sizes)
      : data(elements), type(element_type), shape(sizes) {}
  template <class T>
  TensorView(const T* elements, const Shape& sizes) : data(elements), type(data_type_of<T>()), shape(sizes) {}

  /// False for the view that stands for "no such tensor".
  explicit operator bool() const { return type != DataType::undefined; }
  size_t bytes() const { return byte_size(type, shape.count()); }

  /// The elements, or nothing if they are not of type T.
  template <class T>
  std::span<const T> as() const {
    if (type != data_type_of<T>() || shape.count() < 0) return {};
    return {static_cast<const T*>(data), static_cast<size_t>(shape.count())};
  }
};

}  // namespace sennet
