#include <array>
#include <cmath>
#include <utility>

#include "layers/prepare.h"
#include "layers/tree_table.h"

// Which way a row goes at a node is next to random, so a walk that branches spends its time on wrong guesses. These
// walks do not branch. Each step then waits for the loads of the one before, so several walks go side by side, and one
// that is at its leaf steps in place until all are. A tile takes some rows through some trees, and the next round
// takes them through the next trees.
namespace sennet::runtime {
namespace {

/// As many as hide the wait of a step, and still fit in the registers of x86-64.
constexpr int kLanes = 8;
/// With this many rows in a tile, a tree's upper nodes come from the first-level cache for nearly all of them.
constexpr int64_t kMostTileRows = 128;
/// Of one step, and of one vote.
constexpr int64_t kTreeStepWork = 2 * kScalarWork;

template <class T>
T number_at(const void* place) {
  T number;
  std::memcpy(&number, place, sizeof number);
  return number;
}

template <class T>
inline size_t side_at(const TreeNode* node, const std::byte* row) {
  return number_at<T>(row + node->feature * sizeof(T)) * node->sign > number_at<T>(node->threshold);
}

/// Returns 0 if it has stayed in place.
template <class T>
inline ptrdiff_t step_down(const TreeNode*& node, const std::byte* row) {
  const ptrdiff_t bytes = node->steps[side_at<T>(node, row)];
  node = reinterpret_cast<const TreeNode*>(reinterpret_cast<const std::byte*>(node) + bytes);
  return bytes;
}

/// For each lane, the first vote of its leaf.
using Leaves = std::array<uint32_t, kLanes>;
constexpr auto kEachLane = std::make_index_sequence<kLanes>();

/// Takes row_of(lane) down from root_of(lane). The lanes are written out, so that their nodes stay in registers.
template <class T, class RootOf, class RowOf, size_t... kLane>
Leaves find_leaves(RootOf root_of, RowOf row_of, int64_t depth, std::index_sequence<kLane...>) {
  const TreeNode* nodes[] = {root_of(kLane)...};
  while (--depth > 0 && (step_down<T>(nodes[kLane], row_of(kLane)) | ...) != 0) continue;
  // Or else GCC keeps each side from the loop, and runs out of registers there.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return {nodes[kLane]->votes[side_at<T>(nodes[kLane], row_of(kLane))]...};
}

/// Some rows on their way through some trees. Each row gets its votes in the order of the trees.
struct ForestWalk {
  TreesParams params;
  const TreeNode* nodes;
  const TreeVote* votes;
  const std::byte* rows;
  int64_t row_bytes;
  int64_t row_count;
  double* sums;

  void add_votes(uint32_t leaf, int64_t row) const {
    const TreeVote* vote = votes + leaf;
    do {
      const auto weight = number_at<double>(vote->weight);
      double& sum = sums[row * params.targets + vote->target];
      if (!params.takes_least) {
        sum += weight;
      } else if (weight < sum || std::isnan(sum)) {
        sum = weight;
      }
    } while (vote++->has_more);
  }

  /// The faster way, for float32: each lane has a tree, and all have one row.
  void through_tree_for_each_lane(const uint32_t* roots) const {
    const auto root_of = [&](size_t lane) { return nodes + roots[lane]; };
    for (int64_t row = 0; row < row_count; ++row) {
      const auto row_of = [x = rows + row * row_bytes](size_t) { return x; };
      const Leaves leaves = find_leaves<float>(root_of, row_of, params.depth, kEachLane);
      if (params.targets > 1 || params.takes_least) {
        for (const uint32_t leaf : leaves) add_votes(leaf, row);
        continue;
      }
      double sum = sums[row];
      for (const uint32_t leaf : leaves) sum += number_at<double>(votes[leaf].weight);
      sums[row] = sum;
    }
  }

  /// The lanes take the rows of one tree after the other. Spare lanes repeat the last walk.
  void through_any(const uint32_t* root, int64_t tree_count, bool is_float64) const {
    int64_t row = 0;
    for (int64_t left = tree_count * row_count; left > 0; left -= kLanes) {
      const TreeNode* lane_roots[kLanes];
      const std::byte* lane_rows[kLanes];
      int64_t row_numbers[kLanes];
      for (int lane = 0; lane < kLanes; ++lane) {
        lane_roots[lane] = nodes + *root;
        lane_rows[lane] = rows + row * row_bytes;
        row_numbers[lane] = row;
        if (lane + 1 < left && ++row == row_count) {
          row = 0;
          ++root;
        }
      }
      const auto root_of = [&](size_t lane) { return lane_roots[lane]; };
      const auto row_of = [&](size_t lane) { return lane_rows[lane]; };
      const Leaves leaves = is_float64 ? find_leaves<double>(root_of, row_of, params.depth, kEachLane)
                                       : find_leaves<float>(root_of, row_of, params.depth, kEachLane);
      for (int lane = 0; lane < std::min<int64_t>(left, kLanes); ++lane) add_votes(leaves[lane], row_numbers[lane]);
    }
  }
};

struct ForestTiles {
  TreesParams params;
  Split rows;
  Split trees;
  int64_t row_bytes;
  bool is_float64;
  size_t sums_offset;

