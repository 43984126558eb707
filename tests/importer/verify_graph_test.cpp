#include "graph/ops.h"
#include "graph/verify.h"
#include "hand_built_graph.h"

// Each case breaks one thing in a sound graph, as a faulty pass might, and expects the verifier to name it.
namespace sennet::test {
namespace {

/// y = exp(x + offsets), and then -y or y by a flag. The rows of x are dynamic.
struct BranchingGraph : HandBuiltGraph {
  using Expr = importer::Expr;
  using LayerType = runtime::LayerType;

  BranchingGraph() {
    const Expr flag = input(Tensor(DataType::boolean, {}));
    x = graph.input(DataType::float32, runtime::Dims{graph.symbols.input_size(1, 0), 3});
    graph.inputs.push_back(x);
    offsets = constant(floats({3}, {1, 2, 3}));
    sum = x + offsets;
    y = importer::apply(kernels::Op::exp, sum);
    const Expr result = graph.variable(DataType::float32, y.shape());
    graph.mark(LayerType::If, {flag});
    negated = importer::apply(kernels::Op::neg, y);
    graph.write(result, {LayerType::Assign, {negated}});
    graph.mark(LayerType::Else);
    graph.write(result, {LayerType::Assign, {y}});
    graph.mark(LayerType::EndIf);
    graph.roots = {result};
    must(graph.take_error());
    nodes = graph.sweep();
    must(verify_graph(graph));
  }

  static importer::Value& value_of(Expr value) { return const_cast<importer::Value&>(value.value()); }
  static importer::Node& node_of(Expr value) { return *value.value().producer; }

  void expect_fault(std::string_view text) {
    const Status status = verify_graph(graph);
    INFO(std::string(status.message()));
    CHECK(mentions(status, text));
  }

  Expr x = graph.absent();
  Expr offsets = graph.absent();
  Expr sum = graph.absent();
  Expr y = graph.absent();
  Expr negated = graph.absent();
  std::vector<importer::Node*> nodes;
};

TEST_CASE_FIXTURE(BranchingGraph, "verify_graph: changes nothing, and accepts a rewritten graph") {
  const int replaced = graph.rewrite(
      [&](const importer::Node& node) { return made_by(node.out(), kernels::Op::neg) ? y * 2.0 + x : graph.absent(); });
  CHECK(replaced == 1);
  const size_t symbols = graph.symbols.count();
  const size_t values = graph.value_count();
  const size_t unswept = graph.node_count();
  CHECK(verify_graph(graph).ok());
  CHECK(graph.symbols.count() == symbols);
  CHECK(graph.value_count() == values);
  CHECK(graph.node_count() == unswept);
}

TEST_CASE_FIXTURE(BranchingGraph, "verify_graph: values") {
  SUBCASE("an id of another value") {
    value_of(offsets).id = x.id();
    expect_fault("wrong id");
  }
  SUBCASE("a value of another graph") {
    HandBuiltGraph other;
    node_of(y).inputs = {other.input(floats({3}, {0}))};
    expect_fault("wrong id");
  }
  SUBCASE("a reader in front of its producer") {
    node_of(sum).inputs.front() = y;
    expect_fault("before anything gives it");
  }
  SUBCASE("an input that is not listed") {
    graph.inputs.pop_back();
    expect_fault("before anything gives it");
  }
  SUBCASE("a constant without elements") {
    value_of(offsets).data.reset();
    expect_fault("has no elements");
  }
  SUBCASE("a use too many") {
    ++value_of(y).uses;
    expect_fault("counts 3 uses, but has 2");
  }
  SUBCASE("a root that was not counted") {
    graph.roots.push_back(sum);
    expect_fault("counts 1 uses, but has 2");
  }
  SUBCASE("a live node that nothing reads") {
    value_of(negated).uses = 0;
    expect_fault("have no uses");
  }
}

TEST_CASE_FIXTURE(BranchingGraph, "verify_graph: blocks") {
  SUBCASE("a value that leaves its branch") {
    graph.roots.push_back(negated);
    expect_fault("after its block has closed");
  }
  SUBCASE("a value of the other branch") {
    nodes[nodes.size() - 2]->inputs = {negated};
    expect_fault("after its block has closed");
  }
  SUBCASE("a node that names another block") {
    node_of(negated).block = node_of(y).block;
    expect_fault("outside its block");
  }
  SUBCASE("a branch that ends as a loop") {
    nodes.back()->type = LayerType::EndLoop;
    expect_fault("does not close");
  }
  SUBCASE("a branch that does not end") {
    nodes.back()->live = false;
    expect_fault("never closes");
  }
}

TEST_CASE_FIXTURE(BranchingGraph, "verify_graph: layers") {
  SUBCASE("a program that reads no operand") {
    node_of(y).program.front().sources[0] = 5;
    expect_fault("out of range");
  }
  SUBCASE("an input of the wrong type") {
    value_of(x).type = DataType::int64;
    expect_fault("input of type int64");
  }
  SUBCASE("an output of the wrong type") {
    value_of(sum).type = DataType::int64;
    expect_fault("has type int64, expected float32");
  }
  SUBCASE("an output of the wrong size") {
    value_of(sum).shape[1] = 4;
    expect_fault("output 0 has shape");
  }
  SUBCASE("an output of the wrong rank") {
    value_of(sum).shape = {3};
    expect_fault("output 0 has shape");
  }
  SUBCASE("a replacement of the wrong shape") {
    graph.replace(offsets, constant(floats({2}, {1, 2})));
    expect_fault("do not broadcast");
  }
}

TEST_CASE_FIXTURE(BranchingGraph, "verify_graph: a model's fault that a better known input reveals is not a pass's") {
  const Expr free_length = graph.input(DataType::float32, runtime::Dims{graph.symbols.unknown()});
  graph.inputs.push_back(free_length);
  graph.roots.push_back(x * importer::apply(kernels::Op::abs, free_length));
  graph.sweep();
  graph.replace(graph.roots.back().producer()->in(runtime::BinaryInput::kRight), constant(floats({2}, {1, 2})));
  CHECK(verify_graph(graph).ok());
}

}  // namespace
}  // namespace sennet::test
