#include "passes/recognize/attention_heads.h"

#include "graph/infer_zeros.h"
#include "passes/shared/patterns.h"

// What exporters do to queries, keys and values just before attention. They scale them, transpose them, and copy each
// head of the keys and values for the heads that share it. The layer does all of that as it reads.
namespace sennet::importer {
namespace {

/// Steps that the search goes back through, so that no model makes each search long.
constexpr int kMostOperandSteps = 8;

/// What a Reshape asks for. Import doubts that it gets a size which may be 0, but that matters only without keys.
Dims asked_shape(const Node& view) {
  Dims shape;
  for (const Dim size : copying_target(view)) shape.push_back(size);
  return shape.rank() > 0 ? shape : view.out().shape();
}

Dims with_last_two_swapped(Dims shape) {
  std::swap(shape[shape.rank() - 2], shape.back());
  return shape;
}

/// PyTorch's newer exporter merges the leading axes around a transposition of the last two. This is what was
/// transposed, with the leading axes of `value`, or absent.
Expr swapped_between_views(Expr value) {
  Graph& graph = value.graph();
  const Node* back = value.made_by(LayerType::Reshape);
  const Node* swap = back ? back->in(ReshapeInput::kValues).made_by(LayerType::Transpose) : nullptr;
  const Node* view = swap ? swap->in(kOnlyInput).made_by(LayerType::Reshape) : nullptr;
  if (!view || swap->params != Axes{0, 2, 1}) return graph.absent();
  const Expr x = view->in(ReshapeInput::kValues);
  const Dims merged = asked_shape(*view);
  const Dims apart = with_last_two_swapped(asked_shape(*back));
  const bool keeps_matrices = merged.back() == apart.back() && merged[1] == apart[apart.rank() - 2];
  // A 0 or a -1 in a list is no size.
  const auto is_size = [](Dim size) { return !size.known_below(1); };
  return keeps_matrices && std::ranges::all_of(apart, is_size) ? try_reshape(x, apart) : graph.absent();
}

/// Whether a Reshape of `wide` to `shape` merges `axis` into the one before, and does nothing else. A size may have
/// been broadcast with another since the model measured it: none can have shrunk, so with the same elements none has
/// grown.
bool merges_axis(const Dims& wide, int axis, const Dims& shape) {
  if (axis == 0 || wide.rank() != shape.rank() + 1) return false;
  Dims merged = Dims().append(wide, 0, axis).append(wide, axis + 1);
  merged[axis - 1] = merged[axis - 1] * wide[axis];
  const auto covers = [](Dim size, Dim asked) {
    return size == asked || (!size.known() && !asked.known() && apply(DimOp::broadcast, size, asked) == size);
  };
  return std::ranges::equal(merged, shape, covers);
}

/// Whether all that the node can do to an axis of size 1 is to repeat it. A Tile arrives as a Pad that wraps.
bool only_repeats(const Node& node) {
  if (node.type == LayerType::Expand) return true;
  if (node.type != LayerType::Pad || node.as<PadParams>().mode != PadMode::wrap) return false;
  const std::optional<Axes> before = node.in(PadInput::kBefore).ints();
  return before && std::ranges::count(*before, 0) == std::ssize(*before);
}

}  // namespace

TracedOperand trace_operand(Expr operand, bool takes_scales) {
  const int rank = operand.rank();
  TracedOperand traced = {.x = operand, .order = identity_permutation(rank)};
  const auto pass_transposition = [&](Expr input, const Axes& permutation) {
    for (int64_t& axis : traced.order) axis = permutation[axis];
    traced.x = input;
  };
  // A scale that stays for another reader would save nothing.
  for (int steps = 0; steps < kMostOperandSteps; ++steps) {
    takes_scales = takes_scales && traced.x.sole_producer();
    const std::optional<Affine> step = takes_scales ? affine_step(traced.x) : std::nullopt;
    const Node* moved = traced.x.made_by(LayerType::Transpose);
    if (step && step->shift == 0) {
      traced.scale *= step->scale;
      traced.x = step->x;
    } else if (moved && moved->in(kOnlyInput).has_rank()) {
      pass_transposition(moved->in(kOnlyInput), moved->params);
    } else if (const Expr swapped = swapped_between_views(traced.x)) {
      pass_transposition(swapped, moving_axis(rank, rank - 1, rank - 2));
    } else {
      break;
    }
  }
  return traced;
}

RepeatedHeads repeated_heads(const TracedOperand& traced) {
  const RepeatedHeads none = {.x = traced.x, .group = 1};
  const int rank = traced.x.rank();
  const Node* view = traced.x.made_by(LayerType::Reshape);
  const Expr wide = view ? view->in(ReshapeInput::kValues) : traced.x;
  if (rank < 3 || !wide.producer() || !only_repeats(*wide.producer())) return none;
  const Expr narrow = wide.producer()->inputs.front();
  if (!wide.has_rank() || narrow.rank() != wide.rank()) return none;

  // Exactly one axis grows, from 1, and what lies behind it is what lies behind the heads.
  const auto axis = static_cast<int>(std::ranges::mismatch(narrow.shape(), wide.shape()).in1 - narrow.shape().begin());
  if (axis == narrow.rank() || narrow.size(axis) != 1) return none;
  const Dim group = wide.size(axis);
  Dims repeated = narrow.shape();
  repeated[axis] = group;
  const auto head_axis = static_cast<int>(traced.order[rank - 3]);
  Dims shape = traced.x.shape();
  const Dim heads = shape[head_axis];
  const bool keeps_heads_whole = repeated.product(axis + 1) == shape.product(head_axis + 1) ||
                                 (axis == head_axis + 1 && merges_axis(repeated, axis, shape));
  if (repeated != wide.shape() || !keeps_heads_whole) return none;
  if (!group.known() || !heads.known() || group.factor < 2 || heads.factor % group.factor != 0) return none;

  shape[head_axis] = heads.factor / group.factor;
  const Expr shared = try_reshape(narrow, shape);
  return shared ? RepeatedHeads{.x = shared, .group = group.factor} : none;
}

}  // namespace sennet::importer
