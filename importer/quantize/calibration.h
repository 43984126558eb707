#pragma once

#include "quantize/histogram.h"
#include "quantize/survey.h"
#include "quantize/trials.h"

// Runs the float model on the samples, to learn the values of each tensor that may become 8-bit.
namespace sennet::importer {

class Calibration {
 public:
  /// Records the links that the steps of `integers` read, and takes the import's progress to `progress`.
  Calibration(Graph& graph, const Survey& survey, const StepSet& integers, Trials& trials, float progress);

  /// Why the step cannot have integers, as words that follow "the samples". Null if it can.
  const char* obstacle(const Step& step) const;

  /// By link, for those that the steps of `integers` read. None of these steps may have an obstacle. Links that
  /// movement joins get one range, so that their levels can be copied.
  std::vector<RealRange> ranges(const StepSet& integers) const;

 private:
  /// What the chain of functions that alone reads the link makes of Histogram::edges(), or else those themselves.
  std::vector<float> response_of(const Link& link, const StepSet& integers) const;

  Graph& graph_;
  const Survey& survey_;
  /// The node of each step.
  std::vector<const Node*> nodes_;
  /// By link.
  std::vector<std::optional<Histogram>> histograms_;
};

}  // namespace sennet::importer
