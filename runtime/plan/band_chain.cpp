#include "plan/band_chain.h"

namespace sennet::runtime {
namespace {

/// Stands for the rows of a root that no later stage has asked for.
constexpr int64_t kNoDemand = INT64_MIN;

/// Rounds up, also below 0.
int64_t divide_up_signed(int64_t count, int64_t divisor) {
  return count > 0 ? divide_up(count, divisor) : count / divisor;
}

/// Where the input rows end that so many output rows need, as if the image had no edges.
int64_t input_end(const RowRule& rule, int64_t rows) {
  return (divide_up_signed(rows, rule.scale) - 1) * rule.stride - rule.before + rule.reach;
}

/// The output rows after which the input rows before `end` are needed no more.
int64_t rows_to_pass(const RowRule& rule, int64_t end) {
  return divide_up_signed(end + rule.before, rule.stride) * rule.scale;
}

}  // namespace

void ChainDraft::clear() {
  weight_bytes_ = 0;
  stage_count_ = 0;
  root_count_ = 0;
  use_count_ = 0;
}

bool ChainDraft::add(uint32_t index) {
  const Layer layer = sources_.asset.layer(index);
  const LayerDef& def = definition(layer.type);
  const size_t tensors = layer.inputs.size() + 1;
  if (!def.rows || sources_.shapes.layers[index].mode != Mode::planned) return false;
  if (sources_.clearing.layers[index].first_cleared != kAbsent) return false;
  if (stage_count_ == kMostStages || tensors > kMostStripTensors || use_count_ + tensors > kMostUses) return false;
  const auto is_absent = [](ValueId value) { return value == kAbsent; };
  if (!layer.has_output(0) || !std::all_of(layer.outputs.begin() + 1, layer.outputs.end(), is_absent)) return false;

  // Empty and oversized tensors are left to the ordinary way, which skips or refuses them.
  const Frame& frame = sources_.frame;
  const auto has_usual_size = [&](ValueId value) {
    return value == kAbsent || in_range(frame.operands[value].shape.count(), 1, kMostTaskElements);
  };
  const ValueId output = layer.outputs.front();
  const Shape& shape = frame.operands[output].shape;
  if (!has_usual_size(output) || !std::all_of(layer.inputs.begin(), layer.inputs.end(), has_usual_size)) return false;
  if (shape.rank() < 3 || (stage_count_ > 0 && shape[0] != images_)) return false;
  images_ = shape[0];

  Stage& stage = stages_[stage_count_++];
  stage = {.layer = index, .uses = {uses_ + use_count_, tensors}};
  stage.rule.first_aligned = def.takes_program() ? def.first_operand() : static_cast<int>(layer.inputs.size());
  if (!def.rows(Prepare(layer, frame.operands, frame.pointers, pool_), stage.rule)) return false;
  stage.height = shape[stage.rule.out_axis];
  if (stage.height < 2) return false;

  for (size_t tensor = 0; tensor < tensors; ++tensor) {
    Use& use = uses_[use_count_++];
    use = cut_tensor(layer, stage, tensor);
    if (use.follows_rule && stage.rule.reach > shape_of(use)[use.axis]) return false;
    if (use.value != kAbsent && !enter_root(use, tensor + 1 == tensors)) return false;
  }
  const auto shares_root = [&](const Use& input) { return input.root == stage.uses.back().root; };
  stage.overwrites = def.has(kInPlace) && std::any_of(stage.uses.begin(), stage.uses.end() - 1, shares_root);
  return true;
}

ChainDraft::Use ChainDraft::cut_tensor(const Layer& layer, const Stage& stage, size_t tensor) const {
  const RowRule& rule = stage.rule;
  const ValueId output = layer.outputs.front();
  if (tensor == layer.inputs.size()) return {.value = output, .axis = rule.out_axis, .has_images = true};

  Use use = {.value = layer.inputs[tensor]};
  if (use.value == kAbsent) return use;
  const auto input = static_cast<int>(tensor);
  if (input >= rule.first_aligned || (input > 0 && input == rule.also_aligned)) {
    // Shapes line up at their last axes, and a size of 1 serves all.
    const Shape& shape = shape_of(use);
    const int missing_axes = sources_.frame.operands[output].shape.rank() - shape.rank();
    const int axis = rule.out_axis - missing_axes;
    if (axis >= 0 && shape[axis] == stage.height) use.axis = axis;
    use.has_images = missing_axes == 0 && shape[0] == images_;
  } else if (tensor == 0) {
    use = {.value = use.value, .axis = rule.in_axis, .follows_rule = true, .has_images = true};
  }
  return use;
}

/// False if the order of reads and writes could not be told by rows.
bool ChainDraft::enter_root(Use& use, bool writes) {
  const Frame& frame = sources_.frame;
  const ValueId id = sources_.aliases.values[use.value].root;
  const Operand& tensor = frame.operands[use.value];
  const int64_t own_images = use.has_images ? images_ : 1;
  const auto own_bytes = static_cast<int64_t>(frame.bytes_of(use.value)) / own_images;
  if (use.axis == kWhole) {
    weight_bytes_ += own_bytes;
    if (!sources_.aliases.values[id].is_in_arena) return true;
  }

  Root wanted = {.id = id, .is_written = writes, .bytes = own_bytes};
  if (use.axis != kWhole) wanted.height = tensor.shape[use.axis];
  if (use.axis == 1 && use.has_images) {
    // With its pitch, it must fill the root. It then has the root's rows, or some columns of each.
    const auto image_bytes = static_cast<int64_t>(byte_size(tensor.type, strides_of(tensor)[0]));
    wanted.has_plain_rows = static_cast<uint64_t>(image_bytes * images_) == frame.bytes_of(id);
    if (wanted.has_plain_rows) wanted.bytes = image_bytes;
  }

  use.root = std::find_if(roots_, roots_ + root_count_, [&](const Root& known) { return known.id == id; });
  if (use.root == roots_ + root_count_) {
    if (root_count_ == kMostRoots) return false;
    roots_[root_count_++] = wanted;
    return true;
  }
  Root& root = *use.root;
  root.is_written = root.is_written || writes;
  root.has_plain_rows = root.has_plain_rows && wanted.has_plain_rows && root.height == wanted.height;
  return root.has_plain_rows || !root.is_written;
}

bool ChainDraft::is_inner(const Root& root) const {
  const Aliases::OfValue& facts = sources_.aliases.values[root.id];
  return root.is_written && root.has_plain_rows && facts.is_in_arena &&
         facts.lifetime.first >= stages().front().layer && facts.lifetime.last <= stages().back().layer;
}

ChainDraft::Progress ChainDraft::progress_after(int64_t band, int64_t band_rows) const {
  // For each root: how far later stages read it, and how far they overwrite it.
  int64_t read[kMostRoots];
  int64_t overwritten[kMostRoots];
  std::fill_n(read, root_count_, kNoDemand);
  std::fill_n(overwritten, root_count_, kNoDemand);
  const int64_t last_rows = std::min((band + 1) * band_rows, height());

  Progress progress;
  for (size_t index = stage_count_; index-- > 0;) {
    const Stage& stage = stages_[index];
    const RowRule& rule = stage.rule;
    const std::span<const Use> inputs = stage.uses.first(stage.uses.size() - 1);
    const ptrdiff_t output = stage.uses.back().root - roots_;

    // A stage that no other waits for keeps pace with the last. And all end together.
    int64_t rows = read[output];
    if (rows == kNoDemand || last_rows == height()) rows = divide_up_signed(last_rows * stage.height, height());
    for (const Use& use : inputs) {
      if (!use.root || overwritten[use.root - roots_] == kNoDemand) continue;
      const int64_t lost = overwritten[use.root - roots_];
      rows = std::max(rows, use.follows_rule ? rows_to_pass(rule, lost) : lost);
    }
    const int64_t step = rule.step * rule.scale;
    rows = std::clamp(divide_up_signed(rows, step) * step, -stage.height, stage.height);

    for (const Use& use : inputs) {
      if (!use.root) continue;
      int64_t& demand = read[use.root - roots_];
      demand = std::max(demand, use.follows_rule ? input_end(rule, rows) : rows);
    }
    if (stage.overwrites) overwritten[output] = std::max(overwritten[output], rows);
    progress.rows[index] = std::max<int64_t>(rows, 0);
  }
  return progress;
}

RowRange ChainDraft::rows_used(const Stage& stage, const Use& use, RowRange output) const {
  SENNET_ASSERT(use.axis != kWhole);
  if (!use.follows_rule) return output;
  const RowRule& rule = stage.rule;
  return {.first = std::max<int64_t>(output.first / rule.scale * rule.stride - rule.before, 0),
          .end = std::min(input_end(rule, output.end), shape_of(use)[use.axis])};
}

RowRange ChainDraft::live_rows(const Root& root, const Progress& before, const Progress& after) const {
  RowRange live = {.first = root.height};
  for (size_t index = 0; index < stage_count_; ++index) {
    const Stage& stage = stages_[index];
    const RowRange output = {before.rows[index], after.rows[index]};
    for (const Use& use : stage.uses) {
      if (use.root != &root || use.axis == kWhole) continue;
      const RowRange used = rows_used(stage, use, output);
      if (output.first < stage.height) live.first = std::min(live.first, used.first);
      if (output.end > 0) live.end = std::max(live.end, used.end);
    }
  }
  live.first = std::min(live.first, live.end);
  return live;
}

}  // namespace sennet::runtime
