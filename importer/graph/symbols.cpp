#include "graph/symbols.h"

#include <algorithm>
#include <numeric>

// The normal form: sums and products are flat and sorted by id, numbers that all terms share are moved into the Dim's
// factor, and each formula is stored once. So two sizes are compared by a factor and an address. Where the algebra
// gives up it makes a new symbol, which loses knowledge and is never wrong.
namespace sennet::importer {
namespace {

/// A formula with more parts becomes opaque, which bounds the work of one operation.
constexpr size_t kMostParts = 16;
/// So does one with a larger factor. It is past any tensor's size, and sums of such factors cannot overflow.
constexpr int64_t kLargestFactor = int64_t{1} << 40;

/// A number that the length of state is compared with is taken for a limit from here on. A smaller one is an index.
constexpr int64_t kShortestLengthLimit = 16;

/// Numbers sort in front of all symbols.
int64_t id_of(Dim size) { return size.known() ? -1 : formula_of(size).id; }

void sort_by_symbol(std::vector<Dim>& parts) {
  std::sort(parts.begin(), parts.end(), [](Dim a, Dim b) { return id_of(a) < id_of(b); });
}

bool is_moderate(Dim size) { return size.factor >= -kLargestFactor && size.factor <= kLargestFactor; }

bool all_moderate(const std::vector<Dim>& parts) { return std::all_of(parts.begin(), parts.end(), is_moderate); }

bool all_non_negative(const std::vector<Dim>& parts) {
  return std::all_of(parts.begin(), parts.end(), [](Dim part) { return part.non_negative(); });
}

int64_t saturated_product(int64_t a, int64_t b) { return (Dim(a) * b).factor; }

/// Appends the terms that add up to `size`.
void add_terms(Dim size, std::vector<Dim>& terms) {
  if (size.known() || formula_of(size).kind != Formula::sum) {
    terms.push_back(size);
    return;
  }
  for (const Dim term : formula_of(size).parts) {
    terms.emplace_back(saturated_product(term.factor, size.factor), term.symbol);
  }
}

/// Appends the symbols whose product is `size`, without its number.
void add_factors(Dim size, std::vector<Dim>& factors) {
  if (size.known()) return;
  const Formula& formula = formula_of(size);
  if (formula.kind == Formula::product) {
    factors.insert(factors.end(), formula.parts.begin(), formula.parts.end());
  } else {
    factors.emplace_back(1, size.symbol);
  }
}

/// Whether the symbol `whole` is the broadcast of `part` and something else.
bool has_broadcast_part(Dim whole, Dim part) {
  const Formula& formula = formula_of(whole);
  return whole.factor == 1 && formula.op == DimOp::broadcast &&
         (formula.parts.front() == part || formula.parts.back() == part);
}

/// The operand that a valid broadcast of the two comes to, if that can be told.
std::optional<Dim> broadcast_winner(Dim a, Dim b) {
  if (a == b || b == 1) return a;
  // Against a number other than 1, a symbol can only be 1 or that number.
  if (a == 1 || b.known()) return b;
  if (a.known()) return a;
  if (has_broadcast_part(a, b)) return a;
  if (has_broadcast_part(b, a)) return b;
  return std::nullopt;
}

}  // namespace

Formula& Symbols::new_formula() {
  Formula& formula = formulas_.emplace_back();
  formula.table = this;
  formula.id = static_cast<int64_t>(formulas_.size());
  return formula;
}

Dim Symbols::unknown() { return {1, &new_formula()}; }

Dim Symbols::input_size(int input, int axis) { return intern(Formula::input_size, DimOp::add, {input, axis}, true); }

Dim Symbols::intern(Formula::Kind kind, DimOp op, std::vector<Dim> parts, bool non_negative) {
  if (parts.size() > kMostParts) return unknown();
  std::vector<int64_t> key = {kind, static_cast<int64_t>(op)};
  for (const Dim part : parts) key.insert(key.end(), {part.factor, id_of(part)});

  const Formula*& found = interned_[key];
  if (!found) {
    Formula& formula = new_formula();
    formula.kind = kind;
    formula.op = op;
    formula.from_inputs = true;
    for (const Dim part : parts) {
      if (part.known()) continue;
      formula.depth = std::max(formula.depth, formula_of(part).depth + 1);
      formula.from_inputs &= formula_of(part).from_inputs;
      formula.has_growing_part |= grows(part);
    }
    formula.parts = std::move(parts);
    found = &formula;
  }
  // More may be known of its parts than when it was first made.
  found->non_negative |= non_negative;
  return {1, found};
}

Dim Symbols::sum_of(std::vector<Dim> terms) {
  if (!all_moderate(terms)) return unknown();

  // One term for each symbol, and none where they cancel.
  sort_by_symbol(terms);
  std::vector<Dim> merged;
  for (const Dim term : terms) {
    if (merged.empty() || merged.back().symbol != term.symbol) merged.emplace_back(0, term.symbol);
    merged.back().factor += term.factor;
    if (merged.back().factor == 0) merged.pop_back();
  }
  if (merged.empty()) return 0;
  if (merged.size() == 1) return merged.front();

  // The common divisor and the last term's sign come out, so 2 n + 2 and -n - 1 share the symbol n + 1.
  int64_t common = 0;
  for (const Dim term : merged) common = std::gcd(common, term.factor);
  if (merged.back().factor < 0) common = -common;
  for (Dim& term : merged) term.factor /= common;

  const bool non_negative = all_non_negative(merged);
  return {common, intern(Formula::sum, DimOp::add, std::move(merged), non_negative).symbol};
}

Dim Symbols::product_of(int64_t factor, std::vector<Dim> factors) {
  if (factor == 0 || factors.empty()) return factor;
  if (!is_moderate(factor)) return unknown();
  if (factors.size() == 1) return {factor, factors.front().symbol};
  sort_by_symbol(factors);
  const bool non_negative = all_non_negative(factors);
  return {factor, intern(Formula::product, DimOp::mul, std::move(factors), non_negative).symbol};
}

std::optional<Dim> Symbols::exact_quotient(Dim a, Dim b) {
  // The lowest number overflows when it is divided by -1.
  if (b.factor == 0 || a.factor == INT64_MIN || a.factor % b.factor != 0) return std::nullopt;
  std::vector<Dim> remaining;
  add_factors(a, remaining);
  std::vector<Dim> divisors;
  add_factors(b, divisors);
  for (const Dim divisor : divisors) {
    const auto found = std::find(remaining.begin(), remaining.end(), divisor);
    if (found == remaining.end()) return std::nullopt;
    remaining.erase(found);
  }
  return product_of(a.factor / b.factor, std::move(remaining));
}

Dim Symbols::floor_quotient(Dim a, Dim b) {
  if (const std::optional<Dim> exact = exact_quotient(a, b)) return *exact;
  if (b == 0) return 0;
  Dim whole = 0;
  if (b.known() && b.factor > 0 && is_moderate(b)) {
    // Terms that divide evenly come out, so (2 n + 1) / 2 is n.
    std::vector<Dim> terms;
    add_terms(a, terms);
    if (!all_moderate(terms)) return unknown();
    for (Dim& term : terms) {
      if (!term.known() && term.factor % b.factor != 0) continue;
      const int64_t times = (Dim(term.factor) / b).factor;
      if (times != 0) whole = whole + Dim(times, term.symbol);
      term.factor -= times * b.factor;
    }
    a = sum_of(std::move(terms));
    if (a.known()) return whole + a / b;
  }
  return whole + intern(Formula::operation, DimOp::floor_div, {a, b}, a.non_negative() && b.non_negative());
}

Dim Symbols::symmetric_operation(DimOp op, Dim a, Dim b) {
  std::vector<Dim> operands = {a, b};
  sort_by_symbol(operands);
  const bool non_negative =
      op == DimOp::min ? a.non_negative() && b.non_negative() : a.non_negative() || b.non_negative();
  return intern(Formula::operation, op, std::move(operands), non_negative);
}

void Symbols::set_growth(Dim past, Dim added) {
  SENNET_ASSERT(!past.known() && formula_of(past).kind == Formula::input_size);
  past_ = past;
  added_ = added;
  for (const Dim size : {added - 1, past + added - 1}) {
    if (!size.known()) size.symbol->non_negative = true;
  }
}

int64_t Symbols::slope(Dim size) const {
  if (!grows(size)) return 0;
  std::vector<Dim> terms;
  add_terms(size, terms);
  const auto found = std::ranges::find(terms, past_.symbol, &Dim::symbol);
  return found == terms.end() ? 0 : found->factor;
}

bool Symbols::assume_non_negative(Dim size) {
  const int64_t fall = -std::max(slope(size), -kLargestFactor);
  if (fall <= 0) return false;
  // It is `rest` less `fall` times the length after a run, and the rest is least when a run adds one token.
  std::vector<Dim> rest;
  add_terms(size + (past_ + added_) * fall, rest);
  int64_t least = 0;
  for (const Dim term : rest) {
    if (!is_moderate(term) || (!term.known() && (term.symbol != added_.symbol || term.factor < 0))) return false;
    least += term.factor;
  }
  if (least / fall < kShortestLengthLimit) return false;
  limit_length(least / fall);
  return true;
}

Dim Symbols::apply(DimOp op, Dim a, Dim b) {
  SENNET_ASSERT(!a.known() || !b.known());
  std::vector<Dim> parts;
  switch (op) {
    case DimOp::add:
      add_terms(a, parts);
      add_terms(b, parts);
      return sum_of(std::move(parts));
    case DimOp::mul:
      add_factors(a, parts);
      add_factors(b, parts);
      return product_of(saturated_product(a.factor, b.factor), std::move(parts));
    case DimOp::floor_div: return floor_quotient(a, b);
    case DimOp::min:
    case DimOp::max:
      if ((a - b).non_negative()) return op == DimOp::max ? a : b;
      if ((b - a).non_negative()) return op == DimOp::max ? b : a;
      if (assume_non_negative(a - b)) return op == DimOp::max ? a : b;
      if (assume_non_negative(b - a)) return op == DimOp::max ? b : a;
      break;
    case DimOp::broadcast:
      if (const std::optional<Dim> winner = broadcast_winner(a, b)) return *winner;
      break;
  }
  return symmetric_operation(op, a, b);
}

}  // namespace sennet::importer
