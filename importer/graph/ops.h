#pragma once

#include "graph/graph.h"

// The vocabulary in which legalizers and passes write formulas. Operands broadcast, and have one type unless stated.
// Each function goes through Graph::add, so it reports errors to the graph and gives an absent result after one.
// Layers with windows and cells have builders of their own, in graph/build_*.h.
namespace sennet::importer {

using Axes = std::vector<int64_t>;

// Arithmetic, on float32 or on integers. The operators, minimum and maximum also take float64.
// Integer division truncates. A plain number takes the other operand's type.
/// One instruction of a float program. kernels/op.h says what `alpha` and `beta` mean to each.
Expr apply(Op op, Expr x, double alpha = 0, double beta = 0);
Expr apply(Op op, Expr a, Expr b);
/// The ScaleBias layer: x scale + bias.
Expr scale_bias(Expr x, Expr scale, Expr bias);
Expr integer(IntegerParams::Kind kind, Expr a, Expr b);
/// A scalar constant of the type of `x`.
Expr like(Expr x, double number);
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
inline Expr operator+(Expr a, double b) { return a + like(a, b); }
inline Expr operator-(Expr a, double b) { return a - like(a, b); }
inline Expr operator*(Expr a, double b) { return a * like(a, b); }
inline Expr operator/(Expr a, double b) { return a / like(a, b); }
inline Expr operator-(double a, Expr b) { return like(b, a) - b; }
inline Expr operator/(double a, Expr b) { return like(b, a) / b; }
Expr minimum(Expr a, Expr b);
Expr maximum(Expr a, Expr b);
/// Of floats, with cheaper forms for constant exponents.
Expr power(Expr x, Expr exponent);

// These give bool. & and | also serve as bitwise operators on integers.
Expr equal(Expr a, Expr b);
Expr less(Expr a, Expr b);
Expr less_equal(Expr a, Expr b);
Expr logical_not(Expr x);
inline Expr operator&(Expr a, Expr b) { return integer(IntegerParams::bit_and, a, b); }
inline Expr operator|(Expr a, Expr b) { return integer(IntegerParams::bit_or, a, b); }
Expr where(Expr condition, Expr yes, Expr no);

/// Absent stays absent.
Expr cast(Expr x, DataType type);
inline Expr to_int64(Expr x) { return cast(x, DataType::int64); }
inline Expr to_float(Expr x) { return cast(x, DataType::float32); }

/// An entry of a list of sizes: a number, or an integer tensor whose elements are spliced in.
struct Entry {
  template <std::integral Number>
  Entry(Number value) : number(static_cast<int64_t>(value)), is_number(true) {}
  Entry(Expr value) : tensor(value), is_number(false) {}
  union {
    int64_t number;
    Expr tensor;
  };
  bool is_number;
};
/// A one-dimensional int64 tensor.
Expr list(Graph& graph, const std::vector<Entry>& entries);
/// The sizes of the axes [first, last), as a list. Negative ones count from the end.
Expr shape_of(Expr x, int64_t first = 0, int64_t last = kMaxRank);
/// One size, as a scalar.
Expr size_of(Expr x, int64_t axis);
/// The sizes as a list that is computed from the shapes of the model's inputs, or absent if they depend on more.
Expr sizes_from_inputs(Graph& graph, const Dims& sizes);

/// In `shape`, -1 takes the rest and 0 means 0.
Expr reshape(Expr x, Expr shape);
inline Expr reshape(Expr x, const std::vector<Entry>& shape) { return reshape(x, list(x.graph(), shape)); }
/// To a shape with as many elements. Absent, without an error, if its symbols cannot be computed.
Expr try_reshape(Expr x, const Dims& shape);
/// The parameters that give `shape` from the sizes of `from` alone, if there are any.
std::optional<ReshapeParams> reshape_formula(const Dims& from, const Dims& shape);
/// To two axes that meet at `axis`.
Expr flatten(Expr x, int64_t axis);
Expr squeeze(Expr x, const Axes& axes);
Expr unsqueeze(Expr x, const Axes& axes);
/// Adds leading axes of size 1.
Expr raise_rank(Expr x, int rank);
/// Makes an unknown rank known, and any other rank an error.
Expr with_rank(Expr x, int rank);

/// Axis i of the result is axis permutation[i] of `x`.
Expr transpose(Expr x, const Axes& permutation);
Axes identity_permutation(int rank);
/// The permutation that undoes this one.
Axes inverse(const Axes& permutation);
/// The permutation that takes axis `from` to position `to`.
Axes moving_axis(int rank, int from, int to);
inline Expr to_channels_last(Expr x, int rank) { return transpose(x, moving_axis(rank, 1, rank - 1)); }
inline Expr to_channels_first(Expr x, int rank) { return transpose(x, moving_axis(rank, rank - 1, 1)); }
/// Whether that transposition of that shape moves only axes of size 1.
bool keeps_element_order(const Dims& shape, const Axes& permutation);

inline constexpr int64_t kToTheEnd = INT64_MAX;
/// Negative bounds count from the end, and those past an end are clamped.
Expr slice(Expr x, int64_t axis, const Entry& start, const Entry& end, int64_t step = 1);
/// Of at least one part.
Expr concat(const std::vector<Expr>& parts, int64_t axis);
Expr expand(Expr x, Expr shape);
Expr zeros(Expr shape, DataType type = DataType::float32);
/// `before` and `after` are lists. Without `axes` they cover all, and without `value` the constant is 0.
Expr pad(Expr x, Expr before, Expr after, Expr axes, PadMode mode, Expr value);
/// The indices may be of any integer type.
Expr gather(Expr x, Expr indices, int64_t axis);
/// 0, 1, ... up to an int64 count.
Expr iota(Expr count);

/// Of any type. An absent list of axes means all, and so does an empty one unless `none_if_empty`.
Expr reduce(ReduceParams::Kind kind, Expr x, Expr axes, bool keeps_axes, bool none_if_empty = false);
inline Expr reduce(ReduceParams::Kind kind, Expr x, const Axes& axes, bool keeps_axes) {
  return reduce(kind, x, x.graph().ints(axes), keeps_axes, true);
}
/// float32 as it is, and any other type as int64 in the same order: what the layers that compare elements take.
Expr to_ordered(Expr x);
/// Undoes to_ordered for a tensor that had that type.
Expr from_ordered(Expr x, DataType type);
Expr softmax(Expr x, int64_t axis, bool logarithm = false);
/// Over the axes from `first` to `last`.
Expr normalize(Expr x, NormalizeParams::Kind kind, int64_t first, int64_t last, double epsilon);

/// As in NumPy, on float32 or integers. A constant matrix on the right makes it a Dense.
Expr matmul(Expr a, Expr b);
/// Packed weights know their outputs only to the nearest panel, so a layer cannot check this itself.
void check_bias(Expr bias, Dim outputs);
/// x weights + bias, where `weights` is [outputs, inputs], or [inputs, outputs] with `inputs_first`. `bias` may be
/// absent.
Expr dense(Expr x, Expr weights, bool inputs_first, Expr bias);

/// The node's only instruction, if it is an Elementwise that has not been fused with others. Its inputs are then in
/// order.
const Instruction* single_instruction(const Node* node);
/// The producer of `x`, if it is just that operation.
const Node* made_by(Expr x, Op op);

}  // namespace sennet::importer
