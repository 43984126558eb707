#include "graph/graph.h"

namespace sennet::importer {
namespace {

template <class T>
std::optional<std::vector<T>> elements_as(const TensorView& tensor, Session& session) {
  if (!tensor || !session.has_room(tensor.shape.count() * sizeof(T))) return std::nullopt;
  std::vector<T> elements(static_cast<size_t>(tensor.shape.count()));
  convert(tensor.data, tensor.type, elements.data(), data_type_of<T>(), tensor.shape.count());
  return elements;
}

}  // namespace

Expr::Expr(Graph& graph, ValueId id) : graph_(&graph), value_(graph.values_[id].get()) {}

const Value& Expr::replacement() const {
  while (value_->replaced_by->replaced_by) value_->replaced_by = value_->replaced_by->replaced_by;
  return *value_->replaced_by;
}

Dim Expr::size(int64_t axis) const {
  return axis >= -rank() && axis < rank() ? shape()[axis < 0 ? axis + rank() : axis] : graph_->symbols.unknown();
}

Dim Expr::count() const { return has_rank() ? shape().product() : graph_->symbols.unknown(); }

TensorView Expr::constant() const {
  graph_->bake(*this);
  if (value().kind != Value::constant) return {};
  // Whoever asks reads the elements. Past the limit it still may, and the import ends after it.
  graph_->session.spend(count().factor * kElementWork);
  return {value().data.get(), type(), shape().to_shape()};
}

std::optional<std::vector<int64_t>> Expr::ints() const { return elements_as<int64_t>(constant(), graph_->session); }

std::optional<std::vector<double>> Expr::reals() const { return elements_as<double>(constant(), graph_->session); }

std::optional<double> Expr::scalar() const {
  const auto elements = is_constant() && count() == 1 ? reals() : std::nullopt;
  return elements ? std::optional(elements->front()) : std::nullopt;
}

const Node* Expr::made_by(LayerType type) const {
  return producer() && producer()->type == type ? producer() : nullptr;
}

const Node* Expr::sole_producer() const {
  return producer() && value().uses <= 1 && producer()->block == graph_->current_block() ? producer() : nullptr;
}

}  // namespace sennet::importer
