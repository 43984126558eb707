#include "graph/graph.h"

// Use counts. Only live nodes count, so a rule may build alternatives and leave them unused.
namespace sennet::importer {

void Graph::count_uses(Expr value, int change) {
  const bool gains = change > 0;
  std::vector<Node*> pending;
  const auto count = [&](Expr used, int by) {
    Value& v = at(used);
    const bool was_used = std::exchange(v.uses, v.uses + by) > 0;
    if (!used || was_used == (v.uses > 0)) return;
    if (v.producer) pending.push_back(v.producer);
    if (gains) pending.insert(pending.end(), v.writers.begin(), v.writers.end());
  };
  count(value, change);
  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    const auto is_read = [](const Expr& output) { return output.value().uses > 0; };
    const bool stays = definition(node.type).has(kControl) ||
                       std::any_of(node.outputs.begin(), node.outputs.end(),
                                   [&](const Expr& e) { return e.producer() == &node && is_read(e); });
    if (node.live == gains || (!gains && stays)) continue;
    node.live = gains;
    if (!gains) dead_.push_back(&node);
    for (const Expr& input : node.inputs) count(input, gains ? 1 : -1);
    // A branch or a loop stays or goes as a whole.
    for (const Block* block : {node.block, node.partners[0], node.partners[1]}) {
      if (gains && block) pending.insert(pending.end(), block->markers.begin(), block->markers.end());
    }
  }
}

void Graph::replace(Expr old, Expr replacement) {
  if (!replacement || old == replacement) return;
  Value &before = at(old), &after = at(replacement);
  if (after.elements.empty()) after.elements = before.elements;
  if (const int uses = before.uses; uses > 0) {
    count_uses(replacement, uses);
    count_uses(old, -uses);
  }
  before.replaced_by = &after;
  is_swept_ = false;
}

const std::vector<Node*>& Graph::sweep() {
  if (std::exchange(is_swept_, true)) return order_;
  for (const auto& value : values_) value->uses = 0;
  for (Node* node : order_) node->live = false;
  for (const Expr& root : roots) count_uses(root, 1);
  std::erase_if(order_, [](const Node* node) { return !node->live; });
  put_in_canonical_order();
  forget_reusable();
  for (const auto& value : values_) {
    if (value->uses == 0) value->data.reset();
  }
  return order_;
}

void Graph::name_after_the_dead(size_t first_new) {
  constexpr size_t kLongestName = 200;
  const auto does_work = [](const Node* node) {
    return node->type != LayerType::Transpose && node->type != LayerType::Reshape && node->type != LayerType::Pack;
  };
  std::string name;
  for (auto node = dead_.rbegin(); node != dead_.rend() && name.size() < kLongestName; ++node) {
    if (does_work(*node) && (", " + name + ", ").find(", " + (*node)->name + ", ") == std::string::npos)
      name += (name.empty() ? "" : ", ") + (*node)->name;
  }
  for (size_t i = first_new; i < order_.size() && !name.empty(); ++i) {
    if (does_work(order_[i])) order_[i]->name = name;
  }
}

}  // namespace sennet::importer
