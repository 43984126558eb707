#include "layers/matrices.h"

// Turns an operand's shape and AxisOrder into strides. As in NumPy, shapes line up at their last axes, and an axis that
// an operand lacks has size 1.
namespace sennet::runtime {

bool check_axis_order(const AxisOrder& order, bool keeps_last) {
  if (order.rank == 0) return true;
  if (!in_range(order.rank, 2, kMaxRank)) return false;
  const int64_t last = order.rank - 1;
  return is_permutation({order.order, static_cast<size_t>(order.rank)}) && (!keeps_last || order.order[last] == last);
}

Dims infer_ordered_input(Infer& infer, int input, const AxisOrder& order, int least_rank) {
  const int rank = static_cast<int>(order.rank);
  if (rank == 0) return infer.in(input, least_rank, kMaxRank);
  return in_axis_order(infer.in(input, rank, rank), order);
}

Shape stack_axes(const Shape& shape, int rank) {
  const int count = std::max(rank - 2, 0);
  SENNET_ASSERT(count <= shape.rank());
  return Shape(std::span(shape.begin(), static_cast<size_t>(count)));
}

Matrices::Matrices(const Operand& tensor, const AxisOrder& order, const Shape& batch_shape, bool vector_is_column)
    : batch(batch_shape) {
  const Shape shape = in_axis_order(tensor.shape, order);
  const Shape own_strides = in_axis_order(strides_of(tensor), order);
  const auto size = [&](int axis) { return axis < 0 ? 1 : shape[axis]; };
  const auto stride = [&](int axis) { return size(axis) == 1 ? 0 : own_strides[axis]; };

  const int row_axis = shape.rank() - 2;
  const int column_axis = shape.rank() - 1;
  for (int axis = row_axis - batch.rank(); axis < row_axis; ++axis) strides.push_back(stride(axis));
  rows = size(row_axis);
  columns = size(column_axis);
  steps = {stride(row_axis), stride(column_axis)};
  if (vector_is_column && shape.rank() == 1) *this = transposed();
}

void Matrices::pack(const Tile& tile, const float* first, int64_t depth, int64_t width, float* panels) const {
  using kernels::kPanel;
  SENNET_ASSERT(depth <= rows && width <= columns);
  for (int64_t column = 0; column < width; column += kPanel) {
    const int64_t lanes = std::min<int64_t>(kPanel, width - column);
    copy_floats(tile, depth, lanes, first + column * steps.column, steps, panels + column * depth, kPanel);
  }
}

}  // namespace sennet::runtime
