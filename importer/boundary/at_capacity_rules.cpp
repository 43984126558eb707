#include <cmath>

#include "boundary/at_capacity.h"
#include "layers/matrices.h"

// What each layer becomes when some of its axes have room beyond their elements. All its tensors have rooms by then.
namespace sennet::importer {
namespace {

/// Steps that a search goes back through, so that no model makes each search long.
constexpr int kMostUniformSteps = 4;

int axis_of(const Node& node) { return Prepare::wrapped(node.as<AxisParams>().axis, node.inputs.front().rank()); }

/// The constant that each element of `x` is, as in a mask of ones. Else absent.
Expr uniform_element(Expr x, int steps_left = kMostUniformSteps) {
  if (x.is_constant() && x.count() == 1) return try_reshape(x, {});
  const Node* node = x.producer();
  const bool keeps_it =
      node && (node->type == LayerType::Expand || node->type == LayerType::Reshape || node->type == LayerType::Cast);
  if (!keeps_it || steps_left == 0) return x.graph().absent();
  return cast(uniform_element(node->inputs.front(), steps_left - 1), x.type());
}

}  // namespace

Expr AtCapacity::by_rule(const Node& old) const {
  const Expr x = old.inputs.front();
  switch (old.type) {
    case LayerType::Elementwise:
    case LayerType::ScaleBias:
    case LayerType::Integer:
    case LayerType::Double:
    case LayerType::Compare:
    case LayerType::Where:
    case LayerType::Cast: return element_by_element(old);
    case LayerType::Transpose: return graph_.add(with_new_inputs(old));
    case LayerType::Shape: return measured(old);
    case LayerType::Range: return counted(old);
    case LayerType::Expand: return expanded(old);
    case LayerType::Reshape: return reshaped(old);
    case LayerType::Slice: return sliced(old);
    case LayerType::Concat: return joined(old);
    case LayerType::Gather: return gathered(old);
    case LayerType::FlatIndex: return indexed(old);
    case LayerType::Scatter: return scattered(old);
    case LayerType::Reduce: return reduced(old);
    case LayerType::MatMul: return multiplied(old);
    case LayerType::Attention: return attended(old);
    case LayerType::Dense:
    case LayerType::BlockDense: return along_axes(old, -1, -1);
    case LayerType::Normalize: return along_axes(old, old.as<NormalizeParams>().first, -1);
    case LayerType::Softmax: return graph_.add({old.type, {filled(x, -INFINITY)}, old.params});
    // A running sum from the front has not met the rest yet.
    case LayerType::Cumulate:
      return old.as<CumulateParams>().reverse ? graph_.absent() : along_axes(old, 0, -x.rank() - 1);
    case LayerType::Pad: {
      // A Tile arrives as a Pad. It must leave the axes that grow as they are.
      const std::optional<Axes> before = old.in(PadInput::kBefore).ints();
      const bool starts_alike = before && std::ranges::count(*before, 0) == std::ssize(*before);
      return starts_alike ? along_axes(old, 0, -x.rank() - 1) : graph_.absent();
    }
    default: return graph_.absent();
  }
}

Expr AtCapacity::element_by_element(const Node& old) const {
  const auto suits = [&](Expr input) { return lines_up(input.shape(), old.out().shape()); };
  return std::ranges::all_of(old.inputs, suits) ? graph_.add(with_new_inputs(old)) : graph_.absent();
}

/// For a layer that mixes the elements of its first input only along the axes from `first` to `last`.
Expr AtCapacity::along_axes(const Node& old, int64_t first, int64_t last) const {
  const Dims& shape = old.inputs.front().shape();
  const Dims& result = old.out().shape();
  for (int axis = Prepare::wrapped(first, shape.rank()); axis <= Prepare::wrapped(last, shape.rank()); ++axis) {
    if (grows(shape[axis])) return graph_.absent();
  }
  const bool others_grow = std::ranges::any_of(std::span(old.inputs).subspan(1), [&](Expr x) { return grows(x); });
  if (others_grow || !lines_up(shape, result) || !lines_up(result, shape)) return graph_.absent();
  return graph_.add(with_new_inputs(old));
}

Expr AtCapacity::measured(const Node& old) const {
  const Expr x = old.in(kOnlyInput);
  std::vector<Entry> sizes;
  for (const int64_t axis : listed_axes(old.as<ShapeParams>(), x.rank())) {
    sizes.emplace_back(grows(x.shape()[axis]) ? size_now(x.shape()[axis]) : size_of(now(x), axis));
  }
  return list(graph_, sizes);
}

Expr AtCapacity::counted(const Node& old) const {
  const Expr count = room_size(old.out().size(0));
  if (!count || old.out().type() != DataType::int64) return graph_.absent();
  const Expr start = try_reshape(now(old.in(RangeInput::kStart)), {});
  const Expr step = try_reshape(now(old.in(RangeInput::kStep)), {});
  if (!start || !step) return graph_.absent();
  const Expr steps = step.scalar() == 1 ? iota(count) : iota(count) * step;
  return start.scalar() == 0 ? steps : steps + start;
}

Expr AtCapacity::expanded(const Node& old) const {
  const Expr x = old.in(ExpandInput::kValues);
  Dims shape = old.out().shape();
  if (!lines_up(x.shape(), shape)) return graph_.absent();
  for (int back = 1; back <= x.rank(); ++back) {
    if (x.size(-back) == shape[shape.rank() - back]) shape[shape.rank() - back] = 1;
  }
  const Expr sizes = sizes_from_inputs(graph_, rooms(shape));
  return sizes ? expand(now(x), sizes) : sizes;
}

/// An axis that grows must stay an axis, with as many elements on each side of it.
Expr AtCapacity::reshaped(const Node& old) const {
  const Expr x = old.in(ReshapeInput::kValues);
  const auto stretches = [&](const Dims& shape) {
    std::vector<Dim> sizes = {1};
    for (const Dim size : shape) {
      if (grows(size)) {
        sizes.insert(sizes.end(), {size, 1});
      } else {
        sizes.back() = sizes.back() * size;
      }
    }
    return sizes;
  };
  const Dims shape = rooms(old.out().shape());
  if (stretches(x.shape()) == stretches(old.out().shape())) return try_reshape(now(x), shape);
  const Expr element = uniform_element(x);
  const Expr sizes = element ? sizes_from_inputs(graph_, shape) : element;
  return sizes ? expand(element, sizes) : sizes;
}

/// The size of the result says where it ends, so only the start matters.
Expr AtCapacity::sliced(const Node& old) const {
  const Expr x = old.in(SliceInput::kValues);
  const std::vector<Dim>& starts = old.in(SliceInput::kStarts).value().elements;
  const std::vector<Dim>& ends = old.in(SliceInput::kEnds).value().elements;
  const auto is_growing = [&](Dim size) { return grows(size); };
  if (!grows(x) && std::ranges::none_of(starts, is_growing) && std::ranges::none_of(ends, is_growing)) {
    return graph_.absent();
  }
  const auto listed = [&](int input, const Axes& usual) { return old.in(input) ? old.in(input).ints() : usual; };
  const std::optional<Axes> axes = listed(SliceInput::kAxes, identity_permutation(static_cast<int>(starts.size())));
  const std::optional<Axes> steps = listed(SliceInput::kSteps, Axes(starts.size(), 1));
  if (!axes || !steps || starts.empty() || starts.size() != ends.size()) return graph_.absent();

  Expr result = now(x);
  for (size_t i = 0; i < starts.size(); ++i) {
    const int64_t axis = (*axes)[i];
    const Dim size = x.size(axis);
    const Dim count = old.out().size(axis);
    const bool is_fixed = !grows(size) && !grows(starts[i]) && !grows(ends[i]);
    const Expr start = size_now(starts[i]);
    const Expr room_count = is_fixed ? size_now(ends[i]) : room_size(count);
    if (!start || !room_count || (!is_fixed && (*steps)[i] != 1)) return graph_.absent();
    if (is_fixed) {
      result = slice(result, axis, start, room_count, (*steps)[i]);
    } else if (starts[i] == 0 && (room(size) - room(count)).non_negative()) {
      result = slice(result, axis, 0, room_count);
    } else {
      const Expr whole = grows(size) ? size_now(size) : size_of(result, axis);
      const Expr zero = graph_.scalar_int(0);
      const Expr first =
          starts[i].non_negative() ? start : maximum(where(less(start, zero), start + whole, start), zero);
      result = gather(result, minimum(iota(room_count) + first, size_of(result, axis) - 1), axis);
    }
  }
  return result;
}

/// Along an axis that grows, the rooms are joined, and a Gather then closes the gaps between their elements.
Expr AtCapacity::joined(const Node& old) const {
  const int axis = axis_of(old);
  Dims shape = old.out().shape();
  const Dim total = shape[axis];
  for (const Expr& part : old.inputs) {
    shape[axis] = part.size(axis);
    if (!lines_up(part.shape(), shape) || !lines_up(shape, part.shape())) return graph_.absent();
    if (grows(part.size(axis)) && !grows(total)) return graph_.absent();
  }
  const Expr whole = graph_.add(with_new_inputs(old));
  if (!grows(total)) return whole;

  const Expr count = room_size(total);
  Expr places = iota(count);
  Dim end = 0;
  for (const Expr& part : std::span(old.inputs).first(old.inputs.size() - 1)) {
    const Dim size = part.size(axis);
    end = end + size;
    if (!grows(size)) continue;
    places = where(less(iota(count), size_now(end)), places, places + (room_size(size) - size_now(size)));
  }
  return gather(whole, minimum(places, count - 1), axis);
}

Expr AtCapacity::gathered(const Node& old) const {
  const Expr x = old.in(GatherInput::kValues);
  const int axis = axis_of(old);
  return gather(now(x), wrapped_in_room(filled(old.in(GatherInput::kIndices), 0), {x.size(axis)}), axis);
}

/// Gives positions among the rooms, which is where the Gather or the Scatter behind it finds the elements.
Expr AtCapacity::indexed(const Node& old) const {
  const auto params = old.as<FlatIndexParams>();
  const Expr indices = old.in(FlatIndexInput::kIndices);
  Dims shape;
  for (const Dim size : old.in(FlatIndexInput::kShape).value().elements) {
    if (!is_linear(size) || symbols_.slope(size) < 0) return graph_.absent();
    shape.push_back(size);
  }
  const Dim width = indices.size(-1);
  const bool is_plain = params.kind == FlatIndexParams::tuples && params.axis == 0 && width.known();
  const Expr sizes = is_plain && shape.rank() > 0 ? sizes_from_inputs(graph_, rooms(shape)) : graph_.absent();
  if (!sizes) return sizes;
  const Dims indexed_axes = Dims().append(shape, 0, static_cast<int>(width.factor));
  return graph_.add({old.type, {sizes, wrapped_in_room(filled(indices, 0), indexed_axes)}, old.params});
}

/// Updates from the rest of a room go to an extra row, which is then dropped.
Expr AtCapacity::scattered(const Node& old) const {
  const Expr x = old.in(ScatterInput::kValues);
  const Expr rows = old.in(ScatterInput::kRows);
  const Expr updates = old.in(ScatterInput::kUpdates);
  auto params = old.as<ScatterParams>();
  const int axis = Prepare::wrapped(params.axis, x.rank());
  const Dims expected = Dims(rows.shape()).append(x.shape(), axis);
  // Rows that do not grow may be positions among the elements, and not among the rooms.
  if (!rows.made_by(LayerType::FlatIndex) || !grows(rows) || updates.shape() != expected) return graph_.absent();

  const Expr merged = reshape(now(x), {-1, shape_of(now(x), axis)});
  const Expr one_more =
      pad(merged, graph_.ints({0}), graph_.ints({1}), graph_.ints({0}), PadMode::constant, graph_.absent());
  params.axis = 1;
  const Expr updated = graph_.add({old.type, {one_more, filled(rows, -1), now(updates)}, numbers(params)});
  return reshape(slice(updated, 0, 0, -1), shape_of(now(x)));
}

Expr AtCapacity::reduced(const Node& old) const {
  const Expr x = old.in(ReduceInput::kValues);
  const std::optional<Axes> axes = old.in(ReduceInput::kAxes).ints();
  if (old.in(ReduceInput::kAxes) && !axes) return graph_.absent();
  const auto is_growing = [&](int64_t axis) { return grows(x.size(axis)); };
  Operation operation = with_new_inputs(old);
  if (axes && !axes->empty() && std::ranges::none_of(*axes, is_growing)) return graph_.add(operation);

  const ReduceParams::Kind kind = old.as<ReduceParams>().kind;
  const bool is_float = x.type() == DataType::float32;
  const double highest = is_float ? INFINITY : static_cast<double>(INT64_MAX);
  if (kind == ReduceParams::mean) return graph_.absent();
  double neutral = kind == ReduceParams::multiply ? 1 : 0;
  if (kind == ReduceParams::maximum) neutral = -highest;
  if (kind == ReduceParams::minimum) neutral = highest;
  operation.inputs[ReduceInput::kValues] = filled(x, neutral);
  return graph_.add(operation);
}

/// Only attention that was not recognized comes here.
Expr AtCapacity::multiplied(const Node& old) const {
  const Expr a = old.in(BinaryInput::kLeft);
  const Expr b = old.in(BinaryInput::kRight);
  const auto params = old.as<MatMulParams>();
  if (a.rank() < 2 || b.rank() < 2 || params.a.rank != 0 || params.b.rank != 0) return graph_.absent();
  const Dims stack = stack_axes(old.out().shape());
  if (!lines_up(stack_axes(a.shape()), stack) || !lines_up(stack_axes(b.shape()), stack)) return graph_.absent();
  if (!grows(a.size(-1)) && !grows(b.size(-2))) return graph_.add(with_new_inputs(old));
  return a.size(-1) == b.size(-2) ? graph_.add({old.type, {filled(a, 0), filled(b, 0)}, old.params}) : graph_.absent();
}

/// The layer reads no key beyond its ends, so a token costs what the length asks for, whatever the capacity is.
Expr AtCapacity::attended(const Node& old) const {
  const auto params = old.as<AttentionParams>();
  const Dims keys = in_axis_order(old.in(AttentionInput::kKeys).shape(), params.k);
  const Dims values = in_axis_order(old.in(AttentionInput::kValues).shape(), params.v);
  const Dim count = keys.back();
  const Expr mask = old.in(AttentionInput::kMask);
  const auto grows_only_in_keys = [&](const Dims& shape, int axis) {
    return shape[axis] == count && std::ranges::count_if(shape, [&](Dim size) { return grows(size); }) == 1;
  };
  const bool mask_suits =
      mask.rank() < 1 || (grows(mask) ? grows_only_in_keys(mask.shape(), mask.rank() - 1) : mask.size(-1) == 1);
  const bool others_grow = grows(old.out()) || grows(old.in(AttentionInput::kQueries)) ||
                           grows(old.in(AttentionInput::kStarts)) || grows(old.in(AttentionInput::kEnds));
  // Without any keys the layer gives zeros, which it would not know from a room.
  const bool has_keys = (count - 1).non_negative();
  if (!grows_only_in_keys(keys, keys.rank() - 1) || !grows_only_in_keys(values, values.rank() - 2) || !mask_suits ||
      others_grow || !has_keys) {
    return graph_.absent();
  }
  Operation operation = with_new_inputs(old);
  operation.inputs.resize(AttentionInput::kEnds + 1, graph_.absent());
  Expr& ends = operation.inputs[AttentionInput::kEnds];
  ends = ends ? minimum(ends, size_now(count)) : size_now(count);
  return graph_.add(operation);
}

}  // namespace sennet::importer
