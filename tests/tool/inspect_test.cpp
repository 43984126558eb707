// The table and the page of inspect.
#include "sandbox.h"
#include "tool/inspection/layer_graph.h"

namespace sennet::tool {
namespace {

int occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE_FIXTURE(Sandbox, "inspect gives each layer's shapes at the sizes of the inputs") {
  subtraction().save("m.onnx");
  CHECK(holds(succeeds({"inspect", "m.onnx"}), "[1,2] [1,2]  float32[1,2]"));
  write_tensor("a.npy", {3, 2}, std::vector<float>(6));
  const std::string table = succeeds({"inspect", "m.onnx", "-i", "a.npy"});
  CHECK(holds(table, "[3,2] [3,2]  float32[3,2]"));
  CHECK(!holds(table, "free sizes at 1"));
  CHECK(!holds(table, " time"));
  CHECK(holds(succeeds({"inspect", "m.onnx", "--profile", "--seconds", "0"}), " time"));
  CHECK(holds(succeeds({"inspect", "m.onnx", "--profile", "--seconds", "0", "--json"}), "\"time_us\""));

  write_tensor("wide.npy", {3, 5}, std::vector<float>(15));
  fails(1, {"inspect", "m.onnx", "-i", "wide.npy"}, {"wide.npy"});
}

TEST_CASE_FIXTURE(Sandbox, "inspect gives the bits and the blocks of packed weights") {
  OnnxFile file;
  proto::Tensor& weights = *file.model.mutable_graph()->add_initializer();
  weights.set_name("w");
  weights.set_data_type(static_cast<int>(DataType::float32));
  weights.add_dims(64);
  weights.add_dims(16);
  for (int index = 0; index < 64 * 16; ++index) weights.add_float_data(0.5f);
  file.input("x", {1, 64}).node("MatMul", {"x", "w"}, "y").output("y").save("m.onnx");
  succeeds({"import", "m.onnx", "-o", "m.sennet", "--weights", "i4"});
  CHECK(holds(succeeds({"inspect", "m.sennet"}), "BlockDense (4 bits, blocks of 32)"));
  const std::string json = succeeds({"inspect", "m.sennet", "--json"});
  CHECK(holds(json, "\"bits\": 4"));
  CHECK(holds(json, "\"size\": 32"));
}

TEST_CASE_FIXTURE(Sandbox, "inspect says why it has no shapes") {
  OnnxFile().input("x", {1 << 20, 1 << 20}).node("Neg", {"x"}, "y").output("y").save("m.onnx");
  const Outcome outcome = sennet({"inspect", "m.onnx", "--html", "m.html"});
  CHECK(outcome.status == 0);
  CHECK(outcome.err.starts_with("warning: the layers' shapes are left out: "));
  CHECK(occurrences(read_file("m.html"), "<circle") == 1);
  fails(1, {"inspect", "m.onnx", "--profile"}, {"'x'"});
}

TEST_CASE_FIXTURE(Sandbox, "the page draws every layer and edge, and times them on request") {
  OnnxFile file = subtraction();
  file.node("Softmax", {"difference"}, "p").node("Mul", {"p", "a"}, "y").output("y").save("m.onnx");
  succeeds({"inspect", "m.onnx", "--no-optimize", "--html", "m.html"});
  const std::string page = read_file("m.html");
  CHECK(occurrences(page, "<circle") == 3);
  CHECK(occurrences(page, "<rect") == 4);
  CHECK(occurrences(page, "<path") == 7);
  CHECK(holds(page, "Arena use"));
  CHECK(!holds(page, "Time per layer"));
  for (const char* outside : {"<script", "src=", "url(", "://"}) CHECK(!holds(page, outside));

  succeeds({"inspect", "m.onnx", "--html", "m.html", "--profile", "--seconds", "0"});
  CHECK(holds(read_file("m.html"), "Time per layer"));
  fails(2, {"inspect", "m.onnx", "--html", "./m.onnx"}, {"--html"});
}

TEST_CASE_FIXTURE(Sandbox, "names from a model stay text in the page") {
  const std::string name = "<em>'\"&\x1b\xff";
  OnnxFile file;
  file.input(name, {kDynamic}).node("Neg", {name}, name + "y").output(name + "y");
  proto::Graph& graph = *file.model.mutable_graph();
  graph.mutable_node(0)->set_name(name);
  graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_param(name);
  proto::Entry& entry = *file.model.add_metadata_props();
  entry.set_key(name);
  entry.set_value(name);
  file.save("m.onnx");
  succeeds({"inspect", "m.onnx", "--html", "m.html"});
  const std::string page = read_file("m.html");
  CHECK(occurrences(page, "&#60;em&#62;&#39;&#34;&#38;\\x1b\\xff") >= 8);
  for (const char* raw : {"<em", "em>", "'\"&", "\x1b", "\xff"}) CHECK(!holds(page, raw));
}

TEST_CASE_FIXTURE(Sandbox, "inspect shows each layer's arithmetic") {
  const std::string asset = FROZEN_FOLDER "/integers/model.sennet";
  CHECK(holds(succeeds({"inspect", asset}), "QuantizedConv    int8 "));
  const std::string listed = succeeds({"inspect", asset, "--json"});
  CHECK(occurrences(listed, "\"int8\"") >= 8);
  subtraction().save("m.onnx");
  CHECK(holds(succeeds({"inspect", "m.onnx"}), "Elementwise  float32 "));
}

TEST_CASE_FIXTURE(Sandbox, "no edge of the graph passes through a node") {
  OnnxFile file;
  file.input("0", {2}).input("unread", {2});
  constexpr int kNodes = 60;
  for (int i = 1; i <= kNodes; ++i) {
    file.node("Sub", {std::to_string(i - 1), std::to_string(std::max(i - 1 - i * i % 7, 0))}, std::to_string(i));
  }
  file.output("30").output(std::to_string(kNodes)).save("m.onnx");
  const Result<Model> model = import_onnx("m.onnx", {.optimize = false});
  REQUIRE(model);
  Inspection inspection;
  for (const int index : executed_layers(*model)) inspection.layers.push_back({index, model->layer(index)});

  const LayerGraph graph = lay_out(*model, inspection);
  REQUIRE(graph.rows.size() == kNodes + 4);
  CHECK(graph.lanes <= 6);  // No value is read more than five layers later.
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    for (const size_t source : graph.rows[row].sources) {
      for (size_t between = source + 1; between < row; ++between) {
        CHECK(graph.rows[between].lane != graph.rows[source].lane);
      }
    }
  }
}

}  // namespace
}  // namespace sennet::tool
