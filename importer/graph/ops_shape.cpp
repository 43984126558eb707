#include <numeric>

#include "graph/ops.h"

namespace sennet::importer {
namespace {

Expr reshape_as(ReshapeParams::Mode mode, Expr x, Expr listed, int64_t axis = 0) {
  return x.graph().add({LayerType::Reshape, {x, listed}, {mode, axis}});
}

/// Spells symbols out as integer layers over the shapes of the model's inputs.
class SizeBuilder {
 public:
  explicit SizeBuilder(Graph& graph) : graph_(graph) {}

  Expr build(Dim size) {
    if (size.known()) return graph_.ints({size.factor});
    auto found = built_.find(size.symbol);
    if (found == built_.end()) found = built_.emplace(size.symbol, build(formula_of(size))).first;
    return size.factor == 1 ? found->second : found->second * graph_.ints({size.factor});
  }

 private:
  Expr build(const Formula& f) {
    if (f.kind == Formula::input_size)
      return shape_of(graph_.declared_inputs[f.parts[0].factor], f.parts[1].factor, f.parts[1].factor + 1);
    Expr a = build(f.parts[0]);
    for (size_t i = 1; i < f.parts.size(); ++i) {
      const Expr b = build(f.parts[i]);
      switch (f.op) {
        case DimOp::add: a = a + b; break;
        case DimOp::mul: a = a * b; break;
        case DimOp::floor_div: a = (f.non_negative ? a : a - integer(IntegerParams::mod, a, b)) / b; break;
        case DimOp::min: a = minimum(a, b); break;
        case DimOp::max: a = maximum(a, b); break;
        case DimOp::broadcast: a = where(equal(a, like(a, 1)), b, a); break;
      }
    }
    return a;
  }

