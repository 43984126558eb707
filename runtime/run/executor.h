#pragma once

#include "plan/plan.h"
#include "run/pacer.h"
#include "run/sharing.h"

namespace sennet::runtime {

/// Walks a plan's steps. Its cursor can rest between any two tiles.
class Executor {
 public:
  Executor(Plan& plan, const kernels::Kernels& kernels, const WorkerOptions& options);

  void rewind();
  /// Runs until the end, an error, or until `pacer` stops it. Null means no limit.
  Status advance(Pacer* pacer);
  bool done() const { return layer_ == plan_.layer_count(); }
  float fraction_done();

  RunState state;

 private:
  /// False if the pacer stopped it, or a tile failed.
  bool run_phases(Pacer* pacer, Sharing& sharing);
  void begin_task(const Task& task, const Locals& locals);
  /// Clears what the step asks for, once its outputs have their memory.
  void clear_values(const Step& step, uint32_t index);
  Status begin_dynamic_layer();
  /// Sets the layer that comes next.
  Status follow_control();

  Plan& plan_;
  const WorkerOptions& options_;
  Tile tile_;
  const Locals* locals_ = nullptr;
  uint32_t layer_ = 0;
  /// Null between layers. The round is in `tile_`.
  const Phase* phase_ = nullptr;
  int64_t next_tile_ = 0;
  int64_t layer_work_ = 0;
  float fraction_ = 0;
};

}  // namespace sennet::runtime
