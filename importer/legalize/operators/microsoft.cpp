#include "legalize/formulas/quantization.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Operators of ONNX Runtime that belong to no larger family.
namespace sennet::importer {
namespace {

/// ONNX Runtime's default for what its fused normalizations add to a variance.
constexpr double kFusedEpsilon = 1e-12;

void skip_rms_norm(Call& call) {
  enum : uint8_t { kValues, kSkip, kScale, kInputBias };
  enum : uint8_t { kResult, kMean, kInverseDeviation, kSum };
  if (call.wants(kMean) || call.wants(kInverseDeviation)) {
    call.refuse("the outputs mean and inv_std_var are not supported");
  }
  Expr sum = call.in(kValues) + call.in(kSkip);
  if (call.has(kInputBias)) sum = sum + call.in(kInputBias);
  const double epsilon = call.real("epsilon", kFusedEpsilon);
  call.out(normalize(sum, NormalizeParams::root_mean_square, -1, -1, epsilon) * call.in(kScale));
  call.out(kSum, sum);
}

void embed_layer_norm(Call& call) {
  enum : uint8_t { kWords, kSegments, kWordTable, kPlaceTable, kSegmentTable, kScale, kBias, kMask, kPlaces };
  enum : uint8_t { kResult, kLengths, kSum };
  call.attribute("mask_index_type");  // It only says whether the second output is wanted.
  call.require(call.has(kSegments) == call.has(kSegmentTable),
               "segment_ids and segment_embedding must be given together");
  const Expr words = with_rank(call.in(kWords), 2);
  const Expr places = call.has(kPlaces) ? call.in(kPlaces) : iota(size_of(words, 1));
  Expr sum = gather(call.in(kWordTable), words, 0);
  sum = sum + gather(call.in(kPlaceTable), places, 0);
  if (call.has(kSegments)) sum = sum + gather(call.in(kSegmentTable), call.in(kSegments), 0);
  const Expr y = normalize(sum, NormalizeParams::standard, -1, -1, call.real("epsilon", kFusedEpsilon));
  call.out(scale_bias(y, call.in(kScale), call.in(kBias)));
  call.out(kSum, sum);

  const Expr mask = call.optional(kMask);
  const Expr lengths = mask ? reduce(ReduceParams::sum, to_int64(equal(mask, like(mask, 1))), Axes{1}, false)
                            : zeros(shape_of(words, 0, 1), DataType::int64);
  call.out_as(kLengths, lengths, DataType::int32);
}

/// One step of Gauss-Jordan elimination on matrices with these `rows`, a column of numbers. The row with the largest
/// element in the column, from the diagonal down, is swapped up, scaled to 1 there, and clears the column elsewhere.
Expr eliminate_column(Expr matrices, Expr rows, Expr column) {
  Graph& graph = matrices.graph();
  const Expr index = unsqueeze(column, {0});
  const Expr sizes = where(less(rows, column), graph.scalar(-1), apply(Op::abs, gather(matrices, index, -1)));
  const Expr is_chosen = equal(rows, graph.add({LayerType::ArgMax, {sizes}, numbers(SelectParams{.axis = -2})}));
  const Expr chosen = reduce(ReduceParams::sum, where(is_chosen, matrices, graph.scalar(0)), Axes{-2}, true);
  const Expr pivot_row = chosen / gather(chosen, index, -1);
  const Expr swapped = where(is_chosen, gather(matrices, index, -2), matrices);
  return where(equal(rows, column), pivot_row, swapped - gather(swapped, index, -1) * pivot_row);
}

/// Eliminates each matrix with the identity beside it, in a loop over the columns.
void matrix_inverse(Call& call) {
  Graph& graph = call.graph;
  const Expr x = call.in(kFirstInput);
  const int rank = call.rank(x);
  const bool may_be_square = !x.size(-1).known() || !x.size(-2).known() || x.size(-1) == x.size(-2);
  if (!call.require(rank >= 2 && may_be_square, "found shape {}, expected square matrices", x.shape())) return;
  const Expr side = size_of(x, -1);
  const Expr square = reshape(to_float(x), {shape_of(x, 0, -2), side, side});
  const Expr rows = unsqueeze(iota(side), {1});
  const Expr identity = expand(to_float(equal(rows, iota(side))), shape_of(square));
  const Expr both = concat({square, identity}, -1);

  const Expr state = graph.variable(DataType::float32, both.shape());
  const auto assign = [&](Expr value) {
    graph.write(state, {LayerType::Assign, {value}, numbers(AssignParams{AssignParams::copy})});
  };
  assign(both);
  const Expr column = graph.mark(LayerType::Loop, {side, graph.absent()});
  assign(eliminate_column(state, rows, column));
  graph.mark(LayerType::EndLoop);
  call.out_as(slice(state, -1, side, kToTheEnd), call.declared(kFirstInput));
}

/// Pools a quantized tensor whose numbers are its levels.
void channels_last_max_pool(Call& call) {
  const Expr levels = bytes_at(call, kFirstInput);
  const int rank = call.rank(levels);
  if (!call.require(rank > 2, "the input has no spatial axis")) return;
  const Quantization plain = {call.graph.scalar(1), call.graph.scalar(0), levels.type()};
  const Expr maxima = pool(call, to_channels_first(dequantize(levels, plain), rank), PoolParams::maximum);
  call.out(quantize(to_channels_last(maxima, rank), plain));
}

constexpr OperatorDef kOperators[] = {
    {"EmbedLayerNormalization", 0, embed_layer_norm, {}, kMicrosoft},
    {"Inverse", 0, matrix_inverse, "In float32. A singular matrix gives numbers that are not finite, or huge.",
     kMicrosoft},
    {"NhwcMaxPool", 0, channels_last_max_pool, {}, kMicrosoft},
    {"SkipSimplifiedLayerNormalization", 0, skip_rms_norm, "Without the outputs for training.", kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> microsoft_operators() { return kOperators; }

}  // namespace sennet::importer
