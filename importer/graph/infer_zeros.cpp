#include "graph/infer_zeros.h"

// In ONNX's Reshape a size of 0 copies the input's, even where the 0 was measured from an empty tensor. To doubt every
// measured size would hide the shapes of most dynamic models from the passes. But where a size is 0 the copy usually is
// 0 too, or does not fit the number of elements. So each symbol is tried as the one that is 0.
namespace sennet::importer {
namespace {

/// Whether `size` is certainly 0 when `zero` is. `depth` bounds the work on long formulas.
bool vanishes_with(Dim size, const Symbol* zero, int depth = 3) {
  if (size.known()) return size == 0;
  if (size.symbol == zero) return true;
  if (depth == 0) return false;
  const Formula& formula = formula_of(size);
  const auto vanishes = [&](Dim part) { return vanishes_with(part, zero, depth - 1); };
  const bool is_operation = formula.kind == Formula::operation;
  if (formula.kind == Formula::product || (is_operation && formula.op == DimOp::broadcast))
    return std::any_of(formula.parts.begin(), formula.parts.end(), vanishes);
  if (is_operation && formula.op == DimOp::floor_div) return vanishes(formula.parts[0]);
  if (is_operation || formula.kind == Formula::sum)
    return std::all_of(formula.parts.begin(), formula.parts.end(), vanishes);
  return false;
}

/// Whether the Reshape can still be valid when `zero` is 0.
bool may_fit(const Dims& input, std::span<const Dim> target, const Symbol* zero) {
  if (!vanishes_with(input.product(), zero)) return true;
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    const bool copies = vanishes_with(target[axis], zero);
    if (target[axis] == -1 || (copies && axis < input.rank() && vanishes_with(input[axis], zero))) return true;
  }
  return false;
}

}  // namespace

bool may_copy_size(const Dims& input, std::span<const Dim> target, int axis) {
  const Dim size = target[axis];
  if (size.known() || axis >= input.rank() || (size - 1).non_negative()) return false;
  const Formula& formula = formula_of(size);
  const std::vector<Dim> factors = formula.kind == Formula::product ? formula.parts : std::vector{size};
  return std::any_of(factors.begin(), factors.end(), [&](Dim factor) {
    return !vanishes_with(input[axis], factor.symbol) && may_fit(input, target, factor.symbol);
  });
}

std::span<const Dim> copying_target(const Node& node) {
  if (node.type != LayerType::Reshape || node.as<ReshapeParams>().mode != ReshapeParams::target) return {};
  return node.in(1).value().elements;
}

bool leaves_fixed_rest(const Dims& input, std::span<const Dim> target) {
  if (std::count(target.begin(), target.end(), Dim(-1)) != 1) return false;
  Dim given = 1;
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (target[axis] == -1) continue;
    given = given * (target[axis] == 0 && axis < input.rank() ? input[axis] : target[axis]);
  }
  return given != 0 && given.symbol == input.product().symbol;
}

}  // namespace sennet::importer
