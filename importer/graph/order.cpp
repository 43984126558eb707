#include "graph/graph.h"

// In a formula such as f(a) * g(b), the compiler chooses whether f or g adds its nodes first. That must not reach the
// asset, so the nodes of one origin are put in an order that follows only from how they are connected.
namespace sennet::importer {
namespace {

bool keeps_its_place(const Node& node) { return definition(node.type).has(kControl | kAssigns); }

/// Goes through the graph from its end, and lists the nodes of a group in the order in which their readers need them.
class Ordering {
 public:
  explicit Ordering(size_t value_count) : last_need_(value_count), waiting_(value_count) {}

  /// Call it for each reader in turn, from the last to the first.
  void note_needs(std::span<const Expr> values) {
    for (auto value = values.rbegin(); value != values.rend(); ++value) last_need_[value->id()] = ++time_;
  }

  void arrange(std::span<Node*> group) {
    if (group.size() > 1) sort(group);
    for (auto node = group.rbegin(); node != group.rend(); ++node) note_needs((*node)->inputs);
  }

 private:
  /// 0 if nothing behind the group reads the node. No two nodes share any other number.
  size_t urgency(const Node* node) const {
    size_t most = 0;
    for (const Expr& output : node->outputs) {
      if (output.producer() == node) most = std::max(most, last_need_[output.id()]);
    }
    return most;
  }

  void mark(const Node* node, bool is_waiting) {
    for (const Expr& output : node->outputs) {
      if (output.producer() == node) waiting_[output.id()] = is_waiting;
    }
  }

  /// Depth first, from the nodes that are read behind the group. Those lead to all the others, since all are live.
  void sort(std::span<Node*> group) {
    std::vector<std::pair<size_t, Node*>> wanted;
    for (Node* node : group) {
      mark(node, true);
      if (const size_t when = urgency(node)) wanted.emplace_back(when, node);
    }
    std::sort(wanted.begin(), wanted.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<Node*> sorted;
    std::vector<std::pair<Node*, size_t>> path;
    const auto enter = [&](const Expr& value) {
      if (!waiting_[value.id()]) return;
      mark(value.producer(), false);
      path.emplace_back(value.value().producer, 0);
    };
    for (const auto& entry : wanted) {
      for (const Expr& output : entry.second->outputs) {
        if (output.producer() == entry.second) enter(output);
      }
      while (!path.empty()) {
        auto& [node, next_input] = path.back();
        if (next_input < node->inputs.size()) {
          enter(node->inputs[next_input++]);
        } else {
          sorted.push_back(node);
          path.pop_back();
        }
      }
    }
    std::copy(sorted.begin(), sorted.end(), group.begin());
  }

  /// By value.
  std::vector<size_t> last_need_;
  std::vector<bool> waiting_;
  size_t time_ = 0;
};

}  // namespace

void Graph::put_in_canonical_order() {
  Ordering ordering(values_.size());
  ordering.note_needs(roots);
  for (size_t end = order_.size(); end > 0;) {
    const Node& last = *order_[end - 1];
    const auto belongs = [&](const Node& node) {
      return node.origin_hash == last.origin_hash && !keeps_its_place(node) && !keeps_its_place(last);
    };
    size_t begin = end - 1;
    while (begin > 0 && belongs(*order_[begin - 1])) --begin;
    ordering.arrange(std::span(order_).subspan(begin, end - begin));
    end = begin;
  }
}

}  // namespace sennet::importer
