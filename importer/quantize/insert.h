#pragma once

#include "quantize/histogram.h"
#include "quantize/survey.h"

namespace sennet::importer {

/// Puts a Quantize and a Dequantize in front of each of these steps, and of their weights. A later pass makes integer
/// layers of that. `ranges` has one for each link, or none if the run is to find them.
void insert_rounding(Graph& graph, const Survey& survey, const StepSet& integers, std::span<const RealRange> ranges);

}  // namespace sennet::importer
