#include "graph/infer_zeros.h"

// In ONNX's Reshape a size of 0 copies the input's, even where the 0 was measured from an empty tensor. To doubt every
// measured size would hide the shapes of most dynamic models from the passes. But where a size is 0 the copy usually is
// 0 too, or does not fit the number of elements. So each symbol is tried as the one that is 0.
namespace sennet::importer {
namespace {

/// Levels of a formula that are looked into, which bounds the work. Deeper down, a size counts as not vanishing.
constexpr int kVanishingDepth = 3;

/// Asks a Reshape for the size that the others leave.
constexpr Dim kTheRest = -1;

/// Whether `size` is certainly 0 when `zero` is.
bool vanishes_with(Dim size, const Symbol* zero, int depth = kVanishingDepth) {
  if (size.known()) return size == 0;
  if (size.symbol == zero) return true;
  if (depth == 0) return false;

  const Formula& formula = formula_of(size);
  const std::vector<Dim>& parts = formula.parts;
  const auto vanishes = [&](Dim part) { return vanishes_with(part, zero, depth - 1); };
  switch (formula.kind) {
    case Formula::product: return std::any_of(parts.begin(), parts.end(), vanishes);
    case Formula::sum: return std::all_of(parts.begin(), parts.end(), vanishes);
    case Formula::operation:
      if (formula.op == DimOp::broadcast) return std::any_of(parts.begin(), parts.end(), vanishes);
      if (formula.op == DimOp::floor_div) return vanishes(parts.front());
      return std::all_of(parts.begin(), parts.end(), vanishes);
    default: return false;
  }
}

/// Whether the Reshape can still be valid when `zero` is 0.
bool may_fit(const Dims& input, std::span<const Dim> target, const Symbol* zero) {
  if (!vanishes_with(input.product(), zero)) return true;
  // The input is empty, so one size of the result must be 0 too.
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (target[axis] == kTheRest) return true;
    const bool copies = vanishes_with(target[axis], zero) && axis < input.rank();
    if (copies && vanishes_with(input[axis], zero)) return true;
  }
  return false;
}

}  // namespace

std::span<const Dim> copying_target(const Node& node) {
  if (node.type != LayerType::Reshape || node.as<ReshapeParams>().mode != ReshapeParams::target) return {};
  return node.in(ReshapeInput::kList).value().elements;
}

bool may_copy_size(const Dims& input, std::span<const Dim> target, int axis) {
  SENNET_ASSERT(axis < std::ssize(target));
  const Dim size = target[axis];
  if (size.known() || axis >= input.rank() || (size - 1).non_negative()) return false;
  const Formula& formula = formula_of(size);
  const std::vector<Dim> factors = formula.kind == Formula::product ? formula.parts : std::vector{size};
  return std::any_of(factors.begin(), factors.end(), [&](Dim factor) {
    return !vanishes_with(input[axis], factor.symbol) && may_fit(input, target, factor.symbol);
  });
}

bool leaves_fixed_rest(const Dims& input, std::span<const Dim> target) {
  if (std::count(target.begin(), target.end(), kTheRest) != 1) return false;
  Dim given = 1;
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (target[axis] == kTheRest) continue;
    const bool copies = target[axis] == 0 && axis < input.rank();
    given = given * (copies ? input[axis] : target[axis]);
  }
  // With the same symbol on both sides, the quotient is a number.
  return given != 0 && given.symbol == input.product().symbol;
}

}  // namespace sennet::importer
