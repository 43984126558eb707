#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "platform/assert.h"
#include "session/session.h"

// Sizes that are not known at import. A Dim is a number times a symbol, and here each symbol is a formula over others.
namespace sennet::importer {

/// A size that is not known at import, and how it follows from others.
struct Formula : Symbol {
  enum Kind : uint8_t {
    opaque,      ///< Nothing is known of it, and it equals no other.
    input_size,  ///< One size of one of the model's inputs.
    sum,
    product,
    operation,  ///< A quotient, minimum, maximum or broadcast.
  };
  Kind kind = opaque;
  /// What joins the parts.
  DimOp op = DimOp::add;
  /// A sum's terms, a product's factors, an operation's operands, or an input's index and axis.
  std::vector<Dim> parts;
  /// Orders symbols the same way in every import, which their addresses would not.
  int64_t id = 0;
  /// The longest chain of formulas below it.
  int depth = 0;
  /// Whether the shapes of the model's inputs decide it.
  bool from_inputs = false;
  /// Whether the length of state that grows is among its parts, at any depth.
  bool has_growing_part = false;
};

inline const Formula& formula_of(Dim size) {
  SENNET_ASSERT(!size.known());
  return *static_cast<const Formula*>(size.symbol);
}

/// Algebra on sizes, in a normal form, so that sizes that are equal by construction compare equal. Products stay
/// factored, which is what reshapes need.
class Symbols final : public SymbolTable {
 public:
  /// A new opaque symbol.
  Dim unknown();
  /// `input` indexes Graph::declared_inputs.
  Dim input_size(int input, int axis);
  size_t count() const { return formulas_.size(); }
  Dim apply(DimOp op, Dim a, Dim b) override;
  /// a / b, if that leaves no remainder whatever the symbols are.
  std::optional<Dim> exact_quotient(Dim a, Dim b);

  // State that grows.

  /// Says that `past`, a size of an input, is the length of that state, to which each run adds `added`, at least 1.
  /// From then on a minimum or maximum takes their sum to stay below a large number, such as the size of a table.
  void set_growth(Dim past, Dim added);
  Dim past() const { return past_; }
  Dim added() const { return added_; }
  /// Whether it depends on the length.
  bool grows(Dim size) const {
    return !size.known() && (size.symbol == past_.symbol || formula_of(size).has_growing_part);
  }
  /// How many times a sum has the length among its terms.
  int64_t slope(Dim size) const;
  /// The most that past() + added() may be, for all that was assumed to hold.
  int64_t most_length() const { return most_length_; }
  void limit_length(int64_t most) { most_length_ = std::min(most_length_, most); }

 private:
  /// Whether `size` is not negative up to a useful length, which then becomes the limit.
  bool assume_non_negative(Dim size);
  Formula& new_formula();
  /// The one symbol of that formula.
  Dim intern(Formula::Kind kind, DimOp op, std::vector<Dim> parts, bool non_negative);
  Dim sum_of(std::vector<Dim> terms);
  Dim product_of(int64_t factor, std::vector<Dim> factors);
  Dim floor_quotient(Dim a, Dim b);
  /// A minimum, maximum or broadcast that does not reduce to either operand.
  Dim symmetric_operation(DimOp op, Dim a, Dim b);

  /// They never move, since a Dim points to its own.
  std::deque<Formula> formulas_;
  /// By kind, operation, and the factor and id of each part.
  std::map<std::vector<int64_t>, const Formula*> interned_;
  Dim past_;
  Dim added_;
  int64_t most_length_ = kMaxSize;
};

}  // namespace sennet::importer
