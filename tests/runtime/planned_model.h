#pragma once

#include "core/kernel_choice.h"
#include "plan/plan.h"
#include "support/models.h"

namespace sennet::test {

/// A model's plan without a worker around it, for tests that look inside. The model must outlive it.
struct PlannedModel {
  runtime::Heap heap = {{}, UINT64_MAX};
  runtime::Plan plan;

  /// Each dynamic size of an input becomes `free_size`.
  explicit PlannedModel(const Model& model, int64_t free_size = 2)
      : plan(runtime::Asset(model.bytes()), heap, *runtime::choose_kernels(Isa::best).kernels, 1, INT64_MAX / 4) {
    if (!plan.initialize({})) must(heap.failure());
    const Tensors inputs = random_inputs(model, 0, free_size);
    for (int i = 0; i < model.input_count(); ++i) plan.frame.operands[model.input_value(i)].shape = inputs[i].shape;
    must(plan.make(false));
  }
};

}  // namespace sennet::test
