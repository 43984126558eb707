#pragma once

#include "quantize/trials.h"

// Holds trials against the float model, whose outputs it keeps for every sample.
namespace sennet::importer {

using OutputError = QuantizeReport::Output;

class Judge {
 public:
  /// Runs the float model, and takes the import's progress to `progress`.
  Judge(Trials& trials, float progress);

  /// For each output that is not constant, over the samples that `chosen` lists. The names live as long as the judge.
  std::vector<OutputError> errors(const Model& model, std::span<const size_t> chosen, float progress) const;

  /// At most `count` samples: spread over all, or with state the first ones, since each depends on those before it.
  std::vector<size_t> some_samples(size_t count) const;

  // Of the float model.
  size_t asset_bytes() const { return asset_bytes_; }
  /// In the sample that takes most.
  int64_t flops() const { return flops_; }

 private:
  struct Output {
    int index;
    std::string name;
    /// By sample.
    std::vector<TensorView> expected;
  };

  Trials& trials_;
  std::vector<Output> outputs_;
  /// What the views point to.
  std::vector<SharedBytes> memory_;
  bool has_state_ = false;
  size_t asset_bytes_ = 0;
  int64_t flops_ = 0;
};

}  // namespace sennet::importer
