#include "passes/integer/column_affine.h"
#include "passes/integer/integer.h"
#include "passes/integer/level_table.h"
#include "passes/integer/stages.h"
#include "passes/shared/patterns.h"

// Looks back from each Quantize for a way to its levels that never leaves 8 bits. Every rounding to a level that the
// model has stays. The scales around one are joined into a single factor, so a number within a float's error of a tie
// may round to the other level, as it may in any integer runtime.
namespace sennet::importer {
namespace {

/// Of layers that copy, which a Quantize may pass on its way up.
constexpr int kMostHoistedLayers = 12;

/// The levels that are wanted: those of a grid, clamped.
struct Target {
  Grid grid;
  int64_t lowest = 0;
  int64_t highest = UINT8_MAX;

  bool clamps() const { return lowest > 0 || highest < UINT8_MAX; }
  StageParams::Bounds bounds() const { return {lowest - grid.zero, highest - grid.zero}; }
  StageParams stages() const { return {.type = static_cast<int64_t>(DataType::uint8), .zero = grid.zero}; }

  /// For the input of a clamp whose result has this target. Rounding keeps the order, so the two commute.
  Target before_clamp(const Instruction& clamp) const {
    const int64_t high = std::clamp(grid.level_of(clamp.beta), lowest, highest);
    return {grid, std::clamp(grid.level_of(clamp.alpha), lowest, high), high};
  }

