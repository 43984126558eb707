#include "plan/stages.h"

#include <memory>

#include "core/growth.h"

namespace sennet::runtime {

Stages::Stages(Plan& plan)
    : Arrangement(plan.asset, plan.threads),
      part(sennet_part_planner_stages),
      plan_(plan),
      tables_(plan.heap),
      memory_(plan.heap, plan.data_sized_memory),
      pieces_(memory_.allocator(), plan) {
  band_sizes = plan.band_sizes;
  frame = plan.frame;
}

Stages::~Stages() { discard_buffers(); }

Stages* Stages::create(Plan& plan) {
  std::byte* memory = plan.heap.take(sizeof(Stages));
  if (!memory) return nullptr;
  auto* stages = new (memory) Stages(plan);
  if (stages->initialize()) return stages;
  destroy(*stages);
  return nullptr;
}

void Stages::destroy(Stages& stages) {
  Heap& heap = stages.plan_.heap;
  stages.~Stages();
  heap.give_back(&stages, sizeof(Stages));
}

bool Stages::initialize() {
  if (!allocate(tables_, plan_.blocks(), plan_.clearing()) || !buffers_.allocate(tables_, asset.values().size())) {
    return false;
  }
  // Outside a stage's scope, each value is a root that the stage has not placed.
  for (ValueId value = 0; value < aliases_.values.size(); ++value) aliases_.values[value].root = value;
  return memory_.initialize();
}

PlanResources Stages::resources() {
  return {.heap = pieces_.heap,
          .work = plan_.work,
          .pool = pieces_.pool,
          .evaluator = pieces_.evaluator,
          .allowance = plan_.allowance};
}

void Stages::discard_buffers() {
  for (Buffer& buffer : buffers_) buffer.discard(pieces_.heap);
}

void Stages::rewind() {
  memory_.rewind();
  pieces_.pool.reset();
  if (memory_.is_bounded()) {
    discard_buffers();
    std::destroy_at(&pieces_);
    new (&pieces_) Pieces(memory_.allocator(), plan_);
  }
  bands_ = {};
  placement_.interval_count = 0;
  state_ = State::none;
  planned_until_ = 0;
  past_work_ = 0;

  // What this run does not write must not show the last run's elements.
  const Shapes& shapes = plan_.shapes();
  for (ValueId value = 1; value < shapes.values.size(); ++value) {
    if (shapes.values[value].kind != ValueKind::dynamic) continue;
    frame.operands[value] = {.shape = {0}, .type = frame.operands[value].type};
    frame.pointers[value] = nullptr;
  }
}

void Stages::open_stage(uint32_t layer) {
  past_work_ = capped_product({work_before(layer)});
  for (ValueId value = scope().first_value; value < scope().end_value; ++value) {
    shapes_.values[value] = {};
    lifetimes_.values[value] = {};
    aliases_.values[value] = {.root = value};
  }
  shapes_.scope = {.first_layer = layer, .end_layer = layer, .first_value = UINT32_MAX, .is_stage = true};
  next_layer_ = layer;
  state_ = State::walking;
}

Status Stages::take_next_step() {
  if (state_ == State::walking) return walk_on();
  if (state_ == State::clearing) {
    if (!memory_.free_retired(scope().first_layer, plan_.allowance)) return {};
    if (!memory_.fit_arena(placement_.arena_bytes)) return plan_.heap.failure();
    if (!memory_.arena().clear_up_to(static_cast<size_t>(placement_.arena_bytes), plan_.allowance)) return {};
    move_into(memory_.arena().data());
    planned_until_ = scope().end_layer;
    state_ = State::ready;
    return {};
  }

  if (Status status = go_on_arranging(resources(), nullptr); !status || !is_arranged()) return status;
  // A forged asset may have many stages, each of which spans all values and keeps many alive.
  const int64_t values = std::max<int64_t>(int64_t{scope().end_value} - scope().first_value, 0);
  const int64_t passed = values + std::ssize(placement_.pieces());
  if (!plan_.work.spend(passed * kTaskWork)) return asset.blame(scope().first_layer, plan_.work.failure());
  uint32_t needed_until = 0;
  for (const Interval& piece : placement_.pieces()) {
    if (piece.is_pinned) needed_until = std::max(needed_until, piece.last + 1);
  }
  if (!memory_.retire_if_outgrown(placement_.arena_bytes, needed_until)) return plan_.heap.failure();
  state_ = State::clearing;
  return {};
}

Status Stages::go_on_planning(uint32_t layer) {
  SENNET_ASSERT(layer >= planned_until_);
  if (state_ == State::none || state_ == State::ready) open_stage(layer);
  while (state_ != State::ready && !plan_.allowance.is_spent()) {
    if (Status status = take_next_step(); !status) return memory_.explain(status);
  }
  return {};
}

Status Stages::resize_output(ValueId output, const Shape& shape, bool is_stack) {
  SENNET_ASSERT(plan_.shapes().values[output].kind == ValueKind::dynamic);
  Operand& operand = frame.operands[output];
  Buffer& buffer = buffers_[output];
  const bool appends = is_stack && operand.shape.rank() > 0 && operand.shape[0] > 0;
  if (appends && !std::equal(shape.begin() + 1, shape.end(), operand.shape.begin() + 1, operand.shape.end())) {
    return error(ErrorCode::invalid_input, "a loop's output changes its shape, from a stack of {} to {}", operand.shape,
                 shape);
  }

  const uint64_t bytes = byte_size(operand.type, shape.count());
  const size_t kept = appends ? buffer.capacity() : 0;
  if (!buffer.reserve(pieces_.heap, room_to_grow(buffer, bytes), kept)) return pieces_.heap.failure();
  // A stack is written row by row, and nothing says that every row will be.
  const size_t stacked = appends ? bytes_of(output) : 0;
  if (is_stack && bytes > stacked) std::memset(buffer.data() + stacked, 0, static_cast<size_t>(bytes - stacked));

  operand.shape = shape;
  frame.pointers[output] = buffer.data();
  return {};
}

Status Stages::prepare_in_buffers(uint32_t layer) {
  const Layer subject = asset.layer(layer);
  const ShapeRule rule(subject, frame);
  if (rule.failed()) return rule.status();
  const bool is_stack = subject.type == LayerType::Stack;
  for (size_t i = 0; i < subject.outputs.size(); ++i) {
    if (!subject.has_output(i)) continue;
    if (Status status = resize_output(subject.outputs[i], rule.results[i], is_stack); !status) return status;
  }
  return pieces_.evaluator.prepare(subject, frame, threads);
}

Status Stages::prepare_alone(uint32_t layer) { return memory_.explain(prepare_in_buffers(layer)); }

bool Stages::holds(const void* byte) const {
  if (memory_.contains(byte) || pieces_.pool.contains(byte)) return true;
  // Of the buffers, the caller has only seen those of outputs.
  const auto has_it = [&](const PortRecord& output) { return buffers_[output.value].contains(byte); };
  return std::any_of(asset.outputs().begin(), asset.outputs().end(), has_it);
}

constinit const StagePlanner sennet_part_planner_stages = {
    .create = Stages::create,
    .destroy = Stages::destroy,
    .clear_memory = [](Stages& stages) { return stages.clear_memory(); },
    .rewind = [](Stages& stages) { stages.rewind(); },
    .go_on_planning = [](Stages& stages, uint32_t layer) { return stages.go_on_planning(layer); },
    .prepare_alone = [](Stages& stages, uint32_t layer) { return stages.prepare_alone(layer); },
    .holds = [](const Stages& stages, const void* byte) { return stages.holds(byte); },
};

}  // namespace sennet::runtime
