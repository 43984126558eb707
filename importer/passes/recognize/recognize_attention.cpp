#include "graph/build_attention.h"
#include "passes/recognize/attention_heads.h"
#include "passes/recognize/attention_scores.h"
#include "passes/recognize/recognize.h"
#include "passes/shared/patterns.h"

// softmax(scores) v becomes one Attention layer, which never holds all scores at once. So nothing else may read the
// scores or their softmax. attention_scores.cpp finds what the scores are made of, and attention_heads.cpp what the
// operands are.
//
// The scales become one factor, with a relative error of the same size, so that always applies. A key that is hidden by
// a finite number gets a weight of exactly 0, as it does in the file unless the scores themselves come near that
// number.
namespace sennet::importer {
namespace {

/// A constant mask from here down hides its key for any scores that a softmax can tell apart.
constexpr double kHighestHidingConstant = -1e8;
/// Far more than any head has. It bounds the table of signs that a rotation gets.
constexpr int64_t kMostRotatedPairs = 4096;

/// The softmax of whole rows that gives `weights`, if it has just that many readers. Else null.
const Node* row_softmax_of(Expr weights, int readers) {
  const Node* layer = weights.made_by(LayerType::Softmax);
  if (!layer || weights.value().uses != readers || layer->block != weights.graph().current_block()) return nullptr;
  const auto params = layer->as<SoftmaxParams>();
  const int rank = weights.rank();
  return !params.logarithm && rank >= 2 && Prepare::wrapped(params.axis, rank) == rank - 1 ? layer : nullptr;
}

const Node* sole_equality_of(Expr value) {
  const Node* comparison = sole_producer_of(value, LayerType::Compare);
  return comparison && comparison->as<CompareParams>().kind == CompareParams::equal ? comparison : nullptr;
}

/// The same behind Where(IsNaN(weights), 0, weights), with which PyTorch lets a query that sees no key give zeros.
const Node* guarded_softmax_of(Expr guarded) {
  constexpr int kReadersInGuard = 3;
  const Node* choice = sole_producer_of(guarded, LayerType::Where);
  const Node* negation = choice ? sole_equality_of(choice->in(WhereInput::kCondition)) : nullptr;
  const Node* is_number = negation ? sole_equality_of(negation->in(BinaryInput::kLeft)) : nullptr;
  if (!is_number || negation->in(BinaryInput::kRight).scalar() != 0) return nullptr;
  const Expr weights = choice->in(WhereInput::kIfFalse);
  const bool tests_weights =
      is_number->in(BinaryInput::kLeft) == weights && is_number->in(BinaryInput::kRight) == weights;
  if (!tests_weights || choice->in(WhereInput::kIfTrue).scalar() != 0 || guarded.rank() != weights.rank())
    return nullptr;
  return row_softmax_of(weights, kReadersInGuard);
}

/// Turns a constant mask that leaves each query one stretch of keys, as a causal one does, into the layer's ranges.
void replace_mask_by_ranges(Operation& attention, Dim key_count) {
  const Expr mask = attention.in(AttentionInput::kMask);
  if (!mask.is_constant() || !key_count.known() || key_count.factor < 2 || mask.size(-1) != key_count) return;
  const std::vector<double> numbers = mask.reals().value_or(std::vector<double>());
  const auto hides = [](double number) { return number <= kHighestHidingConstant; };
  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  for (auto row = numbers.begin(); row != numbers.end(); row += key_count.factor) {
    const auto start = std::find_if_not(row, row + key_count.factor, hides);
    const auto end = std::find_if(start, row + key_count.factor, [](double number) { return number != 0; });
    if (start == end || !std::all_of(end, row + key_count.factor, hides)) return;
    starts.push_back(start - row);
    ends.push_back(end - row);
  }
  if (ends.empty()) return;

  Graph& graph = mask.graph();
  Shape shape = mask.shape().to_shape();
  shape[shape.rank() - 1] = 1;
  const bool has_starts = std::ranges::max(starts) > 0;
  attention.inputs[AttentionInput::kMask] = graph.absent();
  attention.inputs.push_back(has_starts ? graph.constant({starts.data(), shape}, DataType::int64) : graph.absent());
  attention.inputs.push_back(graph.constant({ends.data(), shape}, DataType::int64));
}

Expr attend(const Scores& scores, Expr given_values, AttentionParams::Blind blind) {
  const TracedOperand queries = trace_operand(scores.queries, /*takes_scales=*/true);
  const TracedOperand keys = trace_operand(scores.keys, /*takes_scales=*/true);
  const TracedOperand values = trace_operand(given_values, /*takes_scales=*/false);
  const RepeatedHeads shared_keys = repeated_heads(keys);
  const RepeatedHeads shared_values = repeated_heads(values);
  const bool is_grouped = shared_keys.group > 1 && shared_keys.group == shared_values.group;
  AttentionParams params = {
      .scale = scores.scale * queries.scale * keys.scale,
      .in_blocks = true,
      .group = is_grouped ? shared_keys.group : 0,
      .cap = scores.cap,
      .blind = blind,
  };
  const int rank = keys.x.rank();
  Axes key_order = keys.order;
  if (key_order[rank - 2] == rank - 1) {
    params.k = order_of_key_rows(rank);
    std::swap(key_order[rank - 2], key_order[rank - 1]);
  }
  Operation attention = {
      .type = LayerType::Attention,
      .inputs = {transpose(queries.x, queries.order), transpose(is_grouped ? shared_keys.x : keys.x, key_order),
                 transpose(is_grouped ? shared_values.x : values.x, values.order), scores.mask},
      .params = numbers(params),
  };
  if (scores.mask) replace_mask_by_ranges(attention, scores.keys.size(-1));
  return given_values.graph().add(attention);
}

/// Works backwards from the product with the values.
Expr attention_ending_in(const Node& product) {
  Graph& graph = product.out().graph();
  const Node* view = sole_producer_of(product.in(BinaryInput::kLeft), LayerType::Reshape);
  const Expr weights = view ? view->in(ReshapeInput::kValues) : product.in(BinaryInput::kLeft);
  const Expr values = product.in(BinaryInput::kRight);
  const Node* guarded = guarded_softmax_of(weights);
  const Node* weighting = guarded ? guarded : row_softmax_of(weights, 1);
  if (!weighting || values.rank() < 2) return graph.absent();
  const std::optional<Scores> scores = scores_in(weighting->in(kOnlyInput), view);
  if (!scores || is_too_deep_to_attend(scores->queries, values)) return graph.absent();
  return attend(*scores, values, guarded ? AttentionParams::zeros_for_nan : AttentionParams::nan);
}

/// The tensor of which `part` is the elements [first, first + half) of the last axis, or absent.
Expr halved_into(Expr part, int64_t first, int64_t half) {
  const Node* cut = part.made_by(LayerType::Slice);
  if (!cut) return part.graph().absent();
  const Expr x = cut->in(SliceInput::kValues);
  const Expr steps = cut->in(SliceInput::kSteps);
  const std::optional<double> axis = cut->in(SliceInput::kAxes).scalar();
  const std::optional<double> start = cut->in(SliceInput::kStarts).scalar();
  const bool is_that_half = x.size(-1) == 2 * half && part.size(-1) == half && start == first;
  const bool cuts_last_axis = axis == -1 || axis == x.rank() - 1;
  return is_that_half && cuts_last_axis && (!steps || steps.scalar() == 1) ? x : x.graph().absent();
}

/// A rotary embedding multiplies its sines by Concat(-second half, first half). Swapping the halves is one copy, and
/// the signs go to the sines, which all layers share. The bits stay.
Expr rotation_ending_in(const Node& product) {
  Graph& graph = product.out().graph();
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Node* joined = sole_producer_of(product.in(side), LayerType::Concat);
    const Node* negation = joined && joined->inputs.size() == 2 ? made_by(joined->inputs.front(), Op::neg) : nullptr;
    if (!negation) continue;
    const Dim half = negation->out().size(-1);
    if (!half.known() || !in_range(half.factor, 1, kMostRotatedPairs)) continue;
    const Expr x = halved_into(negation->in(kOnlyInput), half.factor, half.factor);
    if (!x || x != halved_into(joined->inputs.back(), 0, half.factor)) continue;
    if (x.shape() != joined->out().shape() || x.rank() == kMaxRank) continue;

    std::vector<float> signs(2 * half.factor, 1);
    std::fill_n(signs.begin(), half.factor, -1.0f);
    const Expr sines = opposite_operand(product, side) * graph.constant({signs.data(), {std::ssize(signs)}}, x.type());
    return with_pairs_swapped(x, /*interleaved=*/false) * sines;
  }
  return graph.absent();
}

}  // namespace

int recognize_attention(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type == LayerType::MatMul) return attention_ending_in(node);
    return made_by(node.out(), Op::mul) ? rotation_ending_in(node) : graph.absent();
  });
}

}  // namespace sennet::importer