  void walk(const Tile& tile, int64_t index, double* sums) const {
    const auto* table = tile.in<std::byte>(TreesInput::kTable);
    const ForestWalk walk = {.params = params,
                             .nodes = reinterpret_cast<const TreeNode*>(table),
                             .votes = reinterpret_cast<const TreeVote*>(table + params.votes_offset()),
                             .rows = tile.in<std::byte>(TreesInput::kRows) + rows.begin(index) * row_bytes,
                             .row_bytes = row_bytes,
                             .row_count = rows.length(index),
                             .sums = sums};
    const auto* roots = reinterpret_cast<const uint32_t*>(table + params.roots_offset());
    const int64_t end = trees.end(tile.round);
    int64_t tree = trees.begin(tile.round);
    for (; tree + kLanes <= end && !is_float64; tree += kLanes) walk.through_tree_for_each_lane(roots + tree);
    walk.through_any(roots + tree, end - tree, is_float64);
  }

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t first = rows.begin(index) * params.targets;
    const int64_t count = rows.length(index) * params.targets;
    double* sums = tile.scratch<double>(sums_offset) + first;
    if (tile.round == 0) {
      const std::byte* starts = tile.in<std::byte>(TreesInput::kTable) + params.starts_offset();
      for (int64_t i = 0; i < count; i += params.targets) std::memcpy(sums + i, starts, params.targets * sizeof *sums);
    }
    walk(tile, index, sums);
    if (tile.round + 1 < trees.tiles) return;
    if (is_float64) {
      std::memcpy(tile.out<double>() + first, sums, count * sizeof *sums);
    } else {
      for (int64_t i = 0; i < count; ++i) tile.out()[first + i] = static_cast<float>(sums[i]);
    }
  }
};

SENNET_COLD bool check_trees(const Layer& layer) {
  const auto params = layer.as<TreesParams>();
  for (const int64_t count : {params.features, params.trees, params.nodes, params.votes}) {
    if (!in_range(count, 1, INT32_MAX)) return false;
  }
  return in_range(params.targets, 1, kMostTreeTargets) && in_range(params.most_votes, 1, params.targets) &&
         in_range(params.depth, 1, kDeepestTree);
}

/// Every index and step must stay inside. A circle does no harm, since a walk ends after `depth` nodes.
bool check_tree_table(const Layer& layer, std::span<const std::byte> table) {
  const auto params = layer.as<TreesParams>();
  if (std::ssize(table) != params.table_bytes()) return false;
  constexpr int64_t kNodeBytes = sizeof(TreeNode);
  bool holds = true;
  for (int64_t at = 0; at < params.votes_offset(); at += kNodeBytes) {
    const auto& node = *reinterpret_cast<const TreeNode*>(table.data() + at);
    holds &= node.feature < params.features;
    for (int side = 0; side < 2; ++side) {
      const int64_t next = at + node.steps[side];
      holds &= next >= 0 && next < params.votes_offset() && next % kNodeBytes == 0 && node.votes[side] < params.votes;
    }
  }
  const auto* votes = reinterpret_cast<const TreeVote*>(table.data() + params.votes_offset());
  int64_t earlier_votes = 0;
  for (int64_t i = 0; i < params.votes; ++i) {
    holds &= votes[i].target < params.targets && earlier_votes < params.most_votes;
    earlier_votes = votes[i].has_more ? earlier_votes + 1 : 0;
  }
  const auto* roots = reinterpret_cast<const uint32_t*>(table.data() + params.roots_offset());
  for (int64_t i = 0; i < params.trees; ++i) holds &= roots[i] < params.nodes;
  return holds && earlier_votes == 0;
}

void infer_trees(Infer& infer) {
  const auto params = infer.layer.as<TreesParams>();
  const Dims rows = infer.in(TreesInput::kRows, 2, 2);
  const DataType type = infer.type(TreesInput::kRows);
  infer.require(type == DataType::float32 || type == DataType::float64, "found rows of type {}", type);
  infer.require(!rows[1].known_below(params.features), "found rows of {} features, and the trees read {}",
                rows[1].factor, params.features);
  infer.set(0, {rows[0], params.targets});
}

void prepare_trees(Prepare& prepare) {
  const auto params = prepare.layer.as<TreesParams>();
  const Operand& input = prepare.input(TreesInput::kRows);
  const int64_t row_count = input.shape[0];
  const int64_t walk_work = (params.depth + params.most_votes) * kTreeStepWork;
  const int64_t row_work = params.targets * kElementWork;

  // Enough tiles for some threads, but none that is too short to be worth its start, or too long for a tree a lane.
  int64_t tile_rows = std::min(row_count / TileWork::kTilesPerPhase, kMostTileRows);
  tile_rows = std::max(tile_rows, TileWork::kLeast / (params.trees * walk_work));
  tile_rows = std::min(tile_rows, TileWork::kMost / (std::min<int64_t>(params.trees, kLanes) * walk_work + row_work));
  const Split rows = Split::at_most(row_count, tile_rows);
  const int64_t tile_trees = TileWork::kMost / (rows.size * walk_work);
  const int64_t step = tile_trees >= kLanes ? kLanes : 1;
  const Split trees = Split::at_most(params.trees, tile_trees / step * step, step);

  const ForestTiles body = {.params = params,
                            .rows = rows,
                            .trees = trees,
                            .row_bytes = input.shape[1] * element_size(input.type),
                            .is_float64 = input.type == DataType::float64,
                            .sums_offset = prepare.scratch<double>(prepare.out().count())};
  prepare.phase(rows.tiles, rows.size * (trees.size * walk_work + row_work), body, trees.tiles);
}

}  // namespace

const LayerDef kTreesLayer = {
    .inputs = {kAnyType, kInt32},
    .outputs = {kLikeFirstInput},
    .check = check_trees,
    .infer = infer_trees,
    .prepare = prepare_trees,
    .check_table = check_tree_table,
};

}  // namespace sennet::runtime
