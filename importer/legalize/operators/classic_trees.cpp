#include <cmath>

#include "legalize/formulas/classic.h"
#include "legalize/formulas/float64.h"
#include "legalize/formulas/forest.h"
#include "legalize/operators.h"

// The tree ensembles of ai.onnx.ml. Each spreads its nodes over parallel lists, which these gather into a Forest.
namespace sennet::importer {
namespace {

/// A list with an entry for each of `count` nodes or votes. Zeros after an error, and if it may be and is left out.
std::vector<int64_t> read_column(Call& call, const std::string& name, size_t count, bool is_optional = false) {
  std::vector<int64_t> column = call.ints(name);
  call.require(column.size() == count || (is_optional && column.empty()), "{} has {} entries, expected {}", name,
               column.size(), count);
  column.resize(count);
  return column;
}

/// What both forms say alike of a node. The tests and the links are left to the caller.
std::vector<ForestNode> read_nodes(Call& call, const std::string& name_of_thresholds) {
  // Hints for a runtime that branches.
  call.attribute("nodes_hitrates");
  call.attribute("nodes_hitrates_as_tensor");
  const std::vector<double> thresholds = read_numbers(call, name_of_thresholds);
  if (!call.graph.session.has_room(thresholds.size() * 2 * sizeof(ForestNode))) return {};
  std::vector<ForestNode> nodes(thresholds.size());
  const std::vector<int64_t> features = read_column(call, "nodes_featureids", nodes.size());
  const std::vector<int64_t> missing = read_column(call, "nodes_missing_value_tracks_true", nodes.size(), true);
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i] = {.missing_passes = missing[i] != 0, .feature = features[i], .threshold = thresholds[i]};
  }
  return nodes;
}

void read_named_tests(Call& call, std::vector<ForestNode>& nodes) {
  constexpr std::string_view kNames[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                         "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const OnnxAttribute* modes = call.attribute("nodes_modes");
  const std::span<const std::string> names = modes ? modes->strings : std::span<const std::string>();
  if (!call.require(names.size() == nodes.size(), "nodes_modes must name one for each node")) return;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::string& name = names[i];
    const auto* found = std::find(std::begin(kNames), std::end(kNames), name);
    if (name != "LEAF" && call.require(found != std::end(kNames), "there is no node mode '{}'", name)) {
      nodes[i].test = static_cast<ForestNode::Test>(found - kNames);
    }
  }
}

/// The form before opset 5, where a node is known by the ids of its tree and itself. `votes` starts their lists' names.
Forest read_forest_by_ids(Call& call, const std::string& votes) {
  Forest forest = {.nodes = read_nodes(call, "nodes_values"), .bases = read_numbers(call, "base_values")};
  read_named_tests(call, forest.nodes);
  const size_t count = forest.nodes.size();
  const std::vector<int64_t> trees = read_column(call, "nodes_treeids", count);
  const std::vector<int64_t> ids = read_column(call, "nodes_nodeids", count);
  const std::vector<int64_t> if_true = read_column(call, "nodes_truenodeids", count);
  const std::vector<int64_t> if_false = read_column(call, "nodes_falsenodeids", count);

  std::map<std::pair<int64_t, int64_t>, size_t> places;
  for (size_t i = 0; i < count; ++i) places.emplace_hint(places.end(), std::pair(trees[i], ids[i]), i);
  call.require(places.size() == count, "two nodes of a tree have the same id");
  const auto place_of = [&](int64_t tree, int64_t id) {
    const auto found = places.find({tree, id});
    return call.require(found != places.end(), "tree {} has no node {}", tree, id) ? found->second : 0;
  };

  std::vector<uint8_t> follows(count);
  for (size_t i = 0; i < count && !call.failed(); ++i) {
    ForestNode& node = forest.nodes[i];
    if (node.test == ForestNode::leaf) continue;
    node.if_true = place_of(trees[i], if_true[i]);
    node.if_false = place_of(trees[i], if_false[i]);
    follows[node.if_true] = follows[node.if_false] = 1;
  }
  // A tree's root is its first node that follows no other. Trainers leave pruned nodes in the lists.
  std::map<int64_t, size_t> roots;
  for (size_t i = 0; i < count; ++i) {
    size_t& root = roots.emplace(trees[i], i).first->second;
    if (follows[root]) root = i;
  }
  for (const auto& [tree, root] : roots) {
    call.require(!follows[root], "the nodes of tree {} form a circle", tree);
    forest.roots.push_back(root);
  }

  const std::vector<double> weights = read_numbers(call, votes + "_weights");
  const std::vector<int64_t> vote_trees = read_column(call, votes + "_treeids", weights.size());
  const std::vector<int64_t> vote_nodes = read_column(call, votes + "_nodeids", weights.size());
  const std::vector<int64_t> targets = read_column(call, votes + "_ids", weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t place = place_of(vote_trees[i], vote_nodes[i]);
    if (call.failed()) break;
    forest.nodes[place].votes.push_back({targets[i], weights[i]});
  }
  return forest;
}

void tree_regressor(Call& call) {
  Forest forest = read_forest_by_ids(call, "target");
  forest.targets = call.integer("n_targets");
  forest.aggregate =
      static_cast<Forest::Aggregate>(call.choice("aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"}, Forest::sum));
  const Expr results = build_forest(as_rows(exact_numbers(call)), forest);
  call.out_as(transformed(results, read_transform(call)), DataType::float32);
}

