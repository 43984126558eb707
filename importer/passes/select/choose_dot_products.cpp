#include "layers/conv.h"
#include "passes/select/select.h"
#include "passes/shared/patterns.h"
#include "passes/shared/weights.h"

// With lanes across a few outputs, most lanes idle and one row is a single long chain of sums. This pass puts the lanes
// along the inputs instead, with the weights as plain rows.
//
// Only the order of a sum changes, which ONNX leaves open, so this always applies.
namespace sennet::importer {
namespace {

/// More outputs fill over half a panel.
constexpr int64_t kMostDotProducts = 8;
/// Adding up the lanes costs about as much as this many inputs, for every so many outputs.
constexpr int64_t kLaneSumCostInInputs = 64;
constexpr int64_t kOutputsPerLaneSum = 4;
/// A run cannot pause inside a row's dot products, and this many weights take about 50 microseconds to fetch.
constexpr int64_t kMostWeightsAtOnce = 1 << 17;

bool can_become_dense(const Node& conv, const Node& pack) {
  const auto params = conv.as<ConvParams>();
  if (params.window.auto_pad != AutoPad::none) return false;
  const Dim taps = pack.in(PackInput::kWeights).shape().product(2);
  return is_dense_over_pixels(params, pack.as<PackParams>().groups, taps);
}

bool dot_products_pay(int64_t inputs, int64_t outputs) {
  return in_range(outputs, 1, kMostDotProducts) &&
         inputs >= kLaneSumCostInInputs * divide_up(outputs, kOutputsPerLaneSum);
}

/// `rows` is [outputs, inputs]. Very long ones become the sum of several layers, each over a part of the inputs.
Expr dot_products(Expr x, Expr rows, Expr bias) {
  Graph& graph = x.graph();
  const auto dense = [&](Expr values, Expr weights, Expr addend) {
    graph.bake(weights);
    return graph.add({LayerType::Dense, {values, weights, addend}, numbers(DenseParams{.in_rows = true})});
  };
  const Shape shape = rows.shape().to_shape();
  const int64_t inputs = shape[1];
  const int64_t inputs_at_once = kMostWeightsAtOnce / shape[0];
  if (inputs <= inputs_at_once) return dense(x, rows, bias);

  const Expr no_bias = zeros(list(graph, {shape[0]}));
  Expr sum = graph.absent();
  for (int64_t first = 0; first < inputs; first += inputs_at_once) {
    const int64_t end = std::min(inputs, first + inputs_at_once);
    const Expr values = slice(x, x.rank() - 1, first, end);
    const Expr part = dense(values, slice(rows, 1, first, end), sum ? no_bias : bias);
    sum = sum ? part + sum : part;
  }
  return sum;
}

Expr as_dot_products(const Node& layer) {
  Graph& graph = layer.out().graph();
  const Node* pack = constant_pack_of(layer);
  if (!pack || layer.type == LayerType::ConvTranspose) return graph.absent();
  if (layer.type == LayerType::Conv && !can_become_dense(layer, *pack)) return graph.absent();

  const Expr weights = pack->in(PackInput::kWeights);
  const Expr bias = layer.in(ProductInput::kBias);
  const Shape shape = weights.shape().to_shape();
  const bool inputs_first = pack->as<PackParams>().inputs_first;
  const int64_t inputs = shape[inputs_first ? 0 : 1];
  const int64_t outputs = shape[inputs_first ? 1 : 0];
  if (!dot_products_pay(inputs, outputs) || bias.count() != outputs) return graph.absent();

  // No Pack follows, so its work is done here: [outputs, inputs], with each row scaled.
  Expr rows = try_reshape(weights, {shape[0], shape[1]});
  if (inputs_first) rows = transpose(rows, {1, 0});
  if (const Expr scale = pack->in(PackInput::kScale)) rows = rows * unsqueeze(scale, {1});
  return rows ? dot_products(layer.in(ProductInput::kValues), rows, bias) : rows;
}

}  // namespace

int choose_dot_products(Graph& graph) { return graph.rewrite(as_dot_products); }

}  // namespace sennet::importer
