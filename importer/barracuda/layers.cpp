#include "barracuda/layers.h"

#include <limits>

#include "graph/build_convolution.h"
#include "graph/build_pool.h"

namespace sennet::importer {
namespace {

/// The numbers that files give the types of layer.
struct NnType {
  // clang-format off
  enum : uint8_t {
    nop = 0, dense = 1, convolution = 20, depthwise = 21, max_pool = 25, average_pool = 26, global_max = 27,
    global_average = 28, activation = 50, scale_bias = 51, dropout = 60, normal = 64, uniform = 65, one_hot = 67,
    add = 100, sub, mul, div, pow, min = 110, max, mean, reduce_max = 124, reduce_mean, reduce_min, reduce_product,
    reduce_sum, flatten = 200, reshape = 201, concat = 210, slice = 211,
  };
  // clang-format on
};

/// Barracuda's names for the types that are refused, each behind its number.
constexpr std::string_view kRefusedNnTypes =
    " 2 MatMul 22 Conv2DTrans 23 Upsample2D 29 Border2D 30 Conv3D 33 Upsample3D 39 Border3D 52 Normalization 53 LRN"
    " 66 Multinomial 68 TopKIndices 69 TopKValues 70 NonZero 140 Greater 141 GreaterEqual 142 Less 143 LessEqual"
    " 144 Equal 145 LogicalOr 146 LogicalAnd 147 LogicalNot 148 LogicalXor 149 Where 160 Pad2DReflect"
    " 161 Pad2DSymmetric 162 Pad2DEdge 163 ArgMax 164 ArgMin 199 ConstantOfShape 202 Transpose 203 Squeeze"
    " 204 Unsqueeze 205 Gather 206 DepthToSpace 207 SpaceToDepth 208 Expand 209 Resample2D 212 Tile 213 Shape"
    " 214 NonMaxSuppression 215 LSTM ";

/// The activations that are one operation without a parameter, by their numbers.
constexpr std::pair<uint8_t, Op> kPlainNnActivations[] = {
    {3, Op::tanh},    {4, Op::sigmoid},      {11, Op::softplus}, {100, Op::abs}, {101, Op::neg}, {102, Op::ceil},
    {104, Op::floor}, {110, Op::reciprocal}, {111, Op::sqrt},    {113, Op::exp}, {114, Op::log},
};

constexpr int kNnRank = 4;
/// Where N, H, W and C lie among the eight axes that files have from version 18.
constexpr int kPlacesAmongEight[kNnRank] = {2, 5, 6, 7};
constexpr int64_t kFirstVersionWithEightAxes = 18;

/// The entries for N, H, W and C of a list with one for each axis.
NnNumbers by_four_axes(Graph& graph, const NnNumbers& list) {
  if (list.size() == kNnRank) return list;
  NnNumbers four(kNnRank, 1);
  if (list.size() != 8) graph.fail(error(ErrorCode::invalid_model, "found {} sizes, expected 4 or 8", list.size()));
  for (int axis = 0; axis < kNnRank && list.size() == 8; ++axis) four[axis] = list[kPlacesAmongEight[axis]];
  return four;
}

class NnLayerBuilder {
 public:
  NnLayerBuilder(Graph& graph, const NnModel& model, const NnLayer& layer, std::vector<Expr> inputs)
      : graph_(graph), model_(model), layer_(layer), operands_(std::move(inputs)) {
    for (const NnTensor& tensor : layer.tensors) operands_.push_back(constant(tensor));
  }

  Expr without_activation(int64_t salt) {
    constexpr ReduceParams::Kind kReductions[] = {ReduceParams::maximum, ReduceParams::mean, ReduceParams::minimum,
                                                  ReduceParams::multiply, ReduceParams::sum};
    const int type = layer_.type;
    if (is_arithmetic(type)) return arithmetic();
    if (in_range<int>(type, NnType::reduce_max, NnType::reduce_sum)) {
      return reduce(kReductions[type - NnType::reduce_max], operand(0), Axes{axis()}, true);
    }
    switch (type) {
      case NnType::nop:
      case NnType::activation:
      case NnType::dropout:
      case NnLayer::kConstant: return operand(0);
      case NnType::dense:
        return dense(flat(operand(0)), reshape(operand(1), {size_of(operand(1), 0), -1}), true, listed(operand(2)));
      case NnType::convolution:
      case NnType::depthwise: return convolution();
      case NnType::max_pool: return pool(PoolParams::maximum);
      case NnType::average_pool: return pool(PoolParams::average);
      case NnType::global_max: return build_global_pool(operand(0), ReduceParams::maximum, ChannelOrder::last);
      case NnType::global_average: return build_global_pool(operand(0), ReduceParams::mean, ChannelOrder::last);
      case NnType::scale_bias: return scale_bias(operand(0), listed(operand(1)), listed(operand(2)));
      case NnType::normal:
      case NnType::uniform: return draw(salt);
      case NnType::one_hot: return one_hot();
      case NnType::flatten: return flat(operand(0));
      case NnType::reshape: return reshaped();
      case NnType::concat: return operand(0) ? concat(operands_, axis()) : graph_.absent();
      case NnType::slice: return sliced();
      default: return refuse_type();
    }
  }

