#include "graph/build_convolution.h"

// A convolution is a Pack of its weights and one layer, which always has a bias, so that passes can fold a shift into
// it. Only the depthwise layout is chosen here. Those that change bits, such as Winograd's, are left to passes.
namespace sennet::importer {
namespace {

ConvParams layer_params(Expr weights, const ConvolutionSpec& spec) {
  const bool is_depthwise = spec.groups > 1 && weights.size(0) == spec.groups && weights.size(1) == 1;
  ConvParams params = {.window = spec.window, .layout = is_depthwise ? WeightLayout::depthwise : WeightLayout::panels};
  std::copy(spec.output_padding.begin(), spec.output_padding.end(), params.output_padding);
  std::copy(spec.output_size.begin(), spec.output_size.end(), params.output_size);
  return params;
}

/// Measures the weights, since they may be computed.
Expr zero_bias(Expr weights, const ConvolutionSpec& spec) {
  if (spec.is_transposed) return zeros(shape_of(weights, 1, 2) * static_cast<double>(spec.groups));
  return zeros(shape_of(weights, 0, 1));
}

}  // namespace

Expr build_convolution(Expr image, Expr weights, Expr bias, const ConvolutionSpec& spec) {
  SENNET_ASSERT(in_range(spec.window.rank, 1, kMostSpatialAxes));
  Graph& graph = image.graph();
  const int rank = image_rank_under(spec.window);
  weights = with_rank(weights, rank);
  const ConvParams params = layer_params(weights, spec);

  image = to_layer_order(image, spec.channels, rank);
  const PackParams packing = {.layout = params.layout, .groups = spec.groups, .inputs_first = spec.is_transposed};
  const Expr packed = graph.add({LayerType::Pack, {weights}, numbers(packing)});

  if (!bias) bias = zero_bias(weights, spec);
  check_bias(bias, spec.is_transposed ? weights.size(1) * spec.groups : weights.size(0));
  graph.bake(bias);

  const LayerType type = spec.is_transposed ? LayerType::ConvTranspose : LayerType::Conv;
  return from_layer_order(graph.add({type, {image, packed, bias}, numbers(params)}), spec.channels, rank);
}

}  // namespace sennet::importer
