#include "passes/shared/regrouping.h"

#include "platform/assert.h"

namespace sennet::importer {
namespace {

struct Piece {
  int64_t source_axis;
  int64_t result_axis;
  Dim size;
};

/// Walks along the transposed axes and those of `shape` together, and cuts wherever an axis of either ends. The pieces
/// come in the result's order.
std::optional<std::vector<Piece>> cut_into_pieces(Expr source, const Axes& order, const Dims& shape) {
  Symbols& symbols = source.graph().symbols;
  std::vector<Piece> pieces;
  int result_axis = -1;
  Dim wanted = 1;  // What the result's axis still lacks.
  for (const int64_t source_axis : order) {
    Dim left = source.shape()[source_axis];
    while (left != 1) {
      while (wanted == 1) {
        ++result_axis;
        if (result_axis == shape.rank()) return std::nullopt;
        wanted = shape[result_axis];
      }
      const std::optional<Dim> still_left = symbols.exact_quotient(left, wanted);
      const std::optional<Dim> still_wanted = symbols.exact_quotient(wanted, left);
      if (!still_left && !still_wanted) return std::nullopt;
      pieces.push_back({.source_axis = source_axis, .result_axis = result_axis, .size = still_left ? wanted : left});
      left = still_left.value_or(1);
      wanted = still_left ? 1 : *still_wanted;
    }
  }
  if (wanted != 1 || shape.product(result_axis + 1) != 1) return std::nullopt;
  return pieces;
}

/// How many pieces lie before this one in the source. Those of one axis are in order already.
int place_in_source(const std::vector<Piece>& pieces, size_t index) {
  int place = 0;
  for (size_t other = 0; other < pieces.size(); ++other) {
    if (std::pair(pieces[other].source_axis, other) < std::pair(pieces[index].source_axis, index)) ++place;
  }
  return place;
}

}  // namespace

std::optional<Regrouping> Regrouping::of(const Node& transposition, const Dims& shape) {
  SENNET_ASSERT(transposition.type == LayerType::Transpose);
  const Expr source = transposition.in(kOnlyInput);
  if (!source.has_rank() || source.count() == 0) return std::nullopt;
  const std::optional<std::vector<Piece>> pieces = cut_into_pieces(source, transposition.params, shape);
  if (!pieces || pieces->size() > kMaxRank) return std::nullopt;

  Regrouping result(source, shape);
  for (size_t count = 0; count < pieces->size(); ++count) result.pieces_.push_back(1);
  for (size_t index = 0; index < pieces->size(); ++index) {
    const Piece& piece = (*pieces)[index];
    const int place = place_in_source(*pieces, index);
    result.groups_[piece.result_axis].push_back(place);
    result.pieces_[place] = piece.size;
  }
  return result;
}

Axes Regrouping::pieces_in(const Axes& axes) const {
  Axes places;
  for (const int64_t axis : axes) places.insert(places.end(), groups_[axis].begin(), groups_[axis].end());
  return places;
}

Axes Regrouping::natural_order() const {
  // By each axis's earliest piece. Axes of size 1 come first, and keep their order.
  const auto key = [&](int64_t axis) {
    const Axes& group = groups_[axis];
    return std::pair(group.empty() ? -1 : *std::min_element(group.begin(), group.end()), axis);
  };
  Axes axes = identity_permutation(shape_.rank());
  std::sort(axes.begin(), axes.end(), [&](int64_t a, int64_t b) { return key(a) < key(b); });
  return axes;
}

bool Regrouping::is_view(const Axes& axes) const {
  const Axes places = pieces_in(axes);
  return std::is_sorted(places.begin(), places.end());
}

Expr Regrouping::build(const Axes& axes) const {
  SENNET_ASSERT(std::ssize(axes) == shape_.rank());
  Dims shape;
  for (const int64_t axis : axes) shape.push_back(shape_[axis]);
  if (is_view(axes)) return try_reshape(source_, shape);
  const Expr cut = try_reshape(source_, pieces_);
  if (!cut) return cut;
  return try_reshape(transpose(cut, pieces_in(axes)), shape);
}

}  // namespace sennet::importer
