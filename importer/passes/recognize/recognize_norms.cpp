#include <cmath>

#include "passes/recognize/recognize.h"
#include "passes/shared/patterns.h"

// LayerNorm, RMSNorm, GroupNorm and L2 normalization, as exporters spell them out, become one Normalize layer. Each
// match works backwards from the last node, and removes nothing: steps that have other readers stay for them.
//
// One formula then stands for several steps, with a relative error of the same size, so this always applies.
namespace sennet::importer {
namespace {

/// An upper bound from here on stands for none. Exporters write the largest float32, or infinity.
constexpr float kNoCeiling = 1e38f;

/// A Reduce of x over adjacent axes that it keeps.
struct Reduced {
  Expr x;
  int64_t first;
  int64_t last;
  friend bool operator==(const Reduced&, const Reduced&) = default;
};

std::optional<Reduced> reduction_of(Expr value, ReduceParams::Kind kind) {
  const Node* node = value.made_by(LayerType::Reduce);
  if (!node) return std::nullopt;
  const auto params = node->as<ReduceParams>();
  const Expr x = node->in(ReduceInput::kValues);
  if (params.kind != kind || !params.keeps_axes || !x.has_rank()) return std::nullopt;

  Axes axes = node->in(ReduceInput::kAxes).ints().value_or(Axes());
  for (int64_t& axis : axes) axis = Prepare::wrapped(axis, x.rank());
  std::sort(axes.begin(), axes.end());
  if (axes.empty() || axes.back() - axes.front() + 1 != std::ssize(axes)) return std::nullopt;
  return Reduced{.x = x, .first = axes.front(), .last = axes.back()};
}

/// The same of squares, with `x` before squaring.
std::optional<Reduced> reduction_of_squares(Expr value, ReduceParams::Kind kind) {
  if (kind == ReduceParams::sum) {
    if (const std::optional<Reduced> fused = reduction_of(value, ReduceParams::sum_squares)) return fused;
  }
  std::optional<Reduced> reduced = reduction_of(value, kind);
  if (!reduced) return std::nullopt;
  const Node* square = made_by(reduced->x, Op::mul);
  if (!square || square->in(BinaryInput::kLeft) != square->in(BinaryInput::kRight)) return std::nullopt;
  reduced->x = square->in(BinaryInput::kLeft);
  return reduced;
}

/// The Sub that makes `deviation`, if it takes a value's own mean over the same axes from it. Else null.
const Node* centering_of(const Reduced& deviation) {
  const Node* difference = made_by(deviation.x, Op::sub);
  if (!difference) return nullptr;
  const Reduced own_mean = {.x = difference->in(BinaryInput::kLeft), .first = deviation.first, .last = deviation.last};
  return reduction_of(difference->in(BinaryInput::kRight), ReduceParams::mean) == own_mean ? difference : nullptr;
}

/// max(x, floor)
struct Floored {
  Expr x;
  double floor = 0;
};

/// Looks through a clamp from below. Without one, the floor is 0.
Floored strip_floor(Expr value) {
  const Node* clamp = made_by(value, Op::clamp);
  if (!clamp || clamp->program.front().beta < kNoCeiling) return {.x = value};
  return {.x = clamp->in(kOnlyInput), .floor = clamp->program.front().alpha};
}

/// x / max(sqrt(sum), epsilon), if that is the sum of x's squares. Without an epsilon the file gives NaN for zeros,
/// where the layer would give 0.
Expr unit_length(Expr x, Expr sum, double epsilon) {
  const std::optional<Reduced> squares = reduction_of_squares(sum, ReduceParams::sum);
  const bool matches = squares && squares->x == x && epsilon > 0;
  return matches ? normalize(x, NormalizeParams::length, squares->first, squares->last, epsilon) : x.graph().absent();
}

/// x / sqrt(radicand)
Expr norm_over_root(Expr x, Expr radicand) {
  const Affine shifted = strip_affine(radicand);
  const std::optional<Reduced> mean = reduction_of_squares(shifted.x, ReduceParams::mean);
  if (mean && mean->x == x && shifted.scale == 1) {
    const double epsilon = shifted.shift;
    if (const Node* centering = centering_of(*mean)) {
      return normalize(centering->in(BinaryInput::kLeft), NormalizeParams::standard, mean->first, mean->last, epsilon);
    }
    return normalize(x, NormalizeParams::root_mean_square, mean->first, mean->last, epsilon);
  }
  const Floored sum = strip_floor(radicand);
  return unit_length(x, sum.x, sum.floor > 0 ? std::sqrt(sum.floor) : 0);
}

/// x / sqrt(...), or x / max(sqrt(...), epsilon)
Expr norm_in_quotient(const Node& quotient) {
  const Expr x = quotient.in(BinaryInput::kLeft);
  const Floored divisor = strip_floor(quotient.in(BinaryInput::kRight));
  const Node* root = made_by(divisor.x, Op::sqrt);
  if (!root) return x.graph().absent();
  if (divisor.floor == 0) return norm_over_root(x, root->in(kOnlyInput));
  return unit_length(x, root->in(kOnlyInput), divisor.floor);
}

/// x rsqrt(...), in either order.
Expr norm_in_product(const Node& product) {
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Node* root = made_by(product.in(side), Op::rsqrt);
    if (!root) continue;
    if (const Expr found = norm_over_root(opposite_operand(product, side), root->in(kOnlyInput))) return found;
  }
  return product.out().graph().absent();
}

/// (x - mean) factor + beta, if the factor is rsqrt(variance + epsilon) of x and its mean, perhaps times a gamma.
Expr layer_norm_with_factor(Expr x, Expr mean, Expr factor, Expr beta) {
  Graph& graph = x.graph();
  const Node* with_gamma = made_by(factor, Op::mul);
  Expr inverse_root = factor;
  if (with_gamma) {
    const Expr left = with_gamma->in(BinaryInput::kLeft);
    inverse_root = made_by(left, Op::rsqrt) ? left : with_gamma->in(BinaryInput::kRight);
  }
  const Node* root = made_by(inverse_root, Op::rsqrt);
  if (!root) return graph.absent();

  const Affine shifted = strip_affine(root->in(kOnlyInput));
  const std::optional<Reduced> variance = reduction_of_squares(shifted.x, ReduceParams::mean);
  if (!variance || shifted.scale != 1) return graph.absent();
  const Node* centering = centering_of(*variance);
  if (!centering || centering->in(BinaryInput::kLeft) != x || centering->in(BinaryInput::kRight) != mean) {
    return graph.absent();
  }

  Expr result = normalize(x, NormalizeParams::standard, variance->first, variance->last, shifted.shift);
  if (with_gamma) result = result * other_operand(*with_gamma, inverse_root);
  return result + beta;
}

/// Keras writes x factor + (beta - mean factor). These are the two terms.
Expr keras_layer_norm(Expr scaled, Expr offset) {
  Graph& graph = scaled.graph();
  const Node* product = made_by(scaled, Op::mul);
  const Node* difference = made_by(offset, Op::sub);
  if (!product || !difference) return graph.absent();
  const Expr beta = difference->in(BinaryInput::kLeft);
  const Node* scaled_mean = made_by(difference->in(BinaryInput::kRight), Op::mul);
  if (!scaled_mean) return graph.absent();

  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Expr factor = opposite_operand(*product, side);
    const Expr mean = other_operand(*scaled_mean, factor);
    if (const Expr found = layer_norm_with_factor(product->in(side), mean, factor, beta)) return found;
  }
  return graph.absent();
}

