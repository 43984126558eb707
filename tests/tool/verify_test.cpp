#include <cmath>

#include "sandbox.h"

namespace sennet::tool {
namespace {

struct Cases : Sandbox {
  /// A case whose model gives `got`, and whose stored result is `expected`.
  template <class T>
  static void write_case(const std::string& folder, const std::vector<T>& got, const std::vector<T>& expected) {
    const DataType type = data_type_of<T>();
    OnnxFile().input("x", {kDynamic}, type).node("Neg", {"x"}, "y").output("y", type).save(folder + "/model.onnx");
    std::vector<T> input = got;
    for (T& value : input) value = -value;
    write_tensor(folder + "/test_data_set_0/input_0.pb", {std::ssize(got)}, input);
    write_tensor(folder + "/test_data_set_0/output_0.pb", {std::ssize(expected)}, expected);
  }

  template <class T = float>
  static bool passes(const std::vector<T>& got, const std::vector<T>& expected, const char* rules = "{}") {
    write_case("case", got, expected);
    write_file("case/case.json", rules);
    const Outcome outcome = sennet({"verify", "case", "--structure"});
    CHECK(outcome.out.ends_with(outcome.status == 0 ? "1 passed, 0 failed, 0 skipped\n"
                                                    : "0 passed, 1 failed, 0 skipped\n"));
    return outcome.status == 0;
  }
};

TEST_CASE_FIXTURE(Cases, "floats pass within a relative and a scaled absolute tolerance, and integers when equal") {
  CHECK(passes({1.0009f}, {1}));
  CHECK(!passes({1.0011f}, {1}));
  CHECK(passes({1000, 0.0019f}, {1000, 0}));
  CHECK(!passes({1000, 0.0021f}, {1000, 0}));
  CHECK(!passes({1e31f, 0.0019f}, {1e31f, 0}));
  CHECK(passes({NAN, INFINITY}, {NAN, INFINITY}));
  CHECK(!passes({NAN}, {1}));
  CHECK(!passes({1}, {INFINITY}));
  CHECK(!passes({1, 1}, {1}));
  CHECK(!passes<int32_t>({100001}, {100000}, R"({"atol": 5})"));
  CHECK(!passes<int64_t>({(int64_t{1} << 60) + 1}, {int64_t{1} << 60}));
}

TEST_CASE_FIXTURE(Cases, "case.json sets tolerances and limits on layers") {
  CHECK(passes({1.05f}, {1}, R"({"rtol": 0.1})"));
  CHECK(passes({0.05f}, {0}, R"({"atol": 0.1})"));
  CHECK(!passes({0.05f}, {0}, R"({"atol": 0.1, "atol_per_output": {"y": 0.01}})"));
  CHECK(passes({5}, {0}, R"({"random_outputs": ["y"]})"));
  CHECK(!passes({5, 5}, {0}, R"({"random_outputs": ["y"]})"));
  CHECK(passes({1}, {1}, R"({"max_layers": 1, "max_transposes": 0})"));
  CHECK(!passes({1}, {1}, R"({"max_layers": 0})"));
  CHECK(!passes({1}, {1}, R"({"has_layers": ["Conv"]})"));
  CHECK(sennet({"verify", "case"}).status == 0);
  CHECK(!passes({1}, {1}, "{not JSON"));
}

TEST_CASE_FIXTURE(Cases, "case.json names the model, its flags and its tensors") {
  subtraction().node("Neg", {"a"}, "other").output("other").save("case/net.onnx");
  write_tensor<float>("case/test_data_set_0/input_0.pb", {1, 2}, {1, 2});
  write_tensor<float>("case/test_data_set_0/input_1.pb", {1, 2}, {10, 20});
  write_tensor<float>("case/test_data_set_0/output_0.pb", {1, 2}, {-10, -20});
  const auto report = [](const std::string& keys) {
    write_file("case/case.json", R"({"model": "net.onnx", "inputs": ["b", "a"], "outputs": ["other"])" + keys + "}");
    return sennet({"verify", "case"}).out;
  };
  const std::string pass = "1 passed, 0 failed, 0 skipped\n";
  CHECK(report("") == pass);
  CHECK(report(R"(, "import_flags": ["--rename", "a=c", "--rename", "other=o"])") == pass);
  CHECK(holds(report(R"(, "import_flags": ["--max-nodes", "1"])"), "max_nodes"));
  CHECK(report(R"(, "import_flags": ["--max-nodes", "1"], "may_refuse": true)") == pass);
  CHECK(holds(report(R"(, "inputs": ["a", "b"], "may_refuse": true)"), "2 of 2 differ"));
  CHECK(holds(report(R"(, "import_flags": ["--odd"], "may_refuse": true)"), "--odd"));
  CHECK(holds(report(R"(, "import_flags": ["--shape", "a"])"), "'import_flags' in case.json: --shape"));
  CHECK(holds(report(R"(, "import_flags": "--any-batch")"), "'import_flags' must be a list"));
  CHECK(holds(report(R"(, "may_refuse": "yes")"), "'may_refuse' must be true or false"));
  CHECK(holds(report(R"(, "model": "../net.onnx")"), "'model' must be"));
  CHECK(holds(report(R"(, "model": "absent.onnx", "may_refuse": true)"), "cannot read"));
  CHECK(holds(report(R"(, "inputs": ["a"])"), "1 name for 2 stored tensors"));
  CHECK(holds(report(R"(, "outputs": ["z"])"), "'z', which is no output"));
}

TEST_CASE_FIXTURE(Cases, "cases are found at any depth, and only those out of scope are skipped") {
  for (const char* folder :
       {"all/a/good", "all/refused", "all/sequence", "all/strings", "all/test_bernoulli", "all/training"}) {
    write_case<float>(folder, {1}, {1});
  }
  write_case<float>("all/wrong", {1, 2}, {1, 3});
  write_case<float>("all/untyped", {1}, {1});
  OnnxFile untyped;
  untyped.input("x", {1}).node("Neg", {"x"}, "y").model.mutable_graph()->add_output()->set_name("y");
  untyped.save("all/untyped/model.onnx");
  subtraction().save("all/without_data/model.onnx");
  OnnxFile file = subtraction();
  proto::Graph& graph = *file.model.mutable_graph();
  graph.mutable_node(0)->set_op_type("Mystery");
  file.save("all/refused/model.onnx");
  graph.mutable_node(0)->set_domain("ai.onnx.preview.training");
  file.save("all/training/model.onnx");
  graph.mutable_output(0)->mutable_type()->mutable_tensor_type()->set_elem_type(8);
  file.save("all/strings/model.onnx");
  graph.mutable_input(0)->mutable_type()->clear_tensor_type();
  graph.mutable_input(0)->mutable_type()->mutable_sequence_type();
  file.save("all/sequence/model.onnx");

  const Outcome outcome = sennet({"verify", "all"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.starts_with("FAIL refused: "));
  CHECK(outcome.out.substr(outcome.out.find('\n') + 1) ==
        "SKIP sequence: 'a' is not a tensor\n"
        "SKIP strings: 'difference' holds strings\n"
        "SKIP test_bernoulli: its stored result is a random draw\n"
        "SKIP training: it uses the domain 'ai.onnx.preview.training'\n"
        "SKIP without_data: it has no test_data_set folder\n"
        "FAIL wrong: test_data_set_0: y: 1 of 2 differ, first 2 for 3 at 1\n"
        "2 passed, 2 failed, 5 skipped\n");
  CHECK(sennet({"verify", "all/strings"}).status == 1);
  fails(1, {"verify", "absent"}, {"absent"});
}

/// `back` is x * 1e30 * 1e-30, which overflows for a large x unless the optimizer folds the two factors into one.
OnnxFile overflowing() {
  OnnxFile file;
  for (const auto& [name, value] : {std::pair("huge", 1e30f), std::pair("tiny", 1e-30f)}) {
    proto::Tensor& constant = *file.model.mutable_graph()->add_initializer();
    constant.set_name(name);
    constant.set_data_type(static_cast<int>(DataType::float32));
    constant.add_float_data(value);
  }
  file.input("x", {2}).node("Abs", {"x"}, "a").node("Relu", {"a"}, "b").node("Tanh", {"x"}, "aside");
  file.node("Mul", {"b", "huge"}, "large").node("Mul", {"large", "tiny"}, "back");
  file.node("Abs", {"back"}, "c").node("Add", {"c", "aside"}, "d").node("Neg", {"d"}, "e").node("Abs", {"e"}, "y");
  file.output("aside").output("y");
  return file;
}

TEST_CASE_FIXTURE(Cases, "verify names the value at which two imports part ways") {
  overflowing().save("case/model.onnx");
  CHECK(succeeds({"verify", "case/model.onnx"}) == "1 passed, 0 failed, 0 skipped\n");

  const std::string cause = "optimized and unoptimized imports part ways at 'back' (Mul";
  write_tensor<float>("case/test_data_set_0/input_0.pb", {2}, {1e10f, 0});
  const Outcome alone = sennet({"verify", "case/model.onnx", "-i", "case/test_data_set_0/input_0.pb"});
  CHECK(alone.status == 1);
  CHECK(alone.out.starts_with("FAIL model.onnx: " + cause));

  write_tensor<float>("case/test_data_set_0/output_0.pb", {2}, {1, 0});
  write_tensor<float>("case/test_data_set_0/output_1.pb", {2}, {INFINITY, 0});
  CHECK(holds(sennet({"verify", "case"}).out, "y: 1 of 2 differ, first 1e+10 for inf at 0; " + cause));
  succeeds({"verify", "case", "--no-optimize"});

  succeeds({"import", "case/model.onnx", "-o", "m.sennet"});
  fails(2, {"verify", "m.sennet"}, {".onnx"});
  fails(2, {"verify", "case/model.onnx", "--rename", "x=z"}, {"--rename"});
  fails(2, {"verify", "case", "-i", "case/test_data_set_0/input_0.pb"}, {"-i"});
}

}  // namespace
}  // namespace sennet::tool
