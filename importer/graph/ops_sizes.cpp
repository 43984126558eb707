#include <numeric>

#include "graph/ops.h"

// From what import knows of sizes to what a run can compute. Symbols do not reach the asset, so a size that depends on
// the inputs must be spelled out: as parameters of a Reshape where those suffice, and else as integer layers.
namespace sennet::importer {
namespace {

/// Levels of a formula that are spelled out. SizeBuilder recurses through them, and a model decides how many there are.
constexpr int kDeepestFormula = 64;

/// In a Reshape's formula, the size that the others leave.
constexpr ReshapeParams::Size kRemainingSize = {.times = -1, .axes = 0, .over = 1};

/// Spells symbols out as integer layers over the shapes of the model's inputs, each one once.
class SizeBuilder {
 public:
  explicit SizeBuilder(Graph& graph) : graph_(graph) {}

  /// A list of one element.
  Expr build(Dim size) {
    if (size.known()) return graph_.ints({size.factor});
    auto found = built_.find(size.symbol);
    if (found == built_.end()) found = built_.emplace(size.symbol, build_formula(formula_of(size))).first;
    return size.factor == 1 ? found->second : found->second * graph_.ints({size.factor});
  }

 private:
  Expr build_formula(const Formula& formula) {
    SENNET_ASSERT(formula.from_inputs);
    if (formula.kind == Formula::input_size) {
      const int64_t input = formula.parts.front().factor;
      const int64_t axis = formula.parts.back().factor;
      return shape_of(graph_.declared_inputs[input], axis, axis + 1);
    }
    Expr result = build(formula.parts.front());
    for (const Dim part : std::span(formula.parts).subspan(1)) result = join(formula, result, build(part));
    return result;
  }

  static Expr join(const Formula& formula, Expr a, Expr b) {
    switch (formula.op) {
      case DimOp::add: return a + b;
      case DimOp::mul: return a * b;
      case DimOp::min: return minimum(a, b);
      case DimOp::max: return maximum(a, b);
      case DimOp::broadcast: return where(equal(a, like(a, 1)), b, a);
      case DimOp::floor_div: break;
    }
    // The layer truncates, which rounds down only what is not negative or leaves no remainder.
    const Expr dividend = formula.non_negative ? a : a - integer(IntegerParams::mod, a, b);
    return dividend / b;
  }

  Graph& graph_;
  std::map<const Symbol*, Expr> built_;
};

/// Of the axes whose bits are set.
Dim product_of_axes(const Dims& shape, unsigned axes) {
  Dim product = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (axes >> axis & 1) product = product * shape[axis];
  }
  return product;
}

/// `size` as a fraction of a product of sizes of `from`, or else as the rest.
ReshapeParams::Size size_formula(const Dims& from, Dim size) {
  if (size.known() && size.factor >= 0) return {.times = size.factor, .axes = 0, .over = 1};
  unsigned symbolic_axes = 0;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (!from[axis].known()) symbolic_axes |= 1u << axis;
  }
  // Counting down under a mask visits each of its subsets.
  for (unsigned axes = symbolic_axes; axes != 0; axes = (axes - 1) & symbolic_axes) {
    const Dim product = product_of_axes(from, axes);
    if (product.symbol != size.symbol || product.factor <= 0 || size.factor <= 0) continue;
    const int64_t common = std::gcd(product.factor, size.factor);
    return {.times = size.factor / common, .axes = axes, .over = product.factor / common};
  }
  ReshapeParams::Size rest = kRemainingSize;
  // A negative number stays, for the layer to refuse.
  if (size.known()) rest.times = size.factor;
  return rest;
}

bool takes_the_rest(const ReshapeParams::Size& size) { return size.times < 0; }

bool may_be_zero(const ReshapeParams::Size& size) { return size.times == 0 || size.axes != 0; }

/// The elements of a tensor of any rank, as an int64 list.
Expr as_list(Expr tensor) { return to_int64(tensor.rank() == 1 ? tensor : squeeze(flatten(tensor, 0), {0})); }

}  // namespace

Expr list(Graph& graph, const std::vector<Entry>& entries) {
  std::vector<Expr> parts;
  // Numbers in a row become one constant.
  std::vector<int64_t> run;
  for (const Entry& entry : entries) {
    if (entry.is_number) {
      run.push_back(entry.number);
      continue;
    }
    if (!run.empty()) parts.push_back(graph.ints(run));
    run.clear();
    parts.push_back(as_list(entry.tensor));
  }
  if (!run.empty() || parts.empty()) parts.push_back(graph.ints(run));
  return parts.size() == 1 ? parts.front() : concat(parts, 0);
}

// These two give only the leading fields of ShapeParams: the count, and then a range or the axis.
Expr shape_of(Expr x, int64_t first, int64_t last) { return x.graph().add({LayerType::Shape, {x}, {-1, first, last}}); }

Expr size_of(Expr x, int64_t axis) { return squeeze(x.graph().add({LayerType::Shape, {x}, {1, axis}}), {0}); }

Expr sizes_from_inputs(Graph& graph, const Dims& sizes) {
  SizeBuilder builder(graph);
  std::vector<Entry> entries;
  for (const Dim size : sizes) {
    if (size.known()) {
      entries.emplace_back(size.factor);
      continue;
    }
    const Formula& formula = formula_of(size);
    if (!formula.from_inputs || formula.depth > kDeepestFormula) return graph.absent();
    entries.emplace_back(builder.build(size));
  }
  return list(graph, entries);
}

std::optional<ReshapeParams> reshape_formula(const Dims& from, const Dims& shape) {
  ReshapeParams params = {.mode = ReshapeParams::formula, .rank = shape.rank()};
  for (int axis = 0; axis < shape.rank(); ++axis) params.sizes[axis] = size_formula(from, shape[axis]);

  // Only one size can take the rest, and only beside sizes that cannot be 0.
  const std::span<const ReshapeParams::Size> sizes(params.sizes, shape.rank());
  const auto rests = std::count_if(sizes.begin(), sizes.end(), takes_the_rest);
  if (rests > 1 || (rests == 1 && std::any_of(sizes.begin(), sizes.end(), may_be_zero))) return std::nullopt;
  return params;
}

Expr try_reshape(Expr x, const Dims& shape) {
  Graph& graph = x.graph();
  if (!x.has_rank() || shape.overflowed()) return graph.absent();
  if (x.shape() == shape) return x;
  if (const std::optional<ReshapeParams> formula = reshape_formula(x.shape(), shape)) {
    return graph.add({LayerType::Reshape, {x}, numbers(*formula)});
  }
  const Expr sizes = sizes_from_inputs(graph, shape);
  return sizes ? reshape(x, sizes) : graph.absent();
}

}  // namespace sennet::importer
