// Files that break ONNX's rules, by accident or design. Each gives an error that says what is wrong.

#include <doctest/doctest.h>

#include "sennet_onnx.pb.h"
#include "support/files.h"
#include "support/models.h"

namespace sennet::test {
namespace {

using namespace std::string_literals;

void check_refusal(const Status& status, std::string_view mention) {
  CHECK_MESSAGE(mentions(status, mention), "expected '", std::string(mention), "' in: ", std::string(status.message()));
}

TEST_CASE("a file of another kind is named, with the way out, by import and by load") {
  const struct {
    std::string start;
    const char *cause, *way_out;
  } kinds[] = {
      {"", "empty", "download it again"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS", "git lfs pull"},
      {"\xef\xbb\xbf\r\n<!DOCTYPE html><html>", "HTML", "raw file"},
      {"PK\3\4\0\0\10\10archive/data.pkl"s, "zip", "unpack"},
      {"\x1f\x8b\10\0\0\0\0\0"s, "gzip", "unpack"},
      {"\x80\2\x8a\nl\xfc\x9c\x46\xf9 j\xa8P\x19."s, "PyTorch", "torch.onnx.export"},
      {"\x1c\0\0\0TFL3\24\0 \0"s, "TFLite", "tf2onnx"},
      {"\24\0\0\0ORTM\0\0\n\0"s, "ORT format", ".onnx file"},
      {"\x38\0\0\0\0\0\0\0{\"weight\":{"s, "safetensors", "torch.onnx.export"},
      {std::string(4096, '\0'), "zeros", "not finished"},
      {"\x89SENNET\r\n\1\0\0\0"s, "line endings", "binary"},
  };
  for (const auto& [start, cause, way_out] : kinds) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(start));
    for (const Status& status : {import_onnx(bytes).status(), Model::copy(bytes).status()}) {
      check_refusal(status, cause);
      check_refusal(status, way_out);
    }
  }
}

TEST_CASE("import names the files of Sentis and the archives of PyTorch") {
  const auto status_of = [](const std::string& file) { return import_onnx(std::as_bytes(std::span(file))).status(); };
  // The size, the root's place, its list of three fields, and the root with version 4.
  const std::string flat = "\x40\0\0\0\x10\0\0\0\0\0\n\0\x10\0\4\0\10\0\14\0\n\0\0\0\4\0\0\0"s + std::string(40, '\1');
  for (const std::string& file : {flat, "\x1e\0\0\0\1\0\0\0\0\1\0\0\0\xff\xff\xff\xff\1"s}) {
    check_refusal(status_of(file), "Sentis");
    check_refusal(status_of(file), "the .onnx file");
  }
  const Status archive = status_of("PK\3\4" + std::string(26, '\0') + "policy/data.pkl");
  check_refusal(archive, "found a PyTorch checkpoint");
  check_refusal(archive, "torch.onnx.export");
}

TEST_CASE("a download that ends anywhere is refused, also between the graph and its opset") {
  const std::vector<std::byte> whole = Onnx("(float[2,3] x) => (y) { y = Softmax(Add(x, random[3])) }").bytes();
  REQUIRE(import_onnx(whole).ok());
  for (size_t size = 1; size < whole.size(); ++size)
    check_refusal(import_onnx(std::span(whole).first(size)).status(), "truncated");
}

TEST_CASE("a Git LFS pointer is not read as the weights that it stands for") {
  Onnx onnx("(float[3] x) => (y) { y = Add(x, random[3]) }");
  proto::Tensor& weights = *onnx.proto().mutable_graph()->mutable_initializer(0);
  weights.clear_raw_data();
  weights.set_data_location(1);
  weights.add_external_data()->set_key("location");
  weights.mutable_external_data(0)->set_value("w.data");
  const TemporaryFolder folder;
  write_file(folder.path("model.onnx"), onnx.bytes());
  write_file(folder.path("w.data"), std::as_bytes(std::span("version https://git-lfs.github.com/spec/v1\n")));
  check_refusal(import_onnx(folder.path("model.onnx").c_str()).status(), "'w.data': found a Git LFS pointer");
}

TEST_CASE("a free size may be written in any of the exporters' ways") {
  for (const char* size : {"N", "None", "-1", "0", "?"}) {
    const Model model = imported(Onnx("(float["s + size + "," + size + "] x) => (y) { y = ReduceSum(x, [1]) }"));
    CHECK(run(model, {floats({2, 3}, {1, 2, 3, 4, 5, 6})})[0] == floats({2, 1}, {6, 15}));
  }
}

TEST_CASE("a node that makes no sense is refused by name") {
  const std::pair<const char*, const char*> nodes[] = {
      {"Conv<strides=[0,1]>(x, random[4,4,1,1])", "stride"},
      {"Conv<group=3>(x, random[4,1,1,1])", "multiple of the groups"},
      {"Conv<group=0>(x, random[4,4,1,1])", "out of range"},
      {"Conv(x, random[4,4,1,1], random[3])", "bias of shape [3], expected [4]"},
      {"ConvTranspose<group=2>(x, random[4,3,1,1], random[4])", "bias of shape [4], expected [6]"},
      {"FC(x, random[5,36], random[7])", "bias of shape [7], expected [5]"},
      {"Conv<auto_pad=\"SAME_UPPER\">(Slice(x, [0], [0], [1]), float[1,0,1048576,1048576]{})", "no channels"},
      {"ConvTranspose<auto_pad=\"SAME_UPPER\">(x, float[4,1,2147483647,0]{})", "kernel is empty"},
      {"ConvTranspose<group=4, output_shape=[3,3]>(x, float[4,1,2147483647,0]{})", "kernel is empty"},
      {"Conv(x, float[1,4,0,1]{})", "kernel is empty"},
      {"MaxPool<kernel_shape=[1,1], pads=[1,1,1,1]>(Slice(x, [0], [0], [2]))", "image is empty"},
      {"Relu(x, x)", "unknown input 1"},
      {"Clip(x, _, 1.0, 2.0)", "unknown input 3"},
      {"ReduceSum<keepdims=2>(x)", "'keepdims' is 2, expected 0 or 1"},
      {"Crop<border=[0,1,0,0], scale=[3,3]>(x)", "does not fit"},
      {"Crop<border=[2,0,2,0]>(x)", "does not fit"},
      {"Split<axis=1>(x, [3])", "do not add up"},
      {"RNN<direction=\"bidirectional\">(random[2,1,3], random[2,4,3], random[3,4,4])", "found 2, expected 1"},
      {"Softmax<axis=4>(x)", "axis 4"},
      {"Transpose<perm=[0,1,1,2]>(x)", "permutation"},
      {"Expand(x, [-2,1,1,1])", "negative"},
      {"Expand(x, [2147483647,2147483647,1,1,1,1])", "too large"},
      {"Reshape(x, [4294967296,4294967296,-1])", "reshape"},
      {"Tile(x, [1,4611686018427387905,1,1])", "cannot repeat"},
      {"Range(0.0, Div(1.0, 0.0), 1.0)", "infinite"},
      {"ScatterND(x, int64[1,1,1,1,1,1,1]{0}, float[1,1,1,1,1,1,4,3]{0})", "more than 8 axes"},
  };
  for (const auto& [node, mention] : nodes) {
    const Status status = try_import(Onnx("(float[1,4,3,3] x) => (y) { y = "s + node + " }")).status();
    check_refusal(status, mention);
    check_refusal(status, "node 'y'");
  }
}

TEST_CASE("a value is defined once, but an initializer may be repeated as it is") {
  check_refusal(try_import(Onnx("(float[1] x) => (y) { x = Neg([1.0]) y = Abs(x) }")).status(), "'x' is already");
  check_refusal(try_import(Onnx("(float[1] x) => (w) { w = [1.0] w = Abs(x) }")).status(), "'w' is already");
  check_refusal(try_import(Onnx("(float[1] x) => (y) { w = [1.0] w = [2.0] y = Add(x, w) }")).status(),
                "'w' is defined twice");
  CHECK(run(imported(Onnx("(float[1] x) => (y) { w = [2.0] w = [2.0] y = Add(x, w) }")), {floats({1}, {1})})[0] ==
        floats({1}, {3}));
}

TEST_CASE("a tensor's sizes are checked before its data is read") {
  for (const int64_t size : {int64_t{-3}, int64_t{4}, int64_t{1} << 31, INT64_MAX}) {
    Onnx onnx("(float[3] x) => (y) { w = random[3] y = Add(x, w) }");
    onnx.proto().mutable_graph()->mutable_initializer(0)->set_dims(0, size);
    check_refusal(try_import(onnx).status(), "tensor 'w'");
  }
}

TEST_CASE("an attribute is read as the kind that it holds") {
  CHECK(run(imported(Onnx("() => (y) { y = Constant<value_floats=3>() }")), {})[0].values() == std::vector{3.0f});
}

TEST_CASE("an omitted input is no extra one, and Gemm transposes for any number but 0") {
  const Model model = imported(Onnx("(float[2,1] x) => (y) { y = Relu(Gemm<transA=2>(x, float[2,1]{1,10}), _) }"));
  CHECK(run(model, {floats({2, 1}, {1, 2})})[0] == floats({1, 1}, {21}));
}

TEST_CASE("axes that import could not check are left to the run") {
  const Model model = imported(Onnx(R"((float[2,3] x, int64[N] at) => (y) {
    y = Transpose(Slice(Transpose(x), at, at, [1000000000])) })"));
  Worker worker = must(Worker::create(model));
  const Tensors inputs = {floats({2, 3}, {0}), ints({1}, {0})};
  set_inputs(worker, inputs);
  check_refusal(worker.run(), "axis 1000000000");
}

TEST_CASE("a long chain does not deepen the stack") {
  Onnx onnx("(float[N] v0, int64[1] size) => (y) { y = Neg(Transpose(v3000)) }");
  proto::Graph& graph = *onnx.proto().mutable_graph();
  for (int i = 0; i < 3000; ++i) {
    proto::Node& node = *graph.add_node();
    node.set_op_type("Reshape");
    node.add_input("v" + std::to_string(i));
    node.add_input("size");
    node.add_output("v" + std::to_string(i + 1));
  }
  CHECK(run(imported(onnx), {floats({2}, {1, 2}), ints({1}, {2})})[0] == floats({2}, {-1, -2}));
}

TEST_CASE("a loop that stacks an output keeps the shape error in its body for the run") {
  const Model model = imported(Onnx(R"((float[3] x, bool[] enters) => (y, stacked) {
    y, stacked = Loop<body = (i, c, v) => (enters, w, w) { w = Reshape(v, [2]) }>(_, enters, x)
  })"));
  Worker worker = must(Worker::create(model));
  const Tensors inputs = {floats({3}, {1}), ints({}, {1}).cast(DataType::boolean)};
  set_inputs(worker, inputs);
  CHECK(mentions(worker.run(), "Reshape node 'w'"));
}

TEST_CASE("an import that makes dot products may reach its limit of memory at any point") {
  const Onnx onnx("(float[2,130] x) => (y) { y = MatMul(x, random[130,3]) }");
  uint64_t limit = 0;
  Status status;
  do {
    limit += 64;
    status = try_import(onnx, {.limits = {.max_memory = limit}}).status();
  } while (status.code() == ErrorCode::limit_exceeded);
  CHECK(status.ok());
}

}  // namespace
}  // namespace sennet::test
