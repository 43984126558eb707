#include "graph/channels.h"

namespace sennet::importer {

Expr to_layer_order(Expr image, ChannelOrder order, int rank) {
  return order == ChannelOrder::first ? to_channels_last(image, rank) : image;
}

Expr from_layer_order(Expr image, ChannelOrder order, int rank) {
  return order == ChannelOrder::first ? to_channels_first(image, rank) : image;
}

Expr spatial_axes(Expr x) {
  const Expr rank = size_of(shape_of(x), 0);
  return slice(iota(rank), 0, kBatchAndChannelAxes, kToTheEnd);
}

Expr per_channel(Expr vector, int rank) {
  // A size of 1 behind it for each spatial axis.
  Axes trailing;
  for (int back = 1; back <= rank - kBatchAndChannelAxes; ++back) trailing.push_back(-back);
  return unsqueeze(vector, trailing);
}

}  // namespace sennet::importer
