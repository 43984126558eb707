#pragma once

#include "legalize/call.h"

// Exporters spell the phase of a spectrum with Atan and Where, in a way that is wrong on the axes. phase.cpp says how.
namespace sennet::importer {

/// Looks at each node after its legalizer. Marks the outputs that lead from a spectrum to its phase, and corrects that
/// phase where a part of a bin is exactly 0.
void follow_phase(const OnnxNode& node, const std::vector<Binding>& inputs, std::vector<Binding>& outputs);

}  // namespace sennet::importer
