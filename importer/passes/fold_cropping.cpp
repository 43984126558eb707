#include "passes/passes.h"

// A causal convolution is often exported with padding on both sides, and a Slice that drops the outputs which look
// ahead. With less padding they are never computed.
namespace sennet::importer {
namespace {

/// False if the Slice does more than drop outputs that padding made.
bool remove_padding(ConvParams& p, Expr weights, const Node& crop) {
  const int rank = static_cast<int>(p.window.rank) + 2;
  const auto starts = crop.in(1).ints(), ends = crop.in(2).ints(), axes = crop.in(3).ints(), steps = crop.in(4).ints();
  if (!starts || !ends || !axes || axes->size() != 1 || starts->size() != 1 || ends->size() != 1 ||
      (crop.in(4) && steps != std::vector<int64_t>{1}) || p.window.auto_pad != AutoPad::none) {
    return false;
  }
  const int axis = Prepare::wrapped((*axes)[0], rank);
  const int64_t start = (*starts)[0], end = (*ends)[0];
  const Dim size = crop.in(0).size(axis);
  if (!in_range(axis, 1, rank - 2) || crop.out().size(axis) == 0 || end < -kMaxSize ||
      (in_range(end, 0, kMaxSize - 1) && !size.known())) {
    return false;
  }
  const int64_t dropped = end < 0 ? -end : size.known() ? std::max<int64_t>(size.factor - end, 0) : 0;
  WindowAxis& a = p.window.axes[axis - 1];
  if (!in_range(start, 0, a.before / a.stride) || dropped > a.after / a.stride) return false;
  a.before -= start * a.stride;
  a.after -= dropped * a.stride;
  if (size.known()) return true;

  // A Slice may leave nothing of a short input, where a window that no longer fits would be an error.
  const Dim taps = weights.size(p.layout == WeightLayout::depthwise ? axis - 1 : axis + 1);
  return ((taps - 1) * a.dilation).known_below(a.before + a.after + 1);
}

}  // namespace

int fold_cropping(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    const Node* conv = node.type == LayerType::Slice ? node.in(0).sole_producer() : nullptr;
    if (!conv || conv->type != LayerType::Conv) return graph.absent();
    auto p = conv->as<ConvParams>();
    return remove_padding(p, conv->in(1), node) ? graph.add({LayerType::Conv, conv->inputs, numbers(p)})
                                                : graph.absent();
  });
}

}  // namespace sennet::importer
