#pragma once

#include "quantize/calibration.h"

namespace sennet::importer {

/// Puts a Quantize and a Dequantize in front of each of these steps, and of their weights. A later pass makes integer
/// layers of that. `values` has one for each link, or none if the run is to find the ranges.
void insert_rounding(Graph& graph, const Survey& survey, const StepSet& integers, std::span<const LinkValues> values);

}  // namespace sennet::importer
