#include "layers/conv.h"
#include "passes/select/select.h"
#include "passes/shared/weights.h"

// Each term that joins a sum is rounded at the size of the sum so far, so the error of one chain grows with its length.
// Blocks keep most of those sums small. Narrow weights stay with one chain, since their own rounding is far larger.
//
// Only the order of a sum changes, which ONNX leaves open, so this always applies.
namespace sennet::importer {
namespace {

/// Terms in a block. With these, Whisper's encoder and Piper round no worse than in ONNX Runtime, and a layer takes up
/// to 3% longer. A window's neighbouring pixels are alike, so its sums grow faster than those over channels alone.
constexpr int64_t kBlockOfChannels = 128;
constexpr int64_t kBlockOfWindow = 64;
/// Fewer would gain little.
constexpr int64_t kFewestBlocks = 3;

template <class Params>
Expr with_sum_block(const Node& layer, int64_t block) {
  auto params = layer.as<Params>();
  params.sum_block = block;
  Operation chosen = layer;
  chosen.params = numbers(params);
  return layer.out().graph().add(chosen);
}

bool is_direct_conv(const Node& layer) {
  if (layer.type != LayerType::Conv) return false;
  const auto params = layer.as<ConvParams>();
  return params.layout == WeightLayout::panels && !params.across_pixels;
}

Expr summed_in_blocks(const Node& layer) {
  Graph& graph = layer.out().graph();
  const bool is_dense = layer.type == LayerType::Dense && has_panels(layer);
  if (!is_dense && !is_direct_conv(layer)) return graph.absent();

  // Panels are [groups, panels, taps..., inputs of a group, kPanel].
  const Expr panels = layer.in(ProductInput::kWeights);
  if (panels.type() != DataType::float32 || !panels.has_rank()) return graph.absent();
  const Dim terms = panels.shape().product(2, panels.rank() - 1);
  const Dim taps = panels.shape().product(2, panels.rank() - 2);
  const int64_t block = taps == 1 ? kBlockOfChannels : kBlockOfWindow;
  if (!terms.known() || divide_up(terms.factor, block) < kFewestBlocks) return graph.absent();
  return is_dense ? with_sum_block<DenseParams>(layer, block) : with_sum_block<ConvParams>(layer, block);
}

}  // namespace

int choose_sum_blocks(Graph& graph) { return graph.rewrite(summed_in_blocks); }

}  // namespace sennet::importer
