#include "legalize/formulas/outline.h"

namespace sennet::importer {
namespace {

/// In nested operations, of the formula of a size that counts as fixed. Well within what sizes_from_inputs() spells
/// out.
constexpr int kDeepestFormula = 32;

bool is_fixed(Dim size) {
  return size.known() || (formula_of(size).from_inputs && formula_of(size).depth <= kDeepestFormula);
}

}  // namespace

Outline Outline::of(Expr x) { return x.has_rank() ? Outline(x.shape()) : Outline(anything); }

bool Outline::is_uniform() const {
  return kind_ == ranked && std::find(sizes_.begin(), sizes_.end(), kFree) == sizes_.end();
}

Outline Outline::merged(const Outline& other) const {
  if (other.is_empty()) return *this;
  if (is_empty()) return other.fixed();
  if (rank() != other.rank()) return Outline(anything);
  Outline result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (sizes_[axis] != other.sizes_[axis]) result.sizes_[axis] = kFree;
  }
  return result;
}

Outline Outline::fixed() const {
  Outline result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (!is_fixed(sizes_[axis])) result.sizes_[axis] = kFree;
  }
  return result;
}

Outline Outline::without_sizes() const {
  Outline result = *this;
  for (int axis = 0; axis < rank(); ++axis) result.sizes_[axis] = kFree;
  return result;
}

std::optional<Dims> Outline::instance(Graph& graph) const {
  if (kind_ != ranked) return std::nullopt;
  Dims shape;
  for (const Dim size : sizes_) {
    shape.push_back(size == kFree ? graph.symbols.unknown() : size);
    if (size == kFree) shape.back().symbol->non_negative = true;
  }
  return shape;
}

}  // namespace sennet::importer
