#include "layers/window.h"
#include "passes/select/convolution_costs.h"
#include "passes/select/select.h"
#include "passes/shared/analyses.h"
#include "passes/shared/patterns.h"
#include "passes/shared/weights.h"

// Along an axis with stride s, every s-th output of a ConvTranspose meets the same taps: every s-th one, backwards. So
// each of these phases is a plain convolution, and one Conv computes them all as its channels. That fills vectors, and
// keeps each sum in a register. A Reshape or a DepthToSpace then interleaves the phases, and a Slice crops them.
//
// Where the taps are no multiple of the stride, zeros fill them up. 0 times an infinity is NaN, so that needs an input
// that is not unbounded.
namespace sennet::importer {
namespace {

// Costs are in multiply-adds at full speed.
/// Below this a layer is not worth more layers.
constexpr int64_t kLeastSplitWork = 1 << 15;
/// Of reading and writing a sum again for each tap, as a ConvTranspose does.
constexpr int64_t kResumingCost = 8;
/// It has a product for each row of the input, and one of fewer pixels takes as long, since it waits for its weights.
constexpr int64_t kFewestPaidPixels = 8;
/// Of copying an element of the result.
constexpr int64_t kCopyingCost = 12;
/// Reordering makes several copies of the weights, which last until the pass ends.
constexpr int64_t kMostReorderedWeights = 1 << 20;
/// The axes of channels come before those of the taps.
constexpr int kFirstAxisOfTaps = 2;

/// One spatial axis of a ConvTranspose.
struct PhasedAxis {
  int64_t taps;
  int64_t stride;
  /// What is cropped on each side from all that the taps reach. Behind, it may be negative.
  int64_t front;
  int64_t back;

  int64_t phase_taps() const { return divide_up(taps, stride); }
  /// Whole strides that the cropping spares the Conv.
  int64_t skipped_in_front() const { return std::min(front / stride, phase_taps() - 1); }
  WindowAxis window() const {
    const int64_t after = std::max<int64_t>(taps - back - 1, 0) / stride;
    return {.stride = 1, .dilation = 1, .before = phase_taps() - 1 - skipped_in_front(), .after = after};
  }
  /// What is left for a Slice to crop.
  int64_t cut_in_front() const { return front - skipped_in_front() * stride; }
  int64_t cut_behind() const { return (window().after + 1) * stride - (taps - back); }
};

/// Empty if the axis is dilated, or only a run knows its cropping.
std::optional<PhasedAxis> phased_axis(const Node& layer, const Shape& weights, int axis) {
  const auto params = layer.as<ConvParams>();
  const WindowAxis& along = params.window.axes[axis];
  const int64_t taps = weights[kFirstAxisOfTaps + axis];
  const int64_t extra = params.output_padding[axis];
  if (along.dilation != 1 || extra >= along.stride) return std::nullopt;
  if (params.output_size[axis] == 0 && params.window.auto_pad == AutoPad::none) {
    return PhasedAxis{.taps = taps, .stride = along.stride, .front = along.before, .back = along.after - extra};
  }
  const Dim reached = (layer.in(ProductInput::kValues).size(1 + axis) - 1) * along.stride + taps;
  const Dim cropped = reached + extra - layer.out().size(1 + axis);
  if (!cropped.known() || cropped.factor < 0) return std::nullopt;
  const int64_t front = padding_before(params.window.auto_pad, cropped.factor);
  return PhasedAxis{.taps = taps, .stride = along.stride, .front = front, .back = cropped.factor - extra - front};
}

bool splitting_pays(std::span<const PhasedAxis> axes, Expr image, int64_t inputs, int64_t outputs) {
  int64_t whole = paid_lanes(outputs) * (inputs + kResumingCost);
  int64_t pixels = 1;
  int64_t depth = inputs;
  int64_t channels = outputs;
  bool crops = false;
  for (int index = 0; index < std::ssize(axes); ++index) {
    const PhasedAxis& axis = axes[index];
    const int64_t size = usual_size(image.size(1 + index));
    whole =
        capped_product({whole, axis.taps, index + 1 == std::ssize(axes) ? std::max(size, kFewestPaidPixels) : size});
    pixels = capped_product({pixels, std::max<int64_t>(size - axis.skipped_in_front() + axis.window().after, 0)});
    depth *= axis.phase_taps();
    channels *= axis.stride;
    crops |= axis.cut_in_front() > 0 || axis.cut_behind() > 0;
  }
  // Along one axis, interleaving moves nothing.
  const int64_t copies = (axes.size() > 1 ? 1 : 0) + (crops ? 1 : 0);
  return capped_product({pixels, depth * paid_lanes(channels) + channels * copies * kCopyingCost}) < whole;
}

/// From [inputs, outputs, taps...] to a Conv's [phases... x outputs, inputs, taps of a phase...].
Expr weights_by_phase(Expr weights, std::span<const PhasedAxis> axes) {
  Graph& graph = weights.graph();
  const Dim inputs = weights.size(0);
  std::vector<int64_t> filling(kFirstAxisOfTaps);
  Dims parted = {inputs, weights.size(1)};
  Dims joined = {weights.size(1), inputs};
  Axes order;
  for (const PhasedAxis& axis : axes) {
    filling.push_back(axis.phase_taps() * axis.stride - axis.taps);
    parted.append({axis.phase_taps(), axis.stride});
    order.push_back(parted.rank() - 1);
    joined[0] = joined[0] * axis.stride;
    joined.push_back(axis.phase_taps());
  }
  order.insert(order.end(), {1, 0});
  const std::vector<int64_t> nothing(filling.size());
  weights = pad(weights, graph.ints(nothing), graph.ints(filling), graph.absent(), PadMode::constant, graph.absent());
  weights = try_reshape(weights, parted);
  for (int axis = kFirstAxisOfTaps; axis < parted.rank(); axis += 2) {
    weights = slice(weights, axis, -1, -kToTheEnd, -1);
    order.push_back(axis);
  }
  weights = try_reshape(transpose(weights, order), joined);
  graph.bake(weights);
  return weights;
}

/// A scale or a bias, once for each phase. Absent stays absent.
Expr for_each_phase(Expr vector, int64_t phases) {
  if (!vector) return vector;
  const Expr all = flatten(expand(vector, vector.graph().ints({phases, 1})), 0);
  const Expr joined = try_reshape(all, {all.count()});
  vector.graph().bake(joined);
  return joined;
}

Expr build_phases(const Node& layer, const Node& pack, std::span<const PhasedAxis> axes) {
  Graph& graph = layer.out().graph();
  const int64_t stride = axes.front().stride;
  const int64_t phases = axes.size() == 1 ? stride : stride * stride;
  ConvParams params = {.window = {.rank = std::ssize(axes)}};
  for (size_t axis = 0; axis < axes.size(); ++axis) params.window.axes[axis] = axes[axis].window();

  const Expr weights = weights_by_phase(pack.in(PackInput::kWeights), axes);
  const Expr scale = for_each_phase(pack.in(PackInput::kScale), phases);
  const Expr packed = graph.add({LayerType::Pack, {weights, scale}, numbers(PackParams{.groups = 1})});
  const Expr bias = for_each_phase(layer.in(ProductInput::kBias), phases);
  Expr result = graph.add({LayerType::Conv, {layer.in(ProductInput::kValues), packed, bias}, numbers(params)});
  if (axes.size() == 1) {
    result = try_reshape(result, {result.size(0), result.size(1) * stride, layer.out().size(-1)});
  } else {
    result = graph.add({LayerType::DepthToSpace, {result}, numbers(DepthToSpaceParams{.block = stride})});
  }
  if (!result) return result;

  std::vector<int64_t> starts;
  std::vector<int64_t> ends;
  Axes cropped;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].cut_in_front() == 0 && axes[axis].cut_behind() == 0) continue;
    starts.push_back(axes[axis].cut_in_front());
    ends.push_back(axes[axis].cut_behind() > 0 ? -axes[axis].cut_behind() : kToTheEnd);
    cropped.push_back(1 + static_cast<int64_t>(axis));
  }
  if (cropped.empty()) return result;
  return graph.add({LayerType::Slice, {result, graph.ints(starts), graph.ints(ends), graph.ints(cropped)}});
}

