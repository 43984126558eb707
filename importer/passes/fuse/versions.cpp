#include "passes/fuse/versions.h"

// The versions are found backwards from the end of the loop's body. A walk forwards then follows which values the
// shared variable would hold at each node, along both sides of each branch.
namespace sennet::importer {
namespace {

/// What looking at one node or value takes of max_bake_work. A model can carry many tensors through one long loop.
constexpr int64_t kVersionWork = 256;

using ValueSet = std::unordered_set<ValueId>;

bool lies_in(const Node& node, const Block* block) {
  const Block* around = node.block;
  while (around && around != block) around = around->parent;
  return around != nullptr;
}

/// ScatterElements is a Reshape of Scatters of a Reshape. Lists those nodes, and returns the tensor before them all.
Expr trace_flat_updates(const Node& view, Versions& versions) {
  Expr value = view.in(ReshapeInput::kValues);
  while (const Node* scatter = value.made_by(LayerType::Scatter)) {
    if (value.value().uses != 1 || scatter->as<ScatterParams>().axis != value.rank()) break;
    versions.updates.insert(scatter);
    versions.flat_updates.insert(scatter);
    value = scatter->in(ScatterInput::kValues);
  }
  const Node* flattening = value.made_by(LayerType::Reshape);
  if (!flattening) return value.graph().absent();
  const Expr before = flattening->in(ReshapeInput::kValues);
  const bool keeps_shape = before.has_rank() && view.out().has_rank() && before.shape() == view.out().shape();
  versions.copies.insert(&view);
  return keeps_shape ? before : value.graph().absent();
}

/// Lists what makes this version, and the versions that it is made of. False if it is anything else.
bool trace_version(Expr value, const Block* loop, Versions& versions, std::vector<Expr>& sources) {
  if (value.value().kind == Value::variable) {
    for (const Node* writer : value.value().writers) {
      if (writer->type != LayerType::Assign || !lies_in(*writer, loop)) return false;
      versions.copies.insert(writer);
      sources.push_back(writer->in(kOnlyInput));
    }
    return true;
  }
  const Node* node = value.producer();
  if (!node || !lies_in(*node, loop)) return false;
  if (node->type == LayerType::Reshape) {
    sources.push_back(trace_flat_updates(*node, versions));
    return true;
  }
  const bool appends = node->type == LayerType::Concat && value.rank() > 0 &&
                       !versions.values.front().size(0).known() &&
                       Prepare::wrapped(node->as<AxisParams>().axis, value.rank()) == 0;
  versions.updates.insert(node);
  sources.push_back(node->inputs.front());
  return appends || node->type == LayerType::Scatter;
}

/// Follows the shared variable through the loop's nodes.
class VersionWalk {
 public:
  explicit VersionWalk(Versions& versions) : versions_(versions), held_({versions.values.front().id()}) {
    for (const Expr& value : versions.values) tracked_.insert(value.id());
    for (const Node* update : versions.updates) grows_ |= update->type == LayerType::Concat;
  }

  /// False if the node would read what has been overwritten.
  bool visit(const Node& node) {
    if (!follow_blocks(node)) return false;
    const bool updates = versions_.updates.contains(&node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId input = node.inputs[i].id();
      if (!tracked_.contains(input)) continue;
      if (updates && i > 0) versions_.overlapping.insert(&node);
      if (!held_.contains(input) && (grows_ || node.type != LayerType::Shape)) return false;
    }
    if (updates) held_.clear();
    if (updates || versions_.copies.contains(&node) || (may_be_view(node) && tracked_.contains(node.in(0).id()))) {
      tracked_.insert(node.out().id());
      held_.insert(node.out().id());
    }
    return true;
  }

 private:
  /// Whether the planner may leave its output inside its first input.
  static bool may_be_view(const Node& node) {
    if (node.type == LayerType::Assign) return node.as<AssignParams>().role == AssignParams::branch_result;
    return node.type == LayerType::Slice || definition(node.type).has(kView);
  }

  /// If a loop updates, only the variables that it writes itself can be held again when an iteration starts.
  void enter_loop(const Block* loop) {
    const auto is_inside = [&](const Node* node) { return lies_in(*node, loop); };
    if (std::none_of(versions_.updates.begin(), versions_.updates.end(), is_inside)) return;
    ValueSet renewed;
    for (const Node* copy : versions_.copies) {
      if (is_inside(copy) && held_.contains(copy->out().id())) renewed.insert(copy->out().id());
    }
    held_ = std::move(renewed);
  }

  bool follow_blocks(const Node& node) {
    if (node.type == LayerType::Loop) enter_loop(node.opened_block());
    if (node.type == LayerType::If || node.type == LayerType::Loop) saved_.push_back(held_);
    if (node.type == LayerType::Else) std::swap(held_, saved_.back());
    if (node.type != LayerType::EndIf && node.type != LayerType::EndLoop) return true;

    // What is held now is what both ways here hold. A loop must come back to all that it started with.
    const size_t lost = std::erase_if(saved_.back(), [&](ValueId value) { return !held_.contains(value); });
    held_ = std::move(saved_.back());
    saved_.pop_back();
    return node.type == LayerType::EndIf || lost == 0;
  }

  Versions& versions_;
  bool grows_ = false;
  /// The versions and their views, and those of them whose elements the shared variable holds.
  ValueSet tracked_;
  ValueSet held_;
  /// For each open block, `held_` at its start. In the second side of a branch, that at the end of the first.
  std::vector<ValueSet> saved_;
};

}  // namespace

std::optional<Versions> find_versions_in_place(const Node& last_copy) {
  Graph& graph = last_copy.out().graph();
  const Block* loop = last_copy.block;
  Versions versions = {.values = {last_copy.out()}, .copies = {&last_copy}};
  ValueSet seen = {last_copy.out().id()};
  std::vector<Expr> sources = {last_copy.in(kOnlyInput)};
  while (!sources.empty()) {
    const Expr value = sources.back();
    sources.pop_back();
    if (!seen.insert(value.id()).second) continue;
    if (!graph.session.spend(kVersionWork) || !trace_version(value, loop, versions, sources)) return std::nullopt;
    versions.values.push_back(value);
  }
  if (versions.updates.empty()) return std::nullopt;

  VersionWalk walk(versions);
  for (const Node* node : graph.unswept_nodes()) {
    // A marker may copy or search all versions.
    const int64_t work = kVersionWork * (definition(node->type).has(kControl) ? std::ssize(seen) : 1);
    if (!graph.session.spend(work) || (lies_in(*node, loop) && !walk.visit(*node))) return std::nullopt;
  }
  return versions;
}

}  // namespace sennet::importer
