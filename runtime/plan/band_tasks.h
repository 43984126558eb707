#pragma once

#include "plan/band_chain.h"

// The tasks of strips. Most strips of a layer have the same shapes and padding, and share one.
namespace sennet::runtime {

/// All that tells one task of a layer from another. A slide has the rows that it moves by, and those that it keeps.
struct StripKey {
  int64_t in_rows = 0;
  int64_t out_rows = 0;
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const StripKey&) const = default;
};

struct SharedTask {
  SharedTask* next = nullptr;
  StripKey key;
  Task task;
  ValueId ids[kMostStripTensors] = {};
  Operand output;
  Operand::Band output_band;

  bool is_prepared() const { return output.type != DataType::undefined; }
};

// These fill in a task that has only its key.
/// `tensors` are those of a strip with that key.
Status prepare_strip(const BandSources& sources, const ChainDraft::Stage& stage, const StripRows* tensors,
                     PlanResources resources, SharedTask& shared);
Status prepare_slide(int64_t row_bytes, PlanResources resources, SharedTask& shared);

}  // namespace sennet::runtime
