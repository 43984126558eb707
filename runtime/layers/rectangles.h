#pragma once

#include "core/memory.h"
#include "layers/split.h"

// A layer that works on rows must also pause within one that is very long. So its tiles are ranges of elements, which
// end with a row unless a row is too long for a tile.
namespace sennet::runtime {

/// The step for a Split of elements that each take this work.
inline int64_t tile_step_for_rows(int64_t row_length, int64_t element_work) {
  return capped_product({row_length, element_work}) > TileWork::kLeast ? int64_t{kAlignment} : row_length;
}

/// Covers the elements [begin, end) with calls of visit(first row, rows, first column, columns): whole rows, or a part
/// of one. No call takes rows of two sheets, if those have `sheet_rows` each.
template <class Visitor>
void for_each_rectangle(int64_t begin, int64_t end, int64_t row_length, int64_t sheet_rows, Visitor visit) {
  while (begin < end) {
    const int64_t row = begin / row_length;
    const int64_t column = begin % row_length;
    const int64_t columns = std::min(row_length - column, end - begin);
    const int64_t rows = columns < row_length ? 1 : std::min((end - begin) / columns, sheet_rows - row % sheet_rows);
    visit(row, rows, column, columns);
    begin += rows * columns;
  }
}

template <class Visitor>
void for_each_rectangle(int64_t begin, int64_t end, int64_t row_length, Visitor visit) {
  for_each_rectangle(begin, end, row_length, INT64_MAX, visit);
}

}  // namespace sennet::runtime
