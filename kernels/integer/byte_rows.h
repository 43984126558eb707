#pragma once

#include "dot_product.h"

// Finds the rows of a ByteGemm, for both ways to multiply them.
namespace sennet::kernels::SENNET_ISA {

class RowCursor {
 public:
  SENNET_INLINE explicit RowCursor(const ByteGemm& call) {
    const int64_t line = call.first_row < call.line_rows ? 0 : call.first_row / call.line_rows;
    const int64_t place = call.first_row - line * call.line_rows;
    left_in_line_ = call.line_rows - place;
    offset_ = line * call.line_step + place * call.row_step;
  }

  /// Takes the next rows, of which `count` are left. If that is too few, the first stands in for the others.
  template <int kRows>
  SENNET_INLINE void take(const ByteGemm& call, int64_t count, const uint8_t* (&rows)[kRows]) {
    const uint8_t* first = call.a + offset_;
    if (count >= kRows && left_in_line_ > kRows) {
      unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA { rows[kRow] = first + kRow * call.row_step; });
      offset_ += kRows * call.row_step;
      left_in_line_ -= kRows;
    } else {
      unrolled<kRows>([&]<int kRow>() SENNET_INLINE_LAMBDA { rows[kRow] = kRow < count ? next(call) : first; });
    }
  }

 private:
  SENNET_INLINE const uint8_t* next(const ByteGemm& call) {
    const uint8_t* row = call.a + offset_;
    offset_ += call.row_step;
    if (--left_in_line_ == 0) {
      left_in_line_ = call.line_rows;
      offset_ += call.line_step - call.line_rows * call.row_step;
    }
    return row;
  }

  int64_t left_in_line_;
  int64_t offset_;
};

}  // namespace sennet::kernels::SENNET_ISA
