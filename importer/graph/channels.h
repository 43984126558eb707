#pragma once

#include "graph/ops.h"

// Layers take images with their channels last. A channels-first image becomes Transpose, layer, Transpose, which is
// right by construction, and passes then cancel the transposes against each other.
namespace sennet::importer {

/// An image's axes are its batch, its channels, and 1 to kMostSpatialAxes others.
inline constexpr int kBatchAndChannelAxes = 2;
inline constexpr int kMostSpatialAxes = 3;

enum class ChannelOrder : uint8_t {
  last,   ///< [batch, spatial axes..., channels]
  first,  ///< [batch, channels, spatial axes...]
};

/// The rank of the images that this window slides over.
inline int image_rank_under(const Window& window) { return static_cast<int>(window.rank) + kBatchAndChannelAxes; }

/// The image as a layer takes it.
Expr to_layer_order(Expr image, ChannelOrder order, int rank);
/// A layer's result in the order of the front end.
Expr from_layer_order(Expr image, ChannelOrder order, int rank);

/// The axes from 2 on, as a list: the spatial ones of a channels-first image, whose rank may be unknown.
Expr spatial_axes(Expr x);
/// Lines a vector up with axis 1 of a tensor of that rank.
Expr per_channel(Expr vector, int rank);

}  // namespace sennet::importer
