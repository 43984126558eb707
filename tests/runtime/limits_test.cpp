// Small files that ask for much, and inputs that no run can serve.

#include <doctest/doctest.h>

#include <cmath>

#include "asset/asset.h"
#include "runtime/allocators.h"
#include "sennet_onnx.pb.h"
#include "support/models.h"

namespace sennet::test {
namespace {

/// With hardly any memory taken first.
void check_past_limit(const Onnx& onnx, const ImportLimits& limits, const char* option) {
  WatchedAllocator allocator;
  const Status status = try_import(onnx, {.allocator = allocator.hooks(), .limits = limits}).status();
  INFO(std::string(status.message()));
  CHECK(status.code() == ErrorCode::limit_exceeded);
  CHECK(mentions(status, option));
  CHECK(allocator.peak < 1 << 20);
}

/// One worker gets the bad inputs, and then the good ones.
void check_fault(const std::string& graph, const Tensors& bad, const Tensors& good, const char* mention,
                 const WorkerOptions& options = {}) {
  const Model model = imported(Onnx(graph));
  Worker worker = must(Worker::create(model, options));
  set_inputs(worker, bad);
  const Status status = worker.run();
  INFO(graph, ": ", std::string(status.message()));
  CHECK(mentions(status, mention));
  CHECK(mentions(status, "layer '"));
  CHECK(run(worker, model, good) == run(model, good));
}

/// Function i calls function i + 1 twice.
Onnx doubling_functions(int depth) {
  Onnx onnx("(float[1] x) => (y) { y = F0(x) }");
  for (int i = 0; i < depth; ++i) {
    const std::string next = i + 1 == depth ? "Sin" : "F" + std::to_string(i + 1);
    proto::Function& function = *onnx.proto().add_functions();
    function.set_name("F" + std::to_string(i));
    function.add_input("a");
    function.add_output("b");
    *function.mutable_node() = Onnx("() => () { b = " + next + "(" + next + "(a)) }").proto().graph().node();
  }
  return onnx;
}

TEST_CASE("limits: a terabyte constant is refused, however it is used") {
  for (const std::string use : {"c", "Add(x, c)", "MatMul(x, c)", "ReduceSum(c)", "Reshape(x, Cast<to=7>(c))"}) {
    check_past_limit(Onnx("(float[1,N] x) => (y) { c = ConstantOfShape([500000,500000]) y = Identity(" + use + ") }"),
                     {}, "max_memory");
  }
  check_past_limit(Onnx("() => (y) { y = Range(0, 2000000000, 1) }"), {}, "max_memory");
}

TEST_CASE("limits: those that the manual suggests admit a small network and refuse a large one") {
  sennet::ImportOptions options;
  options.limits = {.max_file_bytes = 64 << 20, .max_nodes = 20'000, .max_memory = 256 << 20};
  options.limits.max_bake_work = 10'000'000'000;
  const sennet::WorkerOptions budget = {.max_memory = 64 << 20, .max_work = 500'000'000};

  const Model model = imported(Onnx("(float[N,N] x) => (y) { y = MatMul(x, x) }"), options);
  const Shape small[] = {{100, 100}};
  const Shape large[] = {{1000, 1000}};
  CHECK(must(Worker::create(model, budget)).reserve(small).ok());
  CHECK(mentions(must(Worker::create(model, budget)).reserve(large), "max_work"));
}

TEST_CASE("limits: baking is paid for before it is done") {
  const Onnx onnx("() => (y) { c = ConstantOfShape([200,200]) y = Det(c) }");
  check_past_limit(onnx, {.max_bake_work = 10'000'000}, "max_bake_work");
  CHECK(try_import(onnx).ok());
}

TEST_CASE("limits: functions that multiply are counted before any is expanded") {
  const Onnx onnx = doubling_functions(30);
  CHECK(heap_calls_during([&] { check_past_limit(onnx, {}, "max_nodes"); }) < 10'000);
  CHECK(try_import(doubling_functions(5), {.limits = {.max_nodes = 63}}).ok());
  check_past_limit(doubling_functions(5), {.max_nodes = 62}, "max_nodes");
  check_past_limit(doubling_functions(5), {.max_depth = 4}, "max_depth");
}

TEST_CASE("limits: subgraphs nest as deep as max_depth says, and no deeper") {
  const auto nested = [](int depth) {
    std::string node = "Neg(x)";
    while (depth-- > 0) node = "If<then_branch = () => (a) { a = " + node + " }, else_branch = () => (x) {}>(c)";
    return Onnx("(float[1] x, bool[] c) => (y) { y = " + node + " }");
  };
  check_past_limit(nested(33), {}, "max_depth");
  const Tensors inputs = {floats({1}, {2}), ints({}, {1}).cast(DataType::boolean)};
  CHECK(run(imported(nested(32)), inputs)[0] == floats({1}, {-2}));
  CHECK(run(imported(nested(40), {.limits = {.max_depth = 40}}), inputs)[0] == floats({1}, {-2}));
}

TEST_CASE("limits: a file that would swell as it is parsed is not parsed") {
  Onnx nodes("(float[1] x) => (y) { y = Neg(x) }");
  Onnx inputs(nodes);
  for (int i = 0; i < 10'000; ++i) {
    nodes.proto().mutable_graph()->add_node();
    inputs.proto().mutable_graph()->add_input();
  }
  CHECK(heap_calls_during([&] { check_past_limit(nodes, {.max_nodes = 10'000}, "max_nodes"); }) < 1000);
  CHECK(heap_calls_during([&] { check_past_limit(inputs, {.max_memory = 1 << 20}, "max_memory"); }) < 1000);
}

TEST_CASE("limits: the graph counts against max_memory, and each walk over a body against max_bake_work") {
  const Onnx onnx(R"((float[200,200] x) => (y) {
    y = ConcatFromSequence<axis=0>(SequenceMap<body = (row) => (sums) {
      sums = ConcatFromSequence<axis=1>(SequenceMap<body = (a) => (b) { b = Sin(a) }>(SplitToSequence<axis=1>(row)))
    }>(SplitToSequence(x))) })");
  check_past_limit(onnx, {.max_memory = 1 << 20}, "max_memory");
  check_past_limit(onnx, {.max_bake_work = 10'000'000}, "max_bake_work");
}

TEST_CASE("limits: a run that is sure to be too long or too large is refused before it has an arena") {
  const std::pair<const char*, const char*> graphs[] = {
      {"c = Expand(x, [20000,20000]) y = MatMul(c, c)", "max_work"},
      {"y = Pad<mode=\"wrap\">(x, [0,0,0,2000000000])", "max_memory"},
      {"y = Resize<mode=\"cubic\">(x, _, [1.0,200000000])", "max_memory"},
      {"y = DFT(Reshape(x, [1,1,1]), 1000000007)", "max_memory"},
  };
  for (const auto& [graph, option] : graphs) {
    const Model model = imported(Onnx(std::string("(float[1,1] x) => (y) { ") + graph + " }"));
    WatchedAllocator allocator;
    const bool is_work = option == std::string_view("max_work");
    Worker worker = must(
        Worker::create(model, {.allocator = allocator.hooks(), .max_memory = uint64_t{is_work ? 4096u : 512u} << 20}));
    const Tensors inputs = {floats({1, 1}, {1})};
    set_inputs(worker, inputs);
    const Status status = worker.prepare();
    INFO(graph, ": ", std::string(status.message()));
    CHECK(status.code() == ErrorCode::limit_exceeded);
    CHECK(mentions(status, option));
    CHECK(allocator.peak < 1 << 20);
  }
}

TEST_CASE("limits: the tables that prepare fills count as work") {
  const Model model = imported(Onnx("(float[1,1000003,2] x) => (y) { y = DFT(x) }"));
  WatchedAllocator allocator;
  Worker worker = must(Worker::create(model, {.allocator = allocator.hooks(), .max_work = 10'000'000}));
  const Shape largest[] = {model.input(0).shape};
  CHECK(mentions(worker.reserve(largest), "max_work"));
  CHECK(allocator.peak < 1 << 20);
}

TEST_CASE("limits: work counts only where a run gets, and anew in each run") {
  const std::string loop = R"((int64[] n) => (y) {
    y = Loop<body = (i, c, v) => (c, w) { w = Sin(v) }>(n, _, float[1000]{1}) })";
  check_fault(loop, {ints({}, {INT64_MAX})}, {ints({}, {3})}, "max_work", {.max_work = 1'000'000});
  check_fault(loop, {ints({}, {INT64_MAX})}, {ints({}, {3})}, "max_loop_iterations", {.max_loop_iterations = 100});
  check_fault(R"((float[] x) => (y) { y = If<else_branch = () => (b) { b = Neg(x) },
    then_branch = () => (a) { c = Expand(x, [300,300]) a = ReduceSum<keepdims=0>(MatMul(c, c)) }>(Less(x, 0.0)) })",
              {floats({}, {-1})}, {floats({}, {1})}, "max_work", {.max_work = 5'000'000});
}

TEST_CASE("limits: so does work that boxes decide") {
  check_fault("(float[1,4] box) => (y) { y = RoiAlign(random[1,1,4,4], box, [0]) }",
              {floats({1, 4}, {0, 0, 4000, 4000})}, {floats({1, 4}, {0, 0, 3, 3})}, "max_work",
              {.max_work = 10'000'000});
  check_fault(
      "(float[1] least) => (y) { y = NonMaxSuppression(float[1,2000,4]{0}, float[1,1,2000]{1}, [2000], [0.5], least) }",
      {floats({1}, {0})}, {floats({1}, {2})}, "max_work", {.max_work = 10'000'000});
}

TEST_CASE("faults: bad values in an input end the run, and the next one is right") {
  const Tensors one = {ints({1}, {1})};
  for (const int64_t index : {int64_t{3}, int64_t{-4}, INT64_MAX, INT64_MIN}) {
    for (const std::string node :
         {"Gather(random[3], i)", "GatherElements(random[3], i)", "ScatterND(random[3], i, 1.0)"})
      check_fault("(int64[1] i) => (y) { y = " + node + " }", {ints({1}, {index})}, one, "out of range");
  }
  check_fault("(int64[1] i) => (y) { y = Div([7], i) }", {ints({1}, {0})}, one, "division by zero");
  check_fault("(int64[1] i) => (y) { y = Mod([7], i) }", {ints({1}, {0})}, one, "division by zero");
  check_fault("(int64[1] i) => (y) { y = ConstantOfShape(i) }", {ints({1}, {-1})}, one, "negative");
  check_fault("(int64[1] i) => (y) { y = ConstantOfShape(i) }", {ints({1}, {INT32_MAX})}, one, "max_memory");
  for (const float bad : {NAN, INFINITY}) {
    check_fault("(float[] x) => (y) { y = Range(0.0, x, 1.0) }", {floats({}, {bad})}, {floats({}, {2})},
                "NaN or infinite");
    check_fault("(float[1] x) => (y) { y = Resize(random[3], _, x) }", {floats({1}, {bad})}, {floats({1}, {2})},
                "scale");
  }
}

TEST_CASE("faults: sizes that only a run knows are checked there") {
  const Tensor five = floats({5}, {1, 2, 3, 4, 5});
  check_fault("(float[N] x) => (a, b) { a, b = Split(x, [2,3]) }", {floats({6}, {0})}, {five}, "do not add up");
  for (const Tensor& sizes : {ints({2}, {2, 2}), ints({2}, {6, -1}), ints({2}, {INT64_MIN, INT64_MIN + 5})}) {
    check_fault("(float[5] x, int64[2] sizes) => (a, b) { a, b = Split(x, sizes) }", {five, sizes},
                {five, ints({2}, {2, 3})}, "do not add up");
  }
  for (const Tensor& lengths : {ints({2}, {-1, 2}), ints({1}, {2})}) {
    check_fault("(float[3,N] x, int64[M] lengths) => (y) { y = ReverseSequence(x, lengths) }",
                {floats({3, 2}, {1}), lengths}, {floats({3, 2}, {1}), ints({2}, {0, 3})},
                "each sample needs one length");
  }
  check_fault("(float[1,1,H,W] w) => (y) { y = ConvTranspose<output_shape=[3,3]>(random[1,1,3,3], w) }",
              {Tensor(DataType::float32, {1, 1, INT32_MAX, 0})}, {floats({1, 1, 1, 1}, {2})}, "kernel is empty");
  check_fault("(float[1,4,N] x) => (y) { y = DFT(x) }", {floats({1, 4, 3}, {1})}, {floats({1, 4, 2}, {1})},
              "1 (real) or 2 (complex)");
}

TEST_CASE("faults: sizes that add up by construction cost a run no check") {
  const Model model = imported(Onnx(R"((float[N] p, float[M] q) => (a, b) {
    a, b = Split(Concat<axis=0>(p, q), Concat<axis=0>(Shape(q), Shape(p))) })"));
  CHECK(count_layers(model, "If") == 0);
  CHECK(run(model, {floats({1}, {1}), floats({2}, {2, 3})}) == Tensors{floats({2}, {1, 2}), floats({1}, {3})});
}

TEST_CASE("faults: a coordinate that is NaN or infinite lies outside the image") {
  const Model model = imported(Onnx("(float[1,1,2,2] grid) => (y) { y = GridSample(float[1,1,2,2]{1}, grid) }"));
  CHECK(run(model, {floats({1, 1, 2, 2}, {NAN, 0, 0, INFINITY})})[0] == floats({1, 1, 1, 2}, {0, 0}));
}

TEST_CASE("faults: an integer sum is exact, or refused for its length") {
  const std::string graph = "(uint8[1,K] a, uint8[K,1] b) => (y) { y = MatMulInteger(a, b) }";
  const auto operands = [](int64_t length) {
    return Tensors{ints({1, length}, {127}).cast(DataType::uint8), ints({length, 1}, {255}).cast(DataType::uint8)};
  };
  const Model model = imported(Onnx(graph));
  Worker worker = must(Worker::create(model));
  const Tensors too_long = operands(65537);
  set_inputs(worker, too_long);
  CHECK(mentions(worker.run(), "more than 65536 products"));
  CHECK(run(worker, model, operands(65536))[0].values<int64_t>() == std::vector{int64_t{65536} * 127 * 255});
}

TEST_CASE("faults: a forged asset cannot make its text seem far longer than it is") {
  using namespace runtime;
  Onnx onnx("(float[1] x) => (x) {}");
  for (int i = 0; i < 100; ++i) onnx.proto().add_metadata_props()->set_key(std::string(i == 0 ? 1000 : 1, 'k'));
  const Model model = imported(onnx);
  std::vector<std::byte> bytes(model.bytes().begin(), model.bytes().end());
  const std::span<const MetadataRecord> entries = Asset(bytes).table<MetadataRecord>(kMetadata);
  for (const MetadataRecord& entry : entries) const_cast<MetadataRecord&>(entry).value = entries[0].key;
  CHECK(mentions(Model::copy(bytes).status(), "bad text table"));
}

TEST_CASE("faults: a forged asset cannot write through a branch's result into its weights") {
  using namespace runtime;
  const Model model = imported(Onnx(R"((float[N] x) => (a, b) {
    a, b = If<then_branch = () => (w, t) { w = random[100] t = Expand(ReduceSum(x), [100]) },
              else_branch = () => (e, f) { e = Neg(x) f = Abs(x) }>(Less(Size(x), 5)) })"));
  std::vector<std::byte> bytes(model.bytes().begin(), model.bytes().end());
  const Asset asset(bytes);
  std::vector<ValueId*> variables;
  for (size_t i = 0; i < asset.layers().size(); ++i) {
    if (asset.layer(i).type == LayerType::Assign)
      variables.push_back(const_cast<ValueId*>(asset.layer(i).outputs.data()));
  }
  REQUIRE(variables.size() == 4);
  *variables[1] = *variables[0];

  const Model forged = must(Model::copy(bytes));
  Worker worker = must(Worker::create(forged));
  const Tensors inputs = {floats({1}, {1})};
  set_inputs(worker, inputs);
  CHECK(mentions(worker.run(), "writes to the result of another branch"));
}

}  // namespace
}  // namespace sennet::test
