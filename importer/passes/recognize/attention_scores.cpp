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

/// OPT raises scores that two masks have taken to minus infinity. Raising the mask does the same.
std::optional<Scores> floored_scores(const Node& clamp, int steps_left) {
  const Instruction& range = clamp.program.front();
  if (!(range.alpha <= kHighestAbsorbingFill) || range.beta < FLT_MAX) return std::nullopt;
  std::optional<Scores> scores = find_scores(clamp.in(kOnlyInput), steps_left);
  if (!scores || !scores->mask || scores->is_filled) return std::nullopt;
  scores->mask = apply(Op::clamp, scores->mask, range.alpha, range.beta);
  return scores;
}

/// The axes in front of the matrices.
Dims stack_of(const Dims& shape) { return Dims().append(shape, 0, shape.rank() - 2); }
Dims matrix_of(const Dims& shape) { return Dims().append(shape, shape.rank() - 2); }

/// A view that only groups the matrices anew, as from [batch x heads] to [batch, heads] for a mask. The mask so far
/// takes the new grouping.
std::optional<Scores> regrouped(std::optional<Scores> scores, const Node& view) {
  Graph& graph = view.out().graph();
  if (!scores || view.out().rank() < 2) return std::nullopt;
  const Dims before = std::exchange(scores->shape, view.out().shape());
  if (matrix_of(before) != matrix_of(scores->shape) || before.product() == 0) return std::nullopt;
  if (!scores->mask) return scores;

  // With as many elements as the product, no mask has enlarged the scores.
  if (scores->mask.rank() < 2 || stack_of(before).product() != stack_of(scores->shape).product()) return std::nullopt;
  const Expr old_stack = sizes_from_inputs(graph, stack_of(before));
  const Expr new_stack = sizes_from_inputs(graph, stack_of(scores->shape));
  if (!old_stack || !new_stack) return std::nullopt;
  const Expr repeated = expand(scores->mask, list(graph, {old_stack, 1, 1}));
  scores->mask = reshape(repeated, {new_stack, shape_of(scores->mask, -2)});
  return scores;
}

/// An operand of the product with its matrices grouped as `stack`. Absent if it was broadcast against the other.
Expr restacked(Expr operand, const Dims& stack) {
  if (stack_of(operand.shape()).product() != stack.product()) return operand.graph().absent();
  return try_reshape(operand, Dims(stack).append(matrix_of(operand.shape())));
}

std::optional<Scores> find_scores(Expr value, int steps_left) {
  const Node* node = value.sole_producer();
  if (!node || steps_left == 0) return std::nullopt;
  --steps_left;
  if (node->type == LayerType::MatMul) {
    const Expr queries = node->in(BinaryInput::kLeft);
    const Expr keys = node->in(BinaryInput::kRight);
    if (queries.rank() < 2 || keys.rank() < 2) return std::nullopt;
    return Scores{queries, keys, value.graph().absent(), value.shape(), value.shape()};
  }
  if (node->type == LayerType::Where) return filled_scores(*node, steps_left);
  if (node->type == LayerType::Reshape)
    return regrouped(find_scores(node->in(ReshapeInput::kValues), steps_left), *node);
  if (const std::optional<Affine> step = affine_step(value); step && step->shift == 0) {
    return scaled_scores(*step, steps_left);
  }
  if (made_by(value, Op::tanh)) return capped_scores(*node, steps_left);
  if (made_by(value, Op::clamp)) return floored_scores(*node, steps_left);
  if (made_by(value, Op::add)) return summed_scores(*node, steps_left);
  if (!made_by(value, Op::sub)) return std::nullopt;
  const std::optional<Scores> scores = scores_under(*node, BinaryInput::kLeft, steps_left);
  return scores ? with_mask(scores, apply(Op::neg, node->in(BinaryInput::kRight))) : std::nullopt;
}

}  // namespace

std::optional<Scores> scores_in(Expr value, const Node* view) {
  std::optional<Scores> scores = find_scores(value, kMostScoreSteps);
  if (view) scores = regrouped(scores, *view);
  if (!scores || scores->shape == scores->product_shape) return scores;
  scores->queries = restacked(scores->queries, stack_of(scores->shape));
  scores->keys = restacked(scores->keys, stack_of(scores->shape));
  return scores->queries && scores->keys ? scores : std::nullopt;
}

}  // namespace sennet::importer
