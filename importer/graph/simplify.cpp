#include <cmath>
#include <limits>

#include "graph/infer_zeros.h"
#include "graph/ops.h"

// Clean-up that looks at one node and its producers. It runs as each node is added, and again in every pass.
namespace sennet::importer {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Expr nothing(const Node& node) { return node.out().graph().absent(); }

bool same_shape(const Expr& a, const Expr& b) { return a.has_rank() && b.has_rank() && a.shape() == b.shape(); }

/// The value of a float constant whose elements are all alike.
std::optional<float> uniform_value(const Expr& x) {
  if (x.value().kind != Value::constant || x.type() != DataType::float32 || x.count() == 0) return std::nullopt;
  const auto* bytes = static_cast<const std::byte*>(x.constant().data);
  float first = 0;
  std::memcpy(&first, bytes, sizeof first);
  return std::memcmp(bytes, bytes + sizeof first, (x.count().factor - 1) * sizeof first) == 0 ? std::optional(first)
                                                                                              : std::nullopt;
}

bool all_equal(const Expr& list, int64_t value) {
  const auto elements = list.ints();
  return elements && std::all_of(elements->begin(), elements->end(), [&](int64_t element) { return element == value; });
}

Expr simplify_reshape(const Node& node) {
  const Expr x = node.in(0), out = node.out();
  if (!out.has_rank()) return nothing(node);
  const std::span<const Dim> target = copying_target(node);
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (may_copy_size(x.shape(), target, axis)) return nothing(node);
  }
  const Node* before = x.made_by(LayerType::Reshape);
  for (const Expr& source : {before ? before->in(0) : x, x}) {
    if (!source.has_rank()) continue;
    if (source.shape() == out.shape()) return source;
    if (source == x && node.params[0] == ReshapeParams::formula) break;
    if (const auto formula = reshape_formula(source.shape(), out.shape()))
      return out.graph().add({LayerType::Reshape, {source}, numbers(*formula)});
  }
  return nothing(node);
}

Expr simplify_transpose(const Node& node) {
  const Expr x = node.in(0);
  if (x.has_rank() && std::is_sorted(node.params.begin(), node.params.end())) return x;
  if (const Node* expansion = x.has_rank() ? x.made_by(LayerType::Expand) : nullptr;
      expansion && expansion->in(0).has_rank()) {
    // Transposing first moves fewer elements, and usually none.
    const Expr shape = sizes_from_inputs(x.graph(), node.out().shape());
    if (shape) return expand(transpose(raise_rank(expansion->in(0), x.rank()), node.params), shape);
  }
  const Node* before = x.made_by(LayerType::Transpose);
  if (!before) return nothing(node);
  Axes both;
  for (const int64_t axis : node.params) both.push_back(before->params[axis]);
  return transpose(before->in(0), both);
}

Expr simplify_shape(const Node& node) {
  const Node* moved = node.in(0).made_by(LayerType::Transpose);
  if (!moved) return nothing(node);
  ShapeParams p = {};
  for (const int64_t axis : listed_axes(node.as<ShapeParams>(), node.in(0).rank()))
    p.axes[p.count++] = moved->params[axis];
  return node.out().graph().add({LayerType::Shape, {moved->in(0)}, numbers(p)});
}

Expr simplify_concat(const Node& node) {
  Operation shorter = node;
  std::erase_if(shorter.inputs, [&](const Expr& part) { return part.has_rank() && part.size(node.params[0]) == 0; });
  if (shorter.inputs.size() == 1) return shorter.inputs[0];
  return shorter.inputs.empty() || shorter.inputs.size() == node.inputs.size() ? nothing(node)
                                                                               : node.out().graph().add(shorter);
}

/// Consecutive constant indices are a slice, which can be read in place.
Expr simplify_gather(const Node& node) {
  const Expr x = node.in(0), indices = node.in(1);
  const int64_t axis = node.params[0];
  const Dim size = x.size(axis);
  std::optional<std::vector<int64_t>> at = size.known() && indices.rank() <= 1 ? indices.ints() : std::nullopt;
  if (!at || at->empty() || !in_range((*at)[0], -size.factor, size.factor - 1)) return nothing(node);
  const int64_t first = (*at)[0] + ((*at)[0] < 0 ? size.factor : 0), end = first + static_cast<int64_t>(at->size());
  for (size_t i = 1; i < at->size(); ++i) {
    if ((*at)[i] != first + static_cast<int64_t>(i) || end > size.factor) return nothing(node);
  }
  const Expr part = slice(x, axis, first, end);
  return indices.rank() == 0 ? squeeze(part, {axis}) : part;
}

