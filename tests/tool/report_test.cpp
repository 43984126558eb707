// What import, inspect and bench print.
#include <nlohmann/json.hpp>

#include "sandbox.h"
#include "tool/text.h"
#include "tool/timing.h"

namespace sennet::tool {
namespace {

using nlohmann::json;

json inspect(const std::string& model, std::vector<std::string> flags = {}) {
  flags.insert(flags.begin(), {"inspect", model, "--json"});
  return json::parse(Sandbox::succeeds(flags));
}

int count_layers(const json& model, const std::string& type) {
  const json& layers = model.at("layers");
  return static_cast<int>(
      std::count_if(layers.begin(), layers.end(), [&](const json& l) { return l.at("type") == type; }));
}

TEST_CASE_FIXTURE(Sandbox, "import prints a summary, and the asset describes the same model") {
  const json model = inspect(GESTURES_ONNX);
  const std::string summary = succeeds({"import", GESTURES_ONNX, "-o", "m.sennet"});
  CHECK(summary.starts_with("m.sennet: 15 nodes in, " + std::to_string(model.at("layers").size()) + " layers out"));
  CHECK(holds(summary, "KB of arena with free sizes at 1"));
  CHECK(inspect("m.sennet") == model);
  CHECK(!sennet({"import", GESTURES_ONNX, "-o", "m.sennet", "--verbose"}).err.empty());

  CHECK(model.at("inputs") == json::parse(R"([{"name": "drawing", "dtype": "float32", "shape": [-1, 1, 24, 24],
      "size_names": ["batch", null, null, null], "layout": "as-exported", "state": false}])"));
  CHECK(model.at("outputs")[0].at("shape") == json{-1, 6});
  CHECK(model.at("metadata").at("gestures") == "circle,triangle,star,spiral,bolt,wave");
  CHECK(count_layers(model, "Conv") == 3);
  CHECK(count_layers(model, "ScaleBias") == 0);

