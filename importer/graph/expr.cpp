#include "graph/graph.h"

// The questions that an Expr answers. None fails: a size that is unknown is a new symbol, and elements that are unknown
// are an empty result.
namespace sennet::importer {
namespace {

template <class Element>
std::optional<std::vector<Element>> elements_as(const TensorView& tensor, Session& session) {
  if (!tensor || !session.has_room(tensor.shape.count() * sizeof(Element))) return std::nullopt;
  std::vector<Element> elements(static_cast<size_t>(tensor.shape.count()));
  convert(tensor.data, tensor.type, elements.data(), data_type_of<Element>(), tensor.shape.count());
  return elements;
}

}  // namespace

Expr::Expr(Graph& graph, ValueId id) {
  SENNET_ASSERT(id < graph.value_count());
  value_ = graph.values_[id].get();
}

const Value& Expr::replacement() const {
  // Each pass may add a link to the chain. Skipping them for good keeps the next look-up short.
  while (value_->replaced_by->replaced_by) value_->replaced_by = value_->replaced_by->replaced_by;
  return *value_->replaced_by;
}

Dim Expr::size(int64_t axis) const {
  if (axis < -rank() || axis >= rank()) return graph().symbols.unknown();
  return shape()[axis < 0 ? axis + rank() : axis];
}

Dim Expr::count() const { return has_rank() ? shape().product() : graph().symbols.unknown(); }

TensorView Expr::constant() const {
  graph().bake(*this);
  if (value().kind != Value::constant) return {};
  // Whoever asks reads the elements. Past the limit it still may, and the import ends after it.
  graph().session.spend(count().factor * kElementWork);
  return {value().data.get(), type(), shape().to_shape()};
}

std::optional<std::vector<int64_t>> Expr::ints() const { return elements_as<int64_t>(constant(), graph().session); }

std::optional<std::vector<double>> Expr::reals() const { return elements_as<double>(constant(), graph().session); }

std::optional<double> Expr::scalar() const {
  if (!is_constant() || count() != 1) return std::nullopt;
  const std::optional<std::vector<double>> elements = reals();
  if (!elements) return std::nullopt;
  return elements->front();
}

const Node* Expr::made_by(LayerType type) const {
  const Node* node = producer();
  return node && node->type == type ? node : nullptr;
}

const Node* Expr::sole_producer() const {
  const Node* node = producer();
  return node && value().uses <= 1 && node->block == graph().current_block() ? node : nullptr;
}

}  // namespace sennet::importer
