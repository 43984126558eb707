#include "layers/copy.h"

#include <limits>

#include "kernels/shuffles.h"
#include "layers/block_moves.h"

// Copies of one block of rows and columns. Each picks the fastest way to move it: a kernel, a move for each row, or one
// element at a time. Floats have an entry of their own, so that a model that moves nothing else links no more.
namespace sennet::runtime {
namespace {

/// Blocks that a spaced copy moves in one turn of its loop, since the loop's own steps cost as much as one move.
constexpr int64_t kCopiesPerTurn = 4;

template <int64_t kBytes>
void move_spaced(ExactMove<kBytes> move, int64_t count, const std::byte* from, int64_t from_gap, std::byte* to,
                 int64_t to_gap) {
  int64_t i = 0;
  for (; i + kCopiesPerTurn <= count; i += kCopiesPerTurn) {
    move(to + i * to_gap, from + i * from_gap);
    move(to + (i + 1) * to_gap, from + (i + 1) * from_gap);
    move(to + (i + 2) * to_gap, from + (i + 2) * from_gap);
    move(to + (i + 3) * to_gap, from + (i + 3) * from_gap);
  }
  for (; i < count; ++i) move(to + i * to_gap, from + i * from_gap);
}

template <class Move>
void move_spaced(Move move, int64_t count, const std::byte* from, int64_t from_gap, std::byte* to, int64_t to_gap) {
  for (int64_t i = 0; i < count; ++i) move(to + i * to_gap, from + i * from_gap);
}

/// Makes the long side the inner loop. A true transpose stays as it is, for its kernel.
void turn_if_narrow(int64_t& rows, int64_t& columns, Steps& from_step, Steps& to_step) {
  const bool is_transpose = from_step.row == 1 && from_step.column != 0;
  if (columns >= kCopiesPerTurn || rows <= columns || is_transpose) return;
  std::swap(rows, columns);
  std::swap(from_step.row, from_step.column);
  std::swap(to_step.row, to_step.column);
}

/// The kernels only move bits, so this serves every 4-byte type.
void copy_words(const Tile& tile, int64_t rows, int64_t columns, const float* from, Steps from_step, float* to,
                Steps to_step) {
  turn_if_narrow(rows, columns, from_step, to_step);
  if (to_step.column == 1 && (from_step.column == 0 || from_step.column == 1)) {
    tile.kernels->map({.op = Op::copy,
                       .rows = rows,
                       .columns = columns,
                       .in = {{.data = from, .row_stride = from_step.row, .splat = from_step.column == 0}},
                       .out = to,
                       .out_stride = to_step.row});
  } else if (to_step.column == 1 && from_step.row == 1) {
    tile.kernels->transpose(from, from_step.column, to, to_step.row, columns, rows);
  } else {
    constexpr int64_t kSize = sizeof(float);
    for (int64_t row = 0; row < rows; ++row) {
      move_spaced(ExactMove<kSize>{}, columns, reinterpret_cast<const std::byte*>(from + row * from_step.row),
                  from_step.column * kSize, reinterpret_cast<std::byte*>(to + row * to_step.row),
                  to_step.column * kSize);
    }
  }
}

/// Repeats an element over at least kShuffleBytes.
void fill_row(const std::byte* element, int64_t size, std::byte* to, int64_t bytes) {
  uint64_t word = 0;
  with_element_size(size, [&]<class T>(T value) {
    std::memcpy(&value, element, sizeof value);
    word = value * (UINT64_MAX / std::numeric_limits<T>::max());
  });
  const uint64_t pattern[] = {word, word};
  constexpr int64_t kBytes = sizeof pattern;
  for (int64_t at = 0; at + kBytes < bytes; at += kBytes) std::memcpy(to + at, pattern, kBytes);
  std::memcpy(to + bytes - kBytes, pattern, kBytes);
}

}  // namespace

void copy_spaced(int64_t bytes, int64_t count, const std::byte* from, int64_t from_gap, std::byte* to, int64_t to_gap) {
  SENNET_ASSERT(bytes > 0);
  with_block_move(bytes, [=](auto move) { move_spaced(move, count, from, from_gap, to, to_gap); });
}

void copy_floats(const Tile& tile, int64_t rows, int64_t columns, const float* from, Steps from_step, float* to,
                 int64_t to_stride) {
  copy_words(tile, rows, columns, from, from_step, to, {to_stride, 1});
}

void copy_block(const Tile& tile, int64_t size, int64_t rows, int64_t columns, const std::byte* from, Steps from_step,
                std::byte* to, Steps to_step) {
  SENNET_ASSERT(size == 1 || size == 2 || size == 4 || size == 8);
  if (columns <= 0) return;
  const int64_t row_bytes = columns * size;
  const bool writes_rows = to_step.column == 1;
  // The kernel's wide vectors pay from a cache line on.
  const bool suits_kernel = size == sizeof(float) && row_bytes > int64_t{kAlignment};
  if (writes_rows && from_step.column == 1 && !suits_kernel) {
    copy_spaced(row_bytes, rows, from, from_step.row * size, to, to_step.row * size);
  } else if (size == sizeof(float)) {
    copy_words(tile, rows, columns, reinterpret_cast<const float*>(from), from_step, reinterpret_cast<float*>(to),
               to_step);
  } else if (writes_rows && from_step.column == 0 && row_bytes >= kernels::kShuffleBytes) {
    for (int64_t row = 0; row < rows; ++row) {
      fill_row(from + row * from_step.row * size, size, to + row * to_step.row * size, row_bytes);
    }
  } else if (writes_rows && from_step.row == 1 && size <= 2) {
    kernels::shuffle_kernels().transpose({.element_bytes = size,
                                          .rows = columns,
                                          .columns = rows,
                                          .from = from,
                                          .from_stride = from_step.column,
                                          .to = to,
                                          .to_stride = to_step.row});
  } else {
    turn_if_narrow(rows, columns, from_step, to_step);
    for (int64_t row = 0; row < rows; ++row) {
      copy_spaced(size, columns, from + row * from_step.row * size, from_step.column * size,
                  to + row * to_step.row * size, to_step.column * size);
    }
  }
}

void copy_adjacent(Prepare& prepare, int64_t bytes, Place from, int64_t from_byte, Place to, int64_t to_byte) {
  const auto body = [=](const Tile& tile, int64_t begin, int64_t end) {
    std::memmove(to.in(tile) + to_byte + begin, from.in(tile) + from_byte + begin, end - begin);
  };
  prepare.ranges(bytes, kCopiedByteWork, body, kAlignment);
}

void copy_bytes(Prepare& prepare) {
  const Operand& values = prepare.input(kOnlyInput);
  const auto bytes = static_cast<int64_t>(byte_size(values.type, values.shape.count()));
  copy_adjacent(prepare, bytes, kFirstInput, 0, kFirstOutput, 0);
}

}  // namespace sennet::runtime
