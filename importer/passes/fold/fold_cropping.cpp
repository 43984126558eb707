#include "passes/fold/fold.h"
#include "passes/shared/patterns.h"

// A causal convolution is often exported with padding on both sides, and a Slice that drops the outputs which look
// ahead. With less padding they are never computed, and the windows of the others stay where they were.
namespace sennet::importer {
namespace {

/// What a Slice drops from the two ends of one axis, in elements.
struct Crop {
  int axis;
  /// Negative if the Slice counts its start from the end.
  int64_t at_start;
  int64_t at_end;
};

/// Empty unless the Slice, of a tensor of that rank, keeps one stretch of one spatial axis, and its distance from the
/// end is known.
std::optional<Crop> crop_of(const Node& slicing, int rank) {
  const std::optional<Axes> starts = slicing.in(SliceInput::kStarts).ints();
  const std::optional<Axes> ends = slicing.in(SliceInput::kEnds).ints();
  const std::optional<Axes> axes = slicing.in(SliceInput::kAxes).ints();
  const std::optional<Axes> steps = slicing.in(SliceInput::kSteps).ints();
  if (!starts || !ends || !axes || axes->size() != 1 || starts->size() != 1 || ends->size() != 1) return std::nullopt;
  if (slicing.in(SliceInput::kSteps) && steps != Axes{1}) return std::nullopt;

  const int axis = Prepare::wrapped(axes->front(), rank);
  const int64_t end = ends->front();
  if (!in_range(axis, 1, rank - 2) || slicing.out().size(axis) == 0 || end < -kMaxSize) return std::nullopt;

  Crop crop = {.axis = axis, .at_start = starts->front(), .at_end = 0};
  const Dim size = slicing.in(SliceInput::kValues).size(axis);
  if (end < 0) {
    crop.at_end = -end;
  } else if (size.known()) {
    crop.at_end = std::max<int64_t>(size.factor - end, 0);
  } else if (end < kMaxSize) {
    return std::nullopt;
  }
  return crop;
}

/// Whether the window along that axis of the image fits an input of just one element.
bool always_fits(const ConvParams& params, Expr packed_weights, int axis) {
  const WindowAxis& along = params.window.axes[axis - 1];
  // Depthwise weights begin with their taps, and panels have two axes before them.
  const Dim taps = packed_weights.size(params.layout == WeightLayout::depthwise ? axis - 1 : axis + 1);
  return ((taps - 1) * along.dilation).known_below(along.before + along.after + 1);
}

Expr fold_into_window(const Node& slicing) {
  Graph& graph = slicing.out().graph();
  const Node* conv = sole_producer_of(slicing.in(SliceInput::kValues), LayerType::Conv);
  if (!conv) return graph.absent();
  auto params = conv->as<ConvParams>();
  const std::optional<Crop> crop = crop_of(slicing, static_cast<int>(params.window.rank) + 2);
  if (!crop || params.window.auto_pad != AutoPad::none) return graph.absent();

  // Each dropped output takes one stride of padding with it, and there must be that much.
  WindowAxis& along = params.window.axes[crop->axis - 1];
  if (!in_range(crop->at_start, 0, along.before / along.stride) || crop->at_end > along.after / along.stride) {
    return graph.absent();
  }
  along.before -= crop->at_start * along.stride;
  along.after -= crop->at_end * along.stride;

  // A Slice may leave nothing of a short input, where a window that no longer fits would be an error.
  const bool has_known_size = conv->out().size(crop->axis).known();
  if (!has_known_size && !always_fits(params, conv->in(ProductInput::kWeights), crop->axis)) return graph.absent();
  return graph.add({LayerType::Conv, conv->inputs, numbers(params)});
}

}  // namespace

int fold_cropping(Graph& graph) {
  return graph.rewrite(
      [&](const Node& node) { return node.type == LayerType::Slice ? fold_into_window(node) : graph.absent(); });
}

}  // namespace sennet::importer
