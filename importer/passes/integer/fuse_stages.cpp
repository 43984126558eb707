#include "passes/integer/integer.h"
#include "passes/integer/level_table.h"
#include "passes/integer/stages.h"
#include "passes/shared/patterns.h"

// Moves steps into the integer layer before them, where they run on a block that is still in the cache. They are the
// same steps in the same order, so no bit changes.
namespace sennet::importer {
namespace {

using In = QuantizedInput;

/// The last stage that it has, from 1 to 4.
int last_stage(const Operation& layer) {
  if (layer.in(In::kTable)) return 4;
  if (layer.in(In::kOther)) return 3;
  return layer.in(In::kSecondScales) ? 2 : 1;
}

bool has_stages(const Node& node) {
  if (node.type == LayerType::QuantizedPool) return node.as<QuantizedPoolParams>().pool.kind != PoolParams::maximum;
  return node.type == LayerType::Requantize ||
         (is_quantized_product(node.type) && result_type(node) == DataType::uint8);
}

StageParams::Bounds& bounds_of(StageParams& stages, int stage) {
  SENNET_ASSERT(in_range(stage, 1, 3));
  if (stage == 1) return stages.first;
  return stage == 2 ? stages.second : stages.third;
}

/// Whether a Requantize makes each element from the one level at its place, and all alike.
bool is_function_of_level(const Operation& layer) {
  const auto varies = [&](size_t list) { return layer.in(list) && layer.in(list).count() != 1; };
  return !layer.in(In::kOther) && !varies(In::kSecondScales) && !varies(In::kNegativeScales) &&
         !varies(In::kSecondOffsets);
}

/// A tensor that is combined with a function of itself, as in x sigmoid(x), needs only a table.
Expr self_combination_as_table(const Node& node) {
  Graph& graph = node.out().graph();
  for (const auto& [own, derived] : {std::pair(In::kValues, In::kOther), std::pair(In::kOther, In::kValues)}) {
    const Node* function = node.in(derived).made_by(LayerType::Requantize);
    if (!function || function->in(In::kValues) != node.in(own) || !is_function_of_level(*function)) continue;
    Operation inner = *function;
    inner.inputs[In::kValues] = all_levels(graph);
    Operation outer = node;
    outer.inputs[own] = all_levels(graph);
    outer.inputs[derived] = graph.add(inner);
    return looked_up(node.in(own), graph.add(outer));
  }
  return graph.absent();
}

/// There is always room for a stage that treats all elements alike: in the table.
Expr with_stage_as_table(const Node& first, const Operation& next) {
  Graph& graph = first.out().graph();
  if (!is_function_of_level(next)) return graph.absent();
  Operation on_entries = next;
  on_entries.inputs[In::kValues] = first.in(In::kTable) ? first.in(In::kTable) : all_levels(graph);
  Operation joined = first;
  joined.inputs[In::kTable] = graph.add(on_entries);
  return graph.add(joined);
}

/// `first` with the one stage of a Requantize that reads it, or absent.
Expr with_stage(const Node& first, const Operation& next) {
  Graph& graph = first.out().graph();
  Operation joined = first;
  auto stages = first.as<StageParams>();
  const auto added = next.as<StageParams>();
  const int have = last_stage(first);
  const int stage = last_stage(next);
  if (stage == 4) return with_stage_as_table(first, next);
  if (have == 4 || next.in(In::kZero).scalar() != static_cast<double>(stages.zero))
    return with_stage_as_table(first, next);

  const bool only_clamps = stage == 2 && next.in(In::kSecondScales).scalar() == 1 && !next.in(In::kNegativeScales) &&
                           !next.in(In::kSecondOffsets);
  if (only_clamps) {
    StageParams::Bounds& bounds = bounds_of(stages, have);
    bounds = {std::clamp(bounds.low, added.second.low, added.second.high),
              std::clamp(bounds.high, added.second.low, added.second.high)};
  } else if (have >= stage) {
    return with_stage_as_table(first, next);
  } else if (stage == 2) {
    stages.second = added.second;
    for (const size_t list : {In::kSecondScales, In::kNegativeScales, In::kSecondOffsets})
      joined.inputs[list] = next.in(list);
  } else {
    const StageParams earlier = std::exchange(stages, added);
    stages.first = earlier.first;
    stages.second = earlier.second;
    joined.inputs[In::kOther] = next.in(In::kOther);
  }
  stages.zero = added.zero;
  set_stages(joined, stages);
  return graph.add(joined);
}

/// The third stage with its two tensors exchanged. A sum is then rounded in another order, in the last bit of a float.
Operation with_sides_exchanged(const Node& node) {
  Graph& graph = node.out().graph();
  Operation exchanged = node;
  auto stages = node.as<StageParams>();
  std::swap(exchanged.inputs[In::kValues], exchanged.inputs[In::kOther]);
  exchanged.inputs[In::kZero] = graph.scalar(static_cast<double>(stages.other_zero));
  stages.other_zero = static_cast<int64_t>(node.in(In::kZero).scalar().value_or(0));
  if (!stages.multiplies) std::swap(stages.scale, stages.other_scale);
  set_stages(exchanged, stages);
  return exchanged;
}

Expr requantize_joined_to_layer(const Node& node) {
  Graph& graph = node.out().graph();
  const Expr other = node.in(In::kOther);
  const int stage_count = (node.in(In::kSecondScales) ? 1 : 0) + (other ? 1 : 0) + (node.in(In::kTable) ? 1 : 0);
  if (stage_count != 1 || (other && (!other.has_rank() || other.shape() != node.in(In::kValues).shape())))
    return graph.absent();
  if (const Expr table = self_combination_as_table(node)) return table;
  for (const size_t side : {In::kValues, In::kOther}) {
    const Node* first = node.in(side).sole_producer();
    if (!first || !has_stages(*first)) continue;
    if (const Expr joined = with_stage(*first, side == In::kValues ? Operation(node) : with_sides_exchanged(node)))
      return joined;
  }
  return graph.absent();
}

const Node* product_giving(Expr value, DataType type) {
  const Node* product = value.sole_producer();
  return product && is_quantized_product(product->type) && result_type(*product) == type && product->program.empty()
             ? product
             : nullptr;
}

Expr cast_joined_to_product(const Node& cast) {
  Graph& graph = cast.out().graph();
  const Node* product = product_giving(cast.in(kOnlyInput), DataType::int32);
  if (!product || cast.out().type() != DataType::float32) return graph.absent();
  Operation joined = *product;
  set_stages(joined, {.type = static_cast<int64_t>(DataType::float32)});
  return graph.add(joined);
}

/// A factor and then an addend, each one number or one row, which a run may compute.
Expr step_joined_to_product(const Node& step, Op op) {
  Graph& graph = step.out().graph();
  for (const size_t side : {BinaryInput::kLeft, BinaryInput::kRight}) {
    const Expr sums = step.in(side);
    const Expr operand = opposite_operand(step, side);
    const Node* product = product_giving(sums, DataType::float32);
    if (!product || product->in(In::kOffsets) || (op == Op::mul && product->in(In::kScales))) continue;
    const bool is_list =
        operand.count() == 1 || (operand.count() == operand.size(-1) && operand.count() == sums.size(-1));
    if (!is_list || !operand.has_rank() || operand.rank() > sums.rank()) continue;
    Operation joined = *product;
    joined.inputs[op == Op::mul ? In::kScales : In::kOffsets] = reshape(operand, {-1});
    return graph.add(joined);
  }
  return graph.absent();
}

/// A network's first convolution can read the few planes of a channels-first image as they are.
Expr with_planar_input(const Node& conv) {
  Graph& graph = conv.out().graph();
  const Expr image = conv.in(In::kValues);
  const Node* moved = sole_producer_of(image, LayerType::Transpose);
  auto params = conv.as<QuantizedProductParams>();
  const int rank = image.rank();
  if (!moved || params.depthwise || params.planar_input || conv.in(In::kColumnSums).size(0) != 1) return graph.absent();
  if (moved->params != moving_axis(rank, 1, rank - 1) || !image.size(-1).known_below(kernels::kWordBytes + 1))
    return graph.absent();
  params.planar_input = true;
  Operation planar = conv;
  planar.params = numbers(params);
  planar.inputs[In::kValues] = moved->in(kOnlyInput);
  return graph.add(planar);
}

Expr fused_at(const Node& node) {
  if (node.type == LayerType::Requantize) return requantize_joined_to_layer(node);
  if (node.type == LayerType::QuantizedConv) return with_planar_input(node);
  if (node.type == LayerType::Cast) return cast_joined_to_product(node);
  const Instruction* step = single_instruction(&node);
  const bool scales_or_shifts = step && (step->op == Op::mul || step->op == Op::add);
  return scales_or_shifts ? step_joined_to_product(node, step->op) : node.out().graph().absent();
}

}  // namespace

int fuse_stages(Graph& graph) {
  // A table that replaces two readers of a layer can join it only in a second walk.
  const int first = graph.rewrite(fused_at);
  return first == 0 ? 0 : first + graph.rewrite(fused_at);
}

}  // namespace sennet::importer
