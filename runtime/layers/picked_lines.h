#pragma once

#include "kernels/shuffles.h"
#include "layers/copy.h"

// Many copies fill line after line of the target in the same way: each block of a line comes from its own place in a
// line of the source. Where blocks are short, a table can turn that into shuffles. It says which few loads of 16 bytes
// hold the bytes of each 16 of the target. That one idea serves few-channel transposes, channel shuffles, strided
// slices, tiling, resizing to the nearest element and gathering along the channels, for elements of any size.
namespace sennet::runtime {

struct PickedLines {
  /// The most loads for one vector that can still beat a move for each block.
  static constexpr int64_t kMostWindows = 8;

  /// Block i of a line comes from indices[i] times `index_bytes` into the source's line.
  const int32_t* indices;
  int64_t blocks;
  int64_t index_bytes;
  int64_t block_bytes;
  /// Bytes from one line to the next.
  int64_t from_step;
  int64_t to_step;

  /// One pass over the table fills this many lines.
  int64_t group = 0;
  int64_t windows_per_vector = 0;
  /// Null where blocks move one by one.
  const kernels::ShuffleWindow* table = nullptr;

  int64_t line_bytes() const { return blocks * block_bytes; }
  /// The loads for one vector up to which shuffles beat moving blocks of this size.
  int64_t worthwhile_windows() const;

  /// Returns how many entries the table needs, or 0 if shuffles do not pay. Of `lines` in all, a call of copy() gets up
  /// to `lines_at_once`. Shuffles also read what lies between the blocks, so all of that must be the source's own.
  int64_t plan_shuffle(int64_t lines, int64_t lines_at_once, int64_t most_windows);
  /// Fills the table that has been planned, and uses it from here on.
  void write_shuffle(kernels::ShuffleWindow* memory);
  /// Both of these, with a table that lasts as long as the phases. Returns whether it shuffles.
  bool add_shuffle(Prepare& prepare, int64_t lines, int64_t lines_at_once, int64_t most_windows);

  int64_t block_work() const;
  void copy(const std::byte* from, std::byte* to, int64_t lines) const;
  /// Only the blocks [begin, end) of each line.
  void copy_blocks(const std::byte* from, std::byte* to, int64_t lines, int64_t begin, int64_t end) const;
};

}  // namespace sennet::runtime
