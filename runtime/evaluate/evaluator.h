#pragma once

#include "evaluate/task.h"

// Computes one layer without a plan. The importer bakes constants with it, the planner does arithmetic on shapes, and a
// run prepares the layers whose sizes depend on data. All use the layer's own tiles, so all get the same bits.
namespace sennet::runtime {

/// Prepare evaluates a layer whose inputs it knows, if no output has more elements than this. That covers shapes, pads
/// and lists of axes, and leaves real work to a run, which can pause.
inline constexpr int64_t kMostKnownElements = 64;

/// Holds one task at a time, in memory of its own, which only grows.
class Evaluator {
 public:
  Evaluator(Heap& heap, WorkLimit& work, const kernels::Kernels& kernels)
      : heap_(heap), work_(work), kernels_(kernels), pool_(heap) {}
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() { scratch_.discard(heap_); }

  /// Takes enough memory for any arithmetic on shapes.
  bool reserve();
  /// Replaces the task before, and pays for running it. The frame must hold the shapes of the outputs.
  Status prepare(const Layer& layer, const Frame& frame, int threads = 1);
  /// Runs the whole task on this thread. The frame must hold the memory of the outputs.
  Status run(const Frame& frame);

  // For a caller that runs the tiles itself. They last until the next prepare.
  const Task& task() const { return task_; }
  std::byte* scratch() const { return scratch_.data(); }
  const Locals& locals() const { return locals_; }

 private:
  Heap& heap_;
  WorkLimit& work_;
  const kernels::Kernels& kernels_;
  /// Holds the task's phases.
  Pool pool_;
  /// The task's scratch, then that of each thread.
  Buffer scratch_;
  LayerType type_ = {};
  Task task_;
  Locals locals_;
};

}  // namespace sennet::runtime
