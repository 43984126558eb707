#include <limits>

#include "legalize/float64.h"
#include "legalize/operators.h"

// Operators that work along axes.
namespace sennet::importer {
namespace {

/// A Reduce node's axes and flags.
struct Reducer {
  Expr axes;
  bool keeps_axes, none_if_empty;

  explicit Reducer(Call& call)
      : axes(call.ints_or_input("axes", 1)),
        keeps_axes(call.flag("keepdims", true)),
        none_if_empty(call.flag("noop_with_empty_axes")) {}
  Expr operator()(ReduceParams::Kind kind, Expr x) const { return reduce(kind, x, axes, keeps_axes, none_if_empty); }
};

template <ReduceParams::Kind kKind>
void plain(Call& call) {
  call.out(Reducer(call)(kKind, call.in(0)));
}

template <ReduceParams::Kind kKind>
void extreme(Call& call) {
  out_exact(call, 0, Reducer(call)(kKind, exact_input(call, 0)));
}

template <ReduceParams::Kind kKind, Op kThen>
void followed_by(Call& call) {
  call.out_as(0, apply(kThen, Reducer(call)(kKind, to_float(call.in(0)))), call.declared(0));
}

void log_sum_exp(Call& call) {
  const Reducer reducer(call);
  const Expr x = to_float(call.in(0));
  // The shift stays finite, so that infinite elements give infinity and not NaN.
  constexpr double kMost = std::numeric_limits<float>::max();
  const Expr shift =
      apply(Op::clamp, reduce(ReduceParams::maximum, x, reducer.axes, true, reducer.none_if_empty), -kMost, kMost);
  const Expr logarithm = apply(Op::log, reducer(ReduceParams::sum, apply(Op::exp, x - shift)));
  call.out_as(0, logarithm + reducer(ReduceParams::sum, shift), call.declared(0));
}

Expr arg_max(Expr x, const SelectParams& params) {
  return x.graph().add({LayerType::ArgMax, {to_ordered(x)}, numbers(params)});
}

template <bool kSmallest>
void arg_extreme(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  const Expr index = arg_max(exact_input(call, 0), {axis, kSmallest, call.flag("select_last_index")});
  call.out_as(0, call.flag("keepdims", true) ? index : squeeze(index, {axis}), DataType::int64);
}

void top_k(Call& call) {
  call.attribute("sorted");
  const Expr x = exact_input(call, 0), k = call.ints_or_input("k", 1);
  const SelectParams params = {call.integer("axis", -1), !call.flag("largest", true)};
  const std::vector<Expr> results = call.graph.add({LayerType::TopK, {to_ordered(x), k}, numbers(params)}, 2);
  out_exact(call, 0, from_ordered(results[0], x.type()));
  call.out(1, results[1]);
}

template <bool kMultiplies>
void cumulate(Call& call) {
  const Expr x = call.in(0), wide = x.type() == DataType::float32 ? x : to_int64(x);
  const CumulateParams params = {kMultiplies, call.flag("exclusive"), call.flag("reverse")};
  call.out_as(0, call.graph.add({LayerType::Cumulate, {wide, to_int64(call.in(1))}, numbers(params)}),
              call.declared(0));
}

Expr hardmax(Expr x, int64_t axis) {
  const Expr ones = expand(x.graph().scalar_int(1), shape_of(x));
  const Expr positions =
      x.graph().add({LayerType::Cumulate, {ones, x.graph().scalar_int(axis)}, numbers(CumulateParams{false, true})});
  return to_float(equal(positions, arg_max(x, {axis})));
}

/// Before opset 13 these operators treat all axes from `axis` on as one.
template <class AlongAxis>
void along_axis(Call& call, AlongAxis function) {
  const Expr x = call.in(0);
  const int64_t axis = call.integer("axis", call.opset < 13 ? 1 : -1);
  const bool is_one_axis = call.opset >= 13 || axis == -1 ||
                           (x.has_rank() && axis < x.rank() && x.shape().product(call.axis(axis, x.rank()) + 1) == 1);
  if (is_one_axis) return call.out(function(x, axis));
  const Expr rows = function(flatten(x, axis), 1);
  call.out(reshape(rows, shape_of(x)));
}

constexpr const char* kThroughFloat = "Integers are computed in float32.";
constexpr const char* kNanIsLargest = "NaN counts as larger than every number.";

constexpr OperatorDef kOperators[] = {
    {"ArgMax", 1, arg_extreme<false>, kNanIsLargest},
    {"ArgMin", 1, arg_extreme<true>, kNanIsLargest},
    {"CumProd", 26, cumulate<true>},
    {"CumSum", 11, cumulate<false>},
    {"Hardmax", 1, [](Call& c) { along_axis(c, hardmax); }},
    {"LogSoftmax", 1, [](Call& c) { along_axis(c, [](Expr x, int64_t axis) { return softmax(x, axis, true); }); }},
    {"ReduceL1", 1, plain<ReduceParams::sum_abs>},
    {"ReduceL2", 1, followed_by<ReduceParams::sum_squares, Op::sqrt>, kThroughFloat},
    {"ReduceLogSum", 1, followed_by<ReduceParams::sum, Op::log>, kThroughFloat},
    {"ReduceLogSumExp", 1, log_sum_exp, kThroughFloat},
    {"ReduceMax", 1, extreme<ReduceParams::maximum>},
    {"ReduceMean", 1, plain<ReduceParams::mean>},
    {"ReduceMin", 1, extreme<ReduceParams::minimum>},
    {"ReduceProd", 1, plain<ReduceParams::multiply>},
    {"ReduceSum", 1, plain<ReduceParams::sum>},
    {"ReduceSumSquare", 1, plain<ReduceParams::sum_squares>},
    {"Softmax", 1, [](Call& c) { along_axis(c, [](Expr x, int64_t axis) { return softmax(x, axis); }); }},
    {"TopK", 1, top_k, "Always sorted. NaN counts as larger than every number."},
};

}  // namespace

std::span<const OperatorDef> reduction_operators() { return kOperators; }

}  // namespace sennet::importer
