#pragma once

#include "graph/ops.h"

// A variable or a sequence holds tensors of several shapes. An Outline keeps what import may rely on for all of them,
// from "no tensor yet" over a rank with some known sizes to "anything". Merging only ever gives knowledge up.
namespace sennet::importer {

/// What several shapes have in common: those of a sequence's tensors, or of all that is written to a variable.
class Outline {
 public:
  /// Of no shapes at all.
  Outline() = default;
  explicit Outline(const Dims& sizes) : kind_(ranked), sizes_(sizes) {}
  static Outline of(Expr x);
  /// A size in which the shapes differ.
  static constexpr int64_t kFree = -1;

  bool is_empty() const { return kind_ == nothing; }
  /// -1 unless they share one.
  int rank() const { return kind_ == ranked ? sizes_.rank() : -1; }
  const Dims& sizes() const { return sizes_; }
  /// Whether all have one shape.
  bool is_uniform() const;

  /// Also covers `other`.
  Outline merged(const Outline& other) const;
  /// Keeps only the sizes that are numbers or follow from the shapes of the model's inputs. Unlike other symbols, these
  /// mean the same in every iteration of a loop, and can be computed anywhere.
  Outline fixed() const;
  Outline without_sizes() const;
  static Outline any() { return Outline(anything); }
  /// The shape of one tensor that fits, with a new symbol for each free size.
  std::optional<Dims> instance(Graph& graph) const;

  friend bool operator==(const Outline&, const Outline&) = default;

 private:
  enum Kind : uint8_t { nothing, ranked, anything };
  explicit Outline(Kind kind) : kind_(kind) {}

  Kind kind_ = nothing;
  Dims sizes_;
};

}  // namespace sennet::importer
