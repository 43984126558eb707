#pragma once

#include <cstdint>
#include <initializer_list>

#include "sennet/tensor.h"

// Shape rules compute with Dim. In the runtime every Dim is a number; in the importer it may be a symbol, and the same
// rule then does algebra.
namespace sennet::runtime {

/// The largest size of one axis.
inline constexpr int64_t kMaxSize = INT32_MAX;

class SymbolTable;

/// A size that the importer does not know. Equal symbols have equal addresses.
struct Symbol {
  SymbolTable* table = nullptr;
  /// May be learned after the symbol was made.
  mutable bool non_negative = false;
};

/// `factor`, times `symbol` if there is one.
struct Dim {
  int64_t factor = 0;
  const Symbol* symbol = nullptr;

  constexpr Dim() = default;
  constexpr Dim(int64_t number) : factor(number) {}
  constexpr Dim(int64_t times, const Symbol* base) : factor(times), symbol(base) {}

  /// Whether it is a plain number, which is then `factor`.
  bool known() const { return !symbol; }
  /// These two are true only if they hold for every input.
  bool non_negative() const { return factor >= 0 && (!symbol || symbol->non_negative); }
  bool known_below(int64_t limit) const { return known() && factor < limit; }
  /// True only if they are equal for every input.
  friend bool operator==(const Dim&, const Dim&) = default;
};

/// `broadcast` gives whichever operand is not 1.
enum class DimOp : uint8_t { add, mul, floor_div, min, max, broadcast };

/// The algebra, which the importer supplies.
class SymbolTable {
 public:
  /// At least one operand is a symbol.
  virtual Dim apply(DimOp op, Dim a, Dim b) = 0;

 protected:
  ~SymbolTable() = default;
};

/// Numbers saturate instead of overflowing, and a division by 0 gives 0.
Dim apply(DimOp op, Dim a, Dim b);

inline Dim operator+(Dim a, Dim b) { return apply(DimOp::add, a, b); }
inline Dim operator*(Dim a, Dim b) { return apply(DimOp::mul, a, b); }
inline Dim operator-(Dim a, Dim b) { return a + b * -1; }
/// Rounds down.
inline Dim operator/(Dim a, Dim b) { return apply(DimOp::floor_div, a, b); }
inline Dim min(Dim a, Dim b) { return apply(DimOp::min, a, b); }
inline Dim max(Dim a, Dim b) { return apply(DimOp::max, a, b); }
inline Dim divide_up(Dim a, Dim b) { return (a + b - 1) / b; }

/// A shape, or a list with one entry for each axis.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<Dim> sizes) {
    for (const Dim size : sizes) push_back(size);
  }
  explicit Dims(const Shape& shape) {
    for (const int64_t size : shape) push_back(size);
  }

  int rank() const { return rank_; }
  /// Set once more than kMaxRank entries were added.
  bool overflowed() const { return overflowed_; }
  /// An axis out of range, which only a rule that has already failed asks for, stays inside the array.
  Dim operator[](int64_t axis) const { return sizes_[axis & (kMaxRank - 1)]; }
  Dim& operator[](int64_t axis) { return sizes_[axis & (kMaxRank - 1)]; }
  Dim back() const { return (*this)[rank_ - 1]; }
  Dim& back() { return (*this)[rank_ - 1]; }
  const Dim* begin() const { return sizes_; }
  const Dim* end() const { return sizes_ + rank_; }

  void push_back(Dim size) {
    overflowed_ |= rank_ == kMaxRank;
    if (!overflowed_) sizes_[rank_++] = size;
  }
  /// Adds the axes [first, last) of `other`.
  Dims& append(const Dims& other, int first = 0, int last = kMaxRank);
  /// Of the axes [first, last).
  Dim product(int first = 0, int last = kMaxRank) const;
  bool contains(Dim entry) const;
  /// Whether every entry is a number.
  bool known() const;
  /// With kDynamic for each symbol.
  Shape to_shape() const;

  friend bool operator==(const Dims& a, const Dims& b);

 private:
  static_assert((kMaxRank & (kMaxRank - 1)) == 0, "operator[] masks its axis");

  Dim sizes_[kMaxRank];
  int rank_ = 0;
  bool overflowed_ = false;
};

}  // namespace sennet::runtime
