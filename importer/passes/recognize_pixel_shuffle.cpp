#include "passes/passes.h"

namespace sennet::importer {

int recognize_pixel_shuffle(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    const Node* shuffle = node.type == LayerType::Reshape && node.in(0).sole_producer()
                              ? node.in(0).made_by(LayerType::Transpose)
                              : nullptr;
    const Node* split = shuffle ? shuffle->in(0).made_by(LayerType::Reshape) : nullptr;
    if (!split || split->in(0).rank() != 4) return graph.absent();
    const bool channel_major = shuffle->params == Axes{0, 1, 4, 2, 5, 3};
    if (!channel_major && shuffle->params != Axes{0, 3, 4, 1, 5, 2}) return graph.absent();
    const Dims &x = split->in(0).shape(), &parts = split->out().shape();
    const Dim block = parts[2], channels = parts[channel_major ? 1 : 3];
    const Dims expected =
        channel_major ? Dims{x[0], channels, block, block, x[2], x[3]} : Dims{x[0], block, block, channels, x[2], x[3]};
    if (!block.known() || !in_range(block.factor, 2, 1 << 15) || parts != expected ||
        node.out().shape() != Dims{x[0], channels, x[2] * block, x[3] * block}) {
      return graph.absent();
    }
    return to_channels_first(graph.add({LayerType::DepthToSpace,
                                        {to_channels_last(split->in(0), 4)},
                                        numbers(DepthToSpaceParams{block.factor, channel_major})}),
                             4);
  });
}

}  // namespace sennet::importer