void tree_classifier(Call& call) {
  Forest forest = read_forest_by_ids(call, "class");
  const Binding labels = read_labels(call, "classlabels_int64s");
  const Transform transform = read_transform(call);
  forest.targets = labels.value.count().factor;
  bool has_votes[2] = {};
  bool has_negative_votes = false;
  for (const ForestNode& node : forest.nodes) {
    for (const Vote& vote : node.votes) {
      has_votes[vote.target != 0] = true;
      has_negative_votes |= vote.weight < 0;
    }
  }

  // Of two classes, exporters score only one. They call it class 0, and mean the second.
  const bool has_one_score = forest.targets == 2 && has_votes[0] != has_votes[1];
  const bool is_mirrored = has_one_score && has_votes[0];
  if (forest.targets == 2 && !forest.bases.empty() && forest.bases.size() <= 2)
    forest.bases.resize(is_mirrored ? 1 : 2);
  if (is_mirrored) forest.targets = 1;
  const Expr scores = build_forest(as_rows(exact_numbers(call)), forest);
  if (!has_one_score) {
    out_classified(call, labels, best_class(scores), scores, transform);
    return;
  }
  const bool is_probability = transform == Transform::probit || (transform == Transform::none && !has_negative_votes);
  const Expr score = squeeze(is_mirrored ? scores : slice(scores, 1, 1, 2), {1});
  out_classified(call, labels, less(like(score, is_probability ? 0.5 : 0), score),
                 is_mirrored ? both_scores(scores, is_probability, transform) : scores, transform);
}

/// Sets the tests and links of the form of opset 5, whose leaves follow the `count` other nodes.
void read_numbered_tests(Call& call, std::vector<ForestNode>& nodes, size_t count) {
  const auto read_links = [&](const std::string& side, size_t ForestNode::*link) {
    const std::vector<int64_t> places = read_column(call, "nodes_" + side + "nodeids", count);
    const std::vector<int64_t> is_leaf = read_column(call, "nodes_" + side + "leafs", count);
    for (size_t i = 0; i < count; ++i) {
      const size_t most = is_leaf[i] ? nodes.size() - count : count;
      call.require(static_cast<uint64_t>(places[i]) < most, "there is no node or leaf {}", places[i]);
      nodes[i].*link = static_cast<size_t>(places[i]) + (is_leaf[i] ? count : 0);
    }
  };
  read_links("true", &ForestNode::if_true);
  read_links("false", &ForestNode::if_false);

  const std::vector<double> modes = read_numbers(call, "nodes_modes");
  const std::vector<double> members = read_numbers(call, "membership_values");
  if (!call.require(modes.size() == count, "nodes_modes has {} entries, expected {}", modes.size(), count)) return;
  size_t next = 0;
  for (size_t i = 0; i < count; ++i) {
    if (!call.require(in_range(modes[i], 0, ForestNode::member), "a node's mode is not one from 0 to 6")) return;
    nodes[i].test = static_cast<ForestNode::Test>(modes[i]);
    if (nodes[i].test != ForestNode::member) continue;
    call.require(next < members.size(), "membership_values has too few sets");
    for (; next < members.size() && !std::isnan(members[next]); ++next) nodes[i].members.push_back(members[next]);
    ++next;
  }
}

void tree_ensemble(Call& call) {
  Forest forest = {.nodes = read_nodes(call, "nodes_splits"), .targets = call.integer("n_targets")};
  const size_t count = forest.nodes.size();
  const std::vector<double> weights = read_numbers(call, "leaf_weights");
  const std::vector<int64_t> targets = read_column(call, "leaf_targetids", weights.size());
  for (size_t i = 0; i < weights.size() && !call.failed(); ++i) {
    forest.nodes.push_back({.votes = {{targets[i], weights[i]}}});
  }
  read_numbered_tests(call, forest.nodes, count);
  for (const int64_t root : call.ints("tree_roots")) {
    call.require(static_cast<uint64_t>(root) < count, "there is no node {} to be a root", root);
    forest.roots.push_back(static_cast<size_t>(root));
  }
  const int64_t aggregate = call.integer("aggregate_function", Forest::sum);
  const int64_t transform = call.integer("post_transform", 0);
  call.require(in_range(aggregate, 0, Forest::most), "there is no aggregate_function {}", aggregate);
  call.require(in_range(transform, 0, static_cast<int>(Transform::probit)), "there is no post_transform {}", transform);
  forest.aggregate = static_cast<Forest::Aggregate>(aggregate);
  const Expr results = build_forest(as_rows(exact_numbers(call)), forest);
  out_exact(call, transformed(results, static_cast<Transform>(transform)));
}

constexpr const char* kTreeLimits = "At most 8,192 targets, and 4,096 tests on the way to a leaf.";

constexpr OperatorDef kOperators[] = {
    {"TreeEnsemble", 0, tree_ensemble, kTreeLimits, kClassic},
    {"TreeEnsembleClassifier", 0, tree_classifier, kTreeLimits, kClassic},
    {"TreeEnsembleRegressor", 0, tree_regressor, kTreeLimits, kClassic},
};

}  // namespace

std::span<const OperatorDef> classic_trees_operators() { return kOperators; }

}  // namespace sennet::importer
