#include "graph/infer_shapes.h"

#include "graph/infer_zeros.h"
#include "layers/quantized_params.h"

// Each layer has one shape rule, which the runtime runs on numbers and this file on symbols. A rule needs the ranks of
// its inputs. Where one is unknown, little is left to say: at most the rank of the first output.
namespace sennet::importer {
namespace {

/// The input that Transpose, Reshape, Slice, Pad, Resize, Scatter and TopK rearrange.
constexpr int kRearranged = 0;

/// Answers a shape rule's questions from a node's inputs.
class SymbolicRule final : public Infer {
 public:
  SymbolicRule(const Layer& subject, const Node& node, Graph& graph, std::vector<std::optional<Dims>>& results)
      : Infer(subject), node_(node), graph_(graph), results_(results) {
    custom_layers = graph.session.options.custom_layers;
  }

  /// Stands in for the shape of a first input of unknown rank, where the layer itself implies one.
  std::optional<Dims> assumed;

  Dims in(int input) const override { return input == kRearranged && assumed ? *assumed : node_.in(input).shape(); }
  DataType type(int input) const override { return node_.in(input).type(); }
  const void* data(int input) const override { return node_.in(input).value().data.get(); }
  Dim element(int input, int64_t index) override {
    const std::vector<Dim>& elements = node_.in(input).value().elements;
    if (index >= std::ssize(elements) || is_doubtful_size(static_cast<int>(index))) return unknown();
    return elements[index];
  }
  Dim unknown() override { return graph_.symbols.unknown(); }

 private:
  void store(int output, const Dims& shape) override { results_[output] = shape; }

  /// Whether the node is a Reshape that may not get the size which it asks for at that axis.
  bool is_doubtful_size(int axis) const {
    const std::span<const Dim> target = copying_target(node_);
    if (target.empty()) return false;
    // A fixed rest is usually the number of channels, which the passes need more than the shape of an empty tensor.
    const Dims source = in(ReshapeInput::kValues);
    return may_copy_size(source, target, axis) && !leaves_fixed_rest(source, target);
  }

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
    case LayerType::QuantizedConv: return node.as<QuantizedProductParams>().window.rank + 2;
    case LayerType::Slice:
    case LayerType::Pad:
    case LayerType::Resize:
    case LayerType::Scatter:
    case LayerType::TopK: return node.in(kRearranged).rank();
    case LayerType::Concat:
      for (const Expr& input : node.inputs) {
        if (input.has_rank()) return input.rank();
      }
      return -1;
    default: return -1;
  }
}

/// A rank for a first input whose own is unknown, with which the rule gives what any would. Else -1.
int assumable_rank(const Node& node) {
  if (node.type == LayerType::Transpose) return static_cast<int>(node.params.size());
  if (node.type != LayerType::Reshape) return -1;
  const ReshapeParams::Mode mode = node.as<ReshapeParams>().mode;
  const bool fixes_rank =
      mode == ReshapeParams::target || mode == ReshapeParams::target_zeros || mode == ReshapeParams::flatten;
  return fixes_rank ? kMaxRank : -1;
}

bool all_have_ranks(std::span<const Expr> inputs) {
  return std::all_of(inputs.begin(), inputs.end(), [](const Expr& input) { return !input || input.has_rank(); });
}

}  // namespace

Status infer_shapes(const Node& node, const LayerView& view, Graph& graph, std::vector<std::optional<Dims>>& shapes) {
  SymbolicRule rule(view.layer(), node, graph, shapes);
  std::span<const Expr> need_ranks = node.inputs;
  if (const int rank = assumable_rank(node); rank >= 0 && !node.in(kRearranged).has_rank()) {
    rule.assumed = rule.unknown_sizes(rank);
    need_ranks = need_ranks.subspan(1);
  }

  if (all_have_ranks(need_ranks)) {
    definition(node.type).infer(rule);
  } else if (node.type == LayerType::DynamicQuantize) {
    shapes[DynamicQuantizeOutput::kScale] = Dims();
    shapes[DynamicQuantizeOutput::kZero] = Dims();
  } else if (node.type == LayerType::Shape && node.as<ShapeParams>().count >= 0) {
    shapes.front() = Dims{node.as<ShapeParams>().count};
  } else if (const int64_t rank = certain_rank(node); rank >= 0) {
    shapes.front() = rule.unknown_sizes(static_cast<int>(rank));
  }
  return rule.status();
}

}  // namespace sennet::importer
