#include <cmath>

#include "passes/passes.h"
#include "passes/patterns.h"

// LayerNorm, RMSNorm, GroupNorm and L2 normalization, as exporters spell them out.
namespace sennet::importer {
namespace {

/// A Reduce over adjacent axes that it keeps.
struct Reduced {
  Expr x;
  int64_t first, last;
  friend bool operator==(const Reduced&, const Reduced&) = default;
};

std::optional<Reduced> reduction(Expr value, ReduceParams::Kind kind) {
  const Node* node = value.made_by(LayerType::Reduce);
  if (!node || node->as<ReduceParams>().kind != kind || !node->as<ReduceParams>().keeps_axes || !node->in(0).has_rank())
    return std::nullopt;
  Axes axes = node->in(1).ints().value_or(Axes());
  for (int64_t& axis : axes) axis = Prepare::wrapped(axis, node->in(0).rank());
  std::sort(axes.begin(), axes.end());
  if (axes.empty() || axes.back() - axes[0] + 1 != static_cast<int64_t>(axes.size())) return std::nullopt;
  return Reduced{node->in(0), axes[0], axes.back()};
}

/// The same of squares, with `x` before squaring.
std::optional<Reduced> of_squares(Expr value, ReduceParams::Kind kind) {
  if (const auto fused = kind == ReduceParams::sum ? reduction(value, ReduceParams::sum_squares) : std::nullopt)
    return fused;
  const std::optional<Reduced> reduced = reduction(value, kind);
  const Node* square = reduced ? made_by(reduced->x, Op::mul) : nullptr;
  return square && square->in(0) == square->in(1) ? std::optional(Reduced{square->in(0), reduced->first, reduced->last})
                                                  : std::nullopt;
}

/// The value that `deviation` is, less its mean over those axes. Else absent.
Expr before_centering(const Reduced& deviation) {
  const Node* sub = made_by(deviation.x, Op::sub);
  const bool centers =
      sub && reduction(sub->in(1), ReduceParams::mean) == Reduced{sub->in(0), deviation.first, deviation.last};
  return centers ? sub->in(0) : deviation.x.graph().absent();
}

/// The bound of a clamp from below, which then is stripped from `value`. Else 0.
double strip_floor(Expr& value) {
  const Node* clamp = made_by(value, Op::clamp);
  if (!clamp || clamp->program[0].beta < 1e38f) return 0;
  value = clamp->in(0);
  return clamp->program[0].alpha;
}

/// x / sqrt(radicand)
Expr over_root(Expr x, Expr radicand) {
  const Affine shifted = strip_affine(radicand);
  if (const std::optional<Reduced> mean = of_squares(shifted.x, ReduceParams::mean);
      mean && mean->x == x && shifted.scale == 1) {
    const Expr uncentered = before_centering(*mean);
    return uncentered ? normalize(uncentered, NormalizeParams::standard, mean->first, mean->last, shifted.shift)
                      : normalize(x, NormalizeParams::root_mean_square, mean->first, mean->last, shifted.shift);
  }
  const double floor = strip_floor(radicand);
  const std::optional<Reduced> sum = of_squares(radicand, ReduceParams::sum);
  return sum && sum->x == x && floor > 0
             ? normalize(x, NormalizeParams::length, sum->first, sum->last, std::sqrt(floor))
             : x.graph().absent();
}

Expr quotient(Expr x, Expr divisor) {
  const double floor = strip_floor(divisor);
  const Node* root = made_by(divisor, Op::sqrt);
  if (!root) return x.graph().absent();
  if (floor == 0) return over_root(x, root->in(0));
  const std::optional<Reduced> sum = of_squares(root->in(0), ReduceParams::sum);
  return sum && sum->x == x && floor > 0 ? normalize(x, NormalizeParams::length, sum->first, sum->last, floor)
                                         : x.graph().absent();
}

/// Keras writes x s + (beta - mean s), with s = gamma / sqrt(variance + epsilon).
Expr keras_layer_norm(Expr scaled, Expr offset) {
  const Node *product = made_by(scaled, Op::mul), *difference = made_by(offset, Op::sub);
  const Node* mean_product = difference ? made_by(difference->in(1), Op::mul) : nullptr;
  for (size_t i = 0; product && mean_product && i < 2; ++i) {
    const Expr x = product->in(i), s = product->in(1 - i), mean = other_operand(*mean_product, s);
    const Node* with_gamma = made_by(s, Op::mul);
    const Expr inverse_root = !with_gamma ? s : with_gamma->in(made_by(with_gamma->in(0), Op::rsqrt) ? 0 : 1);
    const Node* root = made_by(inverse_root, Op::rsqrt);
    const Affine shifted = strip_affine(root ? root->in(0) : s);
    const std::optional<Reduced> variance = root ? of_squares(shifted.x, ReduceParams::mean) : std::nullopt;
    if (!variance || shifted.scale != 1 || before_centering(*variance) != x ||
        made_by(variance->x, Op::sub)->in(1) != mean)
      continue;
    const Expr y = normalize(x, NormalizeParams::standard, variance->first, variance->last, shifted.shift);
    return (with_gamma ? y * other_operand(*with_gamma, inverse_root) : y) + difference->in(0);
  }
  return scaled.graph().absent();
}

/// An image reshaped to [batch, groups, rest], normalized, and reshaped back.
Expr group_norm(const Node& back) {
  const Node* norm = back.in(0).made_by(LayerType::Normalize);
  const Node* grouping = norm ? norm->in(0).made_by(LayerType::Reshape) : nullptr;
  if (!grouping) return back.out().graph().absent();
  const Expr x = grouping->in(0), grouped = norm->in(0);
  NormalizeParams p = norm->as<NormalizeParams>();
  const int rank = x.rank();
  const Dim channels = x.size(1), groups = grouped.size(1);
  if (rank < 3 || x.shape() != back.out().shape() || grouped.size(0) != x.size(0) ||
      Prepare::wrapped(p.first, grouped.rank()) != 2 ||
      Prepare::wrapped(p.last, grouped.rank()) != grouped.rank() - 1 || p.groups || !channels.known() ||
      !groups.known() || groups == 0 || channels.factor % groups.factor != 0) {
    return x.graph().absent();
  }
  p = {p.kind, 1, rank - 2, p.epsilon, groups.factor};
  return to_channels_first(x.graph().add({LayerType::Normalize, {to_channels_last(x, rank)}, numbers(p)}), rank);
}

}  // namespace

int recognize_norms(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type == LayerType::Reshape) return group_norm(node);
    if (made_by(node.out(), Op::div)) return quotient(node.in(0), node.in(1));
    for (size_t i = 0; i < 2; ++i) {
      const Node* root = made_by(node.out(), Op::mul) ? made_by(node.in(i), Op::rsqrt) : nullptr;
      if (const Expr found = root ? over_root(node.in(1 - i), root->in(0)) : graph.absent()) return found;
      if (const Expr found =
              made_by(node.out(), Op::add) ? keras_layer_norm(node.in(i), node.in(1 - i)) : graph.absent())
        return found;
    }
    return graph.absent();
  });
}

}  // namespace sennet::importer