  Expr activated(Expr x) {
    enum : uint8_t { kNone, kRelu, kSoftmax, kElu = 5, kRelu6, kLeakyRelu, kSwish = 9, kLogSoftmax, kClip = 103 };
    for (const auto& [number, op] : kPlainNnActivations) {
      if (number == layer_.activation) return apply(op, x);
    }
    switch (layer_.activation) {
      case kNone: return x;
      case kRelu: return apply(Op::clamp, x, 0, std::numeric_limits<double>::infinity());
      case kSoftmax:
      case kLogSoftmax: return softmax(x, axis(), layer_.activation == kLogSoftmax);
      case kElu: return apply(Op::elu, x, layer_.alpha, 1);
      case kRelu6: return apply(Op::clamp, x, 0, 6);
      case kLeakyRelu: return apply(Op::leaky_relu, x, layer_.alpha);
      case kSwish: return apply(Op::swish, x, 1);
      case kClip: return apply(Op::clamp, x, layer_.alpha, layer_.beta);
      default: return fail(ErrorCode::unsupported, "Barracuda's activation {} is not supported", layer_.activation);
    }
  }

  static bool is_arithmetic(int type) {
    return in_range<int>(type, NnType::add, NnType::pow) || in_range<int>(type, NnType::min, NnType::mean);
  }

 private:
  Expr fail(ErrorCode code, const char* pattern, int64_t number = 0) {
    graph_.fail(error(code, pattern, number));
    return graph_.absent();
  }

  Expr refuse_type() {
    const std::string key = format(" {} ", layer_.type);
    const size_t at = kRefusedNnTypes.find(key);
    const std::string_view name = at == std::string_view::npos ? "unknown" : kRefusedNnTypes.substr(at + key.size());
    graph_.fail(error(ErrorCode::unsupported,
                      "Barracuda's layer type {} ({}) is not supported; import the .onnx file that this was made from",
                      layer_.type, name.substr(0, name.find(' '))));
    return graph_.absent();
  }

  /// The inputs, and then the tensors.
  Expr operand(size_t index) {
    if (index < operands_.size()) return operands_[index];
    return fail(ErrorCode::invalid_model, "it has only {} inputs and tensors", std::ssize(operands_));
  }

  Expr constant(const NnTensor& tensor) {
    const Shape shape(nn_shape(graph_, tensor.shape, 1));
    if (shape.count() != tensor.length) {
      return fail(ErrorCode::invalid_model, "a tensor's shape does not fit its {} weights", tensor.length);
    }
    // A pointer that owns nothing.
    const SharedBytes data(SharedBytes(), model_.weights + tensor.offset * element_size(model_.weight_type));
    return to_float(graph_.constant(model_.weight_type, shape, data));
  }

  int64_t axis() {
    const bool has_eight = model_.version >= kFirstVersionWithEightAxes;
    const int place = layer_.axis >= 0 ? layer_.axis : layer_.axis + (has_eight ? 8 : kNnRank);
    for (int axis = 0; axis < kNnRank; ++axis) {
      if (place == (has_eight ? kPlacesAmongEight[axis] : axis)) return axis;
    }
    fail(ErrorCode::unsupported, "axis {} is none of N, H, W and C", layer_.axis);
    return 0;
  }

  static Expr listed(Expr x) { return reshape(x, {-1}); }
  static Expr flat(Expr x) { return x.size(1) == 1 && x.size(2) == 1 ? x : unsqueeze(flatten(x, 1), {1, 2}); }

  Expr arithmetic() {
    constexpr Op kOps[] = {Op::add, Op::sub, Op::mul, Op::div};
    const int type = layer_.type;
    Expr result = operand(0);
    for (size_t i = 1; i < operands_.size(); ++i) {
      if (type == NnType::pow) {
        result = power(result, operands_[i]);
      } else if (type == NnType::min || type == NnType::max) {
        result = apply(type == NnType::min ? Op::min : Op::max, result, operands_[i]);
      } else {
        result = apply(type == NnType::mean ? Op::add : kOps[type - NnType::add], result, operands_[i]);
      }
    }
    return type == NnType::mean ? result / static_cast<double>(operands_.size()) : result;
  }

  /// The file gives x before y.
  Window window() {
    enum : int8_t { kSameUpper = -1, kSameLower = -2 };
    const NnNumbers& pad = layer_.pad;
    Window window = {.rank = 2};
    if (!pad.empty() && pad[0] == kSameUpper) window.auto_pad = AutoPad::same_upper;
    if (!pad.empty() && pad[0] == kSameLower) window.auto_pad = AutoPad::same_lower;
    const bool is_padded = window.auto_pad == AutoPad::none;
    if (layer_.stride.size() != 2 || (is_padded && pad.size() != 4)) {
      fail(ErrorCode::invalid_model, "expected 2 strides and 4 pads");
      return window;
    }
    for (int i = 0; i < 2; ++i) {
      window.axes[1 - i] = {layer_.stride[i], 1, is_padded ? pad[i] : 0, is_padded ? pad[2 + i] : 0};
    }
    return window;
  }

