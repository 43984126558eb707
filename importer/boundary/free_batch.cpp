#include "boundary/free_batch.h"

// The guesses at where a batch belongs. A bad one costs a refusal and never a wrong number, since
// free_batch_proof.cpp trusts none of them.
namespace sennet::importer {
namespace {

/// In layers, and more than lie between two reshapes of an attention block. It keeps the import linear.
constexpr int kLongestRowSearch = 32;

/// The shape tells which axis holds the rows, but not where in it. For that, this follows the tensor back by up to that
/// many layers, to one whose axis is the batch alone.
std::optional<RowPlace> guess_rows_within(Expr x, Dim batch, int steps) {
  const int axis = batch_axis(x, batch);
  if (axis < 0) return std::nullopt;
  const RowPlace outermost = {axis, 1};
  const Node* node = x.producer();
  if (x.size(axis) == batch || !node || steps == 0) return outermost;

  const auto has_rows = [&](const Expr& input) { return batch_axis(input, batch) >= 0; };
  const auto source = std::find_if(node->inputs.begin(), node->inputs.end(), has_rows);
  if (source == node->inputs.end()) return outermost;
  const RowPlace before = *guess_rows_within(*source, batch, steps - 1);
  if (node->type != LayerType::Reshape) {
    return source->size(before.axis) == x.size(axis) ? RowPlace{axis, before.outer} : outermost;
  }

  // A Reshape keeps the order of the elements, and so the number of runs that each row has.
  Symbols& symbols = x.graph().symbols;
  const std::optional<Dim> outer = symbols.exact_quotient(before.runs(source->shape()), x.shape().product(0, axis));
  return outer && symbols.exact_quotient(x.size(axis), *outer * batch) ? RowPlace{axis, *outer} : outermost;
}

/// What a Reshape's target means for one row, with each 0 and -1 spelled out. Empty if it was computed from the batch.
std::optional<Dims> target_of_one_row(Expr x, Expr target, Dim batch) {
  Symbols& symbols = x.graph().symbols;
  const std::vector<Dim>& sizes = target.value().elements;
  const std::optional<Dim> count = symbols.exact_quotient(x.count(), batch);
  if (!count || sizes.empty() || sizes.size() > kMaxRank) return std::nullopt;

  Dims shape;
  int rest = -1;  // The axis that takes what the others leave.
  for (Dim size : sizes) {
    if (symbols.exact_quotient(size, batch)) return std::nullopt;
    if (size == 0) {
      const Dim copied = x.size(shape.rank());
      size = symbols.exact_quotient(copied, batch).value_or(copied);
    } else if (size == -1 && rest < 0) {
      rest = shape.rank();
      size = 1;
    }
    if (!size.non_negative()) return std::nullopt;
    shape.push_back(size);
  }
  if (rest >= 0) shape[rest] = *count / shape.product();
  return shape;
}

/// The axis of one row's shape that takes the batch, if that many runs of elements lie outside it. Else -1.
int axis_for_batch(const Dims& shape, Dim runs, Symbols& symbols) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::optional<Dim> outer = symbols.exact_quotient(runs, shape.product(0, axis));
    if (!outer || !symbols.exact_quotient(shape[axis], *outer)) continue;
    // Between two axes it could join either. It leads the later one, as it leads attention's heads, but keeps off a
    // last axis of features, which a matrix product is likely to sum over.
    const int next = axis + 1;
    const bool is_between = *outer != 1 && *outer == shape[axis] && next < shape.rank();
    return is_between && (shape[next] == 1 || next < shape.rank() - 1) ? next : axis;
  }
  return -1;
}

}  // namespace

int batch_axis(Expr x, Dim batch) {
  int found = -1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!x.graph().symbols.exact_quotient(x.shape()[axis], batch)) continue;
    if (found >= 0) return -1;
    found = axis;
  }
  return found;
}

std::optional<RowPlace> guess_rows(Expr x, Dim batch) { return guess_rows_within(x, batch, kLongestRowSearch); }

Expr with_free_batch(Expr x, Expr target, Dim batch) {
  const std::optional<RowPlace> rows = guess_rows(x, batch);
  std::optional<Dims> shape = rows ? target_of_one_row(x, target, batch) : std::nullopt;
  if (!shape) return target;
  const int axis = axis_for_batch(*shape, rows->runs(x.shape()), x.graph().symbols);
  if (axis < 0) return target;
  (*shape)[axis] = (*shape)[axis] * batch;
  const Expr freed = sizes_from_inputs(x.graph(), *shape);
  return freed ? freed : target;
}

}  // namespace sennet::importer
