#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <random>

#include "asset/asset.h"
#include "layers/tree_table.h"
#include "sennet_onnx.pb.h"
#include "support/models.h"

// Tree ensembles, against a walk that is written straight from the specification.
namespace sennet::test {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
/// Thresholds and features. float32 holds neither 0.1 nor 1e300.
constexpr double kEdges[] = {-kEndless, -1e300, -1, -0.1, -0.0, 0, 0.1, 1, 1e300, kEndless, kMissing};
constexpr int kForestFeatures = 3;
constexpr int kForestTargets = 3;

template <class Number>
std::string listed(const std::vector<Number>& numbers) {
  std::string text;
  for (const Number number : numbers) text += (text.empty() ? "[" : ",") + std::to_string(number);
  return text + "]";
}

Tensor doubles(const Shape& shape, const std::vector<double>& values) { return Tensor({values.data(), shape}); }

void add_doubles(Onnx& onnx, const char* name, const std::vector<double>& values) {
  proto::Attribute& attribute = *onnx.proto().mutable_graph()->mutable_node(0)->add_attribute();
  attribute.set_name(name);
  attribute.mutable_t()->set_data_type(static_cast<int>(DataType::float64));
  attribute.mutable_t()->add_dims(std::ssize(values));
  for (const double value : values) attribute.mutable_t()->add_double_data(value);
}

/// In the form of opset 5. Each node leads to later ones or to leaves, so trees share nodes.
struct RandomForest {
  static constexpr int kNodes = 40;
  std::vector<int> modes, features, missing, roots, targets, next[2], is_leaf[2];
  std::vector<double> splits, weights;
  std::vector<std::vector<double>> members{kNodes};

  RandomForest(unsigned seed, int trees) {
    std::mt19937 random(seed);
    const auto below = [&](size_t count) { return static_cast<int>(random() % count); };
    for (int i = 0; i < kNodes; ++i) {
      modes.push_back(below(7));
      features.push_back(below(kForestFeatures));
      missing.push_back(below(2));
      splits.push_back(kEdges[below(std::size(kEdges))]);
      for (int n = modes[i] == 6 ? below(6) : 0; n > 0; --n) members[i].push_back(kEdges[below(std::size(kEdges) - 1)]);
      for (int side = 0; side < 2; ++side) {
        const int later = i + 1 + below(16);
        is_leaf[side].push_back(later >= kNodes);
        next[side].push_back(later >= kNodes ? below(kNodes) : later);
      }
      targets.push_back(below(kForestTargets));
      weights.push_back((below(2001) - 1000) / 300.0);
    }
    for (int i = 0; i < trees; ++i) roots.push_back(below(kNodes));
  }

  Onnx onnx(const std::string& type, int aggregate) const {
    Onnx result("(" + type + "[N,3] x) => (y) { y = ai.onnx.ml.TreeEnsemble<n_targets=3, aggregate_function=" +
                std::to_string(aggregate) + ", tree_roots=" + listed(roots) + ", nodes_modes=" + listed(modes) +
                ", nodes_featureids=" + listed(features) + ", nodes_missing_value_tracks_true=" + listed(missing) +
                ", nodes_falsenodeids=" + listed(next[0]) + ", nodes_falseleafs=" + listed(is_leaf[0]) +
                ", nodes_truenodeids=" + listed(next[1]) + ", nodes_trueleafs=" + listed(is_leaf[1]) +
                ", leaf_targetids=" + listed(targets) + ">(x) }");
    std::vector<double> sets;
    for (int i = 0; i < kNodes; ++i) {
      sets.insert(sets.end(), members[i].begin(), members[i].end());
      if (modes[i] == 6) sets.push_back(kMissing);
    }
    add_doubles(result, "nodes_splits", splits);
    add_doubles(result, "leaf_weights", weights);
    add_doubles(result, "membership_values", sets);
    return result;
  }

  int leaf_of(int node, const double* row) const {
    const double x = row[features[node]];
    const double split = splits[node];
    const bool is_member = std::ranges::count(members[node], x) > 0;
    const bool tests[] = {x <= split, (x < split), x >= split, x > split, x == split, x != split, is_member};
    const bool side = tests[modes[node]] || (missing[node] && std::isnan(x));
    return is_leaf[side][node] ? next[side][node] : leaf_of(next[side][node], row);
  }

