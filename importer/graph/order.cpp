#include "graph/graph.h"

// In a formula such as f(a) * g(b), the compiler chooses whether f or g adds its nodes first. That must not reach the
// asset, so each group of neighbors with one origin is put in an order that follows only from how they are connected.
namespace sennet::importer {
namespace {

bool keeps_its_place(const Node& node) {
  return definition(node.type).has(kControl | kAssigns) || node.type == LayerType::Append ||
         node.type == LayerType::Fail;
}

bool may_change_places(const Node& a, const Node& b) {
  return a.origin_hash == b.origin_hash && !keeps_its_place(a) && !keeps_its_place(b);
}

/// Goes through the graph from its end, and lists the nodes of a group in the order in which their readers need them.
class Ordering {
 public:
  explicit Ordering(size_t value_count) : last_need_(value_count), is_waiting_(value_count) {}

  /// Call it for each reader in turn, from the last to the first.
  void note_needs(std::span<const Expr> values) {
    for (auto value = values.rbegin(); value != values.rend(); ++value) {
      ++time_;
      last_need_[value->id()] = time_;
    }
  }

  /// Call it for each group in turn, from the last to the first.
  void arrange(std::span<Node*> group) {
    if (group.size() > 1) sort(group);
    for (auto node = group.rbegin(); node != group.rend(); ++node) note_needs((*node)->inputs);
  }

 private:
  /// A node whose producers are being listed.
  struct Visit {
    Node* node = nullptr;
    size_t next_input = 0;
  };

  /// Higher for a node that is read sooner, and 0 if nothing behind the group reads it. No two nodes share any other
  /// number.
  size_t urgency(const Node* node) const {
    size_t most = 0;
    for (const Expr& output : node->outputs) {
      if (output.producer() == node) most = std::max(most, last_need_[output.id()]);
    }
    return most;
  }

  void set_waiting(const Node* node, bool is_waiting) {
    for (const Expr& output : node->outputs) {
      if (output.producer() == node) is_waiting_[output.id()] = is_waiting;
    }
  }

  /// Starts on the value's producer, if that is in the group and has no place yet.
  void visit(const Expr& value, std::vector<Visit>& path) {
    if (!is_waiting_[value.id()]) return;
    set_waiting(value.producer(), false);
    path.push_back({.node = value.value().producer});
  }

  /// Lists a node behind all that it needs of the group, depth first, unless it has its place already.
  void place(const Node* wanted, std::vector<Node*>& sorted) {
    std::vector<Visit> path;
    for (const Expr& output : wanted->outputs) {
      if (output.producer() == wanted) visit(output, path);
    }
    while (!path.empty()) {
      Node* node = path.back().node;
      const size_t input = path.back().next_input++;
      if (input < node->inputs.size()) {
        visit(node->inputs[input], path);
      } else {
        sorted.push_back(node);
        path.pop_back();
      }
    }
  }

  /// Starts from the nodes that are read behind the group. Those lead to all the others, since all are live.
  void sort(std::span<Node*> group) {
    std::vector<std::pair<size_t, Node*>> wanted;
    for (Node* node : group) {
      set_waiting(node, true);
      if (const size_t when = urgency(node)) wanted.emplace_back(when, node);
    }
    std::sort(wanted.begin(), wanted.end(), [](const auto& a, const auto& b) { return a.first > b.first; });

    std::vector<Node*> sorted;
    for (const auto& [when, node] : wanted) place(node, sorted);
    SENNET_ASSERT(sorted.size() == group.size());
    std::copy(sorted.begin(), sorted.end(), group.begin());
  }

  /// By value: the time at which its earliest reader so far was noted.
  std::vector<size_t> last_need_;
  /// By value: whether its producer is in the group that is being sorted, and has no place yet.
  std::vector<bool> is_waiting_;
  size_t time_ = 0;
};

}  // namespace

void Graph::put_in_canonical_order() {
  Ordering ordering(values_.size());
  ordering.note_needs(roots);
  size_t end = order_.size();
  while (end > 0) {
    const Node& last = *order_[end - 1];
    size_t begin = end - 1;
    while (begin > 0 && may_change_places(*order_[begin - 1], last)) --begin;
    ordering.arrange(std::span(order_).subspan(begin, end - begin));
    end = begin;
  }
}

}  // namespace sennet::importer
