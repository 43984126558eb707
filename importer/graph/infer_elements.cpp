#include <numeric>

#include "graph/graph.h"

// Follows the elements of small integer tensors through shape arithmetic.
namespace sennet::importer {
namespace {

/// One element, which may be unknown. Operands broadcast only from a single element.
Dim element_of(const Expr& value, int64_t index) {
  const std::vector<Dim>& elements = value.value().elements;
  return elements.empty() ? value.graph().symbols.unknown() : elements[elements.size() == 1 ? 0 : index];
}

Dim integer_result(IntegerParams::Kind kind, Dim a, Dim b, Symbols& symbols) {
  const auto is_moderate = [](Dim size) { return in_range(size.factor, -kMaxSize, kMaxSize); };
  if (!is_moderate(a) || !is_moderate(b)) return symbols.unknown();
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

Dim comparison(CompareParams::Kind kind, Dim a, Dim b, Symbols& symbols) {
  const bool below = (b - a - 1).non_negative(), above = (a - b - 1).non_negative();
  if (!below && !above && a != b) return symbols.unknown();
  return kind == CompareParams::equal ? a == b : kind == CompareParams::less ? below : !above;
}

/// Bakes the same layer over the elements' positions, to see where each one goes.
std::vector<Dim> moved_elements(const Node& node, size_t data_inputs) {
  Graph& graph = node.out().graph();
  Operation on_positions = node;
  std::vector<Dim> all;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Expr input = node.in(i);
    if (i >= data_inputs) {
      if (input && !input.is_constant()) return {};
      continue;
    }
    if (!input.count().known_below(kMostElements + 1)) return {};
    std::vector<int64_t> positions(input.count().factor);
    std::iota(positions.begin(), positions.end(), all.size());
    for (size_t k = 0; k < positions.size(); ++k) all.push_back(element_of(input, static_cast<int64_t>(k)));
    on_positions.inputs[i] = graph.constant({positions.data(), input.shape().to_shape()}, DataType::int64);
  }
  std::vector<Dim> result;
  for (const int64_t position : graph.add(on_positions).ints().value_or(std::vector<int64_t>()))
    result.push_back(all[position]);
  return result;
}

}  // namespace

std::vector<Dim> infer_elements(const Node& node) {
  const Expr out = node.out();
  const bool holds_sizes =
      out.type() == DataType::int64 || out.type() == DataType::int32 || out.type() == DataType::boolean;
  if (!holds_sizes || !out.has_rank() || !out.shape().known() || !in_range(out.count().factor, 1, kMostElements))
    return {};
  const int64_t count = out.count().factor;
  Symbols& symbols = out.graph().symbols;
  std::vector<Dim> result;
  if (node.type == LayerType::Shape && node.in(0).has_rank()) {
    for (const int64_t axis : listed_axes(node.as<ShapeParams>(), node.in(0).rank()))
      result.push_back(node.in(0).shape()[axis]);
    return result;
  }
  if (std::all_of(node.inputs.begin(), node.inputs.end(), [](const Expr& e) { return e.value().elements.empty(); }))
    return {};

  const auto each = [&](auto element) {
    const bool aligned = std::all_of(node.inputs.begin(), node.inputs.end(),
                                     [&](const Expr& e) { return e.count() == 1 || e.count() == count; });
    for (int64_t i = 0; aligned && i < count; ++i) result.push_back(element(i));
    return result;
  };
  switch (node.type) {
    case LayerType::Reshape: return node.in(0).value().elements;
    case LayerType::Cast: {
      // Sizes fit in 32 bits.
      const auto survives = [](Dim e) {
        return e.known() ? in_range(e.factor, INT32_MIN, INT32_MAX) : formula_of(e).kind != Formula::opaque;
      };
      const std::vector<Dim>& elements = node.in(0).value().elements;
      return out.type() != DataType::boolean && std::all_of(elements.begin(), elements.end(), survives) ? elements
                                                                                                        : result;
    }
    case LayerType::Slice:
    case LayerType::Gather:
    case LayerType::Expand:
    case LayerType::Transpose: return node.in(0).value().elements.empty() ? result : moved_elements(node, 1);
    case LayerType::Concat: return moved_elements(node, node.inputs.size());
    case LayerType::Integer:
      if (out.type() == DataType::boolean) return {};
      return each([&](int64_t i) {
        return integer_result(node.as<IntegerParams>().kind, element_of(node.in(0), i), element_of(node.in(1), i),
                              symbols);
      });
    case LayerType::Compare:
      return each([&](int64_t i) {
        return comparison(node.as<CompareParams>().kind, element_of(node.in(0), i), element_of(node.in(1), i), symbols);
      });
    case LayerType::Where:
      return each([&](int64_t i) {
        const Dim condition = element_of(node.in(0), i);
        return condition.known() ? element_of(node.in(condition == 0 ? 2 : 1), i) : symbols.unknown();
      });
    case LayerType::Reduce: {
      if (count != 1 || node.as<ReduceParams>().kind != ReduceParams::multiply || node.in(0).value().elements.empty())
        return {};
      Dim total = 1;
      for (const Dim element : node.in(0).value().elements)
        total = integer_result(IntegerParams::mul, total, element, symbols);
      return {total};
    }
    default: return {};
  }
}

}  // namespace sennet::importer
