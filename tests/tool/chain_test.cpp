#include "sandbox.h"
#include "sennet/model.h"

// --prepend, --append and --connect.
namespace sennet::tool {
namespace {

void save_unary(const char* path, const char* op, const char* input = "input", const char* output = "output") {
  OnnxFile().input(input, {kDynamic, 2}).node(op, {input}, output).output(output).save(path);
}

TEST_CASE_FIXTURE(Sandbox, "files run in the order in which they are given, whatever their ports are called") {
  save_unary("abs.onnx", "Abs");
  save_unary("neg.onnx", "Neg");
  save_unary("floor.onnx", "Floor");
  write_tensor<float>("t.npy", {1, 2}, {-1.5f, 2.5f});
  CHECK(holds(succeeds({"run", "neg.onnx", "--prepend", "abs.onnx", "--append", "floor.onnx", "-i", "input=t.npy"}),
              "  -2, -3\n"));
  CHECK(holds(succeeds({"run", "abs.onnx", "--append", "floor.onnx", "--append", "neg.onnx", "-i", "t.npy"}),
              "  -1, -2\n"));
  CHECK(holds(succeeds({"run", "abs.onnx", "--prepend", "neg.onnx", "--prepend", "floor.onnx", "-i", "t.npy"}),
              "  1, 3\n"));

  succeeds({"import", "neg.onnx", "--append", "abs.onnx", "-o", "m.sennet", "--depfile", "m.d", "--weights", "f16"});
  CHECK(holds(read_file("m.d"), "abs.onnx"));
  const Model model = *Model::load("m.sennet");
  CHECK(model.layer_count() == 1);
  CHECK(model.output(0).name == "output");
  succeeds({"verify", "neg.onnx", "--append", "abs.onnx"});
  fails(2, {"import", "neg.onnx", "--append", "abs.onnx", "-o", "abs.onnx"}, {"would replace abs.onnx"});
  fails(2, {"run", "m.sennet", "--append", "abs.onnx"}, {"--append"});
}

TEST_CASE_FIXTURE(Sandbox, "ports are paired by name, or as --connect says, and never by a guess") {
  subtraction().save("sub.onnx");
  save_unary("to_b.onnx", "Neg", "x", "b");
  save_unary("neg.onnx", "Neg");
  write_tensor<float>("t.npy", {1, 2}, {1, 2});
  CHECK(holds(succeeds({"run", "sub.onnx", "--prepend", "to_b.onnx", "-i", "x=t.npy", "-i", "a=t.npy"}), "  2, 4\n"));

  fails(2, {"run", "sub.onnx", "--prepend", "neg.onnx"}, {"--connect OUT=IN", "('output')", "('a', 'b')"});
  CHECK(holds(succeeds({"run", "sub.onnx", "--prepend", "neg.onnx", "--connect", "output=a", "--connect", "input=b",
                        "-i", "t.npy"}),
              "  -2, -4\n"));
  fails(2, {"run", "sub.onnx", "--prepend", "neg.onnx", "--connect", "output=a", "--connect", "output=c"}, {"'c'"});
  fails(2, {"run", "sub.onnx", "--connect", "output=a"}, {"needs --prepend or --append"});
}

TEST_CASE_FIXTURE(Sandbox, "outputs that are not passed on stay, behind the last file's") {
  subtraction().node("Add", {"a", "b"}, "sum").output("sum").save("two.onnx");
  save_unary("neg.onnx", "Neg", "sum", "negated");
  succeeds({"import", "two.onnx", "--append", "neg.onnx", "-o", "m.sennet"});
  const Model model = *Model::load("m.sennet");
  REQUIRE(model.output_count() == 2);
  CHECK(model.output(0).name == "negated");
  CHECK(model.output(1).name == "difference");
}

TEST_CASE_FIXTURE(Sandbox, "an error in a chain names its file") {
  save_unary("neg.onnx", "Neg");
  save_unary("bad.onnx", "Frobnicate");
  OnnxFile().input("x", {kDynamic, 3}).node("Neg", {"x"}, "y").output("y").save("wide.onnx");
  fails(1, {"inspect", "neg.onnx", "--append", "bad.onnx"}, {"error: bad.onnx: Frobnicate node"});
  fails(1, {"inspect", "neg.onnx", "--append", "missing.onnx"}, {"missing.onnx: cannot read it"});
  fails(1, {"inspect", "neg.onnx", "--append", "wide.onnx"}, {"'output' to 'x' of wide.onnx", "expected [?, 3]"});
}

}  // namespace
}  // namespace sennet::tool
