#include "passes/integer/dequantized.h"

#include <cmath>

namespace sennet::importer {

std::optional<Dequantized> dequantized(Expr value) {
  const Node* node = value.made_by(LayerType::Dequantize);
  if (!node || node->in(QuantizeInput::kValues).shape() != value.shape()) return std::nullopt;
  return Dequantized{.levels = {node->in(QuantizeInput::kValues), node->in(QuantizeInput::kZero)},
                     .scale = node->in(QuantizeInput::kScale)};
}

int64_t Grid::level_of(double number) const {
  // In double the quotient is never a denormal, and rounds to the float that a float division gives.
  const double far_beyond = 1 << 16;
  const auto steps = static_cast<float>(std::clamp(number / scale, -far_beyond, far_beyond));
  if (std::isnan(steps)) return 0;
  const float nearest = std::round(steps);
  const bool is_tie = std::abs(nearest - steps) == 0.5f;
  const auto rounded = static_cast<int64_t>(is_tie ? 2 * std::round(steps / 2) : nearest);
  return std::clamp<int64_t>(rounded + zero, 0, UINT8_MAX);
}

std::optional<Grid> grid_of(Expr scale, Expr zero) {
  const std::optional<double> step = scale.scalar();
  const std::optional<double> level = zero.scalar();
  // 255 steps must be finite.
  if (!step || !level || !in_range(*step, 0x1p-126, 0x1p119) || !in_range(*level, 0, UINT8_MAX)) return std::nullopt;
  return Grid{.scale = *step, .zero = static_cast<int64_t>(*level)};
}

std::optional<GridLevels> grid_levels(Expr value) {
  const std::optional<Dequantized> source = dequantized(value);
  if (!source || source->scale.count() != 1 || source->levels.zero.count() != 1) return std::nullopt;
  const Levels levels = as_uint8(source->levels);
  const std::optional<Grid> grid = grid_of(source->scale, levels.zero);
  if (!grid) return std::nullopt;
  return GridLevels{levels.values, *grid};
}

bool has_integer_form(const PoolParams& pool) {
  int64_t taps = 1;
  for (int64_t i = 0; i < pool.window.rank; ++i) {
    // A window that lies wholly in the padding gives no number that has a level.
    const WindowAxis& axis = pool.window.axes[i];
    const int64_t padding =
        pool.window.auto_pad == AutoPad::none ? std::max(axis.before, axis.after) : pool.taps[i] - 1;
    if (padding >= pool.taps[i] || (padding > 0 && axis.dilation > 1)) return false;
    taps *= std::min(pool.taps[i], kMostQuantizedPoolTaps + 1);
  }
  return pool.kind != PoolParams::sum && taps <= kMostQuantizedPoolTaps;
}

bool takes_level_maxima(const Node& node) {
  if (node.type != LayerType::Pool || node.outputs.size() != 1) return false;
  return node.as<PoolParams>().kind == PoolParams::maximum && has_integer_form(node.as<PoolParams>());
}

Expr on_levels(const Node& node, const std::vector<Expr>& inputs, const Grid& grid, bool is_exact) {
  Graph& graph = node.out().graph();
  if (node.type == LayerType::Pool) {
    Operation pool =
        quantized_operation(LayerType::QuantizedPool, {inputs.front(), graph.scalar(0)}, QuantizedInput::kZero);
    pool.params = numbers(
        QuantizedPoolParams{.stages = {.type = static_cast<int64_t>(DataType::uint8)}, .pool = node.as<PoolParams>()});
    return graph.add(pool);
  }
  Operation copy = node;
  std::copy(inputs.begin(), inputs.end(), copy.inputs.begin());
  if (node.type == LayerType::Pad) {
    const std::optional<double> fill = node.in(PadInput::kFill) ? node.in(PadInput::kFill).scalar() : 0.0;
    if (!fill) return graph.absent();
    const int64_t level = grid.level_of(*fill);
    const auto restored = static_cast<float>(static_cast<double>(level - grid.zero) * grid.scale);
    if (is_exact && restored != *fill) return graph.absent();
    copy.inputs.resize(PadInput::kFill + 1, graph.absent());
    copy.inputs[PadInput::kFill] = graph.scalar_int(level, DataType::uint8);
  }
  return graph.add(copy);
}

}  // namespace sennet::importer
