#include "passes/shared/weights.h"
#include "passes/store/store.h"

// A weight that several nodes read belongs in the asset once, also where each wants it in another form. None of these
// passes changes a bit of a result.
namespace sennet::importer {
namespace {

/// A second copy of fewer weights (16 KB) costs less than the layers that would avoid it.
constexpr int64_t kFewestSharedWeights = 4096;
/// Second copies may add one part in this many to a model's weights, since packing in the run takes time.
constexpr int64_t kWeightsPerCopiedWeight = 10;

bool is_large_constant(const Expr& value) {
  return value.value().kind == Value::constant && value.type() == DataType::float32 &&
         value.count().factor >= kFewestSharedWeights;
}

/// The Pack of a Dense whose weights are a large constant, as it stands in the file. Else null.
const Node* unscaled_pack_of(const Node& layer) {
  if (layer.type != LayerType::Dense || !has_panels(layer)) return nullptr;
  const Node* pack = layer.in(ProductInput::kWeights).made_by(LayerType::Pack);
  return pack && is_large_constant(pack->in(PackInput::kWeights)) && !pack->in(PackInput::kScale) ? pack : nullptr;
}

uint32_t bits_at(const Expr& constant, int64_t index) {
  uint32_t bits = 0;
  std::memcpy(&bits, constant.value().data.get() + index * sizeof bits, sizeof bits);
  return bits;
}

/// Finds the constant matrices that are each other's transposes.
class TransposedTwins {
 public:
  explicit TransposedTwins(Graph& graph) : graph_(graph) {
    // A matrix that is read as it stands must be stored anyhow, so it comes first.
    for (const bool is_packed : {false, true}) {
      for (const Node* node : graph.sweep()) {
        if ((node->type == LayerType::Pack) != is_packed) continue;
        for (const Expr& input : node->inputs) add(input);
      }
    }
  }

  /// The matrix to store in place of this one, or absent.
  Expr twin_of(const Expr& matrix) const {
    const auto found = twins_.find(matrix.id());
    return found == twins_.end() ? graph_.absent() : found->second;
  }

 private:
  /// More matrices share an outline only by design, and comparing each with each would take quadratic time.
  static constexpr int kMostAlike = 4;

  /// Rows, columns, and the diagonal's hash and the last element, which a transposition leaves in place.
  using Outline = std::array<int64_t, 4>;

  void add(const Expr& matrix) {
    if (!is_large_constant(matrix) || matrix.rank() != 2 || twins_.contains(matrix.id())) return;
    const int64_t rows = matrix.size(0).factor;
    const int64_t columns = matrix.size(1).factor;
    uint32_t diagonal = 0;
    for (int64_t place = 0; place < std::min(rows, columns); ++place) {
      diagonal = diagonal * 31 + bits_at(matrix, place * columns + place);
    }
    const uint32_t last = bits_at(matrix, rows * columns - 1);
    Expr twin = graph_.absent();
    const auto [begin, end] = kept_.equal_range({columns, rows, diagonal, last});
    int alike = 0;
    for (auto candidate = begin; candidate != end && !twin && alike < kMostAlike; ++candidate, ++alike) {
      if (is_transpose_of(matrix, candidate->second)) twin = candidate->second;
    }
    twins_.emplace(matrix.id(), twin);
    if (!twin) kept_.emplace(Outline{rows, columns, diagonal, last}, matrix);
  }

  bool is_transpose_of(const Expr& matrix, const Expr& other) const {
    const int64_t rows = matrix.size(0).factor;
    const int64_t columns = matrix.size(1).factor;
    for (int64_t row = 0; row < rows; ++row) {
      if (!graph_.session.spend(columns * kElementWork)) return false;
      for (int64_t column = 0; column < columns; ++column) {
        if (bits_at(matrix, row * columns + column) != bits_at(other, column * rows + row)) return false;
      }
    }
    return true;
  }

