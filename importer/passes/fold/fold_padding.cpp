#include "passes/fold/fold.h"
#include "passes/shared/patterns.h"
#include "passes/shared/reorder.h"

// A Pad in front of a Conv becomes the Conv's own padding, which saves a copy of the image. Each window sees the same
// numbers as before. A pool never takes one in, since its padding is not zeros.
namespace sennet::importer {
namespace {

/// In pixels on one side. Far beyond any real window, and it keeps the sum with the Conv's own padding from
/// overflowing.
constexpr int64_t kMostFoldedPadding = 1 << 16;

/// Whether the Conv can fill its border as the Pad does.
bool can_fill_like(const ConvParams& conv, const Node& padding) {
  if (conv.window.auto_pad != AutoPad::none || conv.pad_mode != PadMode::constant) return false;
  if (padding.as<PadParams>().mode == PadMode::constant) {
    const Expr fill = padding.in(PadInput::kFill);
    return !fill || fill.scalar() == 0.0;
  }
  // A Conv has one mode for all its padding, and a depthwise one has only zeros.
  return !has_padding(conv.window) && conv.layout != WeightLayout::depthwise;
}

/// Empty if the Pad does more than widen the spatial axes.
std::optional<ConvParams> with_more_padding(ConvParams conv, const Node& padding) {
  const int rank = static_cast<int>(conv.window.rank) + 2;
  const std::optional<Axes> before = padding.in(PadInput::kBefore).ints();
  const std::optional<Axes> after = padding.in(PadInput::kAfter).ints();
  const Expr listed = padding.in(PadInput::kAxes);
  const std::optional<Axes> axes = listed ? listed.ints() : identity_permutation(rank);
  if (!before || !after || !axes) return std::nullopt;
  if (padding.in(PadInput::kValues).rank() != rank || !can_fill_like(conv, padding)) return std::nullopt;

  conv.pad_mode = padding.as<PadParams>().mode;
  for (size_t entry = 0; entry < axes->size(); ++entry) {
    const int axis = Prepare::wrapped((*axes)[entry], rank);
    const int64_t added_before = (*before)[entry];
    const int64_t added_after = (*after)[entry];
    if (added_before == 0 && added_after == 0) continue;
    if (!in_range(axis, 1, rank - 2)) return std::nullopt;
    if (!in_range(added_before, 0, kMostFoldedPadding) || !in_range(added_after, 0, kMostFoldedPadding)) {
      return std::nullopt;
    }
    conv.window.axes[axis - 1].before += added_before;
    conv.window.axes[axis - 1].after += added_after;
  }
  return conv;
}

/// The Pad that makes a Conv's input, or null. That of a model's first Conv is still in front of the transpose.
const Node* padding_of(Expr image) {
  const Node* moved = image.made_by(LayerType::Transpose);
  if (moved && moved->in(kOnlyInput).made_by(LayerType::Pad)) image = with_transpose_hoisted(image);
  return image.made_by(LayerType::Pad);
}

Expr fold_padding_into(const Node& conv) {
  Graph& graph = conv.out().graph();
  const Node* padding = padding_of(conv.in(ProductInput::kValues));
  if (!padding) return graph.absent();
  const std::optional<ConvParams> params = with_more_padding(conv.as<ConvParams>(), *padding);
  if (!params) return graph.absent();
  return graph.add({LayerType::Conv,
                    {padding->in(PadInput::kValues), conv.in(ProductInput::kWeights), conv.in(ProductInput::kBias)},
                    numbers(*params)});
}

}  // namespace

int fold_padding(Graph& graph) {
  return graph.rewrite(
      [&](const Node& node) { return node.type == LayerType::Conv ? fold_padding_into(node) : graph.absent(); });
}

}  // namespace sennet::importer
