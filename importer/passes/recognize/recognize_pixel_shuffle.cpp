#include "passes/recognize/recognize.h"
#include "passes/shared/patterns.h"

// A pixel shuffle is often exported as a Reshape that splits a square block off the channels, a Transpose of the six
// axes, and a Reshape that joins the block to the height and width. As one DepthToSpace it works channels-last, like
// the convolutions around it. It only moves elements, so no bit changes.
namespace sennet::importer {
namespace {

/// In pixels on a side. The block's area then fits 32 bits.
constexpr int64_t kLargestShuffledBlock = 1 << 15;

/// Works backwards from the last Reshape.
Expr pixel_shuffle_ending_in(const Node& join) {
  Graph& graph = join.out().graph();
  const Node* shuffle = sole_producer_of(join.in(ReshapeInput::kValues), LayerType::Transpose);
  if (!shuffle) return graph.absent();
  const Node* split = shuffle->in(kOnlyInput).made_by(LayerType::Reshape);
  if (!split) return graph.absent();
  const Expr image = split->in(ReshapeInput::kValues);
  if (image.rank() != kImageRank || !split->out().has_rank()) return graph.absent();

  // The channels that remain lie before the block (ONNX's CRD) or behind it (DCR).
  const bool channel_major = shuffle->params == Axes{0, 1, 4, 2, 5, 3};
  if (!channel_major && shuffle->params != Axes{0, 3, 4, 1, 5, 2}) return graph.absent();

  const Dim batch = image.size(0);
  const Dim height = image.size(2);
  const Dim width = image.size(3);
  const Dims& parts = split->out().shape();
  const Dim block = parts[2];
  const Dim channels = parts[channel_major ? 1 : 3];
  if (!block.known() || !in_range(block.factor, 2, kLargestShuffledBlock)) return graph.absent();
  const Dims expected_parts = channel_major ? Dims{batch, channels, block, block, height, width}
                                            : Dims{batch, block, block, channels, height, width};
  if (parts != expected_parts || join.out().shape() != Dims{batch, channels, height * block, width * block}) {
    return graph.absent();
  }

  const DepthToSpaceParams params = {.block = block.factor, .channel_major = channel_major};
  const Expr shuffled = graph.add({LayerType::DepthToSpace, {to_channels_last(image, kImageRank)}, numbers(params)});
  return to_channels_first(shuffled, kImageRank);
}

}  // namespace

int recognize_pixel_shuffle(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    return node.type == LayerType::Reshape ? pixel_shuffle_ending_in(node) : graph.absent();
  });
}

}  // namespace sennet::importer