  Graph& graph_;
  std::multimap<Outline, Expr> kept_;
  std::map<ValueId, Expr> twins_;
};

/// The constants that the asset would hold in several forms, but for those whose copies fit the allowance.
std::vector<bool> find_weights_with_copies(Graph& graph) {
  struct Forms {
    int packed = 0;
    bool is_read_as_it_stands = false;
  };
  const std::vector<Node*>& nodes = graph.sweep();
  std::vector<Forms> forms(graph.value_count());
  std::vector<bool> is_listed(graph.value_count());
  std::vector<Expr> constants;
  int64_t total_weights = 0;
  for (const Node* node : nodes) {
    for (const Expr& input : node->inputs) {
      if (!is_large_constant(input)) continue;
      if (!is_listed[input.id()]) {
        is_listed[input.id()] = true;
        constants.push_back(input);
        total_weights += input.count().factor;
      }
      if (node->type != LayerType::Pack) {
        forms[input.id()].is_read_as_it_stands = true;
      } else if (node->as<PackParams>().layout == WeightLayout::panels) {
        ++forms[input.id()].packed;
      }
    }
  }

  // The first constants in the graph get their copies, for as long as the allowance lasts.
  int64_t allowance = total_weights / kWeightsPerCopiedWeight;
  std::vector<bool> has_copies(graph.value_count());
  for (const Expr& constant : constants) {
    const int copies = forms[constant.id()].packed + forms[constant.id()].is_read_as_it_stands - 1;
    if (copies <= 0) continue;
    const int64_t copied_weights = capped_product({copies, constant.count().factor});
    if (copied_weights <= allowance) {
      allowance -= copied_weights;
    } else {
      has_copies[constant.id()] = true;
    }
  }
  return has_copies;
}

}  // namespace

int merge_transposed_weights(Graph& graph) {
  const TransposedTwins twins(graph);
  return graph.rewrite([&](const Node& node) {
    const Node* pack = unscaled_pack_of(node);
    if (!pack) return graph.absent();
    const Expr twin = twins.twin_of(pack->in(PackInput::kWeights));
    if (!twin) return graph.absent();
    auto params = pack->as<PackParams>();
    params.inputs_first = !params.inputs_first;
    return with_input(node, ProductInput::kWeights, graph.add({LayerType::Pack, {twin}, numbers(params)}));
  });
}

int tie_embeddings(Graph& graph) {
  // The tables that a Dense reads with one output for each row.
  std::map<ValueId, std::vector<int64_t>> pack_params;
  for (const Node* node : graph.sweep()) {
    const Node* pack = unscaled_pack_of(*node);
    if (!pack || pack->as<PackParams>().inputs_first) continue;
    const Expr matrix = pack->in(PackInput::kWeights);
    if (matrix.rank() == 2) pack_params.emplace(matrix.id(), pack->params);
  }
  std::map<ValueId, Expr> looked_up;
  return graph.rewrite([&](const Node& node) {
    if (node.is_stored_pack()) {
      // The Dense's own Pack comes behind the look-up's, and gives way to it.
      const auto earlier = looked_up.find(node.in(PackInput::kWeights).id());
      if (earlier == looked_up.end()) return graph.absent();
      const Node* pack = earlier->second.made_by(LayerType::Pack);
      return pack && pack->params == node.params && !node.in(PackInput::kScale) ? earlier->second : graph.absent();
    }
    if (node.type != LayerType::Gather || node.in(GatherInput::kIndices).is_constant()) return graph.absent();
    const Expr table = node.in(GatherInput::kValues);
    const auto found = pack_params.find(table.id());
    if (found == pack_params.end() || Prepare::wrapped(node.as<AxisParams>().axis, 2) != 0) return graph.absent();
    const Expr packed = graph.add({LayerType::Pack, {table}, found->second});
    looked_up.emplace(table.id(), packed);
    return graph.add({LayerType::GatherPacked,
                      {packed, node.in(GatherInput::kIndices)},
                      numbers(GatherPackedParams{table.size(0).factor})});
  });
}

int pack_in_the_run(Graph& graph) {
  const std::vector<bool> has_copies = find_weights_with_copies(graph);
  // One Pack serves all readers in a block. That of another block may not have run.
  std::map<std::pair<ValueId, const Block*>, Expr> packed_in_block;
  return graph.rewrite([&](const Node& node) {
    const bool is_look_up = node.type == LayerType::GatherPacked;
    if (!is_look_up && !has_panels(node)) return graph.absent();
    const size_t input = is_look_up ? size_t{GatherInput::kValues} : kPanelsInput;
    const Node* pack = node.in(input).made_by(LayerType::Pack);
    if (!pack || !pack->out().is_constant() || !has_copies[pack->in(PackInput::kWeights).id()]) return graph.absent();
    const auto [entry, is_new] = packed_in_block.try_emplace({pack->out().id(), node.block}, graph.absent());
    if (is_new) entry->second = graph.add_unbaked(*pack);
    return with_input(node, input, entry->second);
  });
}

}  // namespace sennet::importer
