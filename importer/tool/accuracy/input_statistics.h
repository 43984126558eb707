// What a model's first steps say about the inputs that it expects.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tool/model_source.h"
#include "tool/worker_factory.h"

namespace sennet::tool {

/// Of one element of a float input.
struct ElementStatistics {
  /// These two give a mean of 0 and a deviation of 1 behind the model's own normalizer.
  float mean = 0;
  float deviation = 1;
  /// Gives the element an equal say in the first layer. It recovers a normalizer that the exporter folded in.
  float balanced_deviation = 1;
};

struct InputStatistics {
  /// Of an integer input that selects the rows of a table, or 0.
  int64_t table_rows = 0;
  /// In the file's axis order, with free sizes at 1. Empty if nothing is known.
  std::vector<ElementStatistics> elements;
};

/// By the names that the inputs have after --rename.
using StatisticsByInput = std::map<std::string, InputStatistics>;

/// Leaves out what it cannot find.
StatisticsByInput infer_input_statistics(const ModelSource& source, const WorkerFactory& factory);

}  // namespace sennet::tool
