#include "quantize/insert.h"

#include <cmath>

#include "graph/build_quantized.h"
#include "passes/shared/analyses.h"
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

struct RoundedWeights {
  /// The same Pack, without the scale that a fold may have left in it.
  Expr packed;
  /// What rounding has added to each weight, summed over the taps. Absent unless it was asked for.
  Expr errors;
};

RoundedWeights rounded_weights(const Node& pack, bool wants_errors) {
  Expr weights = pack.in(PackInput::kWeights);
  Axes other_axes = identity_permutation(weights.rank());
  other_axes.erase(other_axes.begin() + (pack.as<PackParams>().inputs_first ? 1 : 0));
  if (const Expr folded = pack.in(PackInput::kScale)) weights = weights * unsqueeze(folded, other_axes);

  const Expr largest = reduce(ReduceParams::maximum, apply(Op::abs, weights), other_axes, true);
  const Expr scale = maximum(largest, like(largest, kSmallestChannel)) / INT8_MAX;
  const Expr levels = apply(Op::round, weights / scale);
  const Expr rounded =
      dequantize(cast(levels, DataType::int8), {.scale = scale, .zero = like(scale, 0), .type = DataType::int8});
  RoundedWeights result = {weights.graph().add({LayerType::Pack, {rounded}, pack.params}), weights.graph().absent()};
  if (wants_errors) {
    const Expr errors = reshape(levels * scale - weights, {weights.size(0).factor, weights.size(1).factor, -1});
    result.errors = reduce(ReduceParams::sum, errors, Axes{2}, false);
  }
  return result;
}

/// What the errors of the weights add to each output on average. Inputs behind a Relu are far from a mean of 0, so in a
/// short sum this is most of what rounding the weights costs.
Expr mean_shift(Expr errors, const PackParams& packing, const std::vector<float>& input_means) {
  const int64_t inputs = std::ssize(input_means) / packing.groups;
  const Expr means = errors.graph().constant({input_means.data(), {packing.groups, 1, inputs}}, DataType::float32);
  const Expr by_output = packing.inputs_first ? transpose(errors, {1, 0}) : errors;
  return reshape(reduce(ReduceParams::sum, reshape(by_output, {packing.groups, -1, inputs}) * means, Axes{2}, false),
                 {-1});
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

void insert_rounding(Graph& graph, const Survey& survey, const StepSet& integers, std::span<const LinkValues> values) {
  // What several steps read is rounded once.
  std::vector<Expr> rounded_links(survey.links.size(), graph.absent());
  std::map<ValueId, RoundedWeights> rounded_packs;

  // A corrected bias would move a true 0 to just below it, where a root or a logarithm has no value.
  StepSet corrects_bias(survey.steps.size());
  Analyses analyses(graph);
  for (size_t step = 0; step < survey.steps.size() && !values.empty(); ++step) {
    if (!integers[step] || survey.steps[step].kind != StepKind::product) continue;
    const Expr output(graph, survey.steps[step].output);
    corrects_bias[step] = !output.made_by(LayerType::ConvTranspose) && !analyses.needs_exact_zeros(output);
  }

  rewrite_steps(graph, survey, [&](const Node& node, size_t step) {
    if (!integers[step]) return graph.absent();
    Operation changed = node;
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const int link = survey.steps[step].inputs[input];
      if (link == kNone) continue;
      Expr& rounded = rounded_links[link];
      const Expr x = node.in(input);
      if (!rounded && survey.is_rounded(survey.links[link], integers)) {
        rounded = values.empty() ? rounded_in_the_run(x) : rounded_to_range(x, values[link].range);
      }
      if (rounded) changed.inputs[input] = rounded;
    }
    if (const Node* pack = constant_pack_of(node)) {
      const ValueId id = pack->out().id();
      if (!rounded_packs.contains(id)) rounded_packs.emplace(id, rounded_weights(*pack, !values.empty()));
      const RoundedWeights& weights = rounded_packs.at(id);
      changed.inputs[ProductInput::kWeights] = weights.packed;
      if (corrects_bias[step]) {
        const std::vector<float>& means = values[survey.steps[step].inputs[ProductInput::kValues]].means;
        const Expr shift = mean_shift(weights.errors, pack->as<PackParams>(), means);
        changed.inputs[ProductInput::kBias] = node.in(ProductInput::kBias)-shift;
      }
    }
    if (node.type == LayerType::Conv) move_padding_out(changed);
    return changed.inputs == node.inputs ? graph.absent() : graph.add(changed);
  });
}

}  // namespace sennet::importer
