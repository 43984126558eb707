#pragma once

#include "layers/prepare.h"

// The copies behind every layer that only moves elements. They move bits, so one copy serves all types of a size.
// A strided copy follows a fixed step on each axis, and a mapped copy follows a table of indices.
namespace sennet::runtime {

/// The work of copying one byte: a quarter of a float's.
inline constexpr int64_t kCopiedByteWork = kElementWork / 4;
/// The work of moving a short block on its own, beside that of its bytes.
inline constexpr int64_t kMovedBlockWork = kScalarWork / 2;

/// An input, an output, a part of the layer's scratch, or a single zero of any type. A phase holds this in place of a
/// pointer, since the address is known only when it runs.
struct Place {
  enum Kind : uint8_t { input, output, scratch, zero };
  Kind kind;
  size_t index;  ///< For scratch, its offset.

  /// Only outputs and scratch may be written.
  template <class T = std::byte>
  T* in(const Tile& tile) const {
    static constexpr uint64_t kZero = 0;
    if (kind == zero) return reinterpret_cast<T*>(const_cast<uint64_t*>(&kZero));
    if (kind == input) return const_cast<T*>(tile.in<T>(static_cast<int>(index)));
    if (kind == output) return tile.out<T>(static_cast<int>(index));
    return tile.scratch<T>(index);
  }
};

inline constexpr Place kFirstInput = {Place::input, 0};
inline constexpr Place kFirstOutput = {Place::output, 0};

/// Elements of a Place, from `offset` on. Strides and the offset count elements.
struct Strided {
  Place place;
  Shape strides;
  int64_t offset = 0;
};

/// Elements from one row of a block to the next, and from one column to the next.
struct Steps {
  int64_t row;
  int64_t column;
};

/// Copies a block of elements of `size` bytes: 1, 2, 4 or 8.
void copy_block(const Tile& tile, int64_t size, int64_t rows, int64_t columns, const std::byte* from, Steps from_step,
                std::byte* to, Steps to_step);
void copy_floats(const Tile& tile, int64_t rows, int64_t columns, const float* from, Steps from_step, float* to,
                 int64_t to_stride);
/// Copies `count` runs of `bytes` each, which start a gap of bytes apart.
void copy_spaced(int64_t bytes, int64_t count, const std::byte* from, int64_t from_gap, std::byte* to, int64_t to_gap);

/// Adds a phase that copies adjacent bytes.
void copy_adjacent(Prepare& prepare, int64_t bytes, Place from, int64_t from_byte, Place to, int64_t to_byte);
/// Adds a phase that copies a tensor of that shape. Source strides may be 0 or negative.
void copy_strided(Prepare& prepare, const Shape& shape, int64_t element_size, const Strided& from, const Strided& to);
/// Adds a phase that copies the bytes of the first input to the first output.
void copy_bytes(Prepare& prepare);

/// In an index map, stands for the fill value.
inline constexpr int32_t kFillIndex = -1;

/// For each output index along an axis, the input index or kFillIndex. Null leaves the axis as it is.
struct IndexMaps {
  const int32_t* axes[kMaxRank] = {};
};

/// Adds a phase that fills the first output from the first input through `maps`, which must last as long as the phase.
/// `fill` holds the bytes of the fill value.
void copy_mapped(Prepare& prepare, const IndexMaps& maps, uint64_t fill = 0);

/// The index inside [0, size) that padding puts at `index`, or kFillIndex for the constant.
int64_t padded_index(int64_t index, int64_t size, PadMode mode);

}  // namespace sennet::runtime