  double result(const double* row, int target, int aggregate) const {
    std::vector<double> votes;
    for (const int root : roots) {
      if (const int leaf = leaf_of(root, row); targets[leaf] == target) votes.push_back(weights[leaf]);
    }
    if (votes.empty()) return 0;
    if (aggregate >= 2) return aggregate == 2 ? std::ranges::min(votes) : std::ranges::max(votes);
    return std::accumulate(votes.begin(), votes.end(), 0.0) / (aggregate == 0 ? static_cast<double>(roots.size()) : 1);
  }
};

/// The edges, and their neighbours in that type.
template <class T>
Tensor edge_rows(int64_t rows, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<T> values(rows * kForestFeatures);
  for (T& value : values) {
    value = static_cast<T>(kEdges[random() % std::size(kEdges)]);
    if (value != 0 && random() % 3 == 0) value = std::nextafter(value, random() % 2 ? T{9} : T{-9});
  }
  return Tensor({values.data(), {rows, kForestFeatures}});
}

TEST_CASE("trees: every test, side of NaN and aggregate is exact in float32 and float64") {
  constexpr int64_t kRows = 203;
  for (unsigned seed = 0; seed < 24; ++seed) {
    INFO(seed);
    const bool is_wide = seed % 2;
    const int aggregate = static_cast<int>(seed / 2 % 4);
    const RandomForest forest(seed, static_cast<int>(1 + seed));
    const Tensor x = is_wide ? edge_rows<double>(kRows, seed) : edge_rows<float>(kRows, seed);
    const std::vector<double> rows = x.values<double>();
    std::vector<double> expected;
    for (int i = 0; i < kRows * kForestTargets; ++i) {
      expected.push_back(forest.result(&rows[i / kForestTargets * kForestFeatures], i % kForestTargets, aggregate));
    }
    const Tensor got = run(imported(forest.onnx(is_wide ? "double" : "float", aggregate)), {x})[0];
    const Tolerance tolerance = {.relative = 0, .absolute = is_wide ? 1e-13 : 2e-6};
    CHECK(difference(got, doubles({kRows, kForestTargets}, expected).cast(x.type), tolerance) == "");
  }
}

TEST_CASE("trees: a row gives the same bits alone as in a batch that takes many rounds") {
  const Model model = imported(RandomForest(1, 300).onnx("double", 1));
  const Tensor x = edge_rows<double>(150, 0);
  const Tensor all = run(model, {x})[0];
  for (const int64_t row : {0, 77, 149}) CHECK(run(model, {x.rows(row, 1)})[0] == all.rows(row, 1));
  CHECK(run(model, {x.rows(0, 0)})[0].shape == Shape{0, 3});
}

/// One tree that takes rows with x <= 0 to node 7, and the others to node 3. Its root is not listed first.
std::string stump(const std::string& more, const std::string& nodes_of_links = "nodes_truenodeids=[0,7,0]") {
  return R"(<nodes_treeids=[5,5,5], nodes_nodeids=[7,4,3], nodes_modes=["LEAF","BRANCH_LEQ","LEAF"],
            nodes_featureids=[0,0,0], nodes_values=[0.0,0,0], nodes_falsenodeids=[0,3,0], )" +
         nodes_of_links + ", " + more + ">(x) }";
}

Tensors classify(const std::string& attributes) {
  const Onnx onnx("(float[N,1] x) => (label, scores) { label, scores = ai.onnx.ml.TreeEnsembleClassifier" +
                  stump("classlabels_int64s=[4,9], " + attributes));
  return run(imported(onnx), {floats({2, 1}, {0, 1})});
}

TEST_CASE("trees: one score stands for two classes") {
  const std::string first = "class_treeids=[5,5], class_nodeids=[7,3], class_ids=[0,0], ";
  const auto gives = [](const Tensors& got, const std::vector<int64_t>& labels, const std::vector<float>& scores) {
    return difference(got, {ints({2}, labels), floats({2, 2}, scores)});
  };
  CHECK(gives(classify(first + "class_weights=[0.5,0.75]"), {4, 9}, {0.5f, 0.5f, 0.25f, 0.75f}) == "");
  CHECK(gives(classify(first + "class_weights=[0.25,-2]"), {9, 4}, {-0.25f, 0.25f, 2, -2}) == "");
  // The sigmoid of -1 and of 0.25, though no weight is negative.
  CHECK(gives(classify(first + R"(class_weights=[0.0,1.25], base_values=[-1.0], post_transform="LOGISTIC")"), {4, 9},
              {0.731059f, 0.268941f, 0.437823f, 0.562177f}) == "");
  CHECK(gives(classify("class_treeids=[5,5,5], class_nodeids=[7,7,3], class_ids=[0,1,1], class_weights=[0.75,0.25,1]"),
              {4, 9}, {0.75f, 0.25f, 0, 1}) == "");
}

