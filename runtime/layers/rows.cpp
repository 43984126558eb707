#include "layers/rows.h"

namespace sennet::runtime {

bool rows_of_broadcast(const Prepare&, RowRule& rule) {
  rule.first_aligned = 0;
  return true;
}

bool rows_of_concat(const Prepare& prepare, RowRule& rule) {
  rule.first_aligned = 0;
  return Prepare::wrapped(prepare.layer.as<AxisParams>().axis, prepare.out().rank()) > 1;
}

/// Only between channels first and channels last.
bool rows_of_transpose(const Prepare& prepare, RowRule& rule) {
  const std::span<const int64_t> order = prepare.layer.params;
  const bool moves_channels_first = order[2] == 1 && order[1] == std::ssize(order) - 1;
  (moves_channels_first ? rule.out_axis : rule.in_axis) = 2;
  return order[0] == 0 && order[rule.out_axis] == rule.in_axis;
}

bool rows_of_depth_to_space(const Prepare& prepare, RowRule& rule) {
  const auto params = prepare.layer.as<DepthToSpaceParams>();
  rule.out_axis = params.planar_output ? 2 : 1;
  rule.scale = params.block;
  return true;
}

bool rows_of_window(const Window& window, Sliding geometry, PadMode pad_mode, RowRule& rule) {
  const SlidingAxis& axis = geometry.axis_of(window, 0);
  rule.stride = axis.stride;
  rule.reach = axis.reach();
  rule.before = axis.before;
  rule.after = axis.after;
  // A band has only the rows under its windows. So each window must lie on some row, and on those that it mirrors.
  const int64_t padding = std::max(axis.before, axis.after);
  if (pad_mode == PadMode::constant) return padding < rule.reach;
  return pad_mode != PadMode::wrap && 2 * padding < rule.reach;
}

}  // namespace sennet::runtime