  /// The weights are [height, width, inputs, outputs], with one input if it is depthwise.
  Expr convolution() {
    const Expr weights = transpose(operand(1), {3, 2, 0, 1});
    const int64_t groups = layer_.type == NnType::depthwise ? weights.size(0).factor : 1;
    return build_convolution(operand(0), weights, listed(operand(2)), {.window = window(), .groups = groups});
  }

  Expr pool(PoolParams::Kind kind) {
    if (layer_.pool.size() != 2) return fail(ErrorCode::invalid_model, "expected the 2 sizes of a window");
    const PoolParams params = {.window = window(), .taps = {layer_.pool[1], layer_.pool[0]}, .kind = kind};
    return build_pool(operand(0), params, ChannelOrder::last);
  }

  Expr draw(int64_t salt) {
    const Expr shape = layer_.pool.empty() ? shape_of(operand(0)) : graph_.ints(nn_shape(graph_, layer_.pool, 1));
    const Expr draws =
        graph_.add({LayerType::Random, {shape}, numbers(RandomParams{layer_.type == NnType::normal, salt})});
    return layer_.alpha == 1 && layer_.beta == 0 ? draws : apply(Op::affine, draws, layer_.alpha, layer_.beta);
  }

  Expr one_hot() {
    const Expr x = operand(0);
    if (layer_.pool.size() != 1 || layer_.pool[0] < 1) return fail(ErrorCode::invalid_model, "expected one depth");
    if (x.shape().product(1) != 1) return fail(ErrorCode::unsupported, "expected one index in each row");
    const Expr is_hot = equal(to_int64(x), iota(graph_.scalar_int(layer_.pool[0])));
    return where(is_hot, graph_.scalar(layer_.alpha), graph_.scalar(layer_.beta));
  }

  /// To the sizes in `pool`, where 0 keeps one and -1 takes the rest, or else to those of the second input.
  Expr reshaped() {
    if (layer_.pool.empty()) return reshape(operand(0), shape_of(operand(1)));
    nn_shape(graph_, layer_.pool, 1);  // Refuses further axes.
    return graph_.add(
        {LayerType::Reshape, {operand(0), graph_.ints(by_four_axes(graph_, layer_.pool))}, {ReshapeParams::target}});
  }

  /// An end of 0 is that of the axis, and a stride of 0 takes only the start.
  Expr sliced() {
    const NnNumbers starts = by_four_axes(graph_, layer_.pad);
    const NnNumbers ends = by_four_axes(graph_, layer_.pool);
    const NnNumbers strides = by_four_axes(graph_, layer_.stride);
    Expr x = operand(0);
    for (int axis = 0; axis < kNnRank; ++axis) {
      if (strides[axis] < 0) return fail(ErrorCode::unsupported, "a slice's stride is {}", strides[axis]);
      const int64_t end = strides[axis] == 0 ? starts[axis] + 1 : ends[axis];
      if (starts[axis] == 0 && end == 0 && strides[axis] == 1) continue;
      x = slice(x, axis, starts[axis], end == 0 ? kToTheEnd : end, std::max<int64_t>(strides[axis], 1));
    }
    return x;
  }

  Graph& graph_;
  const NnModel& model_;
  const NnLayer& layer_;
  std::vector<Expr> operands_;
};

}  // namespace

size_t inputs_read_by(const NnLayer& layer) {
  const bool draws = layer.type == NnType::normal || layer.type == NnType::uniform;
  if (layer.type == NnLayer::kConstant || (draws && !layer.pool.empty())) return 0;
  const bool reads_all = NnLayerBuilder::is_arithmetic(layer.type) || layer.type == NnType::concat ||
                         (layer.type == NnType::reshape && layer.pool.empty());
  return reads_all ? layer.inputs.size() : std::min<size_t>(layer.inputs.size(), 1);
}

Expr build_nn_layer(Graph& graph, const NnModel& model, const NnLayer& layer, std::vector<Expr> inputs, int64_t salt) {
  NnLayerBuilder builder(graph, model, layer, std::move(inputs));
  return builder.activated(builder.without_activation(salt));
}

NnNumbers nn_shape(Graph& graph, const NnNumbers& sizes, int64_t otherwise) {
  if (sizes.size() == 8 && std::max({sizes[0], sizes[1], sizes[3], sizes[4]}) > 1) {
    graph.fail({ErrorCode::unsupported, "a tensor has more axes than N, H, W and C"});
  }
  NnNumbers four = by_four_axes(graph, sizes);
  for (int64_t& size : four) size = size > 0 ? size : otherwise;
  return four;
}

}  // namespace sennet::importer
