#include "core/dim.h"

#include <algorithm>

namespace sennet::runtime {
namespace {

int64_t saturated(bool negative) { return negative ? -INT64_MAX : INT64_MAX; }

int64_t apply_to_numbers(DimOp op, int64_t a, int64_t b) {
  a = std::max(a, -INT64_MAX);
  b = std::max(b, -INT64_MAX);
  switch (op) {
    case DimOp::add: return (b > 0 ? a > INT64_MAX - b : a < -INT64_MAX - b) ? saturated(b < 0) : a + b;
    case DimOp::mul: {
      const int64_t size_a = a < 0 ? -a : a, size_b = b < 0 ? -b : b;
      const bool fits = (size_a | size_b) <= INT32_MAX || size_b == 0 || size_a <= INT64_MAX / size_b;
      return fits ? a * b : saturated((a < 0) != (b < 0));
    }
    case DimOp::floor_div: return b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
    case DimOp::min: return std::min(a, b);
    case DimOp::max: return std::max(a, b);
    case DimOp::broadcast: return a == 1 ? b : a;
  }
  return 0;
}

}  // namespace

Dim apply(DimOp op, Dim a, Dim b) {
  if (const Symbol* symbol = a.symbol ? a.symbol : b.symbol) return symbol->table->apply(op, a, b);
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