  const std::string table = succeeds({"inspect", "m.sennet"});
  for (const char* part : {"float32[batch,1,24,24]", "circle,triangle", "Dense", "/0/Conv"}) CHECK(holds(table, part));
}

TEST_CASE_FIXTURE(Sandbox, "an import succeeds even if no worker can be prepared for it") {
  OnnxFile().input("x", {1 << 20, 1 << 20}).node("Neg", {"x"}, "y").output("y").save("m.onnx");
  CHECK(succeeds({"import", "m.onnx", "-o", "m.sennet"}) == "m.sennet: 1 node in, 1 layer out, 0 B of weights\n");
}

TEST_CASE_FIXTURE(Sandbox, "every command's help has examples that parse") {
  for (const std::string command : {"import", "inspect", "run", "bench", "verify"}) {
    const std::string help = succeeds({command, "--help"});
    REQUIRE(holds(help, "Examples:"));
    int examples = 0;
    for (const std::string& line : split(help.substr(help.find("Examples:")), '\n')) {
      if (!line.starts_with("  sennet " + command) || holds(line, " /")) continue;
      // The files are absent, which is bad input and not bad usage.
      CHECK_MESSAGE(sennet(split(line.substr(9), ' ')).status == 1, line);
      ++examples;
    }
    CHECK(examples >= 2);
  }
}

TEST_CASE_FIXTURE(Sandbox, "import lists the files that it read, and writes over none of them") {
  subtraction().save("my model.onnx");
  write_tensor("b.npy", {1, 2}, std::vector<float>(2));
  succeeds({"import", "my model.onnx", "-o", "m.sennet", "--const", "b=b.npy", "--depfile", "m.d"});
  const std::string rule = read_file("m.d");
  for (const char* part : {"/m.sennet: ", "/my\\ model.onnx \\\n", "/b.npy\n"}) CHECK_MESSAGE(holds(rule, part), rule);
  fails(2, {"import", "my model.onnx", "-o", "m.sennet", "--depfile", "my model.onnx"}, {"--depfile"});
  fails(2, {"import", "my model.onnx", "-o", "m.sennet", "--embed", "2-d.c"}, {"'2-d'"});
}

#ifdef __unix__
TEST_CASE_FIXTURE(Sandbox, "the name of a weight file cannot add a command to a depfile") {
  for (const std::string location : {"w.data", "w;command", "w\n\tcommand"}) {
    OnnxFile file = subtraction();
    proto::Tensor& weights = *file.model.mutable_graph()->add_initializer();
    weights.set_name("w");
    weights.set_data_type(static_cast<int>(DataType::float32));
    weights.set_data_location(1);
    weights.add_external_data()->set_key("location");
    weights.mutable_external_data(0)->set_value(location);
    file.save("m.onnx");
    write_file(location, "1234");
    const std::vector<std::string> words = {"import", "m.onnx", "-o", "m.sennet", "--depfile", "m.d"};
    if (location == "w.data") {
      succeeds(words);
    } else {
      fails(1, words, {"command", "rename"});
    }
    CHECK(read_file("m.d").ends_with("/w.data\n"));
  }
}
#endif

TEST_CASE_FIXTURE(Sandbox, "what import measures stays within the limits of a run") {
  OnnxFile().input("x", {500, 500}).node("MatMul", {"x", "x"}, "y").output("y").save("m.onnx");
  CHECK(holds(succeeds({"import", "m.onnx", "-o", "m.sennet"}), "arena"));
  CHECK(!holds(succeeds({"import", "m.onnx", "-o", "m.sennet", "--max-worker-memory", "500KB"}), "arena"));
  const Outcome limited = sennet({"import", "m.onnx", "-o", "m.sennet", "--weights", "i8", "--max-work", "1000000"});
  CHECK(limited.status == 0);
  CHECK(holds(limited.err, "max_work"));
}

TEST_CASE_FIXTURE(Sandbox, "import reports what rounding the weights costs") {
  // Each column holds 1 and 1/3, of which the input picks the second.
  OnnxFile file;
  proto::Tensor& weights = *file.model.mutable_graph()->add_initializer();
  weights.set_name("w");
  weights.set_data_type(static_cast<int>(DataType::float32));
  for (const int size : {64, 64}) weights.add_dims(size);
  for (int i = 0; i < 64 * 64; ++i) weights.add_float_data(i < 64 ? 1 : 1.0f / 3);
  file.input("x", {kDynamic, 64}).node("MatMul", {"x", "w"}, "y").output("y").save("m.onnx");
  std::vector<float> second(64);
  second[1] = 1;
  write_tensor("x.npy", {1, 64}, second);
  const auto report = [](const char* format) {
    return succeeds({"import", "m.onnx", "-o", "m.sennet", "--weights", format, "-i", "x.npy"});
  };
  CHECK(!holds(report("f32"), "error"));
  // The nearest float16 is 1365/4096, and the nearest of 127 steps is the 42nd.
  CHECK(holds(report("f16"), "the given inputs\n  y  8.14e-05, where values reach 0.333\n"));
  CHECK(holds(report("i8"), "  y  0.00262, where"));
  CHECK(inspect("m.sennet").at("weight_bytes") < 0.32 * 4 * 64 * 64);
  CHECK(holds(succeeds({"import", "m.onnx", "-o", "m.sennet", "--weights", "i8"}), "on made-up inputs\n  y  "));

  write_tensor("short.npy", {1, 2}, std::vector<float>(2));
  fails(1, {"import", "m.onnx", "-o", "new.sennet", "--weights", "i8", "-i", "short.npy"}, {"short.npy"});
  CHECK(!std::filesystem::exists("new.sennet"));
  OnnxFile().input("x", {1 << 20, 1 << 20}).node("Neg", {"x"}, "y").output("y").save("huge.onnx");
  const Outcome huge = sennet({"import", "huge.onnx", "-o", "m.sennet", "--weights", "f16"});
  CHECK(huge.status == 0);
  CHECK(huge.err.starts_with("warning: the error of the rounded weights is not known"));
}

TEST_CASE_FIXTURE(Sandbox, "import flags reach the importer") {
  CHECK(count_layers(inspect(GESTURES_ONNX, {"--no-optimize"}), "ScaleBias") == 3);
  const json input = inspect(GESTURES_ONNX, {"--io", "channels-last", "--shape", "drawing=5x?x?x?"}).at("inputs")[0];
  CHECK(input.at("layout") == "channels-last");
  CHECK(input.at("shape") == json{5, 24, 24, 1});

  OnnxFile file;
  file.input("x", {1, 2}).input("h_in", {1, 2}).node("Add", {"x", "h_in"}, "h_out").node("Neg", {"h_out"}, "inner");
  file.node("Tanh", {"inner"}, "y").output("y").output("h_out").save("m.onnx");
  const json state = json::parse(R"([{"output": "h_out", "input": "h_in"}])");
  for (const char* pair : {"auto", "h_out=h_in"}) {
    json found = inspect("m.onnx", {"--state", pair}).at("state");
    found.at(0).erase("batch_axis");
    CHECK(found == state);
  }
  CHECK(inspect("m.onnx", {"--outputs", "h_out,inner"}).at("outputs").at(1).at("name") == "inner");
  CHECK(inspect("m.onnx", {"--any-batch"}).at("inputs")[0].at("shape") == json{-1, 2});

  file.model.mutable_graph()->mutable_node(1)->set_op_type("Mystery");
  file.save("m.onnx");
  CHECK(holds(inspect("m.onnx", {"--allow-unsupported"}).at("warnings").dump(), "Mystery"));
  CHECK(sennet({"import", "m.onnx", "-o", "m.sennet", "--allow-unsupported"}).err.starts_with("warning: "));
}

TEST_CASE_FIXTURE(Sandbox, "inspect shows constants that nothing reads") {
  OnnxFile file = subtraction();
  proto::Tensor& constant = *file.model.mutable_graph()->add_initializer();
  constant.set_name("memory_size");
  constant.set_data_type(static_cast<int>(DataType::int64));
  constant.add_int64_data(128);
  file.save("m.onnx");
  CHECK(inspect("m.onnx").at("constants") ==
        json::parse(R"([{"name": "memory_size", "dtype": "int64", "shape": [], "values": [128]}])"));
}

TEST_CASE_FIXTURE(Sandbox, "bench reports runs, steps and layers") {
  const json report = json::parse(succeeds({"bench", GESTURES_ONNX, "--json", "--seconds", "0", "--threads", "2",
                                            "--shape", "drawing=8x?x?x?", "--budget-us", "1", "--profile"}));
  CHECK(report.at("runs") == 5);
  CHECK(report.at("threads") == 2);
  CHECK(report.at("isa") != "best");
  CHECK(report.at("flops") == 8 * 2 * (9 * (24 * 24 * 16 + 12 * 12 * 16 * 16 + 6 * 6 * 16 * 32) + 288 * 6));
  for (const char* key :
       {"load_us", "median_us", "step_p99_us", "first_step_max_us", "sliced_total_us", "peak_live_bytes"}) {
    CHECK(report.at(key) > 0);
  }
  CHECK(report.at("p99_us") >= report.at("median_us"));
  CHECK(report.at("step_max_us") >= report.at("step_p99_us"));
  CHECK(report.at("arena_bytes") >= report.at("peak_live_bytes"));
  CHECK(report.at("steps") > 1);
  double shares = 0;
  for (const json& layer : report.at("profile")) shares += layer.at("share").get<double>();
  CHECK(shares == doctest::Approx(1).epsilon(0.01));
}

TEST_CASE_FIXTURE(Sandbox, "bench makes up missing inputs at the batch of those given") {
  subtraction().save("m.onnx");
  write_tensor("a.npy", {3, 2}, std::vector<float>(6));
  CHECK(holds(succeeds({"bench", "m.onnx", "-i", "a.npy", "--seconds", "0"}), "b: float32[3,2]"));
}

TEST_CASE("a percentile is the nearest rank") {
  const std::vector<double> samples = {5, 1, 4, 2, 3};
  CHECK(percentile(samples, 0) == 1);
  CHECK(percentile(samples, 0.5) == 3);
  CHECK(percentile(samples, 0.99) == 5);
}

}  // namespace
}  // namespace sennet::tool
