#include "passes/shared/weights.h"
#include "passes/store/store.h"

// The graph computes in float32, so a float16 file's weights have been widened. This narrows those that no rewrite has
// changed. The run widens them exactly, so no bit of a result changes.
namespace sennet::importer {
namespace {

/// Fewer save less than a layer's record takes.
constexpr int64_t kFewestHalvedWeights = 128;
/// Fewer (8 KB saved) are not worth a Cast in each run.
constexpr int64_t kFewestWeightsForACast = 4096;

class Float16Keeper {
 public:
  explicit Float16Keeper(Graph& graph) : graph_(graph) {}

  Expr rewrite(const Node& node) {
    if (node.type == LayerType::Pack || node.outputs.empty() || node.out().is_constant()) return graph_.absent();
    if (has_panels(node)) {
      // The kernels widen panels as they read them.
      return with_input(node, kPanelsInput, narrowed(node.in(kPanelsInput), kFewestHalvedWeights));
    }
    if (node.type == LayerType::Gather || node.type == LayerType::GatherPacked || node.type == LayerType::Slice) {
      // Only what is taken needs widening.
      static_assert(size_t{GatherInput::kValues} == size_t{SliceInput::kValues});
      const Expr table = narrowed(node.in(GatherInput::kValues), kFewestHalvedWeights);
      return cast(with_input(node, GatherInput::kValues, table), DataType::float32);
    }
    // Any other layer needs a Cast in front of it.
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      if (definition(node.type).reads_value(input)) continue;
      if (const Expr half = narrowed(node.in(input), kFewestWeightsForACast)) {
        return with_input(node, input, widened_in_the_run(half, node.block));
      }
    }
    return graph_.absent();
  }

 private:
  /// As float16, or absent if it has fewer elements than that or must stay float32.
  Expr narrowed(const Expr& weights, int64_t fewest) {
    if (!weights.is_constant() || weights.type() != DataType::float32 || weights.count().factor < fewest) {
      return graph_.absent();
    }
    const auto [entry, is_new] = narrowed_.try_emplace(weights.id(), graph_.absent());
    if (!is_new) return entry->second;
    if (const Node* pack = weights.made_by(LayerType::Pack)) {
      entry->second = packed_as_float16(*pack);
    } else if (weights.value().kind == Value::constant && came_from_float16(weights)) {
      entry->second = graph_.constant(weights.constant(), DataType::float16);
    }
    return entry->second;
  }

  Expr packed_as_float16(const Node& pack) {
    const bool is_changed = pack.in(PackInput::kScale) || winograd_shape(pack.as<PackParams>().layout).m != 0;
    if (is_changed || !came_from_float16(pack.in(PackInput::kWeights))) return graph_.absent();
    // Baking would keep the float32 panels of all layers until the pass ends.
    const Shape shape = pack.out().shape().to_shape();
    const std::shared_ptr<std::byte> panels = graph_.session.allocate(byte_size(DataType::float32, shape.count()));
    if (!panels) return graph_.absent();
    graph_.evaluate_into(pack, panels.get());
    return graph_.constant({panels.get(), DataType::float32, shape}, DataType::float16);
  }

  /// One Cast serves all readers in a block. That of another block may not have run.
  Expr widened_in_the_run(const Expr& half, const Block* block) {
    const auto [entry, is_new] = widened_.try_emplace({half.id(), block}, graph_.absent());
    if (is_new) {
      entry->second = graph_.add_unbaked({LayerType::Cast, {half}, {static_cast<int64_t>(DataType::float32)}});
    }
    return entry->second;
  }

  Graph& graph_;
  std::map<ValueId, Expr> narrowed_;
  std::map<std::pair<ValueId, const Block*>, Expr> widened_;
};

}  // namespace

int keep_float16(Graph& graph) {
  if (!graph.has_float16_constants) return 0;
  Float16Keeper keeper(graph);
  return graph.rewrite([&](const Node& node) { return keeper.rewrite(node); });
}

}  // namespace sennet::importer
