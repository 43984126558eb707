#include "boundary/free_batch_roles.h"

// A size is steady if it is made of steady ones, or if a value with a proved role has it on an axis without rows. That
// covers the sizes which depend on data, and of which no formula tells.
namespace sennet::importer {
namespace {

/// A formula that is nested deeper counts as unsteady, which bounds the stack.
constexpr int kDeepestSteadyFormula = 64;

}  // namespace

void BatchRoles::record(Expr x, const BatchRole& role) {
  roles_[x.id()] = role;
  const bool has_rows = role.kind == BatchRole::rows || role.kind == BatchRole::positions;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_rows && axis == role.place.axis) continue;
    const Dim size = x.size(axis);
    if (!size.known() && size.symbol != batch_.symbol) is_steady_[size.symbol] = true;
  }
}

const BatchRole& BatchRoles::role_of(Expr x) const {
  const auto found = roles_.find(x.id());
  return found == roles_.end() ? shared_ : found->second;
}

bool BatchRoles::may_write(Expr variable, const BatchRole& role) const {
  if (role.kind != BatchRole::shared && role.kind != BatchRole::rows) return false;
  const auto before = roles_.find(variable.id());
  return before == roles_.end() || (before->second.kind == role.kind && before->second.place == role.place);
}

bool BatchRoles::is_steady(Dim size) {
  if (size.known()) return true;
  if (const auto found = is_steady_.find(size.symbol); found != is_steady_.end()) return found->second;
  const Formula& formula = formula_of(size);
  if (size.symbol == batch_.symbol || formula.kind == Formula::opaque || formula.depth > kDeepestSteadyFormula) {
    return false;
  }
  const bool result =
      std::all_of(formula.parts.begin(), formula.parts.end(), [&](Dim part) { return is_steady(part); });
  is_steady_[size.symbol] = result;
  return result;
}

bool BatchRoles::is_whole_rows(Dim size) {
  const std::optional<Dim> per_row = symbols_.exact_quotient(size, batch_);
  return per_row && is_steady(*per_row);
}

bool BatchRoles::is_steady_but_for(Expr list, int64_t entry) const {
  const BatchRole& role = role_of(list);
  if (role.kind != BatchRole::sizes) return role.kind == BatchRole::shared;
  for (int64_t other = 0; other < std::ssize(role.follows); ++other) {
    if (role.follows[other] && other != entry) return false;
  }
  return true;
}

int BatchRoles::entry_with_rows(Expr list) {
  const std::vector<int64_t>& follows = role_of(list).follows;
  const std::vector<Dim>& elements = list.value().elements;
  const auto entry = std::find(follows.begin(), follows.end(), 1) - follows.begin();
  if (!is(list, BatchRole::sizes) || entry >= std::ssize(elements)) return -1;
  return is_steady_but_for(list, entry) && is_whole_rows(elements[entry]) ? static_cast<int>(entry) : -1;
}

}  // namespace sennet::importer
