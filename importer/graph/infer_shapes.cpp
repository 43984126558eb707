#include "graph/graph.h"
#include "graph/infer_zeros.h"

namespace sennet::importer {
namespace {

/// Runs a layer's shape rule on symbols.
class SymbolicRule final : public Infer {
 public:
  SymbolicRule(const Layer& subject, const Node& node, Graph& graph, std::vector<std::optional<Dims>>& results)
      : Infer(subject), node_(node), graph_(graph), results_(results) {
    custom_layers = graph.session.options.custom_layers;
  }

  /// For a first input of unknown rank, where the layer itself implies one.
  std::optional<Dims> assumed;

  Dims in(int input) const override { return input == 0 && assumed ? *assumed : node_.in(input).shape(); }
  DataType type(int input) const override { return node_.in(input).type(); }
  const void* data(int input) const override { return node_.in(input).value().data.get(); }
  Dim element(int input, int64_t index) override {
    const std::vector<Dim>& elements = node_.in(input).value().elements;
    if (index >= std::ssize(elements)) return unknown();
    // A fixed rest is usually the number of channels, which the passes need more than the shape of an empty tensor.
    const std::span<const Dim> target = copying_target(node_);
    if (!target.empty() && may_copy_size(in(0), target, static_cast<int>(index)) && !leaves_fixed_rest(in(0), target))
      return unknown();
    return elements[index];
  }
  Dim unknown() override { return graph_.symbols.unknown(); }

 private:
  void store(int output, const Dims& shape) override { results_[output] = shape; }

  const Node& node_;
  Graph& graph_;
  std::vector<std::optional<Dims>>& results_;
};

/// The rank of the first output, where that is certain although an input's rank is not. Else -1.
int64_t certain_rank(const Node& node) {
  switch (node.type) {
    case LayerType::Shape:
    case LayerType::Range:
    case LayerType::NonZero:
    case LayerType::RankRows: return 1;
    case LayerType::NonMaxSuppression: return 2;
    case LayerType::Recurrent: return 3;
    case LayerType::RoiPool: return 4;
    case LayerType::Loop: return 0;
    case LayerType::Conv:
    case LayerType::ConvTranspose: return node.as<ConvParams>().window.rank + 2;
    case LayerType::Slice:
    case LayerType::Pad:
    case LayerType::Resize:
    case LayerType::Scatter:
    case LayerType::TopK: return node.in(0).rank();
    case LayerType::Concat:
      for (const Expr& input : node.inputs) {
        if (input.has_rank()) return input.rank();
      }
      return -1;
    default: return -1;
  }
}

/// A rank for an input whose own is unknown, with which the rule gives what any would.
int assumable_rank(const Node& node) {
  if (node.type == LayerType::Transpose) return static_cast<int>(node.params.size());
  if (node.type != LayerType::Reshape) return -1;
  const auto p = node.as<ReshapeParams>();
  const bool fixes_rank =
      p.mode == ReshapeParams::target || p.mode == ReshapeParams::target_zeros || p.mode == ReshapeParams::flatten;
  return fixes_rank ? kMaxRank : -1;
}

}  // namespace

Status infer_shapes(const Node& node, Graph& graph, std::vector<std::optional<Dims>>& shapes) {
  std::vector<ValueId> ids;
  for (const Expr& input : node.inputs) ids.push_back(input.id());
  const std::vector<ValueId> outputs(shapes.size(), 1);
  const Layer layer = {node.type, ids, outputs, node.params, node.program};
  SymbolicRule rule(layer, node, graph, shapes);
  if (const int rank = assumable_rank(node); rank >= 0 && !node.in(0).has_rank())
    rule.assumed = rule.unknown_sizes(rank);

  if (std::all_of(node.inputs.begin() + (rule.assumed ? 1 : 0), node.inputs.end(),
                  [](const Expr& e) { return !e || e.has_rank(); })) {
    definition(node.type).infer(rule);
  } else if (node.type == LayerType::Shape && node.as<ShapeParams>().count >= 0) {
    shapes[0] = Dims{node.as<ShapeParams>().count};
  } else if (const int64_t rank = certain_rank(node); rank >= 0) {
    shapes[0] = rule.unknown_sizes(static_cast<int>(rank));
  }
  return rule.status();
}

}  // namespace sennet::importer
