#pragma once

#include "graph/channels.h"

// Pools on float32. A window has 1 to 3 axes, and results have the channel order of their images.
namespace sennet::importer {

Expr build_pool(Expr image, const PoolParams& params, ChannelOrder channels);
/// The p-norm under each window. `params.kind` must be `sum`.
Expr build_norm_pool(Expr image, const PoolParams& params, double exponent, ChannelOrder channels);

/// Over all spatial axes, which stay with size 1.
Expr build_global_pool(Expr image, ReduceParams::Kind kind, ChannelOrder channels);
Expr build_global_norm_pool(Expr image, double exponent, ChannelOrder channels);

struct PooledMaxima {
  Expr values;
  /// Where each came from, as a flat position in the whole tensor.
  Expr indices;
};
/// Of a channels-first image. `params.kind` must be `maximum`.
PooledMaxima build_max_pool_with_indices(Expr image, const PoolParams& params);

}  // namespace sennet::importer
