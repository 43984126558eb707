#include "passes/shared/phases.h"

#include "layers/window.h"
#include "passes/shared/patterns.h"

namespace sennet::importer {
namespace {

/// The axes of channels come before those of the taps.
constexpr int kFirstAxisOfTaps = 2;

/// Empty if the axis is dilated, or only a run knows its cropping.
std::optional<PhasedAxis> phased_axis(const Node& layer, const Shape& weights, int axis) {
  const auto params = layer.as<ConvParams>();
  const WindowAxis& along = params.window.axes[axis];
  const int64_t taps = weights[kFirstAxisOfTaps + axis];
  const int64_t extra = params.output_padding[axis];
  if (along.dilation != 1 || extra >= along.stride) return std::nullopt;
  if (params.output_size[axis] == 0 && params.window.auto_pad == AutoPad::none) {
    return PhasedAxis{.taps = taps, .stride = along.stride, .front = along.before, .back = along.after - extra};
  }
  const Dim reached = (layer.in(ProductInput::kValues).size(1 + axis) - 1) * along.stride + taps;
  const Dim cropped = reached + extra - layer.out().size(1 + axis);
  if (!cropped.known() || cropped.factor < 0) return std::nullopt;
  const int64_t front = padding_before(params.window.auto_pad, cropped.factor);
  return PhasedAxis{.taps = taps, .stride = along.stride, .front = front, .back = cropped.factor - extra - front};
}

}  // namespace

std::vector<PhasedAxis> phased_axes(const Node& layer, const Shape& weights) {
  if (!layer.in(ProductInput::kValues).has_rank() || weights.rank() > kImageRank) return {};
  std::vector<PhasedAxis> axes;
  for (int index = 0; index < weights.rank() - kFirstAxisOfTaps; ++index) {
    const std::optional<PhasedAxis> axis = phased_axis(layer, weights, index);
    // Fewer taps than phases would be mostly zeros, and DepthToSpace has one block for both axes.
    if (!axis || axis->taps < axis->stride || axis->front + axis->back > axis->taps) return {};
    if (index > 0 && axis->stride != axes.front().stride) return {};
    axes.push_back(*axis);
  }
  return axes;
}

Window window_of_phases(std::span<const PhasedAxis> axes) {
  Window window = {.rank = std::ssize(axes)};
  for (size_t axis = 0; axis < axes.size(); ++axis) window.axes[axis] = axes[axis].window();
  return window;
}

Expr weights_by_phase(Expr weights, std::span<const PhasedAxis> axes) {
  Graph& graph = weights.graph();
  const Dim inputs = weights.size(0);
  std::vector<int64_t> filling(kFirstAxisOfTaps);
  Dims parted = {inputs, weights.size(1)};
  Dims joined = {weights.size(1), inputs};
  Axes order;
  for (const PhasedAxis& axis : axes) {
    filling.push_back(axis.phase_taps() * axis.stride - axis.taps);
    parted.append({axis.phase_taps(), axis.stride});
    order.push_back(parted.rank() - 1);
    joined[0] = joined[0] * axis.stride;
    joined.push_back(axis.phase_taps());
  }
  order.insert(order.end(), {1, 0});
  const std::vector<int64_t> nothing(filling.size());
  weights = pad(weights, graph.ints(nothing), graph.ints(filling), graph.absent(), PadMode::constant, graph.absent());
  weights = try_reshape(weights, parted);
  for (int axis = kFirstAxisOfTaps; axis < parted.rank(); axis += 2) {
    weights = slice(weights, axis, -1, -kToTheEnd, -1);
    order.push_back(axis);
  }
  weights = try_reshape(transpose(weights, order), joined);
  graph.bake(weights);
  return weights;
}

Expr for_each_phase(Expr vector, std::span<const PhasedAxis> axes) {
  if (!vector) return vector;
  int64_t phases = 1;
  for (const PhasedAxis& axis : axes) phases *= axis.stride;
  const Expr all = flatten(expand(vector, vector.graph().ints({phases, 1})), 0);
  const Expr joined = try_reshape(all, {all.count()});
  vector.graph().bake(joined);
  return joined;
}

Expr interleave_phases(Expr result, std::span<const PhasedAxis> axes, Dim outputs) {
  Graph& graph = result.graph();
  const int64_t stride = axes.front().stride;
  if (axes.size() == 1) {
    result = try_reshape(result, {result.size(0), result.size(1) * stride, outputs});
  } else {
    result = graph.add({LayerType::DepthToSpace, {result}, numbers(DepthToSpaceParams{.block = stride})});
  }
  if (!result) return result;

  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  Axes cropped;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].cut_in_front() == 0 && axes[axis].cut_behind() == 0) continue;
    starts.push_back(axes[axis].cut_in_front());
    ends.push_back(axes[axis].cut_behind() > 0 ? -axes[axis].cut_behind() : kToTheEnd);
    cropped.push_back(1 + static_cast<int64_t>(axis));
  }
  if (cropped.empty()) return result;
  return graph.add({LayerType::Slice, {result, graph.ints(starts), graph.ints(ends), graph.ints(cropped)}});
}

}  // namespace sennet::importer