/// Whether the node's output keeps its shape when `narrower` takes the place of input `index`.
bool broadcasts_the_same(const Node& node, size_t index, const Expr& narrower) {
  Dims shape;
  for (int back = node.out().rank(); back > 0; --back) {
    Dim size = 1;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Expr input = i == index ? narrower : node.in(i);
      if (input.rank() >= back) size = apply(DimOp::broadcast, size, input.size(-back));
    }
    shape.push_back(size);
  }
  const auto has_full_rank = [&](const Expr& input) {
    return &input != &node.inputs[index] && input.rank() == shape.rank();
  };
  return narrower.has_rank() && node.out().has_rank() && shape == node.out().shape() &&
         (narrower.rank() == shape.rank() || std::any_of(node.inputs.begin(), node.inputs.end(), has_full_rank));
}

Expr without_expand(const Node& node) {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Node* expansion = node.in(i).made_by(LayerType::Expand);
    if (!expansion || !broadcasts_the_same(node, i, expansion->in(0))) continue;
    Operation direct = node;
    direct.inputs[i] = expansion->in(0);
    return node.out().graph().add(direct);
  }
  return nothing(node);
}

Expr simplify_elementwise(const Node& node) {
  const Instruction* only = single_instruction(&node);
  if (!only) return nothing(node);
  const Op op = only->op;
  const Expr a = node.in(0);
  if (op == Op::copy || (op == Op::clamp && only->alpha == -kInfinity && only->beta == kInfinity)) return a;
  if (const Node* root = op == Op::reciprocal ? made_by(a, Op::sqrt) : nullptr) return apply(Op::rsqrt, root->in(0));
  if (const Node* inner = op == Op::clamp ? made_by(a, Op::clamp) : nullptr) {
    const float low = std::max(only->alpha, inner->program[0].alpha),
                high = std::min(only->beta, inner->program[0].beta);
    if (low <= high) return apply(Op::clamp, inner->in(0), low, high);
  }
  if (op == Op::mul_add && same_shape(a, node.out()) && uniform_value(node.in(1)) == 1.0f &&
      uniform_value(node.in(2)) == 0.0f)
    return a;
  for (size_t i = 0; arity(op) == 2 && i < 2; ++i) {
    const Expr x = node.in(1 - i);
    const std::optional<float> constant = same_shape(x, node.out()) ? uniform_value(node.in(i)) : std::nullopt;
    if (!constant || std::isnan(*constant)) continue;
    if (*constant == 0 ? op == Op::add || (op == Op::sub && i == 1)
                       : *constant == 1 && (op == Op::mul || (op == Op::div && i == 1)))
      return x;
    if (op == Op::div && i == 0 && *constant == 1) return apply(Op::reciprocal, x);
    if (op == Op::max) return apply(Op::clamp, x, *constant, kInfinity);
    if (op == Op::min) return apply(Op::clamp, x, -kInfinity, *constant);
    if (op == Op::prelu && i == 1) return apply(Op::leaky_relu, x, *constant);
  }
  return without_expand(node);
}

}  // namespace

Expr simplify(const Node& node) {
  const Expr x = node.in(0);
  switch (node.type) {
    case LayerType::Reshape: return simplify_reshape(node);
    case LayerType::Transpose: return simplify_transpose(node);
    case LayerType::Shape: return simplify_shape(node);
    case LayerType::Concat: return simplify_concat(node);
    case LayerType::Gather: return simplify_gather(node);
    case LayerType::Elementwise:
    case LayerType::ScaleBias: return simplify_elementwise(node);
    case LayerType::Integer:
    case LayerType::Compare:
    case LayerType::Where: return without_expand(node);
    case LayerType::Expand: return same_shape(x, node.out()) ? x : nothing(node);
    case LayerType::Slice:
      return same_shape(x, node.out()) && (!node.in(4) || all_equal(node.in(4), 1)) ? x : nothing(node);
    case LayerType::Pad: return all_equal(node.in(1), 0) && all_equal(node.in(2), 0) ? x : nothing(node);
    default: return nothing(node);
  }
}

}  // namespace sennet::importer
