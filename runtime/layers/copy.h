#pragma once

#include "layers/prepare.h"

namespace sennet::runtime {

/// An input, an output, a part of the layer's scratch, or a single zero of any type.
struct Place {
  enum Kind : uint8_t { input, output, scratch, zero };
  Kind kind;
  size_t index;  ///< For scratch, its offset.

  template <class T = std::byte>
  T* in(const Tile& t) const {
    static constexpr uint64_t kZero = 0;
    if (kind == zero) return reinterpret_cast<T*>(const_cast<uint64_t*>(&kZero));
    const int i = static_cast<int>(index);
    return kind == input ? const_cast<T*>(t.in<T>(i)) : kind == output ? t.out<T>(i) : t.scratch<T>(index);
  }
};
inline constexpr Place kFirstInput = {Place::input, 0}, kFirstOutput = {Place::output, 0};

/// Elements of a Place, from `offset` on.
struct Strided {
  Place place;
  Shape strides;
  int64_t offset = 0;
};

/// In elements.
struct Steps {
  int64_t row, column;
};
/// Copies a block of elements of `size` bytes.
void copy_block(const Tile& t, int64_t size, int64_t rows, int64_t columns, const std::byte* from, Steps from_step,
                std::byte* to, Steps to_step);
inline void copy_floats(const Tile& t, int64_t rows, int64_t columns, const float* from, Steps from_step, float* to,
                        int64_t to_stride) {
  copy_block(t, sizeof(float), rows, columns, reinterpret_cast<const std::byte*>(from), from_step,
             reinterpret_cast<std::byte*>(to), {to_stride, 1});
}

/// Adds a phase that copies a tensor of that shape. Source strides may be 0 or negative.
void copy_strided(Prepare& c, const Shape& shape, int64_t element_size, const Strided& from, const Strided& to);
/// Adds a phase that copies the bytes of input 0 to output 0.
void copy_bytes(Prepare& c);

/// For each output index along an axis, the input index, or -1 for the fill value. Null leaves the axis as it is.
struct IndexMaps {
  const int32_t* axes[kMaxRank] = {};
};

/// Adds a phase that fills output 0 from input 0 through `maps`. `fill` holds the bytes of the fill value.
void copy_mapped(Prepare& c, const IndexMaps& maps, uint64_t fill = 0);

/// The index inside [0, size) that padding puts at `index`, or -1 for the constant.
int64_t padded_index(int64_t index, int64_t size, PadMode mode);

}  // namespace sennet::runtime
