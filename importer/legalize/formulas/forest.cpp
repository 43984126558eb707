#include "legalize/formulas/forest.h"

#include <bit>
#include <cmath>
#include <limits>

#include "layers/tree_table.h"

// The layer has one test, sign x > threshold, which NaN fails. Every other is one or a few of those, with the threshold
// moved to a number of the rows' type that divides them in the same place. Nodes are written behind those that follow
// them.
namespace sennet::importer {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

/// Stores the largest T that is at most `bound`, or below it. A run takes a denormal for 0, so it is never one.
template <class T>
void store_bound(double bound, bool is_below, TreeNode& node) {
  constexpr T kLeastNormal = std::numeric_limits<T>::min();
  auto number = static_cast<T>(bound);
  if (number != 0 && (number > bound || (is_below && number == bound))) {
    // The next number down. Not every platform has nextafter.
    const auto bits = std::bit_cast<std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>>(number);
    number = std::bit_cast<T>(number > 0 ? bits - 1 : bits + 1);
  }
  if (std::fabs(number) < kLeastNormal) number = bound < 0 || (is_below && bound == 0) ? -kLeastNormal : 0;
  std::memcpy(node.threshold, &number, sizeof number);
}

/// Where a side of a node leads: to a node of the table, or with a depth of 0, to a leaf's first vote.
struct Link {
  uint32_t index = 0;
  int32_t depth = 0;
};

class TableWriter {
 public:
  TableWriter(const Forest& forest, Expr rows)
      : forest_(forest),
        graph_(rows.graph()),
        is_float64_(rows.type() == DataType::float64),
        links_(forest.nodes.size()) {
    params_ = {.features = 1, .targets = forest.targets, .takes_least = forest.aggregate >= Forest::least};
  }

  /// Adds the layer, which starts each target from `starts`.
  Expr add_layer(Expr rows, const std::vector<double>& starts) {
    std::vector<uint32_t> roots;
    for (const size_t root : forest_.roots) {
      Link link = write_tree(root);
      if (link.depth == 0) link = exceeds({}, 1, 0, false, link, link);
      params_.depth = std::max<int64_t>(params_.depth, link.depth);
      roots.push_back(link.index);
    }
    params_.trees = std::ssize(roots);
    params_.nodes = std::ssize(nodes_);
    params_.votes = std::ssize(votes_);
    if (params_.depth > kDeepestTree || params_.table_bytes() > INT32_MAX) {
      graph_.fail(error(ErrorCode::unsupported, "trees may be {} tests deep, and take 2 GB", kDeepestTree));
    }
    const std::shared_ptr<std::byte> table = graph_.failed() ? nullptr : graph_.session.allocate(params_.table_bytes());
    if (!table) return graph_.absent();
    std::memcpy(table.get(), nodes_.data(), params_.votes_offset());
    std::memcpy(table.get() + params_.votes_offset(), votes_.data(), votes_.size() * sizeof(TreeVote));
    std::memcpy(table.get() + params_.starts_offset(), starts.data(), starts.size() * sizeof(double));
    std::memcpy(table.get() + params_.roots_offset(), roots.data(), roots.size() * sizeof(uint32_t));
    const Shape words = {params_.table_bytes() / int64_t{sizeof(int32_t)}};
    return graph_.add({LayerType::Trees, {rows, graph_.constant(DataType::int32, words, table)}, numbers(params_)});
  }

 private:
  /// Goes to `yes` if sign x > bound, or with `or_equal` if sign x >= bound. NaN goes to `no`.
  Link exceeds(const ForestNode& source, float sign, double bound, bool or_equal, Link yes, Link no) {
    // No threshold lies below minus infinity, but each number passes one of two tests.
    if (or_equal && bound == -kEndless) return exceeds(source, 1, 0, false, yes, exceeds(source, -1, 0, true, yes, no));

    const auto index = static_cast<uint32_t>(nodes_.size());
    TreeNode node = {.feature = static_cast<uint32_t>(source.feature), .sign = sign};
    (is_float64_ ? store_bound<double> : store_bound<float>)(bound, or_equal, node);
    for (int side = 0; side < 2; ++side) {
      const Link link = side == 1 ? yes : no;
      if (link.depth == 0) {
        node.votes[side] = link.index;
      } else {
        node.steps[side] = static_cast<int32_t>((link.index - index) * sizeof node);
      }
    }
    nodes_.push_back(node);
    return {index, std::max(yes.depth, no.depth) + 1};
  }

  /// A binary search among sorted numbers.
  Link is_among(const ForestNode& source, std::span<const double> members, Link yes, Link no, bool missing_is_among) {
    if (members.empty()) return missing_is_among ? exceeds(source, 1, -kEndless, true, no, yes) : no;
    const size_t middle = members.size() / 2;
    const double member = members[middle];
    const Link lower = is_among(source, members.first(middle), yes, no, false);
    const Link higher = is_among(source, members.subspan(middle + 1), yes, no, false);
    const Link rest = missing_is_among ? exceeds(source, -1, -member, false, lower, yes)
                                       : exceeds(source, 1, member, true, yes, lower);
    return exceeds(source, 1, member, false, higher, rest);
  }

