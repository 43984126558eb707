#pragma once

#include "core/kernel_choice.h"
#include "plan/verify.h"
#include "platform/float_mode.h"
#include "run/executor.h"
#include "support/models.h"

namespace sennet::test {

/// A plan that takes every image for a large one, and runs it. The model and the inputs must outlive it.
struct BandedModel {
  /// In place of a number of pixels.
  static constexpr int64_t kWholeLayers = 0;

  const runtime::KernelChoice choice = runtime::choose_kernels(Isa::best);
  runtime::Heap heap = {{}, UINT64_MAX};
  runtime::Plan plan;

  /// The bands are the shortest that give each layer so many pixels.
  BandedModel(const Model& model, const Tensors& inputs, int64_t pixels)
      : plan(runtime::Asset(model.bytes()), heap, *choice.kernels, 1, INT64_MAX / 4) {
    if (!plan.initialize({})) must(heap.failure());
    plan.band_sizes = {.large_bytes = pixels == kWholeLayers ? INT64_MAX : 1,
                       .band_bytes = 0,
                       .most_band_bytes = INT64_MAX,
                       .fewest_pixels = pixels};
    for (int i = 0; i < model.input_count(); ++i) {
      plan.frame.operands[model.input_value(i)].shape = inputs[i].shape;
      plan.frame.pointers[model.input_value(i)] = const_cast<std::byte*>(inputs[i].bytes.data());
    }
    must(plan.make(false));
  }

  std::string fault() const {
    const char* found = runtime::find_plan_fault(plan);
    return found ? found : "none";
  }

  int window_count() const {
    int count = 0;
    for (runtime::ValueId value = 1; value < plan.asset.values().size(); ++value)
      count += plan.bands().is_window(value);
    return count;
  }

  Tensors run(const Budget& budget = {}) {
    // Rows that are read before they are written must not pass for those of the run before.
    const std::span<const std::byte> arena = plan.arena();
    std::memset(const_cast<std::byte*>(arena.data()), 0xff, arena.size());

    const platform::ScopedFloatMode float_mode;
    const WorkerOptions options;
    runtime::Executor executor(plan, choice, options);
    runtime::Pace pace;
    for (executor.rewind(); !executor.done();) {
      runtime::Pacer pacer(budget, options.clock, pace);
      must(executor.advance(&pacer));
    }
    Tensors outputs;
    for (const runtime::PortRecord& port : plan.asset.outputs()) {
      const runtime::Operand& output = plan.frame.operands[port.value];
      outputs.emplace_back(TensorView{plan.frame.pointers[port.value], output.type, output.shape});
    }
    return outputs;
  }
};

}  // namespace sennet::test
