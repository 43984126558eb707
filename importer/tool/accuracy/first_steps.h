// A model's first steps are the nodes that only move, scale and shift its inputs, each element on its own. A normalizer
// is among them, however the exporter spelled it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tool/onnx_outline.h"

namespace sennet::tool {

/// A value at which the first steps end, and the node that reads it.
struct FirstRead {
  std::string value;
  const OnnxOutline::Producer* reader = nullptr;
  /// Empty unless the reader multiplies the value by constant weights.
  std::string weights;
};

struct FirstSteps {
  std::vector<FirstRead> ends;
  /// By the name of an input that selects the rows of tables: the rows of the smallest.
  std::map<std::string, int64_t> table_rows;
};

/// The result points into `outline`.
FirstSteps find_first_steps(const OnnxOutline& outline);

}  // namespace sennet::tool
