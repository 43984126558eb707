#include "core/dim.h"

#include <algorithm>

// Arithmetic on sizes that are plain numbers. They come from files, so nothing here may overflow or trap: a result that
// is too large saturates, and the shape that holds it is refused later.
namespace sennet::runtime {
namespace {

int64_t saturated(bool negative) { return negative ? -INT64_MAX : INT64_MAX; }

int64_t saturating_sum(int64_t a, int64_t b) {
  const bool overflows = b > 0 ? a > INT64_MAX - b : a < -INT64_MAX - b;
  return overflows ? saturated(b < 0) : a + b;
}

int64_t saturating_product(int64_t a, int64_t b) {
  const int64_t size_a = a < 0 ? -a : a;
  const int64_t size_b = b < 0 ? -b : b;
  // The first test spares the usual sizes a division.
  const bool fits = (size_a | size_b) <= INT32_MAX || size_b == 0 || size_a <= INT64_MAX / size_b;
  return fits ? a * b : saturated((a < 0) != (b < 0));
}

int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return was_rounded_up ? a / b - 1 : a / b;
}

int64_t apply_to_numbers(DimOp op, int64_t a, int64_t b) {
  // Without the lowest number, every number can be negated.
  a = std::max(a, -INT64_MAX);
  b = std::max(b, -INT64_MAX);
  switch (op) {
    case DimOp::add: return saturating_sum(a, b);
    case DimOp::mul: return saturating_product(a, b);
    case DimOp::floor_div: return floor_quotient(a, b);
    case DimOp::min: return std::min(a, b);
    case DimOp::max: return std::max(a, b);
    case DimOp::broadcast: return a == 1 ? b : a;
  }
  return 0;
}

}  // namespace

Dim apply(DimOp op, Dim a, Dim b) {
  const Symbol* symbol = a.symbol ? a.symbol : b.symbol;
  if (symbol) return symbol->table->apply(op, a, b);
  return apply_to_numbers(op, a.factor, b.factor);
}

Dims& Dims::append(const Dims& other, int first, int last) {
  overflowed_ |= other.overflowed_;
  for (int axis = std::max(first, 0); axis < std::min(last, other.rank_); ++axis) push_back(other[axis]);
  return *this;
}

Dim Dims::product(int first, int last) const {
  Dim count = 1;
  for (int axis = std::max(first, 0); axis < std::min(last, rank_); ++axis) count = count * sizes_[axis];
  return count;
}

bool Dims::contains(Dim entry) const { return std::find(begin(), end(), entry) != end(); }

bool Dims::known() const {
  return std::all_of(begin(), end(), [](Dim size) { return size.known(); });
}

Shape Dims::to_shape() const {
  Shape shape;
  for (const Dim size : *this) shape.push_back(size.known() ? size.factor : kDynamic);
  return shape;
}

bool operator==(const Dims& a, const Dims& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

}  // namespace sennet::runtime
