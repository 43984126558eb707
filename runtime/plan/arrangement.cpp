#include "plan/arrangement.h"

#include "plan/verify.h"

namespace sennet::runtime {
namespace {

/// Null if the program leaves it out.
const BandPlanner* linked_band_planner() {
  const void* part = links_all_parts() ? kernels::linked_kernel_lookup().band_planner
                                       : kernels::sennet_linked_parts[kernels::kBandPlannerSlot];
  return static_cast<const BandPlanner*>(part);
}

}  // namespace

bool Arrangement::allocate(Pool& tables, const Blocks& blocks, const Clearing& clearing) {
  model_blocks_ = &blocks;
  model_clearing_ = &clearing;
  return shapes_.allocate(tables, asset) && lifetimes_.allocate(tables, asset) && aliases_.allocate(tables, asset) &&
         tasks_.allocate(tables, asset) && placement_.allocate(tables, asset);
}

Status Arrangement::go_on_arranging(PlanResources resources, const Reservation* reservation) {
  while (!is_arranged() && !resources.allowance.is_spent()) {
    if (Status status = take_step(resources, reservation); !status) return status;
  }
  return {};
}

Status Arrangement::take_step(PlanResources resources, const Reservation* reservation) {
  const uint32_t layers = scope().end_layer - scope().first_layer;
  switch (next_step_) {
    case NextStep::aliases:
      find_aliases(asset, frame, shapes_, clearing(), lifetimes_, aliases_);
      enter_pitches();
      resources.allowance.spend(layers / Allowance::kPassedLayers);
      bands_.next_layer = scope().first_layer;
      tasks_.tally = {.next_layer = scope().first_layer};
      next_step_ = linked_band_planner() ? NextStep::bands : NextStep::tasks;
      return {};
    case NextStep::bands:
      if (bands_.next_layer < scope().end_layer) {
        return linked_band_planner()->go_on({asset, frame, shapes_, clearing(), aliases_, band_sizes}, resources,
                                            bands_);
      }
      next_step_ = NextStep::tasks;
      return {};
    case NextStep::tasks:
      if (tasks_.tally.next_layer < scope().end_layer) {
        return prepare_next_task(asset, blocks(), frame, shapes_, aliases_, bands_, resources, tasks_);
      }
      finish_tasks(scope(), tasks_);
      next_step_ = NextStep::pieces;
      return {};
    case NextStep::pieces:
      start_placing({asset, scope(), frame, aliases_, bands_, tasks_, threads}, placement_);
      resources.allowance.spend(std::ssize(placement_.pieces()) / 2);
      next_step_ = NextStep::placement;
      return {};
    default:
      SENNET_ASSERT(next_step_ == NextStep::placement);
      if (go_on_placing(reservation, resources.allowance, placement_)) next_step_ = NextStep::none;
      return {};
  }
}

void Arrangement::enter_pitches() {
  for (ValueId value = scope().first_value; value < scope().end_value; ++value) {
    const Aliases::OfValue& alias = aliases_.values[value];
    if (alias.root == value) continue;
    Operand& operand = frame.operands[value];
    operand.pitch = alias.pitch;
    operand.part_of = alias.part_of;
    operand.part_index = alias.part_index;
  }
}

void Arrangement::move_into(std::byte* memory) {
  SENNET_ASSERT(is_arranged());
  arena_ = {memory, static_cast<size_t>(placement_.arena_bytes)};
  locals_ = {arena_address(kLocalsPiece), static_cast<size_t>(placement_.local_stride)};
  locals_.clear(threads);
  for (ValueId value = scope().first_value; value < scope().end_value; ++value) {
    const Aliases::OfValue& facts = aliases_.values[value];
    if (facts.is_in_arena) {
      move_root(value, arena_address(value));
    } else if (facts.root == value && facts.next_alias != kAbsent) {
      // An input or a constant, which has views.
      move_root(value, frame.pointers[value]);
    }
  }
  SENNET_ASSERT(find_plan_fault(*this) == nullptr);
}

void Arrangement::move_root(ValueId root, const void* memory) {
  auto* start = static_cast<std::byte*>(const_cast<void*>(memory));
  for (ValueId alias = root; alias != kAbsent; alias = aliases_.values[alias].next_alias) {
    frame.pointers[alias] = start ? start + aliases_.values[alias].offset : nullptr;
  }
}

}  // namespace sennet::runtime
