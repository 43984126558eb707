#include "quantize/insert.h"

#include <cmath>

#include "graph/build_quantized.h"
#include "passes/shared/weights.h"

// Activations become uint8 with one range for the tensor, and weights int8 from -127 to 127 with a scale for each
// output channel. Only the integer readers of a tensor get it rounded. Its other readers, and the model's caller, keep
// the float32 that its layer then gives.
namespace sennet::importer {
namespace {

/// A channel of zeros needs a scale too, and its product with an activation's must be a normal number.
constexpr double kSmallestChannel = 1e-15;

Expr rounded_to_range(Expr x, const RealRange& range) {
  Graph& graph = x.graph();
  const Quantization levels = {.scale = graph.scalar(range.step()),
                               .zero = graph.scalar(std::round(std::fabs(range.low) / range.step())),
                               .type = DataType::uint8};
  return dequantize(quantize(x, levels), levels);
}

Expr rounded_in_the_run(Expr x) {
  const DynamicLevels dynamic = quantize_dynamically(x);
  return dequantize(dynamic.levels, dynamic.quantization);
}

/// The same Pack, of rounded weights, and without the scale that a fold may have left in it.
Expr with_rounded_weights(const Node& pack) {
  Expr weights = pack.in(PackInput::kWeights);
  Axes other_axes = identity_permutation(weights.rank());
  other_axes.erase(other_axes.begin() + (pack.as<PackParams>().inputs_first ? 1 : 0));
  if (const Expr folded = pack.in(PackInput::kScale)) weights = weights * unsqueeze(folded, other_axes);

  const Expr largest = reduce(ReduceParams::maximum, apply(Op::abs, weights), other_axes, true);
  const Expr scale = maximum(largest, like(largest, kSmallestChannel)) / INT8_MAX;
  const Expr levels = cast(apply(Op::round, weights / scale), DataType::int8);
  const Expr rounded = dequantize(levels, {.scale = scale, .zero = like(scale, 0), .type = DataType::int8});
  return weights.graph().add({LayerType::Pack, {rounded}, pack.params});
}

/// An integer Conv pads only with zeros, so other padding that it has taken in becomes a layer again.
void move_padding_out(Operation& conv) {
  auto params = conv.as<ConvParams>();
  if (params.pad_mode == PadMode::constant) return;
  Axes before(params.window.rank + 2);
  Axes after(params.window.rank + 2);
  for (int64_t axis = 0; axis < params.window.rank; ++axis) {
    before[axis + 1] = std::exchange(params.window.axes[axis].before, 0);
    after[axis + 1] = std::exchange(params.window.axes[axis].after, 0);
  }
  Expr& image = conv.inputs[ProductInput::kValues];
  Graph& graph = image.graph();
  const PadMode mode = std::exchange(params.pad_mode, PadMode::constant);
  image = pad(image, graph.ints(before), graph.ints(after), graph.absent(), mode, graph.absent());
  conv.params = numbers(params);
}

}  // namespace

void insert_rounding(Graph& graph, const Survey& survey, const StepSet& integers, std::span<const RealRange> ranges) {
  // What several steps read is rounded once.
  std::vector<Expr> rounded_links(survey.links.size(), graph.absent());
  std::map<ValueId, Expr> rounded_packs;

  rewrite_steps(graph, survey, [&](const Node& node, size_t step) {
    if (!integers[step]) return graph.absent();
    Operation changed = node;
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const int link = survey.steps[step].inputs[input];
      if (link == kNone) continue;
      Expr& rounded = rounded_links[link];
      const Expr x = node.in(input);
      if (!rounded && survey.is_rounded(survey.links[link], integers)) {
        rounded = ranges.empty() ? rounded_in_the_run(x) : rounded_to_range(x, ranges[link]);
      }
      if (rounded) changed.inputs[input] = rounded;
    }
    if (const Node* pack = constant_pack_of(node)) {
      Expr& packed = rounded_packs.try_emplace(pack->out().id(), graph.absent()).first->second;
      if (!packed) packed = with_rounded_weights(*pack);
      changed.inputs[ProductInput::kWeights] = packed;
    }
    if (node.type == LayerType::Conv) move_padding_out(changed);
    return changed.inputs == node.inputs ? graph.absent() : graph.add(changed);
  });
}

}  // namespace sennet::importer
