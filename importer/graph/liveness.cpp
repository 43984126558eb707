#include "graph/graph.h"

// Use counts. Only live nodes count, so a rule may build alternatives and leave them unused. A value's first use brings
// its producer to life, and the loss of its last one ends it, and either spreads to that node's inputs. Markers and the
// writers of variables only come to life this way: it takes a sweep, which counts from nothing, to end them.
namespace sennet::importer {
namespace {

/// Changes one count, and lists the nodes whose liveness that may change.
void change_count(Value& value, int change, std::vector<Node*>& pending) {
  const bool was_used = value.uses > 0;
  value.uses += change;
  SENNET_ASSERT(value.uses >= 0);
  if (value.id == kAbsent || was_used == (value.uses > 0)) return;
  if (value.producer) pending.push_back(value.producer);
  if (change > 0) pending.insert(pending.end(), value.writers.begin(), value.writers.end());
}

bool is_still_needed(const Node& node) {
  const auto is_read = [&](const Expr& output) { return output.producer() == &node && output.value().uses > 0; };
  return definition(node.type).has(kControl) || std::any_of(node.outputs.begin(), node.outputs.end(), is_read);
}

/// A branch or a loop stays or goes as a whole.
void list_markers_around(const Node& node, std::vector<Node*>& pending) {
  for (const Block* block : {node.block, node.closed_block(), node.opened_block()}) {
    if (block) pending.insert(pending.end(), block->markers.begin(), block->markers.end());
  }
}

size_t count_known(std::span<const Dim> sizes) {
  return std::count_if(sizes.begin(), sizes.end(), [](Dim size) { return size.known(); });
}

/// Whether a shape rule can learn a number from `after` that it could not from `before`.
bool tells_more(const Value& after, const Value& before) {
  if (after.has_rank && !before.has_rank) return true;
  if (after.kind == Value::constant && before.kind != Value::constant && before.unbaked_bytes == 0) return true;
  for (int axis = 0; axis < std::min(after.shape.rank(), before.shape.rank()); ++axis) {
    if (after.shape[axis].known() && !before.shape[axis].known()) return true;
  }
  return before.unbaked_bytes == 0 && count_known(after.elements) > count_known(before.elements);
}

}  // namespace

void Graph::count_uses(Expr value, int change) {
  const bool gains = change > 0;
  // Without recursion, since a chain of nodes may be as long as the model.
  std::vector<Node*> pending;
  change_count(at(value), change, pending);
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (node.live == gains || (!gains && is_still_needed(node))) continue;
    node.live = gains;
    for (const Expr& input : node.inputs) change_count(at(input), gains ? 1 : -1, pending);
    if (gains) {
      list_markers_around(node, pending);
    } else {
      dead_.push_back(&node);
    }
  }
}

void Graph::replace(Expr old, Expr replacement) {
  if (!replacement || old == replacement) return;
  Value& before = at(old);
  Value& after = at(replacement);
  after.is_refined |= before.is_refined || tells_more(after, before);
  // The replacement's own readers have not seen the elements that it inherits.
  after.is_refined |= after.elements.empty() && count_known(before.elements) > 0;
  if (after.elements.empty()) after.elements = before.elements;

  // The gain comes first, so that nodes which both need never die in between.
  if (const int uses = before.uses; uses > 0) {
    count_uses(replacement, uses);
    count_uses(old, -uses);
  }
  before.replaced_by = &after;
  is_swept_ = false;
}

const std::vector<Node*>& Graph::sweep() {
  if (is_swept_) return order_;
  is_swept_ = true;

  for (const std::unique_ptr<Value>& value : values_) value->uses = 0;
  for (Node* node : order_) node->live = false;
  for (const Expr& root : roots) count_uses(root, 1);

  std::erase_if(order_, [](const Node* node) { return !node->live; });
  put_in_canonical_order();
  forget_reusable();
  for (const std::unique_ptr<Value>& value : values_) {
    if (value->uses == 0) value->data.reset();
  }
  return order_;
}

}  // namespace sennet::importer
