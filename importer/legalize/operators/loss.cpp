#include "legalize/formulas/positions.h"
#include "legalize/operators.h"

// The two losses, which models that were exported for evaluation end with. Both pick each sample's log-probability of
// its true class, weigh it, and reduce.
namespace sennet::importer {
namespace {

struct LossInput {
  enum : uint8_t { kScores, kClasses, kWeights };
};

/// x [batch, classes, ...] at the classes [batch, ...].
Expr at_classes(Expr x, Expr classes) {
  const Expr positions = flat_index(FlatIndexParams::elements, shape_of(x), unsqueeze(classes, {1}), 1);
  return squeeze(gather(reshape(x, {-1}), positions, 0), {1});
}

Expr negative_log_likelihood(Call& call, Expr log_probabilities) {
  Graph& graph = call.graph;
  Expr classes = to_int64(call.in(LossInput::kClasses));
  Expr ignored = graph.absent();
  if (call.has_attribute("ignore_index")) {
    ignored = equal(classes, graph.scalar_int(call.integer("ignore_index")));
    classes = where(ignored, like(classes, 0), classes);
  }
  // Not a product with 0, since the class that stands in may have an infinite loss.
  const auto counted = [&](Expr x) { return ignored ? where(ignored, like(x, 0), x) : x; };
  const auto total = [&](Expr x) { return reduce(ReduceParams::sum, x, graph.absent(), false); };

  const Expr weights = call.has(LossInput::kWeights) ? gather(with_rank(call.in(LossInput::kWeights), 1), classes, 0)
                                                     : expand(graph.scalar(1), shape_of(classes));
  Expr losses = apply(Op::neg, at_classes(log_probabilities, classes));
  losses = counted(call.has(LossInput::kWeights) ? losses * weights : losses);

  enum Reduction { mean, sum, none };
  const int reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == none) return losses;
  const Expr loss = total(losses);
  return reduction == sum ? loss : loss / total(counted(weights));
}

void softmax_cross_entropy(Call& call) {
  enum : uint8_t { kLoss, kLogProbabilities };
  const Expr log_probabilities = softmax(call.in(LossInput::kScores), 1, true);
  call.out(kLoss, negative_log_likelihood(call, log_probabilities));
  call.out(kLogProbabilities, log_probabilities);
}

void likelihood_loss(Call& call) { call.out(negative_log_likelihood(call, call.in(LossInput::kScores))); }

constexpr OperatorDef kOperators[] = {
    {"NegativeLogLikelihoodLoss", 12, likelihood_loss},
    {"SoftmaxCrossEntropyLoss", 12, softmax_cross_entropy},
};

}  // namespace

std::span<const OperatorDef> loss_operators() { return kOperators; }

}  // namespace sennet::importer
