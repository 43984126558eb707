#include <bit>

#include "boundary/free_batch.h"
#include "legalize/formulas/positions.h"
#include "legalize/legalizer.h"
#include "legalize/operators.h"

// Operators that draw random numbers. Each is a formula over the Random layer, which gets a salt of its own for each
// node. That layer draws each row from its own stream, so a draw must know where its tensor holds the rows of the
// batch.
namespace sennet::importer {
namespace {

struct DropoutInput {
  enum : uint8_t { kValues, kRatio, kIsTraining };
};

/// Consumes the seed, which is an integer for Dropout and a float for the others.
uint64_t seed_bits(Call& call) {
  const OnnxAttribute* seed = call.attribute("seed");
  if (!seed) return 0;
  if (!seed->floats.empty()) return std::bit_cast<uint32_t>(seed->floats[0]);
  return static_cast<uint64_t>(call.integer("seed"));
}

/// Uniform in [0, 1), or standard normal.
Expr draw(Call& call, Expr shape, bool normal = false) {
  // The seed's low half goes where the count of random nodes never reaches.
  const uint64_t salt = static_cast<uint64_t>(call.legalizer.next_random_salt()) ^ std::rotl(seed_bits(call), 32);
  return call.graph.add({LayerType::Random, {shape}, numbers(RandomParams{normal, static_cast<int64_t>(salt)})});
}

/// Whether a symbol is the first size of an input, or several of those broadcast together.
bool counts_rows(const Formula& formula) {
  constexpr int kDeepest = 8;  // In nested broadcasts. Bounds the work.
  if (formula.kind == Formula::input_size) return formula.parts[1] == 0;
  if (formula.op != DimOp::broadcast || formula.depth > kDeepest) return false;
  return std::all_of(formula.parts.begin(), formula.parts.end(),
                     [](Dim part) { return part.factor == 1 && !part.known() && counts_rows(formula_of(part)); });
}

/// The number of rows, if a size of `x` is a multiple of it.
std::optional<Dim> row_count(const Call& call, Expr x) {
  if (call.legalizer.freed_batch) return call.legalizer.freed_batch;
  for (const Dim size : x.shape()) {
    if (size.known()) continue;
    const Formula& formula = formula_of(size);
    const std::vector<Dim> factors =
        formula.kind == Formula::product ? formula.parts : std::vector{Dim(1, size.symbol)};
    for (const Dim factor : factors) {
      if (counts_rows(formula_of(factor))) return factor;
    }
  }
  return std::nullopt;
}

/// Draws a tensor that holds its rows where `x` does. The layer gives a stream to each position on its first axis, so
/// rows that lie elsewhere, as in a time-major sequence, are drawn there and then moved.
Expr draw_for(Call& call, Expr x, Expr shape, bool normal = false) {
  const std::optional<Dim> batch = row_count(call, x);
  const std::optional<RowPlace> place = batch ? guess_rows(x, *batch) : std::nullopt;
  if (!place || x.size(0) == *batch) return draw(call, shape, normal);
  const Dim count = call.graph.symbols.exact_quotient(x.size(place->axis), *batch * place->outer).value_or(0);
  const Expr leading = sizes_from_inputs(call.graph, {*batch, place->runs(x.shape()), count});
  if (count == 0 || !leading) return draw(call, shape, normal);
  const Expr trailing = product_of(slice(shape, 0, place->axis + 1, kToTheEnd));
  return reshape(transpose(draw(call, list(call.graph, {leading, trailing}), normal), {1, 0, 2, 3}), shape);
}

/// Sets the output to x scale + offset, in the type that `dtype` gives, or else in `fallback`.
void out_drawn(Call& call, Expr x, double scale, double offset, DataType fallback) {
  const DataType type = call.type("dtype", fallback);
  call.require(is_float(type), "cannot draw numbers of type {}", type);
  call.out_as(scale == 1 && offset == 0 ? x : apply(Op::affine, x, scale, offset), type);
}

// For both distributions, `x` shows where the rows lie, and may be absent.

void normal(Call& call, Expr x, Expr shape, DataType fallback) {
  const double scale = call.real("scale", 1);
  const double mean = call.real("mean", 0);
  out_drawn(call, draw_for(call, x, shape, true), scale, mean, fallback);
}

void uniform(Call& call, Expr x, Expr shape, DataType fallback) {
  const double low = call.real("low", 0);
  const double high = call.real("high", 1);
  out_drawn(call, draw_for(call, x, shape), high - low, low, fallback);
}

/// A leading size of 1 is taken for the batch, where that has been freed.
template <void (*distribution)(Call&, Expr, Expr, DataType)>
void of_given_shape(Call& call) {
  call.require(call.has_attribute("shape"), "the attribute shape is missing");
  const std::vector<int64_t> sizes = call.ints("shape");
  Expr shape = call.graph.ints(sizes);
  if (call.legalizer.freed_batch && !sizes.empty() && sizes[0] == 1) {
    const Expr batch = sizes_from_inputs(call.graph, {*call.legalizer.freed_batch});
    shape = list(call.graph, {batch, slice(shape, 0, 1, kToTheEnd)});
  }
  distribution(call, call.graph.absent(), shape, DataType::float32);
}

template <void (*distribution)(Call&, Expr, Expr, DataType)>
void like_input(Call& call) {
  distribution(call, call.in(kFirstInput), shape_of(call.in(kFirstInput)), call.declared(kFirstInput));
}

void bernoulli(Call& call) {
  const Expr chances = call.in(kFirstInput);
  call.out_as(less(draw_for(call, chances, shape_of(chances)), chances),
              call.type("dtype", call.declared(kFirstInput)));
}

/// A sample's class is the number of running totals of the probabilities that a uniform draw reaches.
void multinomial(Call& call) {
  const DataType type = call.type("dtype", DataType::int32);
  call.require(type == DataType::int32 || type == DataType::int64, "dtype is {}, expected int32 or int64", type);
  const Expr logits = with_rank(call.in(kFirstInput), 2);
  call.require(logits.size(1) != 0, "there are no classes to draw from");
  const Expr sums =
      call.graph.add({LayerType::Cumulate, {softmax(logits, 1), call.graph.scalar_int(1)}, numbers(CumulateParams{})});
  const Expr totals = unsqueeze(sums, {1});
  const Expr shape = list(call.graph, {size_of(logits, 0), call.integer("sample_size", 1)});
  // A number of classes that is free could be taken for the rows.
  const Expr draws = unsqueeze(logits.size(1).known() ? draw_for(call, logits, shape) : draw(call, shape), {2});
  // Scaled by the last total, which is 1 only up to rounding, a draw always stays below it.
  const Expr reached = less_equal(totals, draws * slice(totals, 2, -1, kToTheEnd));
  call.out_as(reduce(ReduceParams::sum, to_float(reached), Axes{2}, false), type);
}

/// The share of elements that a Dropout drops, as a scalar. It is 0 outside training.
Expr dropped_share(Call& call) {
  Graph& graph = call.graph;
  if (call.opset < 12) {
    const double ratio = call.real("ratio", 0.5);
    return graph.scalar(call.opset < 7 && call.integer("is_test", 1) == 0 ? ratio : 0);
  }
  if (!call.has(DropoutInput::kIsTraining) || call.in(DropoutInput::kIsTraining).scalar() == 0) return graph.scalar(0);
  const Expr ratio = call.has(DropoutInput::kRatio) ? call.in(DropoutInput::kRatio) : graph.scalar(0.5);
  return reshape(where(call.in(DropoutInput::kIsTraining), ratio, graph.scalar(0)), std::vector<Entry>());
}

void dropout(Call& call) {
  enum : uint8_t { kResult, kMask };
  const Expr x = call.in(DropoutInput::kValues);
  const Expr share = dropped_share(call);
  const DataType mask_type = call.opset < 10 ? call.declared(DropoutInput::kValues) : DataType::boolean;
  if (share.scalar() == 0) {
    call.attribute("seed");
    call.bind(kResult, call.binding(DropoutInput::kValues));
    if (call.wants(kMask)) {
      call.out_as(kMask, expand(call.graph.scalar(1, compute_type(mask_type)), shape_of(x)), mask_type);
    }
    return;
  }
  const double known = share.scalar().value_or(0);
  call.require(known >= 0 && known < 1, "the ratio must be at least 0 and less than 1");
  const Expr kept = less_equal(share, draw_for(call, x, shape_of(x)));
  const Expr scale = 1.0 / (1.0 - share);
  call.out(x * to_float(kept) * scale);
  call.out_as(kMask, kept, mask_type);
}

constexpr std::string_view kSeeded = "The worker's seed decides the draws, and `seed` only varies them.";

constexpr OperatorDef kOperators[] = {
    {"Bernoulli", 15, bernoulli, kSeeded},
    {"Dropout", 1, dropout, "Before opset 7 it drops elements only if `is_test` is given as 0."},
    {"Multinomial", 7, multinomial, kSeeded},
    {"RandomNormal", 1, of_given_shape<normal>, kSeeded},
    {"RandomNormalLike", 1, like_input<normal>, kSeeded},
    {"RandomUniform", 1, of_given_shape<uniform>, kSeeded},
    {"RandomUniformLike", 1, like_input<uniform>, kSeeded},
};

}  // namespace

std::span<const OperatorDef> random_operators() { return kOperators; }

}  // namespace sennet::importer
