#include "boundary/at_capacity.h"

#include <numeric>

// Sizes in their three forms: as the model has them, as their room, and as a number that a run computes.
namespace sennet::importer {
namespace {

/// Steps that a search goes back through, so that no model makes each search long.
constexpr int kMostPositionSteps = 6;

bool is_all(Expr x, Dim number) {
  const std::vector<Dim>& known = x.value().elements;
  return !known.empty() && std::ranges::count(known, number) == std::ssize(known);
}

bool counts_from(Expr x, Dim start) {
  const Node* range = x.made_by(LayerType::Range);
  return range && is_all(range->in(RangeInput::kStart), start) && is_all(range->in(RangeInput::kStep), 1) &&
         x.size(0) == x.graph().symbols.added();
}

/// Whether it holds the position of each new token.
bool holds_positions(Expr x) {
  const Dim past = x.graph().symbols.past();
  for (int steps = 0; steps < kMostPositionSteps && x.producer(); ++steps) {
    const Node& node = *x.producer();
    if (node.type == LayerType::Integer && node.as<IntegerParams>().kind == IntegerParams::add) {
      const Expr left = node.in(BinaryInput::kLeft);
      const Expr right = node.in(BinaryInput::kRight);
      return (is_all(left, past) && counts_from(right, 0)) || (is_all(right, past) && counts_from(left, 0));
    }
    const bool repeats = node.type == LayerType::Pad && node.as<PadParams>().mode == PadMode::wrap;
    if (node.type != LayerType::Reshape && node.type != LayerType::Expand && !repeats) break;
    x = node.inputs.front();
  }
  return counts_from(x, past) || is_all(x, past);
}

}  // namespace

Expr AtCapacity::now(Expr old) const {
  const auto found = values_.find(old.id());
  return found == values_.end() ? old : found->second;
}

bool AtCapacity::has_new_inputs(const Node& old) const {
  return std::ranges::any_of(old.inputs, [&](Expr input) { return values_.contains(input.id()); });
}

bool AtCapacity::grows(Expr old) const {
  return std::ranges::any_of(old.shape(), [&](Dim size) { return grows(size); });
}

bool AtCapacity::is_linear(Dim size) const {
  const Dim rest = size - symbols_.past() * symbols_.slope(size);
  return rest.known() || (!grows(rest) && formula_of(rest).from_inputs);
}

bool AtCapacity::has_rooms(Expr old) const {
  const auto has_room = [&](Dim size) { return !grows(size) || (is_linear(size) && symbols_.slope(size) > 0); };
  return old.has_rank() && std::ranges::all_of(old.shape(), has_room);
}

bool AtCapacity::lines_up(const Dims& input, const Dims& result) const {
  if (input.rank() > result.rank()) return false;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Dim whole = result[result.rank() - input.rank() + axis];
    if ((grows(input[axis]) || grows(whole)) && input[axis] != whole && input[axis] != 1) return false;
  }
  return true;
}

Dim AtCapacity::room(Dim size) const {
  if (!grows(size)) return size;
  return size + (capacity_ - symbols_.added() - symbols_.past()) * symbols_.slope(size);
}

Dims AtCapacity::rooms(const Dims& shape) const {
  Dims result;
  for (const Dim size : shape) result.push_back(room(size));
  return result;
}

Expr AtCapacity::room_size(Dim size) const {
  const Expr listed = is_linear(size) ? sizes_from_inputs(graph_, {room(size)}) : graph_.absent();
  return listed ? squeeze(listed, {0}) : listed;
}

Expr AtCapacity::size_now(Dim size) const {
  const int64_t slope = symbols_.slope(size);
  const Dim rest = size - symbols_.past() * slope;
  const Expr fixed = grows(rest) ? graph_.absent() : room_size(rest);
  if (slope == 0 || !fixed) return fixed;
  const Expr grown = slope == 1 ? length_ : length_ * graph_.scalar_int(slope);
  return rest == 0 ? grown : grown + fixed;
}

Expr AtCapacity::filled(Expr old, double number) const {
  Expr result = now(old);
  for (int axis = 0; axis < old.rank(); ++axis) {
    const Dim size = old.shape()[axis];
    if (!grows(size)) continue;
    Axes behind(old.rank() - 1 - axis);
    std::iota(behind.begin(), behind.end(), 1);
    result = where(unsqueeze(less(iota(room_size(size)), size_now(size)), behind), result, like(result, number));
  }
  return result;
}

Expr AtCapacity::wrapped_in_room(Expr indices, const Dims& sizes) const {
  if (std::ranges::none_of(sizes, [&](Dim size) { return grows(size); })) return indices;
  std::vector<Entry> unused;
  for (const Dim size : sizes) unused.push_back(grows(size) ? Entry(room_size(size) - size_now(size)) : Entry(0));
  const Expr gaps = sizes.rank() == 1 ? squeeze(list(graph_, unused), {0}) : list(graph_, unused);
  return where(less(indices, like(indices, 0)), indices - gaps, indices);
}

Operation AtCapacity::with_new_inputs(const Node& old) const {
  Operation operation = old;
  for (Expr& input : operation.inputs) input = now(input);
  return operation;
}

/// Arithmetic on shapes is built from its results, so that a size from which the length cancels stays known to prepare.
Expr AtCapacity::listed_sizes(const Node& old) const {
  const Expr out = old.out();
  if (out.value().elements.empty() || old.outputs.size() != 1) return graph_.absent();
  std::vector<Entry> entries;
  for (const Dim element : out.value().elements) {
    const Expr number = size_now(element);
    if (!number) return number;
    entries.emplace_back(number);
  }
  return cast(try_reshape(list(graph_, entries), out.shape()), out.type());
}

/// A longer state would only end in an index that is out of range.
void AtCapacity::note_position_table(const Node& gather) const {
  const Dim rows = gather.in(GatherInput::kValues).size(gather.as<AxisParams>().axis);
  if (rows.known() && rows.factor > 0 && holds_positions(gather.in(GatherInput::kIndices))) {
    symbols_.limit_length(rows.factor);
  }
}

bool AtCapacity::convert(const Node& old) {
  if (const Expr sizes = listed_sizes(old)) {
    set(old.out(), sizes);
    return true;
  }
  if (old.type == LayerType::Gather) note_position_table(old);
  const auto is_growing = [&](Expr value) { return grows(value); };
  const bool is_fixed = std::ranges::none_of(old.inputs, is_growing) && std::ranges::none_of(old.outputs, is_growing);
  const auto is_known = [&](Expr value) { return !value || has_rooms(value); };
  const bool has_rule = old.outputs.size() == 1 && std::ranges::all_of(old.inputs, is_known) && is_known(old.out());

  // These start where the length says, which would make their shapes depend on data.
  const bool has_bounds = old.type == LayerType::Range || old.type == LayerType::Slice;
  if (const Expr result = has_rule && (!is_fixed || has_bounds) ? by_rule(old) : graph_.absent()) {
    set(old.out(), result);
    return true;
  }
  if (!is_fixed) return false;
  const std::vector<Expr> results = graph_.add(with_new_inputs(old), static_cast<int>(old.outputs.size()));
  for (size_t i = 0; i < results.size(); ++i) {
    // A pass may have replaced some of a node's outputs.
    if (old.out(i).producer() == &old) set(old.out(i), results[i]);
  }
  return true;
}

}  // namespace sennet::importer
