#include "passes/integer/column_affine.h"

#include <cmath>

namespace sennet::importer {
namespace {

/// A BatchNorm that was written out has four, behind the scale and the bias of a product.
constexpr int kMostAffineSteps = 8;

std::optional<ColumnAffine> binary_column_step(const Node& node, Op op) {
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Expr x = node.in(side);
    const bool is_left = side == BinaryInput::kLeft;
    if (x.is_constant() || x.shape() != node.out().shape()) continue;
    const std::optional<ColumnList> list =
        ColumnList::of(node.in(is_left ? BinaryInput::kRight : BinaryInput::kLeft), x);
    if (!list) continue;
    if (op == Op::mul) return ColumnAffine{.x = x, .scale = *list};
    if (op == Op::add) return ColumnAffine{.x = x, .shift = *list};
    if (op == Op::sub)
      return is_left ? ColumnAffine{.x = x, .shift = *list * -1} : ColumnAffine{.x = x, .scale = -1, .shift = *list};
    if (op == Op::div && is_left) return ColumnAffine{.x = x, .scale = ColumnList(1) / *list};
  }
  return std::nullopt;
}

std::optional<ColumnAffine> column_step(Expr value) {
  const Node* node = value.producer();
  if (!node || !value.has_rank()) return std::nullopt;
  if (node->type == LayerType::ScaleBias && node->program.size() == 1) {
    const Expr x = node->in(ScaleBiasInput::kValues);
    const std::optional<ColumnList> scale = ColumnList::of(node->in(ScaleBiasInput::kScale), x);
    const std::optional<ColumnList> shift = ColumnList::of(node->in(ScaleBiasInput::kBias), x);
    if (!scale || !shift || x.shape() != value.shape()) return std::nullopt;
    return ColumnAffine{.x = x, .scale = *scale, .shift = *shift};
  }
  const Instruction* step = single_instruction(node);
  if (!step) return std::nullopt;
  if (step->op == Op::affine) return ColumnAffine{.x = node->in(kOnlyInput), .scale = step->alpha, .shift = step->beta};
  if (step->op == Op::neg) return ColumnAffine{.x = node->in(kOnlyInput), .scale = -1};
  return in_range(step->op, Op::add, Op::div) ? binary_column_step(*node, step->op) : std::nullopt;
}

}  // namespace

std::optional<ColumnList> ColumnList::of(Expr constant, Expr tensor) {
  if (!constant.is_constant() || constant.rank() > tensor.rank()) return std::nullopt;
  const Dim count = constant.count();
  if (count != 1 && (count == 0 || count != constant.size(-1) || count != tensor.size(-1))) return std::nullopt;
  const std::optional<std::vector<double>> numbers = constant.reals();
  if (!numbers) return std::nullopt;
  ColumnList list = 0;
  list.numbers_ = *numbers;
  return list;
}

ColumnList ColumnList::with(const ColumnList& other, const std::function<double(double, double)>& combine) const {
  ColumnList result = 0;
  result.numbers_.resize(std::max(numbers_.size(), other.numbers_.size()));
  for (size_t i = 0; i < result.numbers_.size(); ++i) {
    result.numbers_[i] = combine(numbers_[i % numbers_.size()], other.numbers_[i % other.numbers_.size()]);
  }
  return result;
}

std::optional<double> ColumnList::single() const {
  if (std::ranges::count(numbers_, numbers_.front()) != std::ssize(numbers_)) return std::nullopt;
  return numbers_.front();
}

bool ColumnList::is_moderate() const {
  return std::ranges::all_of(numbers_, [](double number) { return std::abs(number) < 0x1p90; });
}

Expr ColumnList::constant(Graph& graph) const {
  return graph.constant({numbers_.data(), {single() ? 1 : std::ssize(numbers_)}}, DataType::float32);
}

ColumnAffine strip_column_affine(Expr value) {
  ColumnAffine chain = {.x = value, .is_private = value.sole_producer() != nullptr};
  for (int steps = 0; steps < kMostAffineSteps; ++steps) {
    const std::optional<ColumnAffine> step = column_step(chain.x);
    if (!step) break;
    chain = {.x = step->x,
             .scale = chain.scale * step->scale,
             .shift = chain.scale * step->shift + chain.shift,
             .is_private = chain.is_private && step->x.sole_producer()};
  }
  return chain;
}

}  // namespace sennet::importer