Onnx regressor(const std::string& attributes, const std::string& links = "nodes_truenodeids=[0,7,0]") {
  return Onnx("(float[N,?] x) => (y) { y = ai.onnx.ml.TreeEnsembleRegressor" +
              stump("target_treeids=[5,5], target_weights=[16777216.0,1], " + attributes, links));
}

TEST_CASE("trees: votes that cancel lose nothing") {
  const Model model =
      imported(regressor("n_targets=1, target_nodeids=[7,7], target_ids=[0,0], base_values=[-16777216.0]"));
  CHECK(run(model, {floats({1, 1}, {0})})[0] == floats({1, 1}, {1}));
}

TEST_CASE("trees: a scaler in front of them keeps its bits, since a threshold may be a scaled value itself") {
  const std::string trees =
      "ai.onnx.ml.TreeEnsembleRegressor" +
      stump("n_targets=1, target_treeids=[5,5], target_nodeids=[7,3], target_ids=[0,0], target_weights=[1.0,2]");
  // As one multiply-add, this is not 0 at the offset.
  for (const char* scale : {"0.7", "-0.7"}) {
    const Onnx onnx("(float[1,1] raw) => (y) { x = ai.onnx.ml.Scaler<offset=[0.3], scale=[" + std::string(scale) +
                    "]>(raw) y = " + trees);
    const Model model = imported(onnx);
    CHECK(layer_types(model) == "Elementwise Trees");
    CHECK(run(model, {floats({1, 1}, {0.3f})})[0] == floats({1, 1}, {1}));
  }
}

TEST_CASE("trees: faults in the file and rows that are too short are errors") {
  const std::string votes = "n_targets=1, target_nodeids=[7,3], target_ids=[0,0]";
  const auto fails = [](const Onnx& onnx, const char* text) { return mentions(try_import(onnx).status(), text); };
  CHECK(fails(regressor(votes, "nodes_truenodeids=[0,8,0]"), "tree 5 has no node 8"));
  CHECK(fails(regressor(votes, "nodes_truenodeids=[0,7]"), "nodes_truenodeids has 2 entries, expected 3"));
  CHECK(fails(regressor("n_targets=1, target_nodeids=[7,3], target_ids=[0,1]"), "votes for target 1 of 1"));
  CHECK(fails(regressor(votes + ", base_values=[1.0,2]"), "2 base values for 1 targets"));
  RandomForest circle(0, 1);
  circle.is_leaf[1][circle.roots[0]] = 0;
  circle.next[1][circle.roots[0]] = circle.roots[0];
  CHECK(fails(circle.onnx("float", 1), "circle"));
  CHECK_THROWS_WITH(run(imported(regressor(votes)), {floats({2, 0}, {})}), doctest::Contains("the trees read 1"));
}

TEST_CASE("trees: an asset whose table leads outside is refused as it loads") {
  using namespace runtime;
  const Model model = imported(RandomForest(2, 3).onnx("float", 1));
  const Asset asset(model.bytes());
  const Layer layer = asset.layer(0);
  REQUIRE(layer.type == LayerType::Trees);
  const auto params = layer.as<TreesParams>();
  const auto* table = static_cast<const std::byte*>(asset.constant(layer.inputs[TreesInput::kTable]).data);
  const std::pair<int64_t, int64_t> changes[] = {
      {offsetof(TreeNode, feature), params.features},
      {offsetof(TreeNode, steps), -int64_t{sizeof(TreeNode)}},
      {offsetof(TreeNode, steps), 4},
      {offsetof(TreeNode, steps) + 4, params.votes_offset()},
      {offsetof(TreeNode, votes) + 4, params.votes},
      {params.votes_offset() + offsetof(TreeVote, target), params.targets},
      {params.votes_offset() + offsetof(TreeVote, has_more), 1},
      {params.starts_offset() - 4, 1},
      {params.table_bytes() - 4, params.nodes},
  };
  for (const auto& [offset, number] : changes) {
    INFO(offset);
    std::vector<std::byte> bytes(model.bytes().begin(), model.bytes().end());
    const auto word = static_cast<int32_t>(number);
    std::memcpy(&bytes[table - model.bytes().data() + offset], &word, sizeof word);
    CHECK(mentions(Model::copy(bytes).status(), "damaged"));
  }
}

}  // namespace
}  // namespace sennet::test
