#include "graph/simplify.h"

#include "graph/infer_zeros.h"
#include "graph/ops.h"
#include "graph/simplify_arithmetic.h"

// Clean-up that looks at one node and its producers. It runs as each node is added, and again when a pass has replaced
// one of its inputs. This file has the layers that move data: it drops those that move nothing, and joins two in a row.
namespace sennet::importer {
namespace {

Expr nothing(const Node& node) { return node.out().graph().absent(); }

bool is_filled_with(const Expr& list, int64_t number) {
  const std::optional<std::vector<int64_t>> elements = list.ints();
  return elements &&
         std::all_of(elements->begin(), elements->end(), [&](int64_t element) { return element == number; });
}

/// Turns a Reshape into a formula over its input's sizes, which needs no list and so no layers that compute one.
Expr simplify_reshape(const Node& node) {
  const Expr x = node.in(ReshapeInput::kValues);
  const Expr result = node.out();
  if (!result.has_rank()) return nothing(node);
  const std::span<const Dim> target = copying_target(node);
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (may_copy_size(x.shape(), target, axis)) return nothing(node);
  }

  // First try to skip a Reshape before this one.
  const Node* before = x.made_by(LayerType::Reshape);
  for (const Expr& source : {before ? before->in(ReshapeInput::kValues) : x, x}) {
    if (!source.has_rank()) continue;
    if (source.shape() == result.shape()) return source;
    if (source == x && node.as<ReshapeParams>().mode == ReshapeParams::formula) break;
    if (const std::optional<ReshapeParams> formula = reshape_formula(source.shape(), result.shape())) {
      return result.graph().add({LayerType::Reshape, {source}, numbers(*formula)});
    }
  }
  return nothing(node);
}

Expr simplify_transpose(const Node& node) {
  const Expr x = node.in(kOnlyInput);
  const Axes& permutation = node.params;
  // Of an unknown rank, even the identity says something: see with_rank.
  if (x.has_rank() && std::is_sorted(permutation.begin(), permutation.end())) return x;

  // Transposing in front of an Expand moves fewer elements, and usually none.
  if (const Node* expansion = x.made_by(LayerType::Expand); expansion && x.has_rank()) {
    const Expr narrow = expansion->in(ExpandInput::kValues);
    const Expr shape = narrow.has_rank() ? sizes_from_inputs(x.graph(), node.out().shape()) : nothing(node);
    if (shape) return expand(transpose(raise_rank(narrow, x.rank()), permutation), shape);
  }

  const Node* before = x.made_by(LayerType::Transpose);
  if (!before) return nothing(node);
  Axes both;
  for (const int64_t axis : permutation) both.push_back(before->params[axis]);
  return transpose(before->in(kOnlyInput), both);
}

/// Measures in front of a Transpose, so that measuring does not keep it alive.
Expr simplify_shape(const Node& node) {
  const Expr measured = node.in(kOnlyInput);
  const Node* moved = measured.made_by(LayerType::Transpose);
  if (!moved) return nothing(node);
  ShapeParams params = {};
  for (const int64_t axis : listed_axes(node.as<ShapeParams>(), measured.rank())) {
    params.axes[params.count] = moved->params[axis];
    ++params.count;
  }
  return measured.graph().add({LayerType::Shape, {moved->in(kOnlyInput)}, numbers(params)});
}

/// Drops empty parts.
Expr simplify_concat(const Node& node) {
  const int64_t axis = node.as<AxisParams>().axis;
  Operation shorter = node;
  std::erase_if(shorter.inputs, [&](const Expr& part) { return part.has_rank() && part.size(axis) == 0; });
  if (shorter.inputs.size() == 1) return shorter.inputs.front();
  if (shorter.inputs.empty() || shorter.inputs.size() == node.inputs.size()) return nothing(node);
  return node.out().graph().add(shorter);
}

/// Consecutive constant indices are a slice, which can be read in place.
Expr simplify_gather(const Node& node) {
  const Expr x = node.in(GatherInput::kValues);
  const Expr indices = node.in(GatherInput::kIndices);
  const int64_t axis = node.as<AxisParams>().axis;
  const Dim size = x.size(axis);
  if (!size.known() || indices.rank() > 1) return nothing(node);
  const std::vector<int64_t> listed = indices.ints().value_or(std::vector<int64_t>());

  // An index out of range must stay an error, and a Slice would clamp it.
  if (listed.empty() || !in_range(listed.front(), -size.factor, size.factor - 1)) return nothing(node);
  const int64_t first = listed.front() < 0 ? listed.front() + size.factor : listed.front();
  const int64_t end = first + std::ssize(listed);
  if (end > size.factor) return nothing(node);
  for (int64_t i = 1; i < std::ssize(listed); ++i) {
    if (listed[i] != first + i) return nothing(node);
  }
  const Expr part = slice(x, axis, first, end);
  return indices.rank() == 0 ? squeeze(part, {axis}) : part;
}

Expr simplify_expand(const Node& node) {
  const Expr x = node.in(ExpandInput::kValues);
  return have_same_shape(x, node.out()) ? x : nothing(node);
}

Expr simplify_slice(const Node& node) {
  const Expr x = node.in(SliceInput::kValues);
  const Expr steps = node.in(SliceInput::kSteps);
  // A reversal keeps the shape too.
  return have_same_shape(x, node.out()) && (!steps || is_filled_with(steps, 1)) ? x : nothing(node);
}

Expr simplify_pad(const Node& node) {
  const bool pads_nothing =
      is_filled_with(node.in(PadInput::kBefore), 0) && is_filled_with(node.in(PadInput::kAfter), 0);
  return pads_nothing ? node.in(PadInput::kValues) : nothing(node);
}

}  // namespace

Expr simplify(const Node& node) {
  SENNET_ASSERT(node.outputs.size() == 1);
  switch (node.type) {
    case LayerType::Reshape: return simplify_reshape(node);
    case LayerType::Transpose: return simplify_transpose(node);
    case LayerType::Shape: return simplify_shape(node);
    case LayerType::Concat: return simplify_concat(node);
    case LayerType::Gather: return simplify_gather(node);
    case LayerType::Expand: return simplify_expand(node);
    case LayerType::Slice: return simplify_slice(node);
    case LayerType::Pad: return simplify_pad(node);
    case LayerType::Elementwise:
    case LayerType::ScaleBias: return simplify_elementwise(node);
    case LayerType::Integer:
    case LayerType::Compare:
    case LayerType::Where: return without_expand(node);
    default: return nothing(node);
  }
}

}  // namespace sennet::importer