  Graph& graph_;
  std::map<const Symbol*, Expr> built_;
};

}  // namespace

Expr list(Graph& graph, const std::vector<Entry>& entries) {
  std::vector<Expr> parts;
  std::vector<int64_t> run;
  for (const Entry& entry : entries) {
    if (!entry.tensor) {
      run.push_back(entry.number);
      continue;
    }
    if (!run.empty()) parts.push_back(graph.ints(std::exchange(run, {})));
    parts.push_back(to_int64(entry.tensor->rank() == 1 ? *entry.tensor : squeeze(flatten(*entry.tensor, 0), {0})));
  }
  if (!run.empty() || parts.empty()) parts.push_back(graph.ints(run));
  return parts.size() == 1 ? parts[0] : concat(parts, 0);
}

Expr shape_of(Expr x, int64_t first, int64_t last) { return x.graph().add({LayerType::Shape, {x}, {-1, first, last}}); }

Expr size_of(Expr x, int64_t axis) { return squeeze(x.graph().add({LayerType::Shape, {x}, {1, axis}}), {0}); }

Expr sizes_from_inputs(Graph& graph, const Dims& sizes) {
  constexpr int kDeepest = 64;
  SizeBuilder builder(graph);
  std::vector<Entry> entries;
  for (const Dim size : sizes) {
    if (!size.known() && (!formula_of(size).from_inputs || formula_of(size).depth > kDeepest)) return graph.absent();
    entries.push_back(size.known() ? Entry(size.factor) : Entry(builder.build(size)));
  }
  return list(graph, entries);
}

std::optional<ReshapeParams> reshape_formula(const Dims& from, const Dims& shape) {
  unsigned symbolic = 0;
  for (int axis = 0; axis < from.rank(); ++axis) symbolic |= from[axis].known() ? 0 : 1u << axis;
  ReshapeParams p = {ReshapeParams::formula, shape.rank()};
  int unexplained = 0;
  for (int i = 0; i < shape.rank(); ++i) {
    p.sizes[i] = {shape[i].known() ? shape[i].factor : -1, 0, 1};
    for (unsigned axes = symbolic; axes && p.sizes[i].times < 0; axes = (axes - 1) & symbolic) {
      Dim count = 1;
      for (int axis = 0; axis < from.rank(); ++axis) count = axes >> axis & 1 ? count * from[axis] : count;
      if (count.symbol != shape[i].symbol || count.factor <= 0 || shape[i].factor <= 0) continue;
      const int64_t common = std::gcd(count.factor, shape[i].factor);
      p.sizes[i] = {shape[i].factor / common, axes, count.factor / common};
    }
    unexplained += p.sizes[i].times < 0;
  }
  // Taking the rest is safe only beside sizes that cannot be 0.
  const auto is_positive = [](const ReshapeParams::Size& size) {
    return size.times < 0 || (size.times > 0 && size.axes == 0);
  };
  if (unexplained > 1 || (unexplained == 1 && !std::all_of(p.sizes, p.sizes + p.rank, is_positive)))
    return std::nullopt;
  return p;
}

Expr try_reshape(Expr x, const Dims& shape) {
  if (!x.has_rank() || shape.overflowed()) return x.graph().absent();
  if (x.shape() == shape) return x;
  if (const std::optional<ReshapeParams> formula = reshape_formula(x.shape(), shape))
    return x.graph().add({LayerType::Reshape, {x}, numbers(*formula)});
  const Expr sizes = sizes_from_inputs(x.graph(), shape);
  return sizes ? reshape(x, sizes) : sizes;
}

Expr reshape(Expr x, Expr shape) { return reshape_as(ReshapeParams::target_zeros, x, to_int64(shape)); }
Expr flatten(Expr x, int64_t axis) { return reshape_as(ReshapeParams::flatten, x, x.graph().absent(), axis); }
Expr squeeze(Expr x, const Axes& axes) {
  return axes.empty() ? x : reshape_as(ReshapeParams::squeeze, x, x.graph().ints(axes));
}
Expr unsqueeze(Expr x, const Axes& axes) {
  return axes.empty() ? x : reshape_as(ReshapeParams::unsqueeze, x, x.graph().ints(axes));
}
Expr raise_rank(Expr x, int rank) { return unsqueeze(x, identity_permutation(rank - x.rank())); }
Expr with_rank(Expr x, int rank) { return x.rank() == rank ? x : transpose(x, identity_permutation(rank)); }

Expr transpose(Expr x, const Axes& permutation) { return x.graph().add({LayerType::Transpose, {x}, permutation}); }

Axes identity_permutation(int rank) {
  Axes axes(std::max(rank, 0));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) result[permutation[i]] = static_cast<int64_t>(i);
  return result;
}

Axes moving_axis(int rank, int from, int to) {
  Axes axes = identity_permutation(rank);
  if (!in_range(from, 0, rank - 1) || !in_range(to, 0, rank - 1)) return axes;
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

bool keeps_element_order(const Dims& shape, const Axes& permutation) {
  int64_t last = -1;
  return std::all_of(permutation.begin(), permutation.end(),
                     [&](int64_t axis) { return shape[axis] == 1 || std::exchange(last, axis) < axis; });
}

Expr slice(Expr x, int64_t axis, const Entry& start, const Entry& end, int64_t step) {
  Graph& graph = x.graph();
  return graph.add({LayerType::Slice,
                    {x, list(graph, {start}), list(graph, {end}), graph.ints({axis}),
                     step == 1 ? graph.absent() : graph.ints({step})}});
}

Expr concat(const std::vector<Expr>& parts, int64_t axis) {
  return parts[0].graph().add({LayerType::Concat, parts, {axis}});
}

Expr expand(Expr x, Expr shape) { return x.graph().add({LayerType::Expand, {x, to_int64(shape)}}); }

Expr pad(Expr x, Expr before, Expr after, Expr axes, PadMode mode, Expr value) {
  return x.graph().add({LayerType::Pad, {x, before, after, to_int64(axes), value}, numbers(PadParams{mode})});
}

Expr gather(Expr x, Expr indices, int64_t axis) {
  return x.graph().add({LayerType::Gather, {x, to_int64(indices)}, {axis}});
}

Expr iota(Expr count) { return count.graph().add({LayerType::Range, {like(count, 0), count, like(count, 1)}}); }

}  // namespace sennet::importer