Expr norm_in_sum(const Node& sum) {
  const Expr left = sum.in(BinaryInput::kLeft);
  const Expr right = sum.in(BinaryInput::kRight);
  if (const Expr found = keras_layer_norm(left, right)) return found;
  return keras_layer_norm(right, left);
}

/// An image reshaped to [batch, groups, rest...], normalized over the rest, and reshaped back.
Expr group_norm(const Node& back) {
  Graph& graph = back.out().graph();
  const Node* norm = back.in(ReshapeInput::kValues).made_by(LayerType::Normalize);
  if (!norm) return graph.absent();
  const Expr grouped = norm->in(kOnlyInput);
  const Node* grouping = grouped.made_by(LayerType::Reshape);
  if (!grouping) return graph.absent();

  const Expr x = grouping->in(ReshapeInput::kValues);
  const int rank = x.rank();
  const Dim channels = x.size(1);
  const Dim groups = grouped.size(1);
  if (rank < 3 || x.shape() != back.out().shape() || grouped.size(0) != x.size(0)) return graph.absent();
  if (!channels.known() || !groups.known() || groups == 0 || channels.factor % groups.factor != 0) {
    return graph.absent();
  }
  auto params = norm->as<NormalizeParams>();
  const bool covers_the_rest = Prepare::wrapped(params.first, grouped.rank()) == 2 &&
                               Prepare::wrapped(params.last, grouped.rank()) == grouped.rank() - 1;
  if (!covers_the_rest || params.groups != 0) return graph.absent();

  // The layer groups channels-last images, so these transposes will cancel with those of the convolutions around it.
  params.first = 1;
  params.last = rank - 2;
  params.groups = groups.factor;
  return to_channels_first(graph.add({LayerType::Normalize, {to_channels_last(x, rank)}, numbers(params)}), rank);
}

Expr norm_ending_in(const Node& node) {
  if (node.type == LayerType::Reshape) return group_norm(node);
  if (made_by(node.out(), Op::div)) return norm_in_quotient(node);
  if (made_by(node.out(), Op::mul)) return norm_in_product(node);
  if (made_by(node.out(), Op::add)) return norm_in_sum(node);
  return node.out().graph().absent();
}

}  // namespace

int recognize_norms(Graph& graph) { return graph.rewrite(norm_ending_in); }

}  // namespace sennet::importer
