#include "legalize/free_batch.h"

namespace sennet::importer {
namespace {

/// The one axis whose size is a multiple of the batch, or -1.
int batch_axis(const Expr& x, Dim batch) {
  int found = -1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!x.graph().symbols.exact_quotient(x.shape()[axis], batch) || x.shape()[axis] == 0) continue;
    if (found >= 0) return -1;
    found = axis;
  }
  return found;
}

/// Whether the layer works along that axis of its first input, so that one row would see another.
bool works_along(const Node& node, int axis) {
  const int rank = node.in(0).rank();
  const auto is_it = [&](int64_t other) { return Prepare::wrapped(other, rank) == axis; };
  switch (node.type) {
    case LayerType::Softmax:
    case LayerType::TopK:
    case LayerType::Gather: return is_it(node.params[0]);
    case LayerType::Cumulate: return is_it(static_cast<int64_t>(node.in(1).scalar().value_or(axis)));
    case LayerType::Normalize:
      return in_range(axis, Prepare::wrapped(node.as<NormalizeParams>().first, rank),
                      Prepare::wrapped(node.as<NormalizeParams>().last, rank));
    case LayerType::Recurrent: return axis != 1;
    case LayerType::Conv:
    case LayerType::ConvTranspose:
    case LayerType::Pool: return axis != 0;
    default: return false;
  }
}

}  // namespace

Expr with_free_batch(Expr x, Expr target, Dim batch) {
  const int axis = batch_axis(x, batch);
  std::optional<std::vector<int64_t>> sizes = target.ints();
  const std::optional<Dim> count = x.graph().symbols.exact_quotient(x.count(), batch);
  if (axis < 0 || !sizes || !count || !count->known() || sizes->size() > kMaxRank) return target;

  Dims shape;
  Dim given = 1;
  for (int i = 0; i < static_cast<int>(sizes->size()); ++i) {
    shape.push_back((*sizes)[i] == 0 ? Dim(x.size(i).factor) : Dim((*sizes)[i]));
    if (shape[i] != -1) given = given * shape[i];
  }
  for (int i = 0; i < shape.rank(); ++i) shape[i] = shape[i] == -1 ? *count / given : shape[i];
  // The batch belongs to the first axis that has as many elements outside it as it had before.
  for (int i = 0; i < shape.rank(); ++i) {
    if (shape.product(0, i) != x.shape().product(0, axis)) continue;
    shape[i] = shape[i] * batch;
    return sizes_from_inputs(x.graph(), shape);
  }
  return target;
}

void check_free_batch(Graph& graph, Dim batch) {
  const auto has_batch = [&](const Expr& value) { return batch_axis(value, batch) >= 0; };
  for (const Node* node : graph.sweep()) {
    if (node->type == LayerType::Shape || node->outputs.empty() ||
        std::none_of(node->inputs.begin(), node->inputs.end(), has_batch))
      continue;
    const bool joins_rows = node->type == LayerType::Concat &&
                            Prepare::wrapped(node->params[0], node->out().rank()) == batch_axis(node->out(), batch);
    if (has_batch(node->out()) && !joins_rows &&
        !(has_batch(node->in(0)) && works_along(*node, batch_axis(node->in(0), batch))))
      continue;
    return graph.session.report(error(ErrorCode::unsupported,
                                      "node '{}' prevents a free batch: its {} mixes the rows, or fixes their number",
                                      node->name, layer_name(node->type)));
  }
}

}  // namespace sennet::importer
