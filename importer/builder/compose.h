#pragma once

#include "builder/composition.h"
#include "graph/interface.h"

// From what a Builder holds to one ONNX model, which the ONNX front end then takes like a file. So all options work on
// the whole, and the passes see no seams.
namespace sennet::importer {

struct ComposedModel {
  /// Its tensors are the composition's.
  OnnxModel onnx;
  /// Those of .nn files, by their names in `onnx`.
  std::vector<FilePart::Memory> memories;
};

/// Errors go to the session, and so do the warnings of the parts.
ComposedModel compose(const Composition& composition, Session& session);

/// Makes a state of each memory whose input and output the interface has.
void carry_memories(const ComposedModel& model, Interface& interface);

}  // namespace sennet::importer
