#pragma once

#include "layers/prepare.h"

namespace sennet::runtime {

/// Prepare evaluates a layer whose inputs it knows, if no output has more elements than this.
inline constexpr int64_t kMostKnownElements = 64;

/// The shape and the elements of each value, by id.
struct Frame {
  Operand* operands = nullptr;
  void** pointers = nullptr;
  std::span<const CustomLayer> custom_layers;
};

/// Runs a layer's shape rule on numbers.
class ShapeRule final : public Infer {
 public:
  ShapeRule(const Layer& subject, const Frame& frame);

  /// One for each output, unless it failed.
  Shape results[kMaxOperands];

 private:
  Dims in(int input) const override { return Dims(frame_.operands[layer.inputs[input]].shape); }
  DataType type(int input) const override { return frame_.operands[layer.inputs[input]].type; }
  const void* data(int input) const override { return frame_.pointers[layer.inputs[input]]; }
  Dim element(int input, int64_t index) override;
  Dim unknown() override { return 0; }
  void store(int output, const Dims& shape) override { results[output] = shape.to_shape(); }

  const Frame& frame_;
};

/// A layer that is ready to run once it has its scratch.
struct Task {
  const Phase* phases = nullptr;
  const ValueId *inputs = nullptr, *outputs = nullptr;
  std::byte* scratch = nullptr;
  uint64_t scratch_bytes = 0, local_bytes = 0;
  int64_t multiply_adds = 0;
  /// What running it takes of a WorkLimit.
  int64_t cost = 0;

  int64_t work() const;
};

/// Calls the layer's prepare function, with the output shapes already in the frame.
Status prepare_task(const Layer& layer, const Frame& frame, Pool& pool, const Heap& heap, WorkLimit& work, Task& task);

/// The scratch of each thread.
struct Locals {
  std::byte* start = nullptr;
  size_t stride = 0;

  static uint64_t stride_for(uint64_t local_bytes) { return sizeof(LocalHeader) + local_bytes; }
  LocalHeader* of(int thread) const { return reinterpret_cast<LocalHeader*>(start + thread * stride); }
  void clear(int threads) const;
};

/// The error that a tile has reported, which it then forgets.
Status take_fault(RunState& run, LayerType type);

/// Prepares one layer at a time, in memory of its own: for baking, shape arithmetic, and sizes that depend on data.
class Evaluator {
 public:
  Evaluator(Heap& heap, WorkLimit& work, const kernels::Kernels& kernels)
      : heap_(heap), work_(work), kernels_(kernels), pool_(heap) {}
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() { scratch_.discard(heap_); }

  /// Takes enough memory for any arithmetic on shapes.
  bool reserve();
  /// Replaces the task before, and pays for running it.
  Status prepare(const Layer& layer, const Frame& frame, int threads = 1);
  /// Runs the whole task on this thread.
  Status run(const Frame& frame);

  const Task& task() const { return task_; }
  const Locals& locals() const { return locals_; }

 private:
  Heap& heap_;
  WorkLimit& work_;
  const kernels::Kernels& kernels_;
  Pool pool_;
  Buffer scratch_;
  LayerType type_ = {};
  Task task_;
  Locals locals_;
};

}  // namespace sennet::runtime
