#include "legalize/formulas/positions.h"

namespace sennet::importer {
namespace {

Expr cumulate_list(Expr entries, const CumulateParams& params) {
  Graph& graph = entries.graph();
  return graph.add({LayerType::Cumulate, {entries, graph.scalar_int(0)}, numbers(params)});
}

}  // namespace

Expr flat(Expr x) { return x.rank() == 1 ? x : squeeze(flatten(x, 0), {0}); }

Expr sum_of(Expr numbers) { return reduce(ReduceParams::sum, numbers, Axes{0}, false); }

Expr product_of(Expr numbers) { return reduce(ReduceParams::multiply, numbers, Axes{0}, false); }

Expr running_sums(Expr numbers, bool exclusive) { return cumulate_list(numbers, {.exclusive = exclusive}); }

Expr strides_in(Expr shape) { return cumulate_list(shape, {.multiplies = true, .exclusive = true, .reverse = true}); }

Expr coordinates_of(Expr positions, Expr shape) {
  const Expr steps = positions / unsqueeze(strides_in(shape), {1});
  return integer(IntegerParams::mod, steps, unsqueeze(shape, {1}));
}

Expr flat_index(FlatIndexParams::Kind kind, Expr shape, Expr indices, int64_t axis) {
  return shape.graph().add({LayerType::FlatIndex, {shape, to_int64(indices)}, numbers(FlatIndexParams{kind, axis})});
}

Expr merge_leading_axes(Expr x, const Entry& count) {
  const Expr shape = shape_of(x);
  return reshape(x, {product_of(slice(shape, 0, 0, count)), slice(shape, 0, count, kToTheEnd)});
}

Expr scatter(Expr x, Expr rows, Expr updates, int64_t axis, ScatterParams::Kind kind) {
  Graph& graph = x.graph();
  const DataType type = x.type();
  if (updates.type() != type) {
    graph.fail(error(ErrorCode::invalid_model, "found updates of type {}, expected {}", updates.type(), type));
  }
  // The layer moves elements of any type, but combines only float32 and int64.
  const bool orders = kind == ScatterParams::maximum || kind == ScatterParams::minimum;
  const auto widened = [&](Expr value) {
    if (kind == ScatterParams::replace || type == DataType::float32) return value;
    return orders ? to_ordered(value) : to_int64(value);
  };
  const Expr result = graph.add(
      {LayerType::Scatter, {widened(x), to_int64(rows), widened(updates)}, numbers(ScatterParams{kind, axis})});
  return orders ? from_ordered(result, type) : cast(result, type);
}

Expr filled_rows(Operation operation) {
  Graph& graph = operation.inputs[0].graph();
  const std::vector<Expr> results = graph.add(std::move(operation), 2);
  // The count's shape is unknown where an input's rank is.
  return slice(results[0], 0, 0, reshape(results[1], {1}));
}

}  // namespace sennet::importer
