#include "graph/graph.h"
#include "graph/simplify.h"
#include "graph/verify.h"

// The walk that every pass is. It builds the list of nodes anew, one old node at a time, so what a rule adds lands in
// front of the node that it looks at, and in that node's block.
namespace sennet::importer {
namespace {

/// Characters after which a fused layer's name takes no further names. It is for people, in errors and profiles.
constexpr size_t kLongestName = 200;

/// False for what only rearranges: names would fill up with those, and say less.
bool does_work(const Node& node) {
  return node.type != LayerType::Transpose && node.type != LayerType::Reshape && node.type != LayerType::Pack;
}

}  // namespace

bool lists_name(const std::string& names, const std::string& name) {
  return (", " + names + ", ").find(", " + name + ", ") != std::string::npos;
}

int Graph::rewrite(const std::function<Expr(const Node&)>& rule) {
  sweep();
  const std::vector<Node*> old_order = std::exchange(order_, {});
  forget_reusable();

  int replaced = 0;
  for (Node* node : old_order) {
    block_ = node->block;
    origin = node->name;
    if (node->is_plain() && node->live && !failed() && rewrite_node(*node, rule)) {
      ++replaced;
      continue;
    }
    order_.push_back(node);
    if (Block* closed = node->closed_block()) closed->is_open = false;
    if (Block* opened = node->opened_block()) opened->is_open = true;
  }
  block_ = outermost_block();
  // Most passes change nothing in most graphs, and verifying those again would take half of a fuzzer's time.
  if (!is_swept_) assert_graph_is_sound(*this);
  return replaced;
}

bool Graph::rewrite_node(Node& node, const std::function<Expr(const Node&)>& rule) {
  const size_t first_new = order_.size();

  // Point the inputs straight at their replacements, so that the next pass can tell new ones from these.
  bool has_new_inputs = false;
  for (Expr& input : node.inputs) {
    has_new_inputs |= input.value_->replaced_by != nullptr;
    input.value_ = &at(input);
  }

  Expr better = rule(node);
  if (!better && has_new_inputs && simplifies && node.outputs.size() == 1) {
    // What was replaced before may have made this one simple, or a repeat.
    const Node* equal = find_equal(node);
    better = equal ? equal->out() : simplify(node);
  }
  if (!better || better == node.out()) return false;

  dead_.clear();
  replace(node.out(), better);
  name_after_the_dead(first_new);
  return true;
}

/// Gives the nodes from `first_new` on the names of all that they have made unnecessary.
void Graph::name_after_the_dead(size_t first_new) {
  // Readers die before their producers, so backwards is the order in which they ran.
  std::string names;
  for (auto dead = dead_.rbegin(); dead != dead_.rend() && names.size() < kLongestName; ++dead) {
    const Node& node = **dead;
    if (!does_work(node) || lists_name(names, node.name)) continue;
    if (!names.empty()) names += ", ";
    names += node.name;
  }
  if (names.empty()) return;
  for (Node* node : std::span(order_).subspan(first_new)) {
    if (does_work(*node)) node->name = names;
  }
}

}  // namespace sennet::importer
