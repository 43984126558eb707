#pragma once

#include "plan/data_sized_memory.h"
#include "plan/plan.h"

// Layers whose sizes depend on data are planned when a run reaches them, a stage at a time. A stage starts at such a
// layer, when all before it is computed. It takes in the layers behind it up to the next whose shape needs a number
// that has yet to be computed, or up to a branch or a loop. It gets what a plan gets: aliases, bands and reuse of
// memory. All stages of a run share one arena, in which a value stays in its place for as long as it is needed.
//
// In a loop, and where it writes a variable, such a layer is prepared alone, and its outputs have buffers of their own.
//
// All of this is a part that a small program leaves out. Outside it, call only what is inline here, and the `part`.
namespace sennet::runtime {

/// The part in kStagePlannerSlot. Its functions are those of Stages.
struct StagePlanner {
  /// Null if there is no memory.
  Stages* (*create)(Plan& plan);
  void (*destroy)(Stages& stages);
  bool (*clear_memory)(Stages& stages);
  void (*rewind)(Stages& stages);
  Status (*go_on_planning)(Stages& stages, uint32_t layer);
  Status (*prepare_alone)(Stages& stages, uint32_t layer);
  bool (*holds)(const Stages& stages, const void* byte);
};

extern "C" const StagePlanner sennet_part_planner_stages;

/// Null if the program leaves it out.
inline const StagePlanner* linked_stage_planner() {
  const void* part = links_all_parts() ? kernels::linked_kernel_lookup().stage_planner
                                       : kernels::sennet_linked_parts[kernels::kStagePlannerSlot];
  return static_cast<const StagePlanner*>(part);
}

/// As an Arrangement, it is the stage that was planned last.
class Stages : public Arrangement {
 public:
  /// It lies in the plan's heap.
  static Stages* create(Plan& plan);
  static void destroy(Stages& stages);

  /// Whether the memory that a bound takes ahead is ready, after doing what the plan's allowance covers.
  bool clear_memory() { return memory_.clear_block(plan_.allowance); }
  /// Before a run. Every value whose size depends on data is then empty.
  void rewind();
  /// Plans the stage that starts at the delegated `layer`, as far as the plan's allowance goes.
  Status go_on_planning(uint32_t layer);
  /// Gives the outputs of a dynamic layer their shapes and memory, and leaves its task in the evaluator.
  Status prepare_alone(uint32_t layer);
  bool holds(const void* byte) const;

  /// Where the last finished stage of this run ends.
  uint32_t planned_until() const { return planned_until_; }
  /// Of this run's stages, before a layer that the run has not passed.
  int64_t work_before(uint32_t layer) const {
    if (state_ != State::ready) return past_work_;
    return past_work_ + tasks_.steps[std::min(layer, planned_until_)].work_before;
  }
  const Evaluator& evaluator() const { return pieces_.evaluator; }
  size_t most_bytes_needed() const { return memory_.most_bytes_needed(); }

  const StagePlanner& part;

 private:
  enum class State : uint8_t { none, walking, arranging, clearing, ready };

  /// What takes pieces of the memory, beside the buffers.
  struct Pieces {
    Pieces(const Allocator& allocator, Plan& plan)
        : heap(allocator, plan.heap.limit()), pool(heap), evaluator(heap, plan.work, plan.kernels) {}

    Heap heap;
    /// Holds what lasts for one run.
    Pool pool;
    Evaluator evaluator;
  };

  explicit Stages(Plan& plan);
  ~Stages();
  bool initialize();
  PlanResources resources();
  void discard_buffers();

  void open_stage(uint32_t layer);
  Status take_next_step();
  Status resize_output(ValueId output, const Shape& shape, bool is_stack);
  Status prepare_in_buffers(uint32_t layer);

  // In stage_shapes.cpp.

  /// Takes the next layer into the stage, or closes the stage before it.
  Status walk_on();
  /// Whether the run has computed a value that the layer `reader` of this stage reads.
  bool is_at_hand(ValueId value, uint32_t reader) const;
  bool is_known(ValueId value) const;
  bool can_join(uint32_t index, const Layer& layer) const;
  bool can_evaluate(uint32_t index, const Layer& layer) const;
  Status join(uint32_t index, const Layer& layer);

  Plan& plan_;
  /// Holds the steps' results, and `buffers_`.
  Pool tables_;
  DataSizedMemory memory_;
  /// In bounded memory it is made anew for each run.
  Pieces pieces_;
  /// For each output of a layer that is prepared alone.
  PlanTable<Buffer> buffers_;

  State state_ = State::none;
  /// Where the walk goes on.
  uint32_t next_layer_ = 0;
  uint32_t planned_until_ = 0;
  /// Of this run's stages before the current one.
  int64_t past_work_ = 0;
};

}  // namespace sennet::runtime
