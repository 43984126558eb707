#include <doctest/doctest.h>

#include "sennet/builder.h"
#include "sennet_onnx.pb.h"
#include "support/files.h"
#include "support/language_model.h"
#include "support/models.h"
#include "support/nn.h"

// Files in a sennet::Builder.
namespace sennet::test {
namespace {

Builder::Part add_text(Builder& builder, std::string_view graph, int opset = 17) {
  return builder.add_model(Onnx(graph, opset).bytes());
}

/// Each one's first output goes to the next one's first input.
Builder chain_of(const std::vector<Onnx>& files) {
  Builder builder;
  Builder::Part before;
  for (const Onnx& file : files) {
    const Builder::Part part = builder.add_model(file.bytes());
    if (before) builder.connect(before.output(0), part.input(0));
    before = part;
  }
  return builder;
}

std::string ports_of(const Model& model) {
  std::string names;
  for (int i = 0; i < model.input_count(); ++i) names += std::string(model.input(i).name) + " ";
  names += "->";
  for (int i = 0; i < model.output_count(); ++i) names += " " + std::string(model.output(i).name);
  return names;
}

TEST_CASE("joined models: the layers are those of one file, and the outer ports keep their names") {
  const Onnx scale("(float[1,3,6,6] x) => (y) { y = Mul(x, 2.0) }");
  const Onnx network = Onnx("(float[1,3,6,6] x) => (y) { y = Conv(x, w) }").random("w", {4, 3, 3, 3});
  const Onnx head =
      Onnx("(float[1,4,4,4] x) => (y) { y = Relu(Add(x, w)) }").constant("w", floats({4, 1, 1}, {1, 2, 3, 4}));
  Onnx whole("(float[1,3,6,6] x) => (y) { y = Relu(Add(Conv(Mul(x, 2.0), w), b)) }");
  whole.random("w", {4, 3, 3, 3}).constant("b", floats({4, 1, 1}, {1, 2, 3, 4}));

  const Model model = must(chain_of({scale, network, head}).build());
  CHECK(ports_of(model) == "x -> y");
  CHECK(layer_types(model) == layer_types(imported(whole)));
  const Tensors inputs = random_inputs(model);
  CHECK(run(model, inputs) == run(imported(whole), inputs));
}

TEST_CASE("joined models: each file keeps its opset, its functions and the names in its subgraphs") {
  // Softmax took all axes from the second on until opset 13, and since then takes the last.
  const char* softmax =
      "(float[1,2,2] x) => (y) { y = If<then_branch = () => (t) { t = Softmax(x) }, else_branch = () => (t) { t = "
      "Neg(x) }>(bool{1}) }";
  CHECK(run(must(chain_of({Onnx(softmax, 13), Onnx(softmax, 11)}).build()), {floats({1, 2, 2}, {0})})[0] ==
        floats({1, 2, 2}, {0.25f}));
  CHECK(run(must(chain_of({Onnx(softmax, 11), Onnx(softmax, 13)}).build()), {floats({1, 2, 2}, {0})})[0] ==
        floats({1, 2, 2}, {0.5f}));

  const auto with_step = [](const char* op) {
    Onnx onnx("(float[1] x) => (y) { y = own.Step(x) }");
    proto::Function& function = *onnx.proto().add_functions();
    function.set_domain("own");
    function.set_name("Step");
    function.add_input("x");
    function.add_output("y");
    *function.add_node() = Onnx().nodes(std::string("y = ") + op + "(x, x)").proto().graph().node(0);
    return onnx;
  };
  CHECK(run(must(chain_of({with_step("Add"), with_step("Mul")}).build()), {floats({1}, {3})})[0] == floats({1}, {36}));

  // The second file's x becomes x_2, which its branch must not take for its own.
  const Onnx capturing(
      "(float[1] x) => (y) { y = If<then_branch = () => (t) { x_2 = Neg(x) t = Mul(x, x_2) }, else_branch = () => (x) "
      "{}>(bool{1}) }");
  CHECK(run(must(chain_of({Onnx("(float[1] x) => (y) { y = Add(x, 1.0) }"), capturing}).build()),
            {floats({1}, {2})})[0] == floats({1}, {-9}));
}

TEST_CASE("joined models: which inputs and outputs the result has") {
  const char* two =
      "(float[1] x, float[1] z, float[1] unread) => (a, b) { inner = Neg(x) a = Abs(inner) b = Neg(z) version = 3 }";
  Builder builder;
  const Builder::Part first = add_text(builder, two);
  const Builder::Part second = add_text(builder, two);
  builder.connect(first.find("x"), second.find("x"));
  builder.connect(first.output(0), second.input(1));
  CHECK(ports_of(must(builder.build())) == "x z unread unread_2 -> b a b_2");
  CHECK(Tensor(must(builder.build()).find_constant("version")) == ints({}, {3}));

  builder.output(second.find("inner"));
  builder.output(second.output(1), "a");
  const Model model = must(builder.build());
  CHECK(ports_of(model) == "x unread unread_2 -> inner a");
  CHECK(run(model, {floats({1}, {-2}), floats({1}, {0}), floats({1}, {0})}) ==
        Tensors{floats({1}, {2}), floats({1}, {-2})});
}

TEST_CASE("joined models: an input with an initializer can be connected or kept") {
  const Onnx file = Onnx("(float[1] x, float[1] gain) => (y) { y = Mul(x, gain) }").constant("gain", floats({1}, {2}));
  Builder builder;
  const Builder::Part part = builder.add_model(file.bytes());
  CHECK(part.input_count() == 1);
  const std::string_view kept[] = {"gain"};
  CHECK(ports_of(must(builder.build({.keep_inputs = kept}))) == "x gain -> y");
  builder.connect(part.input(0) + 1, part.find("gain"));
  CHECK(run(must(builder.build()), {floats({1}, {3})})[0] == floats({1}, {12}));
}

TEST_CASE("joined models: what is connected must be what the file declares") {
  const Onnx fixed("(float[1,2,3] x) => (y) { y = Reshape(x, [6]) }");
  const auto after = [&](const char* graph, const ImportOptions& options = {}) {
    return chain_of({Onnx(graph), fixed}).build(options);
  };
  CHECK(mentions(after("(float[1,3,2] p) => (q) { q = Neg(p) }").status(),
                 "connect() from 'q' to 'x' of model 2: found the shape [1, 3, 2], expected [1, 2, 3]"));
  CHECK(mentions(after("(float[6] p) => (q) { q = Neg(p) }").status(), "found the shape [6]"));
  CHECK(mentions(after("(int32[1,2,3] p) => (q) { q = Neg(p) }").status(), "found int32, expected float32"));

  const Model settled = must(after("(float[N,W,H] p) => (q) { q = Transpose<perm=[0,2,1]>(p) }"));
  CHECK(settled.input(0).shape == Shape{1, 3, 2});
  CHECK(count_layers(settled, "If") == 0);

  // Here only a run knows, and six elements would fit the Reshape either way.
  const Model checked = must(after("(float[1,A,B] p) => (q) { q = Slice(p, [1,1], [99,99], [1,2]) }"));
  CHECK(run(checked, {floats({1, 3, 4}, {1})})[0] == floats({6}, {1}));
  Worker worker = must(Worker::create(checked));
  const Tensors turned = {floats({1, 4, 3}, {1})};
  set_inputs(worker, turned);
  CHECK(mentions(worker.run(), "must have the shape [1, 2, 3]"));
}

TEST_CASE("joined models: a batch of 1 in any file fixes the batch, and any_batch frees it again") {
  const Builder builder =
      chain_of({Onnx("(float[N,2] x) => (y) { y = Neg(x) }"), Onnx("(float[1,2] x) => (y) { y = Abs(x) }")});
  CHECK(must(builder.build()).input(0).shape == Shape{1, 2});
  CHECK(run(must(builder.build({.any_batch = true})), {floats({2, 2}, {1, -2, 3, -4})})[0] ==
        floats({2, 2}, {1, 2, 3, 4}));
}

TEST_CASE("joined models: errors name the call or the file") {
  Builder builder;
  CHECK(!builder.add_model("missing.onnx"));
  const Status missing = builder.take_error();
  CHECK(missing.code() == ErrorCode::io);
  CHECK(mentions(missing, "add_model(): missing.onnx: cannot read it"));
  const std::vector<std::byte> bytes = Onnx("(float[1] x) => (y) { y = Frobnicate(x) }").bytes();
  builder.add_model(std::span(bytes).first(bytes.size() / 2));
  CHECK(builder.take_error().code() == ErrorCode::invalid_model);

  const Builder::Part part = builder.add_model(bytes);
  CHECK(mentions(builder.build().status(), "model 1: Frobnicate node 'y': unknown operator"));
  part.find("z");
  CHECK(mentions(builder.take_error(), "find('z'): model 1 has no value of that name"));
  part.output(1);
  CHECK(mentions(builder.take_error(), "output(1): model 1 has only 1"));
  builder.connect(part.input(0), part.output(0));
  CHECK(mentions(builder.take_error(), "connect(): the second value is not an input of a part"));
  builder.connect(part.output(0), part.input(0));
  builder.connect(part.output(0), part.input(0));
  CHECK(mentions(builder.take_error(), "connect() to 'x' of model 1: that input is connected already"));
  builder.output(part.output(0));
  CHECK(mentions(builder.build().status(), "cycle"));
}

TEST_CASE("joined models: weight files come from the folder, or are copied from the host") {
  Onnx file = Onnx("(float[1] x) => (y) { y = Mul(x, w) }").constant("w", floats({1}, {0}));
  proto::Tensor& tensor = *file.proto().mutable_graph()->mutable_initializer(0);
  tensor.clear_raw_data();
  tensor.set_data_location(1);
  proto::Entry& location = *tensor.add_external_data();
  location.set_key("location");
  location.set_value("w.bin");

  const TemporaryFolder folder;
  write_file(folder.path("m.onnx"), file.bytes());
  write_file(folder.path("w.bin"), floats({1}, {3}).bytes);
  Builder from_folder;
  from_folder.add_model(folder.path("m.onnx").c_str());
  CHECK(run(must(from_folder.build()), {floats({1}, {2})})[0] == floats({1}, {6}));

  float supplied = 5;
  const auto supply = [](void* user, const char*, std::span<const std::byte>* contents) {
    *contents = std::as_bytes(std::span(static_cast<float*>(user), 1));
    return true;
  };
  Builder from_host({.external_data = {supply, &supplied}});
  from_host.add_model(file.bytes());
  supplied = 0;
  CHECK(run(must(from_host.build()), {floats({1}, {2})})[0] == floats({1}, {10}));
}

TEST_CASE("joined models: a Barracuda file keeps its memories and constants") {
  const Nn nn = {.inputs = {{"x", {-1, 1, 1, 1}}},
                 .outputs = {"y"},
                 .layers = {{.name = "version_number",
                             .type = 255,
                             .tensors = {floats({1, 1, 1, 1}, {2})},
                             .tensor_names = {"version_number"}},
                            {.name = "sum", .type = 100, .inputs = {"x", "cell"}},
                            {.name = "y", .type = 100, .inputs = {"sum", "sum"}},
                            {.name = "y", .type = 102, .inputs = {"y", "sum"}}},
                 .memories = {{"cell", {1, 1, 1, 1}, "sum"}}};
  const std::string bytes = nn.bytes();
  Builder builder;
  const Builder::Part part = builder.add_model(std::as_bytes(std::span(bytes)));
  builder.connect(builder.input("obs", DataType::float32, {kDynamic}).reshape({-1, 1, 1, 1}), part.find("x"));
  builder.output(part.find("y").reshape({-1}) + 1, "action");

  const Model model = must(builder.build({.auto_state = true}));
  CHECK(ports_of(model) == "cell obs -> action sum");
  CHECK(Tensor(model.find_constant("version_number")) == floats({1, 1, 1, 1}, {2}));
  Worker worker = must(Worker::create(model));
  const Tensors inputs = {Tensor(), floats({2}, {1, 3})};
  CHECK(run(worker, model, inputs)[0] == floats({2}, {3, 19}));
  CHECK(run(worker, model, inputs)[0] == floats({2}, {9, 73}));
}

TEST_CASE("joined models: a language model's state still grows") {
  const Onnx file = LanguageModel().onnx();
  Builder builder;
  builder.output(builder.add_model(file.bytes()).find("logits").then("ArgMax", {{"axis", -1}}), "token");
  const Model model = must(builder.build({.auto_state = true}));
  const Model plain = imported(file, {.auto_state = true});
  Worker worker = must(Worker::create(model, {.state_capacity = 8}));
  Worker plain_worker = must(Worker::create(plain, {.state_capacity = 8}));
  for (const int64_t token : {3, 1, 4}) {
    const Tensors inputs = {ints({1, 1}, {token})};
    const std::vector<float> logits = run(plain_worker, plain, inputs)[0].values();
    CHECK(run(worker, model, inputs)[0] == ints({1, 1, 1}, {std::ranges::max_element(logits) - logits.begin()}));
  }
  CHECK(worker.state_length() == 3);
}

TEST_CASE("joined models: the quantizer takes the whole") {
  const Builder builder = chain_of({Onnx("(float[N,256] x) => (y) { y = Neg(x) }"),
                                    Onnx("(float[N,256] x) => (y) { y = MatMul(x, random[256,256]) }")});
  const Model exact = must(builder.build());
  const Model quantized = must(builder.build({.quantize = {.mode = QuantizeMode::dynamic}}));
  CHECK(quantized.weight_bytes() < exact.weight_bytes() / 3);
  const Tensors inputs = random_inputs(exact);
  // 256 terms that are each off by up to 1/255 in both factors.
  CHECK(difference(run(quantized, inputs), run(exact, inputs), {.absolute = 0.25}) == "");
}

}  // namespace
}  // namespace sennet::test