Expr split_into_phases(const Node& layer, Analyses& analyses) {
  Graph& graph = layer.out().graph();
  const Node* pack = layer.type == LayerType::ConvTranspose ? constant_pack_of(layer) : nullptr;
  if (!pack || !has_panels(layer) || pack->as<PackParams>().groups != 1 || is_shared(*pack)) return graph.absent();
  const Expr image = layer.in(ProductInput::kValues);
  const Shape weights = pack->in(PackInput::kWeights).shape().to_shape();
  if (!image.has_rank() || weights.rank() > kImageRank || !in_range(weights.count(), 1, kMostReorderedWeights) ||
      (image.count() * product(weights, 1)).known_below(kLeastSplitWork)) {
    return graph.absent();
  }

  std::vector<PhasedAxis> axes;
  bool adds_zeros = false;
  for (int index = 0; index < weights.rank() - kFirstAxisOfTaps; ++index) {
    const std::optional<PhasedAxis> axis = phased_axis(layer, weights, index);
    // Fewer taps than phases would be mostly zeros, and DepthToSpace has one block for both axes.
    if (!axis || axis->taps < axis->stride || axis->front + axis->back > axis->taps) return graph.absent();
    if (index > 0 && axis->stride != axes.front().stride) return graph.absent();
    adds_zeros |= axis->taps % axis->stride != 0;
    axes.push_back(*axis);
  }
  if (!splitting_pays(axes, image, weights[0], weights[1])) return graph.absent();
  if (adds_zeros && (graph.session.options.prefer_size || analyses.is_unbounded(image))) return graph.absent();
  return build_phases(layer, *pack, axes);
}

}  // namespace

int split_transposed(Graph& graph) {
  Analyses analyses(graph);
  return graph.rewrite([&](const Node& node) { return split_into_phases(node, analyses); });
}

}  // namespace sennet::importer
