#include "sandbox.h"
#include "sennet/isa.h"

#ifdef __unix__
#include <sys/resource.h>

#include <csignal>
#endif

namespace sennet::tool {
namespace {

TEST_CASE_FIXTURE(Sandbox, "a file that is no model gives one message that names it") {
  const std::string whole = read_file(GESTURES_ONNX);
  write_file("empty.onnx", "");
  write_file("half.onnx", whole.substr(0, whole.size() / 2));
  write_file("page.onnx", "<!DOCTYPE html><html><body>Not found</body></html>");
  write_file("notes.onnx", "These are not the bytes of a model.");
  std::filesystem::create_directory("folder.onnx");
  for (const char* command : {"inspect", "run", "bench"}) {
    fails(1, {command, "absent.onnx"}, {"absent.onnx", "No such file"});
    fails(1, {command, "empty.onnx"}, {"empty.onnx", " empty"});
    fails(1, {command, "half.onnx"}, {"half.onnx", "truncated"});
    fails(1, {command, "page.onnx"}, {"page.onnx", "HTML"});
    fails(1, {command, "notes.onnx"}, {"notes.onnx", "ONNX"});
    fails(1, {command, "folder.onnx"}, {"folder.onnx", "directory"});
  }
}

TEST_CASE_FIXTURE(Sandbox, "an unknown operator or attribute is named with its node") {
  OnnxFile file = subtraction();
  proto::Node& node = *file.model.mutable_graph()->mutable_node(0);
  SUBCASE("operator") { node.set_op_type("Mystery"); }
  SUBCASE("attribute") {
    proto::Attribute& attribute = *node.add_attribute();
    attribute.set_name("Mystery");
    attribute.set_type(2);
    attribute.set_i(1);
  }
  file.save("m.onnx");
  write_file("m.sennet", "yesterday's asset");
  fails(1, {"import", "m.onnx", "-o", "m.sennet"}, {"m.onnx", "Mystery", "make_difference"});
  CHECK(read_file("m.sennet") == "yesterday's asset");
}

TEST_CASE_FIXTURE(Sandbox, "every error of an import is printed, once") {
  OnnxFile file;
  file.input("x", {1});
  for (int i = 10; i < 30; ++i) {
    const std::string number = std::to_string(i);
    file.node("Mystery" + number, {"x"}, "y" + number).output("y" + number);
  }
  file.save("m.onnx");
  const std::string errors = sennet({"inspect", "m.onnx"}).err;
  for (int i = 10; i < 30; ++i) {
    const std::string name = "make_y" + std::to_string(i);
    CHECK(holds(errors, name));
    CHECK(errors.find(name) == errors.rfind(name));
  }
}

TEST_CASE_FIXTURE(Sandbox, "an input of the wrong name, type or shape says what was found and expected") {
  OnnxFile()
      .input("ids", {2}, DataType::int64)
      .node("Add", {"ids", "ids"}, "y")
      .output("y", DataType::int64)
      .save("m.onnx");
  write_tensor<int64_t>("good.npy", {2}, {1, 2});
  write_tensor<float>("halves.npy", {2}, {1, 2.5f});
  write_tensor<int64_t>("long.npy", {3}, {1, 2, 3});
  write_file("notes.npy", "These are not the bytes of a tensor.");
  write_file("empty.npy", "");
  fails(1, {"run", "m.onnx", "-i", "idz=good.npy"}, {"'idz'", "'ids'"});
  fails(1, {"run", "m.onnx", "-i", "halves.npy"}, {"halves.npy", "'ids'", "float32", "int64", "2.5"});
  fails(1, {"run", "m.onnx", "-i", "long.npy"}, {"long.npy", "ids", "3", "2"});
  fails(1, {"run", "m.onnx"}, {"'ids'", "missing", "int64[2]"});
  fails(1, {"run", "m.onnx", "-i", "good.npy", "-i", "good.npy"}, {"too many"});
  fails(1, {"run", "m.onnx", "-i", "ids=good.npy", "-i", "ids=good.npy"}, {"twice"});
  fails(1, {"run", "m.onnx", "-i", "ids=absent.npy"}, {"error: absent.npy"});
  fails(1, {"run", "m.onnx", "-i", "notes.npy"}, {"notes.npy", "TensorProto"});
  fails(1, {"run", "m.onnx", "-i", "empty.npy"}, {"empty.npy", " empty"});
  fails(1, {"run", "m.onnx", "-i", "good.npy", "-o", "good.npy"}, {"good.npy", "folder"});
}

TEST_CASE_FIXTURE(Sandbox, "a damaged asset is refused") {
  succeeds({"import", GESTURES_ONNX, "-o", "m.sennet"});
  std::string asset = read_file("m.sennet");
  write_file("half.sennet", asset.substr(0, asset.size() / 2));
  fails(1, {"run", "half.sennet"}, {"half.sennet"});

  asset[asset.size() / 2] ^= 1;  // Nearly all of it is weights.
  write_file("flipped.sennet", asset);
  fails(1, {"inspect", "flipped.sennet"}, {"flipped.sennet", "hash"});
}

TEST_CASE_FIXTURE(Sandbox, "limits and outputs that cannot be met are bad input") {
  fails(1, {"import", GESTURES_ONNX, "-o", "absent/m.sennet"}, {"absent/m.sennet"});
  fails(1, {"inspect", GESTURES_ONNX, "--max-file-bytes", "1KB"}, {"limit"});
  fails(1, {"inspect", GESTURES_ONNX, "--max-nodes", "3"}, {"limit"});
  fails(1, {"bench", GESTURES_ONNX, "--max-worker-memory", "1KB"}, {"limit"});
  fails(1, {"bench", GESTURES_ONNX, "--max-work", "1000"}, {"max_work"});
  fails(1, {"bench", GESTURES_ONNX, "--isa", isa_available(Isa::wasm) ? "avx2" : "wasm"}, {"not available"});
}

#ifdef __unix__
TEST_CASE_FIXTURE(Sandbox, "a disk that fills up leaves the old file, and no other") {
  OnnxFile().input("x", {1000}).node("Neg", {"x"}, "y").output("y").save("m.onnx");
  write_tensor("x.npy", {1000}, std::vector<float>(1000));
  std::filesystem::create_directory("out");
  write_file("out/m.sennet", "yesterday's asset");
  write_file("out/output_0.npy", "yesterday's output");

  // A limit on the size of files makes a write stop short, as a full disk does.
  rlimit usual = {};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit small = {100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const Outcome imported = sennet({"import", "m.onnx", "-o", "out/m.sennet"});
  const Outcome ran = sennet({"run", "m.onnx", "-i", "x.npy", "-o", "out"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  CHECK((imported.status == 1 && holds(imported.err, "m.sennet: cannot write")));
  CHECK((ran.status == 1 && holds(ran.err, "output_0.npy: cannot write")));
  CHECK(read_file("out/m.sennet") == "yesterday's asset");
  CHECK(read_file("out/output_0.npy") == "yesterday's output");
  CHECK(std::distance(std::filesystem::directory_iterator("out"), {}) == 2);
}
#endif

TEST_CASE_FIXTURE(Sandbox, "paths and names may have spaces and any letters, and any extension or none") {
  const std::string name = "entr\u00e9e \u5165";
  OnnxFile().input(name, {2}).node("Neg", {name}, "y").output("y").save("m.onnx");
  write_tensor<int32_t>("x.npy", {2}, {1, -2});
  for (const std::string path : {"mod\u00e8le 1", "MODEL.ONNX"}) {
    write_file(path, read_file("m.onnx"));
    write_file(path + ".NPY", read_file("x.npy"));
    succeeds({"run", path, "-i", name + "=" + path + ".NPY", "-o", "out"});
    CHECK(read_values("out/output_0.npy") == std::vector<double>{-1, 2});
  }
}

TEST_CASE_FIXTURE(Sandbox, "bad usage gives status 2") {
  subtraction().save("m.onnx");
  succeeds({"import", "m.onnx", "-o", "m.sennet"});
  fails(2, {}, {"command"});
  fails(2, {"bake", "m.onnx"}, {"bake"});
  fails(2, {"import", "m.onnx"}, {"--output"});
  fails(2, {"import", "m.onnx", "-o", "./m.onnx"}, {"replace"});
  fails(2, {"run", "m.onnx", "--isa", "mmx"}, {"mmx", "avx2"});
  fails(2, {"run", "m.onnx", "--threads", "0"}, {"--threads"});
  fails(2, {"run", "m.onnx", "--shape", "a=1,2"}, {"--shape", "a=1,2"});
  fails(2, {"run", "m.onnx", "--max-memory", "-1"}, {"--max-memory", "above 0"});
  fails(2, {"run", "m.onnx", "--rename", "a"}, {"OLD=NEW"});
  fails(2, {"run", "m.onnx", "--png-range", "1"}, {"--png-range"});
  fails(2, {"run", "m.sennet", "--no-optimize"}, {"--no-optimize", "already imported"});
  for (const std::string command : {"import", "inspect", "run", "bench", "verify"}) {
    CHECK(holds(succeeds({command, "--help"}), "Examples:\n  sennet " + command));
  }
}

}  // namespace
}  // namespace sennet::tool
