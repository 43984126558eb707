#pragma once

#include "kernels/thin_product.h"
#include "layers/copy.h"

// MatMul and Attention read stacks of matrices where they lie. An AxisOrder stands in for a Transpose before the layer,
// and a stride of 0 for a broadcast, so neither costs a copy.
namespace sennet::runtime {

/// With `keeps_last`, the last axis must stay last, since the kernel needs the elements of a row side by side.
bool check_axis_order(const AxisOrder& order, bool keeps_last);

/// Sizes or strides of a tensor, as those of the operand.
template <class List>
List in_axis_order(const List& list, const AxisOrder& order) {
  List result = list;
  for (int i = 0; i < order.rank; ++i) result[i] = list[static_cast<int>(order.order[i])];
  return result;
}

/// The shape of an operand, whose tensor must have the order's rank, or without an order at least `least_rank`.
Dims infer_ordered_input(Infer& infer, int input, const AxisOrder& order, int least_rank);

/// All axes but the last two.
inline Dims stack_axes(const Dims& matrices) { return Dims().append(matrices, 0, matrices.rank() - 2); }
/// The first axes of `shape`, as many as a stack of matrices of that rank has.
Shape stack_axes(const Shape& shape, int rank);

/// A stack of matrices inside a tensor, broadcast over a product's leading axes.
struct Matrices {
  /// The product's leading axes, and this tensor's strides along them.
  Shape batch;
  Shape strides;
  int64_t rows;
  int64_t columns;
  /// 0 along an axis of size 1.
  Steps steps;

  /// A vector counts as a row, or with `vector_is_column` as a column.
  Matrices(const Operand& tensor, const AxisOrder& order, const Shape& batch_shape, bool vector_is_column = false);

  /// In elements. `matrix` counts through the batch.
  int64_t offset(int64_t matrix, int64_t row = 0, int64_t column = 0) const {
    int64_t at = row * steps.row + column * steps.column;
    for (int axis = batch.rank() - 1; axis >= 0; --axis) {
      at += matrix % batch[axis] * strides[axis];
      matrix /= batch[axis];
    }
    return at;
  }

  Matrices transposed() const {
    Matrices result = *this;
    std::swap(result.rows, result.columns);
    std::swap(result.steps.row, result.steps.column);
    return result;
  }

  /// Whether the elements of its rows, or those of its columns, are adjacent.
  bool suits_thin_product() const { return steps.row <= 1 || steps.column <= 1; }
  /// A product that has `depth` rows of `width` columns for its right side. The caller fills in the rest.
  kernels::ThinProduct thin_product(const float* first, int64_t depth, int64_t width) const {
    SENNET_ASSERT(suits_thin_product() && depth <= rows && width <= columns);
    const bool is_transposed = steps.column > 1;
    return {.columns = width,
            .depth = depth,
            .b = first,
            .b_stride = is_transposed ? steps.column : steps.row,
            .b_is_transposed = is_transposed};
  }

  /// Copies `depth` rows of `width` columns into panels. The lanes beyond `width` keep what they held: no result comes
  /// from them.
  void pack(const Tile& tile, const float* first, int64_t depth, int64_t width, float* panels) const;
};

}  // namespace sennet::runtime