  /// With a Quantize layer.
  Expr rounded(Expr value) const {
    Graph& graph = value.graph();
    if (clamps()) {
      value = apply(Op::clamp, value, static_cast<double>(bounds().low) * grid.scale,
                    static_cast<double>(bounds().high) * grid.scale);
    }
    return quantize(value, {.scale = graph.scalar(grid.scale), .zero = graph.scalar(static_cast<double>(grid.zero))});
  }
};

Expr offsets_of(const ColumnList& shift, Graph& graph) {
  return shift.single() == 0 ? graph.absent() : shift.constant(graph);
}

/// Gives a layer with sums its first stage. In each function below, `steps` makes the target's steps from steps.x.
Expr with_first_stage(Operation layer, const ColumnList& scale, const ColumnAffine& steps, const Target& target) {
  Graph& graph = steps.x.graph();
  if (!scale.is_moderate()) return graph.absent();
  StageParams stages = target.stages();
  stages.first = target.bounds();
  set_stages(layer, stages);
  layer.inputs[QuantizedInput::kScales] = scale.constant(graph);
  layer.inputs[QuantizedInput::kOffsets] = offsets_of(steps.shift, graph);
  return graph.add(layer);
}

Expr product_levels(const Node& cast, const ColumnAffine& steps, const Target& target) {
  const Node* product = cast.in(kOnlyInput).sole_producer();
  if (!steps.is_private || !product || !is_quantized_product(product->type) ||
      result_type(*product) != DataType::int32) {
    return steps.x.graph().absent();
  }
  return with_first_stage(*product, steps.scale, steps, target);
}

Expr pooled_levels(const GridLevels& source, const QuantizedPoolParams& params, const ColumnAffine& steps,
                   const Target& target) {
  if (!steps.is_private || !steps.scale.single()) return steps.x.graph().absent();
  Operation layer = quantized_operation(LayerType::QuantizedPool, source.levels(), QuantizedInput::kZero);
  layer.params = numbers(params);
  return with_first_stage(layer, steps.scale * source.grid.scale, steps, target);
}

Expr average_levels(const Node& pool, const ColumnAffine& steps, const Target& target) {
  const auto params = pool.as<PoolParams>();
  const std::optional<GridLevels> source = grid_levels(pool.in(kOnlyInput));
  if (!source || params.kind == PoolParams::maximum || !has_integer_form(params)) return steps.x.graph().absent();
  return pooled_levels(*source, {.pool = params}, steps, target);
}

/// For a mean over all axes but two, which become the first and the last.
Expr mean_levels(const Node& reduction, const ColumnAffine& steps, const Target& target) {
  Graph& graph = steps.x.graph();
  const auto params = reduction.as<ReduceParams>();
  std::optional<GridLevels> source = grid_levels(reduction.in(ReduceInput::kValues));
  std::optional<Axes> axes = reduction.in(ReduceInput::kAxes).ints();
  if (params.kind != ReduceParams::mean || !source || !axes || axes->empty() || !steps.shift.single())
    return graph.absent();
  const int rank = source->values.rank();
  if (std::ssize(*axes) != rank - 2) return graph.absent();
  for (int64_t& axis : *axes) axis = Prepare::wrapped(axis, rank);
  std::sort(axes->begin(), axes->end());
  Axes order = identity_permutation(rank);
  std::erase_if(order, [&](int64_t axis) { return std::ranges::binary_search(*axes, axis); });
  order.insert(order.begin() + 1, axes->begin(), axes->end());

  source->values = transpose(source->values, order);
  const Dim pixels = source->values.shape().product(1, rank - 1);
  if (pixels.known() && !in_range(pixels.factor, 1, kMostAveragedPixels)) return graph.absent();
  const Expr means = pooled_levels(*source, {.pool = {.kind = PoolParams::average}, .global = true}, steps, target);
  if (!means) return means;
  const Expr in_order = transpose(means, inverse(order));
  return params.keeps_axes ? in_order : squeeze(in_order, *axes);
}

Expr combined_levels(const Node& node, Op op, const ColumnAffine& steps, const Target& target) {
  Graph& graph = steps.x.graph();
  const std::optional<GridLevels> a = grid_levels(node.in(BinaryInput::kLeft));
  const std::optional<GridLevels> b = grid_levels(node.in(BinaryInput::kRight));
  const std::optional<double> scale = steps.scale.single();
  const std::optional<double> shift = steps.shift.single();
  if (!a || !b || !scale || !shift) return graph.absent();
  StageParams stages = target.stages();
  stages.third = target.bounds();
  stages.multiplies = op == Op::mul;
  stages.scale = *scale * a->grid.scale * (stages.multiplies ? b->grid.scale : 1);
  if (!stages.multiplies) stages.other_scale = *scale * (op == Op::sub ? -b->grid.scale : b->grid.scale);
  stages.offset = *shift;
  stages.other_zero = b->grid.zero;
  if (!ColumnList(stages.scale).is_moderate() || !ColumnList(stages.other_scale).is_moderate()) return graph.absent();
  Operation layer = quantized_operation(LayerType::Requantize, a->levels(), QuantizedInput::kZero);
  layer.inputs[QuantizedInput::kOther] = b->values;
  set_stages(layer, stages);
  return graph.add(layer);
}

/// The second stage alone, if steps.x is a dequantized tensor, or one with another slope below 0.
std::optional<Operation> rescaling(const ColumnAffine& steps, const Target& target) {
  Graph& graph = steps.x.graph();
  Expr x = steps.x;
  std::optional<ColumnList> slope = 1;
  if (const Node* leaky = made_by(x, Op::leaky_relu)) {
    slope = leaky->program.front().alpha;
    x = leaky->in(kOnlyInput);
  } else if (const Node* prelu = made_by(x, Op::prelu)) {
    x = prelu->in(BinaryInput::kLeft);
    slope = ColumnList::of(prelu->in(BinaryInput::kRight), x);
  }
  const std::optional<GridLevels> source = grid_levels(x);
  if (!source || !slope) return std::nullopt;
  const ColumnList scale = steps.scale * source->grid.scale;
  if (!scale.is_moderate() || !(scale * *slope).is_moderate()) return std::nullopt;

  Operation layer = quantized_operation(LayerType::Requantize, source->levels(), QuantizedInput::kZero);
  StageParams stages = target.stages();
  stages.second = target.bounds();
  set_stages(layer, stages);
  layer.inputs[QuantizedInput::kSecondScales] = scale.constant(graph);
  if (slope->single() != 1) layer.inputs[QuantizedInput::kNegativeScales] = (scale * *slope).constant(graph);
  layer.inputs[QuantizedInput::kSecondOffsets] = offsets_of(steps.shift, graph);
  return layer;
}

/// A table gives just what the float layers would. A stage is faster, so it serves where it gives the same.
Expr function_levels(const LevelFunction& function, const std::optional<Operation>& stage, const Target& target) {
  Graph& graph = function.results.graph();
  const Expr table = target.rounded(function.results);
  if (table == all_levels(graph)) return function.source.values;
  if (stage) {
    Operation trial = *stage;
    trial.inputs[QuantizedInput::kValues] = all_levels(graph);
    if (graph.add(trial) == table) return graph.add(*stage);
  }
  return looked_up(function.source.values, table);
}

/// A linear filter's weights add up to 1, so it blends levels as it does their numbers, if the grid stays.
Expr blended_levels(const Node& resize, const Target& target) {
  Graph& graph = resize.out().graph();
  const auto params = resize.as<ResizeParams>();
  const std::optional<GridLevels> source = grid_levels(resize.in(ResizeInput::kValues));
  const bool blends_levels =
      params.filter == ResizeParams::linear && !params.antialias && params.mapping != ResizeParams::tf_crop_and_resize;
  if (!blends_levels || !source || source->grid != target.grid || target.clamps()) return graph.absent();
  return on_levels(resize, {source->values}, target.grid, /*is_exact=*/false);
}

Expr computed_levels(Expr value, const Target& target) {
  Graph& graph = value.graph();
  if (const Node* resize = value.made_by(LayerType::Resize)) return blended_levels(*resize, target);
  ColumnAffine steps = strip_column_affine(value);
  steps.scale = steps.scale / target.grid.scale;
  steps.shift = steps.shift / target.grid.scale;
  const bool is_moderate = steps.shift.is_moderate();
  const std::optional<Operation> stage = is_moderate ? rescaling(steps, target) : std::nullopt;
  if (const std::optional<LevelFunction> function = function_of_levels(value))
    return function_levels(*function, stage, target);
  if (stage) return graph.add(*stage);

  const Node* node = steps.x.producer();
  if (!node || !is_moderate) return graph.absent();
  if (node->type == LayerType::Cast) return product_levels(*node, steps, target);
  if (node->type == LayerType::Pool) return average_levels(*node, steps, target);
  if (node->type == LayerType::Reduce) return mean_levels(*node, steps, target);
  const Instruction* step = single_instruction(node);
  return step && in_range(step->op, Op::add, Op::mul) ? combined_levels(*node, step->op, steps, target)
                                                      : graph.absent();
}

/// Absent if there is nothing better than a Quantize layer.
Expr integer_levels(Expr value, const Target& target, int depth) {
  Graph& graph = value.graph();
  const Node* node = value.sole_producer();
  if (!node || depth == kMostHoistedLayers) return computed_levels(value, target);
  const size_t count = takes_level_maxima(*node) ? 1 : copied_inputs(*node);
  const Instruction* step = single_instruction(node);
  const bool is_clamp = step && step->op == Op::clamp && step->alpha <= step->beta;
  if (count == 0 && !is_clamp) return computed_levels(value, target);
  if (is_clamp) return integer_levels(node->in(kOnlyInput), target.before_clamp(*step), depth + 1);

  // A fill value would miss the clamp.
  if (node->type == LayerType::Pad && target.clamps()) return graph.absent();
  std::vector<Expr> inputs;
  for (const Expr& input : std::span(node->inputs).first(count)) {
    const Expr levels = integer_levels(input, target, depth + 1);
    // It is cheaper to copy levels than floats, unless only some are taken.
    if (!levels && (node->type == LayerType::Slice || node->type == LayerType::Gather)) return graph.absent();
    inputs.push_back(levels ? levels : target.rounded(input));
  }
  return on_levels(*node, inputs, target.grid, /*is_exact=*/false);
}

}  // namespace

int choose_stages(Graph& graph) {
  return graph.rewrite([&](const Node& node) {
    if (node.type != LayerType::Quantize) return graph.absent();
    const std::optional<Grid> grid = grid_of(node.in(QuantizeInput::kScale), node.in(QuantizeInput::kZero));
    return grid ? integer_levels(node.in(QuantizeInput::kValues), {.grid = *grid}, 0) : graph.absent();
  });
}

}  // namespace sennet::importer
