#pragma once

#include "onnx/wire.h"

namespace sennet::importer {

/// What parsing an ONNX file would take. Two bytes in the file can be hundreds in memory, and the parser cannot survive
/// a failure of the heap, so the limits are checked against this first.
struct ParseCost {
  bool is_well_formed = false;
  int64_t nodes = 0;
  /// Of subgraphs inside each other.
  int depth = 0;
  /// An estimate of what lasts as long as the import.
  uint64_t lasting_bytes = 0;
  /// An estimate of the elements that are held only while the file is read.
  uint64_t passing_bytes = 0;
};

/// Stops at the first subgraph beyond `most_depth`. The result then has that depth, and is not well formed.
ParseCost measure_onnx(Bytes contents, int most_depth);

}  // namespace sennet::importer
