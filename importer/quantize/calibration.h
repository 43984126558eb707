#pragma once

#include "quantize/histogram.h"
#include "quantize/survey.h"
#include "quantize/trials.h"

// Runs the float model on the samples, to learn the values of each tensor that may become 8-bit.
namespace sennet::importer {

/// What the probe of one link has seen.
struct LinkRecord {
  Histogram histogram;
  /// For each index of the last axis, over `rows` rows. Empty unless a Conv or a Dense reads the link.
  std::vector<double> sums;
  int64_t rows = 0;
};

/// What the steps that read a link are to assume of it.
struct LinkValues {
  RealRange range;
  /// Of each channel. Empty unless a Conv or a Dense reads the link.
  std::vector<float> means;
};

class Calibration {
 public:
  /// Records the links that the steps of `integers` read, and takes the import's progress to `progress`.
  Calibration(Graph& graph, const Survey& survey, const StepSet& integers, Trials& trials, float progress);

  /// Why the step cannot have integers, as words that follow "the samples". Null if it can.
  const char* obstacle(const Step& step) const;

  /// By link, for those that the steps of `integers` read. None of these steps may have an obstacle. Links that
  /// movement joins get one range, so that their levels can be copied.
  std::vector<LinkValues> values(const StepSet& integers) const;

 private:
  /// What the chain of functions that alone reads the link makes of Histogram::edges(), or else those themselves.
  std::vector<float> response_of(const Link& link, const StepSet& integers) const;

  Graph& graph_;
  const Survey& survey_;
  /// The node of each step.
  std::vector<const Node*> nodes_;
  /// By link.
  std::vector<std::optional<LinkRecord>> records_;
};

}  // namespace sennet::importer
