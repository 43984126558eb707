#include "graph/ops.h"

// Matrix products. A Dense reads weights that a Pack has laid out in panels, which for constants happens once, as the
// asset is written. A MatMul takes both operands as they come.
namespace sennet::importer {
namespace {

Expr integer_matmul(Expr a, Expr b) {
  if (!a || !b) return a.graph().absent();
  // Against a single column there are only as many products as `a` has elements, and vectors go along its rows.
  if (b.rank() == 1) return reduce(ReduceParams::sum, a * b, Axes{-1}, false);
  if (b.rank() == 2 && b.size(1) == 1) return unsqueeze(integer_matmul(a, squeeze(b, {1})), {-1});
  if (a.rank() == 1) return squeeze(integer_matmul(unsqueeze(a, {0}), b), {-2});
  const DataType type = a.type();
  if (b.type() == type && type_bits(type) < 32) {
    return cast(integer_matmul(cast(a, DataType::int32), cast(b, DataType::int32)), type);
  }
  return a.graph().add({LayerType::IntegerMatMul, {a, b}});
}

}  // namespace

void check_bias(Expr bias, Dim outputs) {
  const Dim count = bias.count();
  if (!count.known() || !outputs.known() || count == outputs) return;
  bias.graph().fail(error(ErrorCode::invalid_input, "found a bias of shape {}, expected [{}]", bias.shape(), outputs));
}

Expr dense(Expr x, Expr weights, bool inputs_first, Expr bias) {
  // A Pack reads either order, so a matrix that still waits to be transposed need never be.
  if (const Node* turn = weights.made_by(LayerType::Transpose); turn && weights.is_constant()) {
    const Expr source = turn->in(kOnlyInput);
    const bool swaps_axes = turn->params == std::vector<int64_t>{1, 0};
    if (swaps_axes && source.value().kind == Value::constant) return dense(x, source, !inputs_first, bias);
  }
  Graph& graph = x.graph();
  const PackParams packing = {.layout = WeightLayout::panels, .groups = 1, .inputs_first = inputs_first};
  const Expr packed = graph.add({LayerType::Pack, {weights}, numbers(packing)});

  const int64_t output_axis = inputs_first ? 1 : 0;
  if (!bias) bias = zeros(list(graph, {size_of(weights, output_axis)}));
  check_bias(bias, weights.size(output_axis));
  // A long bias of zeros would otherwise stay an Expand.
  graph.bake(bias);
  return graph.add({LayerType::Dense, {x, packed, bias}});
}

Expr matmul(Expr a, Expr b) {
  if (a.type() != DataType::float32) return integer_matmul(a, b);
  if (b.is_constant() && b.rank() == 2) return dense(a, b, /*inputs_first=*/true, a.graph().absent());
  return a.graph().add({LayerType::MatMul, {a, b}});
}

}  // namespace sennet::importer