  Link write_test(const ForestNode& node, Link yes, Link no) {
    using enum ForestNode::Test;
    if (!in_range(node.feature, 0, kMaxSize - 1)) {
      graph_.fail(error(ErrorCode::invalid_model, "there is no feature {}", node.feature));
      return no;
    }
    // A member takes two nodes, and the list may double as it grows.
    if (!graph_.session.has_room(2 * sizeof(TreeNode) * (nodes_.size() + 2 * uint64_t{node.members.size()}))) return no;
    params_.features = std::max(params_.features, node.feature + 1);
    if (node.test >= equal_to || std::isnan(node.threshold)) {
      std::vector<double> members = node.members;
      if (node.test != member && !std::isnan(node.threshold)) members = {node.threshold};
      std::sort(members.begin(), members.end());
      return node.test == unequal_to ? is_among(node, members, no, yes, false)
                                     : is_among(node, members, yes, no, node.missing_passes);
    }
    const float sign = node.test == at_least || node.test == above ? 1.0f : -1.0f;
    const bool or_equal = node.test == at_most || node.test == at_least;
    // Where NaN passes, the opposite test is one that it fails.
    if (node.missing_passes) return exceeds(node, -sign, -sign * node.threshold, !or_equal, no, yes);
    return exceeds(node, sign, sign * node.threshold, or_equal, yes, no);
  }

  Link write_leaf(const ForestNode& leaf) {
    std::map<int64_t, double> weights;
    for (auto [target, weight] : leaf.votes) {
      if (!in_range(target, 0, forest_.targets - 1)) {
        graph_.fail(error(ErrorCode::invalid_model, "a leaf votes for target {} of {}", target, forest_.targets));
      }
      if (forest_.aggregate == Forest::average) weight /= static_cast<double>(forest_.roots.size());
      if (forest_.aggregate == Forest::most) weight = -weight;
      if (weight == 0 && !params_.takes_least) continue;
      const auto [entry, is_new] = weights.emplace(target, weight);
      if (!is_new) entry->second = params_.takes_least ? std::min(entry->second, weight) : entry->second + weight;
    }
    if (weights.empty()) weights[0] = params_.takes_least ? kNoNumber : 0;
    params_.most_votes = std::max<int64_t>(params_.most_votes, std::ssize(weights));

    const Link link = {static_cast<uint32_t>(votes_.size())};
    for (const auto& [target, weight] : weights) {
      votes_.push_back({.target = static_cast<uint32_t>(target), .has_more = 1});
      std::memcpy(votes_.back().weight, &weight, sizeof weight);
    }
    votes_.back().has_more = 0;
    return link;
  }

  /// Keeps its own stack, since a file decides the depth.
  Link write_tree(size_t root) {
    std::vector<size_t> path = {root};
    while (!links_[root] && !graph_.failed()) {
      const ForestNode& node = forest_.nodes[path.back()];
      if (node.test == ForestNode::leaf) {
        links_[path.back()] = write_leaf(node);
      } else if (links_[node.if_true] && links_[node.if_false]) {
        links_[path.back()] = write_test(node, *links_[node.if_true], *links_[node.if_false]);
      } else {
        path.push_back(links_[node.if_true] ? node.if_false : node.if_true);
        if (path.size() > links_.size()) graph_.fail({ErrorCode::invalid_model, "the nodes of a tree form a circle"});
        continue;
      }
      path.pop_back();
    }
    return links_[root].value_or(Link());
  }

  const Forest& forest_;
  Graph& graph_;
  bool is_float64_;
  /// For each node of the forest that has been written.
  std::vector<std::optional<Link>> links_;
  TreesParams params_;
  std::vector<TreeNode> nodes_;
  std::vector<TreeVote> votes_;
};

}  // namespace

Expr build_forest(Expr rows, const Forest& forest) {
  Graph& graph = rows.graph();
  if (forest.targets > kMostTreeTargets) {
    graph.fail(error(ErrorCode::unsupported, "trees may have {} targets, not {}", kMostTreeTargets, forest.targets));
  } else if (forest.targets < 1 || forest.roots.empty()) {
    graph.fail({ErrorCode::invalid_model, "it has no trees or no targets"});
  } else if (!forest.bases.empty() && std::ssize(forest.bases) != forest.targets) {
    graph.fail(
        error(ErrorCode::invalid_model, "found {} base values for {} targets", forest.bases.size(), forest.targets));
  }
  if (graph.failed()) return graph.absent();

  std::vector<double> bases = forest.bases;
  bases.resize(static_cast<size_t>(forest.targets));
  TableWriter writer(forest, rows);
  if (forest.aggregate < Forest::least) return writer.add_layer(rows, bases);

  // A target without a vote stays NaN, and counts as 0.
  const Expr least = writer.add_layer(rows, std::vector(bases.size(), kNoNumber));
  const Expr extreme = where(equal(least, least), least, like(rows, 0));
  const Expr base = graph.constant({bases.data(), {forest.targets}}, rows.type());
  return forest.aggregate == Forest::least ? base + extreme : base - extreme;
}

}  // namespace sennet::importer
