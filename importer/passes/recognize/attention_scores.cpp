#include "passes/recognize/attention_scores.h"

#include <cfloat>

#include "passes/shared/patterns.h"

// The steps that exporters put between the product of queries and keys and its softmax: scales, a tanh that caps the
// scores, masks that are added, and masks that choose between a score and a very low number. All masks become one that
// is added. The search goes back to the product, and each step then updates what was found behind it.
namespace sennet::importer {
namespace {

/// Steps that the search goes back through, so that no model makes each search long.
constexpr int kMostScoreSteps = 12;
/// A number from here down that replaces scores is meant to hide their keys, and does while real scores stay 100 above.
constexpr double kHighestFill = -1e4;
/// From here down, adding a score to it changes nothing.
constexpr double kHighestAbsorbingFill = -1e30;

std::optional<Scores> find_scores(Expr value, int steps_left);

std::optional<Scores> scaled_scores(const Affine& step, int steps_left) {
  std::optional<Scores> scores = find_scores(step.x, steps_left);
  if (!scores || scores->is_filled || (step.scale <= 0 && (scores->cap > 0 || scores->mask))) return std::nullopt;
  scores->scale *= step.scale;
  scores->cap *= step.scale;
  if (scores->mask) scores->mask = scores->mask * step.scale;
  return scores;
}

std::optional<Scores> capped_scores(const Node& tanh, int steps_left) {
  std::optional<Scores> scores = find_scores(tanh.in(kOnlyInput), steps_left);
  if (!scores || scores->mask || scores->cap > 0) return std::nullopt;
  scores->cap = 1;
  return scores;
}

/// The scores on that side of a step that masks them. The layer lets a mask enlarge any axis but that of the keys.
std::optional<Scores> scores_under(const Node& masking, size_t side, int steps_left) {
  const bool adds_keys = masking.in(side).size(-1) == 1 && masking.out().size(-1) != 1;
  return masking.out().has_rank() && !adds_keys ? find_scores(masking.in(side), steps_left) : std::nullopt;
}

std::optional<Scores> with_mask(std::optional<Scores> scores, Expr mask) {
  if (!scores || scores->is_filled || !mask) return std::nullopt;
  scores->mask = scores->mask ? scores->mask + mask : mask;
  return scores;
}

std::optional<Scores> summed_scores(const Node& sum, int steps_left) {
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    if (auto scores = with_mask(scores_under(sum, side, steps_left), opposite_operand(sum, side))) return scores;
  }
  return std::nullopt;
}

std::optional<Scores> filled_scores(const Node& choice, int steps_left) {
  Graph& graph = choice.out().graph();
  const bool fills_if_true = choice.in(WhereInput::kIfTrue).scalar().has_value();
  const Expr fill = choice.in(fills_if_true ? WhereInput::kIfTrue : WhereInput::kIfFalse);
  const size_t side = fills_if_true ? WhereInput::kIfFalse : WhereInput::kIfTrue;
  const double number = fill.scalar().value_or(0);
  if (!(number <= kHighestFill) || fill.rank() > choice.in(side).rank()) return std::nullopt;
  std::optional<Scores> scores = scores_under(choice, side, steps_left);
  if (!scores || scores->is_filled) return std::nullopt;

  // The lowest float swallows the score, so a query whose keys are all hidden still weighs them equally.
  scores->is_filled = number > kHighestAbsorbingFill;
  if (scores->is_filled && scores->mask) return std::nullopt;
  const Expr hidden = graph.scalar(scores->is_filled ? -FLT_MAX : number);
  const Expr kept = scores->mask ? scores->mask : graph.scalar(0);
  scores->mask = where(choice.in(WhereInput::kCondition), fills_if_true ? hidden : kept, fills_if_true ? kept : hidden);
  return scores;
}

/// Scores of [batch x heads, queries, keys] that are viewed with an axis of heads only to add a mask, as older
/// versions of Whisper, BART and CLIP do. The mask takes the shape of the scores instead.
std::optional<Scores> regrouped_scores(const Node& back, int steps_left) {
  Graph& graph = back.out().graph();
  const Expr masked = back.in(ReshapeInput::kValues);
  const Node* sum = masked.sole_producer() ? made_by(masked, Op::add) : nullptr;
  const Node* view = sum ? sole_producer_of(sum->in(BinaryInput::kLeft), LayerType::Reshape) : nullptr;
  if (!view) return std::nullopt;
  const Expr merged = view->in(ReshapeInput::kValues);
  const Expr apart = view->out();
  const Expr mask = sum->in(BinaryInput::kRight);
  const bool keeps_matrices = apart.size(-1) == merged.size(-1) && apart.size(-2) == merged.size(-2);
  if (merged.rank() != 3 || mask.rank() < 2 || mask.rank() > apart.rank() || !keeps_matrices ||
      back.out().shape() != merged.shape()) {
    return std::nullopt;
  }
  const std::optional<Scores> scores = find_scores(merged, steps_left);
  const Expr stack =
      scores ? sizes_from_inputs(graph, Dims().append(apart.shape(), 0, apart.rank() - 2)) : graph.absent();
  if (!stack) return std::nullopt;
  const Expr repeated = expand(mask, list(graph, {stack, 1, 1}));
  const Expr count = reduce(ReduceParams::multiply, stack, Axes{0}, true);
  return with_mask(scores, reshape(repeated, {count, shape_of(mask, -2)}));
}

std::optional<Scores> find_scores(Expr value, int steps_left) {
  const Node* node = value.sole_producer();
  if (!node || steps_left == 0) return std::nullopt;
  --steps_left;
  if (node->type == LayerType::MatMul) {
    const Scores scores = {node->in(BinaryInput::kLeft), node->in(BinaryInput::kRight), value.graph().absent()};
    return scores.queries.rank() >= 2 && scores.keys.rank() >= 2 ? std::optional(scores) : std::nullopt;
  }
  if (node->type == LayerType::Where) return filled_scores(*node, steps_left);
  if (node->type == LayerType::Reshape) return regrouped_scores(*node, steps_left);
  if (const std::optional<Affine> step = affine_step(value); step && step->shift == 0) {
    return scaled_scores(*step, steps_left);
  }
  if (made_by(value, Op::tanh)) return capped_scores(*node, steps_left);
  if (made_by(value, Op::add)) return summed_scores(*node, steps_left);
  if (!made_by(value, Op::sub)) return std::nullopt;
  const std::optional<Scores> scores = scores_under(*node, BinaryInput::kLeft, steps_left);
  return scores ? with_mask(scores, apply(Op::neg, node->in(BinaryInput::kRight))) : std::nullopt;
}

}  // namespace

std::optional<Scores> scores_in(Expr value) { return find_scores(value, kMostScoreSteps); }

}  // namespace sennet::importer
