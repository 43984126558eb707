#include "passes/layout.h"
#include "passes/passes.h"
#include "passes/patterns.h"

// A Pad in front of a Conv becomes the Conv's own padding. Never a pool's: its padding is not zeros.
namespace sennet::importer {
namespace {

/// False if the Pad is more than that.
bool add_padding(ConvParams& p, const Node& padding) {
  const PadMode mode = padding.as<PadParams>().mode;
  const int rank = static_cast<int>(p.window.rank) + 2;
  const auto before = padding.in(1).ints(), after = padding.in(2).ints();
  const auto axes = padding.in(3) ? padding.in(3).ints() : identity_permutation(rank);
  if (!before || !after || !axes || padding.in(0).rank() != rank || p.window.auto_pad != AutoPad::none ||
      p.pad_mode != PadMode::constant ||
      (mode == PadMode::constant ? padding.in(4) && padding.in(4).scalar() != 0.0
                                 : has_padding(p.window) || p.layout == WeightLayout::depthwise)) {
    return false;
  }
  p.pad_mode = mode;
  for (size_t i = 0; i < axes->size(); ++i) {
    const int axis = Prepare::wrapped((*axes)[i], rank);
    if ((*before)[i] == 0 && (*after)[i] == 0) continue;
    constexpr int64_t kMost = 1 << 16;
    if (!in_range(axis, 1, rank - 2) || !in_range((*before)[i], 0, kMost) || !in_range((*after)[i], 0, kMost))
      return false;
    p.window.axes[axis - 1].before += (*before)[i];
    p.window.axes[axis - 1].after += (*after)[i];
  }
  return true;
}

}  // namespace

int fold_padding(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type != LayerType::Conv) return graph.absent();
    const Node* moved = node.in(0).made_by(LayerType::Transpose);
    const Node* padding =
        (moved && moved->in(0).made_by(LayerType::Pad) ? with_transpose_hoisted(node.in(0)) : node.in(0))
            .made_by(LayerType::Pad);
    auto p = node.as<ConvParams>();
    if (!padding || !add_padding(p, *padding)) return graph.absent();
    return graph.add({LayerType::Conv, {padding->in(0), node.in(1), node.in(2)}, numbers(p)});
  });
}

}  // namespace sennet::importer
