#pragma once

#include "graph/ops.h"

// A transposed convolution as a plain one. An output's phase is its position modulo the stride. All outputs of one
// phase meet the same taps, so each phase is a convolution with stride 1, and the phases' results interleave.
namespace sennet::importer {

class Phases {
 public:
  /// For constant int8 weights [inputs, outputs, taps...]. Empty if those are absent, or the padding is not explicit.
  static std::optional<Phases> of(const ConvParams& params, Expr weights);

  const Window& window() const { return window_; }
  /// [phases x outputs, inputs, taps...]
  Expr weights() const;
  /// A list with one number, or one for each output, as one for those of all phases.
  Expr for_each_phase(Expr list) const;
  /// The transposed convolution's result, from the plain one's. Both are channels-last.
  Expr interleaved(Expr result) const;

 private:
  struct Axis {
    WindowAxis given;
    int64_t given_taps;
    /// Of one phase.
    int64_t taps;
    /// Interleaved positions that the result lacks.
    int64_t cropped_before;
    int64_t cropped_after;
  };

  explicit Phases(Expr weights) : weights_(weights) {}
  int64_t count() const;

  Expr weights_;
  Window window_ = {};
  std::vector<Axis> axes_;
};

}  // namespace sennet::importer
