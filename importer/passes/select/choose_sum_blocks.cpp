#include "layers/conv.h"
#include "passes/select/select.h"
#include "passes/shared/weights.h"

// Each term that joins a sum is rounded at the size of the sum so far, so the error of one chain grows with its length.
// Blocks keep most of those sums small. Narrow weights stay with one chain, since their own rounding is far larger.
//
// Only the order of a sum changes, which ONNX leaves open, so this always applies.
namespace sennet::importer {
namespace {

/// Storing and loading the sums once for this many terms takes no time that can be measured.
constexpr int64_t kSumBlock = 256;
/// Two blocks would gain little.
constexpr int64_t kMostTermsInOneChain = 2 * kSumBlock;

template <class Params>
Expr with_sum_block(const Node& layer) {
  auto params = layer.as<Params>();
  params.sum_block = kSumBlock;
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
  if (!terms.known() || terms.factor <= kMostTermsInOneChain) return graph.absent();
  return is_dense ? with_sum_block<DenseParams>(layer) : with_sum_block<ConvParams>(layer);
}

}  // namespace

int choose_sum_blocks(Graph& graph) { return graph.rewrite(summed_in_blocks); }

}  // namespace sennet::importer
