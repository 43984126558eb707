#include "graph/verify_layer.h"

#include "graph/layer_view.h"

// A node's shapes are inferred once, when it is added. A pass may then replace its inputs, so the rule runs again here.
// Algebra on the graph's symbols would add to their table, whose order reaches the asset. So the rule sees each symbol
// as a new one from a table of its own, and only ranks and numbers are compared.
namespace sennet::importer {
namespace {

class RuleOnNumbers final : public Infer {
 public:
  RuleOnNumbers(const Layer& subject, const Node& node) : Infer(subject), results(node.outputs.size()), node_(node) {
    for (const Expr& input : node.inputs) {
      Dims& shape = shapes_.emplace_back();
      for (const Dim size : input.shape()) shape.push_back(size.known() ? size : unknown());
    }
  }

  /// Empty where the rule cannot tell the rank.
  std::vector<std::optional<Dims>> results;

  Dims in(int input) const override { return input < std::ssize(shapes_) ? shapes_[input] : Dims(); }
  DataType type(int input) const override { return node_.in(input).type(); }
  const void* data(int input) const override { return node_.in(input).value().data.get(); }
  Dim element(int input, int64_t index) override {
    const std::vector<Dim>& elements = node_.in(input).value().elements;
    return index < std::ssize(elements) && elements[index].known() ? elements[index] : unknown();
  }
  Dim unknown() override { return symbols_.unknown(); }

 private:
  void store(int output, const Dims& shape) override { results[output] = shape; }

  const Node& node_;
  Symbols symbols_;
  std::vector<Dims> shapes_;
};

bool can_run_rule_again(const Node& node) {
  // The rule of a Fail always fails, and that of a Custom calls the host.
  if (node.type == LayerType::Fail || node.type == LayerType::Custom) return false;
  // A refined input may bring a fault of the model to light. That is for prepare to report, and no fault of a pass.
  return std::all_of(node.inputs.begin(), node.inputs.end(),
                     [](const Expr& input) { return !input || (input.has_rank() && !input.value().is_refined); });
}

bool may_be_equal(const Dims& a, const Dims& b) {
  const auto may_match = [](Dim x, Dim y) { return !x.known() || !y.known() || x == y; };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), may_match);
}

Status verify_shapes(const Node& node, const LayerView& view) {
  RuleOnNumbers rule(view.layer(), node);
  definition(node.type).infer(rule);
  if (rule.failed()) return rule.status();
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const Expr output = node.out(i);
    // A variable's shape is not that of any one writer.
    if (output.producer() != &node || !output.has_rank() || !rule.results[i]) continue;
    if (!may_be_equal(output.shape(), *rule.results[i])) {
      return error(ErrorCode::invalid_model, "output {} has shape {}, expected {}", i, output.shape(),
                   *rule.results[i]);
    }
  }
  return {};
}

}  // namespace

Status verify_layer(Graph& graph, const Node& node) {
  const LayerView view(graph, node, node.outputs.size());
  if (const Status status = view.check(); !status) return status;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const DataType expected = view.type_of_output(i);
    if (node.out(i).type() != expected) {
      return error(ErrorCode::invalid_model, "output {} has type {}, expected {}", i, node.out(i).type(), expected);
    }
  }
  return can_run_rule_again(node) ? verify_shapes(node, view) : Status();
}

}  // namespace sennet::importer
