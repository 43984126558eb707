#include <limits>

#include "layers/inputs.h"
#include "legalize/formulas/float64.h"
#include "legalize/operators.h"

// Operators that work along axes: reductions, searches for extremes, running sums and the softmax family. Each is one
// layer, or a short formula around one.
namespace sennet::importer {
namespace {

/// A Reduce node's axes and flags.
struct Reducer {
  Expr axes;
  bool keeps_axes;
  bool none_if_empty;

  explicit Reducer(Call& call)
      : axes(call.ints_or_input("axes", ReduceInput::kAxes)),
        keeps_axes(call.flag("keepdims", true)),
        none_if_empty(call.flag("noop_with_empty_axes")) {}
  Expr operator()(ReduceParams::Kind kind, Expr x) const { return reduce(kind, x, axes, keeps_axes, none_if_empty); }
};

template <ReduceParams::Kind kKind>
void reduce_plain(Call& call) {
  call.out(Reducer(call)(kKind, call.in(kFirstInput)));
}

/// For the kinds that can stay in float64: a sum, and a minimum or maximum, which is one of the elements.
template <ReduceParams::Kind kKind>
void reduce_exact(Call& call) {
  out_exact(call, Reducer(call)(kKind, exact_input(call, kFirstInput)));
}

template <ReduceParams::Kind kKind, Op kThen>
void followed_by(Call& call) {
  call.out_as(apply(kThen, Reducer(call)(kKind, to_float(call.in(kFirstInput)))), call.declared(kFirstInput));
}

void log_sum_exp(Call& call) {
  const Reducer reducer(call);
  const Expr x = to_float(call.in(kFirstInput));
  // The shift stays finite, so that infinite elements give infinity and not NaN.
  constexpr double kMost = std::numeric_limits<float>::max();
  const Expr shift =
      apply(Op::clamp, reduce(ReduceParams::maximum, x, reducer.axes, true, reducer.none_if_empty), -kMost, kMost);
  const Expr logarithm = apply(Op::log, reducer(ReduceParams::sum, apply(Op::exp, x - shift)));
  call.out_as(logarithm + reducer(ReduceParams::sum, shift), call.declared(kFirstInput));
}

Expr arg_max(Expr x, const SelectParams& params) {
  return x.graph().add({LayerType::ArgMax, {to_ordered(x)}, numbers(params)});
}

template <bool kSmallest>
void arg_extreme(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const SelectParams params = {.axis = axis, .smallest = kSmallest, .last_of_ties = call.flag("select_last_index")};
  const Expr index = arg_max(exact_input(call, kFirstInput), params);
  call.out_as(call.flag("keepdims", true) ? index : squeeze(index, {axis}), DataType::int64);
}

void top_k(Call& call) {
  enum : uint8_t { kValues, kCount };
  enum : uint8_t { kElements, kIndices };
  call.attribute("sorted");  // Sorted results suit either value.
  const Expr x = exact_input(call, kValues);
  const Expr k = call.ints_or_input("k", kCount);
  const SelectParams params = {.axis = call.integer("axis", -1), .smallest = !call.flag("largest", true)};
  const std::vector<Expr> results = call.graph.add({LayerType::TopK, {to_ordered(x), k}, numbers(params)}, 2);
  out_exact(call, kElements, from_ordered(results[0], x.type()));
  call.out(kIndices, results[1]);
}

template <bool kMultiplies>
void cumulate(Call& call) {
  enum : uint8_t { kValues, kAxis };
  const Expr x = call.in(kValues);
  const Expr wide = x.type() == DataType::float32 ? x : to_int64(x);
  const CumulateParams params = {
      .multiplies = kMultiplies, .exclusive = call.flag("exclusive"), .reverse = call.flag("reverse")};
  call.out_as(call.graph.add({LayerType::Cumulate, {wide, to_int64(call.in(kAxis))}, numbers(params)}),
              call.declared(kValues));
}

Expr plain_softmax(Expr x, int64_t axis) { return softmax(x, axis); }

Expr log_softmax(Expr x, int64_t axis) { return softmax(x, axis, true); }

/// 1 at the first largest element along the axis, and 0 elsewhere.
Expr hardmax(Expr x, int64_t axis) {
  const Expr ones = expand(x.graph().scalar_int(1), shape_of(x));
  const Expr positions = x.graph().add(
      {LayerType::Cumulate, {ones, x.graph().scalar_int(axis)}, numbers(CumulateParams{.exclusive = true})});
  return to_float(equal(positions, arg_max(x, {axis})));
}

/// Before opset 13 these operators treat all axes from `axis` on as one.
template <Expr (*kAlongAxis)(Expr, int64_t)>
void softmax_family(Call& call) {
  const Expr x = call.in(kFirstInput);
  const int64_t axis = call.integer("axis", call.opset < 13 ? 1 : -1);
  const bool is_one_axis = call.opset >= 13 || axis == -1 ||
                           (x.has_rank() && axis < x.rank() && x.shape().product(call.axis(axis, x.rank()) + 1) == 1);
  if (is_one_axis) {
    call.out(kAlongAxis(x, axis));
    return;
  }
  const Expr rows = kAlongAxis(flatten(x, axis), 1);
  call.out(reshape(rows, shape_of(x)));
}

constexpr const char* kThroughFloat = "Integers are computed in float32.";
constexpr const char* kNanIsLargest = "NaN counts as larger than every number.";

constexpr OperatorDef kOperators[] = {
    {"ArgMax", 1, arg_extreme<false>, kNanIsLargest},
    {"ArgMin", 1, arg_extreme<true>, kNanIsLargest},
    {"CumProd", 26, cumulate<true>},
    {"CumSum", 11, cumulate<false>},
    {"Hardmax", 1, softmax_family<hardmax>},
    {"LogSoftmax", 1, softmax_family<log_softmax>},
    {"ReduceL1", 1, reduce_plain<ReduceParams::sum_abs>},
    {"ReduceL2", 1, followed_by<ReduceParams::sum_squares, Op::sqrt>, kThroughFloat},
    {"ReduceLogSum", 1, followed_by<ReduceParams::sum, Op::log>, kThroughFloat},
    {"ReduceLogSumExp", 1, log_sum_exp, kThroughFloat},
    {"ReduceMax", 1, reduce_exact<ReduceParams::maximum>},
    {"ReduceMean", 1, reduce_plain<ReduceParams::mean>},
    {"ReduceMin", 1, reduce_exact<ReduceParams::minimum>},
    {"ReduceProd", 1, reduce_plain<ReduceParams::multiply>},
    {"ReduceSum", 1, reduce_exact<ReduceParams::sum>},
    {"ReduceSumSquare", 1, reduce_plain<ReduceParams::sum_squares>},
    {"Softmax", 1, softmax_family<plain_softmax>},
    {"TopK", 1, top_k, "Always sorted. NaN counts as larger than every number."},
};

}  // namespace

std::span<const OperatorDef> reduction_operators() { return kOperators; }

}  // namespace sennet::importer
