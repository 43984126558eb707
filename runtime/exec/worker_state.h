#pragma once

#include "core/kernel_choice.h"
#include "exec/carried_state.h"
#include "exec/executor.h"

namespace sennet {

struct Worker::State {
  struct Input {
    const void* data = nullptr;
    Shape shape;
    bool is_set = false;
  };
  struct BoundOutput {
    void* memory = nullptr;
    size_t bytes = 0;
  };

  /// `source` already counts the State itself.
  State(const Model& model, const WorkerOptions& settings, const runtime::KernelChoice& kernel_choice,
        const runtime::Heap& source);

  /// An error for a worker that is empty or in the middle of a run.
  static Status check_idle(const State* state);
  Status check_input_shape(int index, const Shape& shape) const;
  Status prepare();
  Status start();
  Status advance(runtime::Pacer* pacer);
  Status finish();
  /// Whether layers write this output straight into the memory that it is bound to.
  bool is_written_in_place(size_t output) const;

  WorkerOptions options;
  runtime::KernelChoice choice;
  runtime::Heap heap;
  runtime::Pool tables;
  runtime::Plan plan;
  runtime::CarriedState carried;
  runtime::Executor executor;
  std::span<Input> inputs;
  std::span<BoundOutput> outputs;
  bool prepared = false, running = false, bindings_changed = false;
  /// The Pacer's estimate, which starts at that of a slow phone.
  double nanoseconds_per_work = 0.25;
};

}  // namespace sennet
