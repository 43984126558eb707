#include "graph/infer_elements.h"

#include <numeric>

#include "graph/graph.h"

// Follows the elements of small integer tensors through shape arithmetic. That is how a Reshape whose sizes come from
// Shape, Gather and Concat knows them under a dynamic batch. An element that cannot be followed is a new symbol.
namespace sennet::importer {
namespace {

/// One element, which may be unknown. Operands broadcast only from a single element.
Dim element_of(const Expr& value, int64_t index) {
  const std::vector<Dim>& elements = value.value().elements;
  if (elements.empty()) return value.graph().symbols.unknown();
  return elements[elements.size() == 1 ? 0 : index];
}

Dim integer_result(IntegerParams::Kind kind, Dim a, Dim b, Symbols& symbols) {
  // The layer wraps where a Dim saturates.
  const auto is_like_a_size = [](Dim size) { return in_range(size.factor, -kMaxSize, kMaxSize); };
  if (!is_like_a_size(a) || !is_like_a_size(b)) return symbols.unknown();
  // The layer truncates where a Dim rounds down.
  const bool divides_down = a.non_negative() && b.non_negative() && b != 0;
  switch (kind) {
    case IntegerParams::add: return a + b;
    case IntegerParams::sub: return a - b;
    case IntegerParams::mul: return a * b;
    case IntegerParams::minimum: return min(a, b);
    case IntegerParams::maximum: return max(a, b);
    case IntegerParams::div: return divides_down ? a / b : symbols.unknown();
    case IntegerParams::mod:
    case IntegerParams::remainder: return divides_down ? a - a / b * b : symbols.unknown();
    default: return symbols.unknown();
  }
}

/// 0 or 1, if it is the same for every input.
Dim comparison_result(CompareParams::Kind kind, Dim a, Dim b, Symbols& symbols) {
  const bool is_below = (b - a - 1).non_negative();
  const bool is_above = (a - b - 1).non_negative();
  if (!is_below && !is_above && a != b) return symbols.unknown();
  if (kind == CompareParams::equal) return a == b;
  return kind == CompareParams::less ? is_below : !is_above;
}

/// One element of an Integer, a Compare or a Where.
Dim combined_element(const Node& node, int64_t index) {
  Symbols& symbols = node.out().graph().symbols;
  if (node.type == LayerType::Where) {
    const Dim condition = element_of(node.in(WhereInput::kCondition), index);
    if (!condition.known()) return symbols.unknown();
    return element_of(node.in(condition == 0 ? WhereInput::kIfFalse : WhereInput::kIfTrue), index);
  }
  const Dim left = element_of(node.in(BinaryInput::kLeft), index);
  const Dim right = element_of(node.in(BinaryInput::kRight), index);
  if (node.type == LayerType::Compare) return comparison_result(node.as<CompareParams>().kind, left, right, symbols);
  return integer_result(node.as<IntegerParams>().kind, left, right, symbols);
}

std::vector<Dim> combined_elements(const Node& node) {
  const int64_t count = node.out().count().factor;
  const auto lines_up = [&](const Expr& input) { return input.count() == 1 || input.count() == count; };
  if (!std::all_of(node.inputs.begin(), node.inputs.end(), lines_up)) return {};
  std::vector<Dim> result;
  for (int64_t i = 0; i < count; ++i) result.push_back(combined_element(node, i));
  return result;
}

/// For a layer that only moves the elements of its first `data_inputs`. Bakes the same layer over the elements'
/// positions, to see where each one goes.
std::vector<Dim> moved_elements(const Node& node, size_t data_inputs) {
  Graph& graph = node.out().graph();
  Operation on_positions = node;
  std::vector<Dim> sources;
  for (size_t i = 0; i < data_inputs; ++i) {
    const Expr input = node.in(i);
    if (!input.count().known_below(kMostElements + 1)) return {};
    std::vector<int64_t> positions(input.count().factor);
    std::iota(positions.begin(), positions.end(), sources.size());
    for (int64_t k = 0; k < std::ssize(positions); ++k) sources.push_back(element_of(input, k));
    on_positions.inputs[i] = graph.constant({positions.data(), input.shape().to_shape()}, DataType::int64);
  }
  for (const Expr& setting : std::span(node.inputs).subspan(data_inputs)) {
    if (setting && !setting.is_constant()) return {};
  }

  std::vector<Dim> result;
  for (const int64_t position : graph.add(on_positions).ints().value_or(std::vector<int64_t>())) {
    result.push_back(sources[position]);
  }
  return result;
}

std::vector<Dim> measured_sizes(const Node& node) {
  const Expr measured = node.in(kOnlyInput);
  std::vector<Dim> result;
  for (const int64_t axis : listed_axes(node.as<ShapeParams>(), measured.rank())) {
    result.push_back(measured.shape()[axis]);
  }
  return result;
}

/// Sizes fit in 32 bits, so a Cast between int32 and int64 keeps them. An opaque symbol may be any number.
bool survives_cast(Dim element) {
  if (element.known()) return in_range(element.factor, INT32_MIN, INT32_MAX);
  return formula_of(element).kind != Formula::opaque;
}

std::vector<Dim> cast_elements(const Node& node) {
  const std::vector<Dim>& elements = node.in(kOnlyInput).value().elements;
  if (node.out().type() == DataType::boolean || !std::all_of(elements.begin(), elements.end(), survives_cast))
    return {};
  return elements;
}

/// Whether it is an Expand of a single 1, perhaps in another type.
bool is_all_ones(Expr x) {
  if (const Node* cast = x.made_by(LayerType::Cast)) x = cast->in(kOnlyInput);
  const Node* expansion = x.made_by(LayerType::Expand);
  return expansion && expansion->in(ExpandInput::kValues).scalar() == 1;
}

/// Only the product of all, with which exporters count a tensor's elements, and the sums that count a mask's ones.
std::vector<Dim> reduced_elements(const Node& node) {
  const Expr x = node.in(ReduceInput::kValues);
  if (node.as<ReduceParams>().kind == ReduceParams::sum && x.has_rank() && is_all_ones(x)) {
    const int64_t sums = node.out().count().factor;
    std::vector<Dim> counts(sums, x.count() / sums);
    return counts;
  }
  const std::vector<Dim>& factors = node.in(ReduceInput::kValues).value().elements;
  if (node.out().count() != 1 || node.as<ReduceParams>().kind != ReduceParams::multiply || factors.empty()) return {};
  Dim total = 1;
  for (const Dim factor : factors)
    total = integer_result(IntegerParams::mul, total, factor, node.out().graph().symbols);
  return {total};
}

bool can_carry_elements(const Expr& value) {
  const DataType type = value.type();
  const bool holds_sizes = type == DataType::int64 || type == DataType::int32 || type == DataType::boolean;
  return holds_sizes && value.has_rank() && value.shape().known() && in_range(value.count().factor, 1, kMostElements);
}

bool carries_elements(const Expr& value) { return !value.value().elements.empty(); }

}  // namespace

std::vector<Dim> infer_elements(const Node& node) {
  if (!can_carry_elements(node.out())) return {};
  if (node.type == LayerType::Shape && node.in(kOnlyInput).has_rank()) return measured_sizes(node);
  if (std::none_of(node.inputs.begin(), node.inputs.end(), carries_elements)) return {};

  switch (node.type) {
    case LayerType::Reshape: return node.in(ReshapeInput::kValues).value().elements;
    case LayerType::Cast: return cast_elements(node);
    case LayerType::Slice:
    case LayerType::Gather:
    case LayerType::Expand:
    case LayerType::Transpose:
      if (!carries_elements(node.inputs.front())) return {};
      return moved_elements(node, 1);
    case LayerType::Concat: return moved_elements(node, node.inputs.size());
    case LayerType::Integer:
      if (node.out().type() == DataType::boolean) return {};
      return combined_elements(node);
    case LayerType::Compare:
    case LayerType::Where: return combined_elements(node);
    case LayerType::Reduce: return reduced_elements(node);
    default: return {};
  }
}

}  // namespace sennet::importer
