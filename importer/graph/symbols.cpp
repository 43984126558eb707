#include "graph/symbols.h"

#include <algorithm>
#include <numeric>

namespace sennet::importer {
namespace {

/// Longer or larger formulas become opaque, which bounds the work and rules out overflow.
constexpr size_t kMostParts = 16;
constexpr int64_t kLargestFactor = int64_t{1} << 40;

int64_t id_of(Dim size) { return size.known() ? -1 : formula_of(size).id; }
bool is_moderate(Dim size) { return size.factor >= -kLargestFactor && size.factor <= kLargestFactor; }
void sort_by_symbol(std::vector<Dim>& parts) {
  std::sort(parts.begin(), parts.end(), [](Dim a, Dim b) { return id_of(a) < id_of(b); });
}

void add_terms(Dim size, std::vector<Dim>& terms) {
  if (size.known() || formula_of(size).kind != Formula::sum) return terms.push_back(size);
  for (const Dim term : formula_of(size).parts)
    terms.emplace_back((Dim(term.factor) * size.factor).factor, term.symbol);
}

void add_factors(Dim size, std::vector<Dim>& factors) {
  if (size.known()) return;
  if (formula_of(size).kind != Formula::product) return factors.push_back({1, size.symbol});
  factors.insert(factors.end(), formula_of(size).parts.begin(), formula_of(size).parts.end());
}

}  // namespace

Dim Symbols::unknown() {
  Formula& formula = formulas_.emplace_back();
  formula.table = this;
  formula.id = static_cast<int64_t>(formulas_.size());
  return {1, &formula};
}

Dim Symbols::input_size(int input, int axis) { return intern(Formula::input_size, DimOp::add, {input, axis}, true); }

Dim Symbols::intern(Formula::Kind kind, DimOp op, std::vector<Dim> parts, bool non_negative) {
  if (parts.size() > kMostParts) return unknown();
  std::vector<int64_t> key = {kind, static_cast<int64_t>(op)};
  for (const Dim part : parts) key.insert(key.end(), {part.factor, id_of(part)});
  const Formula*& found = interned_[key];
  if (!found) {
    unknown();
    Formula& formula = formulas_.back();
    formula.kind = kind;
    formula.op = op;
    formula.from_inputs = true;
    for (const Dim part : parts) {
      if (part.known()) continue;
      formula.depth = std::max(formula.depth, formula_of(part).depth + 1);
      formula.from_inputs &= formula_of(part).from_inputs;
    }
    formula.parts = std::move(parts);
    found = &formula;
  }
  found->non_negative |= non_negative;
  return {1, found};
}

Dim Symbols::sum_of(std::vector<Dim> terms) {
  if (!std::all_of(terms.begin(), terms.end(), is_moderate)) return unknown();
  sort_by_symbol(terms);
  std::vector<Dim> merged;
  for (const Dim term : terms) {
    if (merged.empty() || merged.back().symbol != term.symbol) merged.emplace_back(0, term.symbol);
    if ((merged.back().factor += term.factor) == 0) merged.pop_back();
  }
  if (merged.size() <= 1) return merged.empty() ? Dim(0) : merged[0];
  int64_t common = 0;
  for (const Dim term : merged) common = std::gcd(common, term.factor);
  if (merged.back().factor < 0) common = -common;
  for (Dim& term : merged) term.factor /= common;
  const bool non_negative = std::all_of(merged.begin(), merged.end(), [](Dim term) { return term.non_negative(); });
  return {common, intern(Formula::sum, DimOp::add, std::move(merged), non_negative).symbol};
}

Dim Symbols::product_of(int64_t factor, std::vector<Dim> factors) {
  if (factor == 0 || factors.empty()) return factor;
  if (!is_moderate(factor)) return unknown();
  if (factors.size() == 1) return {factor, factors[0].symbol};
  sort_by_symbol(factors);
  const bool non_negative = std::all_of(factors.begin(), factors.end(), [](Dim part) { return part.non_negative(); });
  return {factor, intern(Formula::product, DimOp::mul, std::move(factors), non_negative).symbol};
}

std::optional<Dim> Symbols::exact_quotient(Dim a, Dim b) {
  if (b.factor == 0 || a.factor == INT64_MIN || a.factor % b.factor != 0) return std::nullopt;
  std::vector<Dim> left, divisors;
  add_factors(a, left);
  add_factors(b, divisors);
  for (const Dim divisor : divisors) {
    const auto found = std::find(left.begin(), left.end(), divisor);
    if (found == left.end()) return std::nullopt;
    left.erase(found);
  }
  return product_of(a.factor / b.factor, std::move(left));
}

Dim Symbols::floor_quotient(Dim a, Dim b) {
  if (const std::optional<Dim> exact = exact_quotient(a, b)) return *exact;
  if (b == 0) return 0;
  Dim whole = 0;
  if (b.known() && b.factor > 0 && is_moderate(b)) {
    // Terms that divide evenly come out, so (2 n + 1) / 2 is n.
    std::vector<Dim> terms;
    add_terms(a, terms);
    if (!std::all_of(terms.begin(), terms.end(), is_moderate)) return unknown();
    for (Dim& term : terms) {
      const int64_t times = term.known() || term.factor % b.factor == 0 ? (Dim(term.factor) / b).factor : 0;
      if (times != 0) whole = whole + Dim(times, term.symbol);
      term.factor -= times * b.factor;
    }
    a = sum_of(std::move(terms));
    if (a.known()) return whole + a / b;
  }
  return whole + intern(Formula::operation, DimOp::floor_div, {a, b}, a.non_negative() && b.non_negative());
}

Dim Symbols::apply(DimOp op, Dim a, Dim b) {
  std::vector<Dim> parts;
  switch (op) {
    case DimOp::add:
      add_terms(a, parts);
      add_terms(b, parts);
      return sum_of(std::move(parts));
    case DimOp::mul:
      add_factors(a, parts);
      add_factors(b, parts);
      return product_of((Dim(a.factor) * b.factor).factor, std::move(parts));
    case DimOp::floor_div: return floor_quotient(a, b);
    case DimOp::min:
    case DimOp::max:
      if ((a - b).non_negative()) return op == DimOp::max ? a : b;
      if ((b - a).non_negative()) return op == DimOp::max ? b : a;
      break;
    case DimOp::broadcast:
      if (a == b || b == 1) return a;
      if (a == 1 || b.known()) return b;
      if (a.known()) return a;
      for (const auto& [whole, part] : {std::pair(a, b), std::pair(b, a)}) {
        const Formula& f = formula_of(whole);
        if (whole.factor == 1 && f.op == DimOp::broadcast && (f.parts[0] == part || f.parts[1] == part)) return whole;
      }
      break;
  }
  parts = {a, b};
  sort_by_symbol(parts);
  const bool non_negative =
      op == DimOp::min ? a.non_negative() && b.non_negative() : a.non_negative() || b.non_negative();
  return intern(Formula::operation, op, std::move(parts), non_negative);
}

}  // namespace sennet::importer
