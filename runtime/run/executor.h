#pragma once

#include "core/kernel_choice.h"
#include "plan/stages.h"
#include "run/pacer.h"
#include "run/sharing.h"
#include "run/write_guard.h"

// A run is a cursor that moves through a plan: layer by layer or strip by strip, and then by phase, round and tile. All
// of the cursor is in the Executor and none on the stack, so a run can rest between any two tiles, and gives the same
// bits wherever it rested. Only what has sizes that depend on data may allocate.
namespace sennet::runtime {

class Executor {
 public:
  /// The plan and the options must outlive it.
  Executor(Plan& plan, const KernelChoice& choice, const WorkerOptions& options);

  /// Puts the cursor at the start of a run. The plan must be made.
  void rewind();
  /// Runs until the end, an error, or until `pacer` stops it. Null means no limit. After an error, rewind first.
  Status advance(Pacer* pacer);
  bool done() const { return layer_ == plan_.layer_count(); }
  /// Of the planned work, and of a guess at what has yet to be planned. It never goes down within a run, even when a
  /// loop goes back.
  float fraction_done();

  RunState state;

 private:
  /// The work of following a marker, or of preparing a dynamic layer or a stage. It lets a budget or a WorkLimit end a
  /// loop whose body has no tiles.
  static constexpr int64_t kBookkeepingWork = 4096;

  /// Moves the cursor to the first step that does something, from `layer` on.
  void go_to(uint32_t layer);
  /// Clears what the plan asks for before `layer` runs. Its outputs must have their memory.
  void clear_values(uint32_t layer);

  // These start the layer at the cursor, each for one Mode.
  Status begin_planned_layer();
  Status begin_strip();
  Status begin_dynamic_layer();
  Status follow_marker();

  /// Plans the stage that starts at the cursor, unless `pacer` stops it first.
  Status plan_stage(Pacer* pacer);
  /// Counts a loop's iteration, and tells whether its body runs. `is_first` is for a run that comes from outside it.
  bool enters_loop(const Layer& loop, bool is_first);

  void begin_task(const Task& task, std::byte* scratch, const Locals& locals);
  /// False if the pacer stopped it, or a tile failed.
  bool run_phases(Pacer* pacer, Sharing& sharing);
  /// Moves the cursor past `count` tiles of the current round.
  void pass_tiles(int64_t count);
  /// Moves the cursor to the chain's next strip. False after the last one of the last image.
  bool pass_strip();

  Plan& plan_;
  const WorkerOptions& options_;
  /// What the current task's tiles see. It holds the cursor's round.
  Tile tile_;
  const Locals* locals_ = nullptr;

  uint32_t layer_ = 0;
  /// The plan or its stage, whichever has the layer's step.
  const Arrangement* arrangement_ = nullptr;
  /// Null outside a chain.
  const Strip* strip_ = nullptr;
  int64_t image_ = 0;
  /// The addresses of the strip's tensors, by their numbers.
  void* strip_pointers_[kMostStripTensors + 1] = {};
  /// Null between layers, and between strips.
  const Phase* phase_ = nullptr;
  int64_t next_tile_ = 0;

  /// What steps have done of the current layer.
  int64_t layer_work_ = 0;
  float fraction_ = 0;
  /// Used only with assertions on.
  WriteGuard write_guard_;
};

}  // namespace sennet::runtime
