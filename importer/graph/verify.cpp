#include "graph/verify.h"

#include <unordered_set>

#include "graph/verify_layer.h"

// One walk over the live nodes, which keeps its own record of what is computed, what is open and what is read, and
// compares that with the graph's. It never asks an Expr for its size, count or elements, since those make symbols, bake
// and spend work.
namespace sennet::importer {
namespace {

template <class... Parts>
Status broken(const char* pattern, const Parts&... parts) {
  return error(ErrorCode::invalid_model, pattern, parts...);
}

bool closes(LayerType closer, LayerType opener) {
  switch (closer) {
    case LayerType::Else: return opener == LayerType::If;
    case LayerType::EndIf: return opener == LayerType::Else;
    case LayerType::EndLoop: return opener == LayerType::Loop;
    default: return false;
  }
}

class GraphVerifier {
 public:
  explicit GraphVerifier(Graph& graph)
      : graph_(graph), home_(graph.value_count()), uses_(graph.value_count()), open_({graph.current_block()}) {}

  Status verify() {
    if (outermost()->parent) return broken("a block is still being built");
    for (const Expr& input : graph_.inputs) {
      if (!is_of_this_graph(input) || input.value().kind != Value::input) return broken("a listed input is none");
      home_[input.id()] = outermost();
    }
    for (const Node* node : graph_.unswept_nodes()) {
      if (!node->live) continue;
      if (const Status status = visit(*node); !status) {
        return broken("{} '{}': {}", layer_name(node->type), node->name, status.message());
      }
    }
    if (!openers_.empty()) return broken("the block of '{}' never closes", openers_.back()->name);
    for (const Expr& root : graph_.roots) {
      if (const Status status = read(root); !status) return broken("a root: {}", status.message());
    }
    return compare_use_counts();
  }

 private:
  const Block* outermost() const { return graph_.current_block(); }
  const Block* innermost() const { return openers_.empty() ? outermost() : openers_.back()->opened_block(); }

  bool is_of_this_graph(const Expr& value) const {
    return &value.graph() == &graph_ && value.id() < graph_.value_count() &&
           &Expr(graph_, value.id()).value() == &value.value();
  }

  Status visit(const Node& node) {
    const auto is_ours = [&](const Expr& value) { return is_of_this_graph(value); };
    if (!std::all_of(node.outputs.begin(), node.outputs.end(), is_ours)) return broken("an output has a wrong id");
    for (const Expr& input : node.inputs) {
      if (const Status status = read(input); !status) return status;
    }
    if (const Status status = verify_layer(graph_, node); !status) return status;
    if (const Status status = follow_blocks(node); !status) return status;
    return define_outputs(node);
  }

  Status read(const Expr& input) {
    if (!is_of_this_graph(input)) return broken("it reads a value with a wrong id");
    const Value& value = input.value();
    ++uses_[value.id];
    if (!input || value.kind == Value::variable) return {};
    if (value.kind == Value::constant) return value.data ? Status() : broken("constant {} has no elements", value.id);
    if (!home_[value.id]) return broken("value {} is read before anything gives it", value.id);
    if (!open_.contains(home_[value.id])) return broken("value {} is read after its block has closed", value.id);
    return {};
  }

  Status follow_blocks(const Node& node) {
    const LayerType type = node.type;
    if (type == LayerType::Else || type == LayerType::EndIf || type == LayerType::EndLoop) {
      if (openers_.empty() || !closes(type, openers_.back()->type) || node.closed_block() != innermost()) {
        return broken("it does not close the innermost block");
      }
      open_.erase(innermost());
      openers_.pop_back();
    }
    const Block* expected = node.is_stored_pack() ? outermost() : innermost();
    if (node.block != expected) return broken("it stands outside its block");
    if (type == LayerType::If || type == LayerType::Else || type == LayerType::Loop) {
      const Block* opened = node.opened_block();
      if (!opened || opened->parent != node.block) return broken("it opens no block inside its own");
      open_.insert(opened);
      openers_.push_back(&node);
    }
    return {};
  }

  Status define_outputs(const Node& node) {
    if (definition(node.type).has(kAssigns)) {
      return node.out().value().kind == Value::variable ? Status() : broken("it assigns to what is no variable");
    }
    bool is_read = false;
    for (const Expr& output : node.outputs) {
      // A pass may have replaced some of a node's outputs.
      if (output.producer() != &node) continue;
      if (home_[output.id()]) return broken("value {} is computed twice", output.id());
      // A Loop's iteration number belongs to its body.
      home_[output.id()] = node.opened_block() ? node.opened_block() : node.block;
      is_read |= output.value().uses > 0;
    }
    if (node.is_plain() && !is_read) return broken("it is live, but its outputs have no uses");
    return {};
  }

  Status compare_use_counts() const {
    for (ValueId id = kAbsent + 1; id < graph_.value_count(); ++id) {
      // For a value that has been replaced, this looks at its replacement once more.
      const Value& value = Expr(graph_, id).value();
      if (value.id >= uses_.size()) return broken("value {} has a wrong id", id);
      if (value.uses != uses_[value.id]) {
        return broken("value {} counts {} uses, but has {}", value.id, value.uses, uses_[value.id]);
      }
    }
    return {};
  }

  Graph& graph_;
  /// By value: the block in which it can be read, or null before its producer.
  std::vector<const Block*> home_;
  /// By value: its readers so far.
  std::vector<int> uses_;
  std::unordered_set<const Block*> open_;
  /// The markers that opened those, from the outside in.
  std::vector<const Node*> openers_;
};

}  // namespace

Status verify_graph(Graph& graph) { return GraphVerifier(graph).verify(); }

void assert_graph_is_sound([[maybe_unused]] Graph& graph) {
  if constexpr (SENNET_ASSERTS_ENABLED) {
    // After an error, formulas have stopped halfway.
    if (graph.failed() || graph.session.failed()) return;
    if (const Status status = verify_graph(graph); !status) {
      SENNET_REPORT_ASSERTION(status.message());
      SENNET_TRAP();
    }
  }
}

}  // namespace sennet::importer
