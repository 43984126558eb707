// Paths reach the system as UTF-8. The tests look for the files by UTF-16 names, which no code page can garble.
#include "sandbox.h"

namespace sennet::tool {
namespace {

namespace fs = std::filesystem;

/// An e with an acute accent, a Chinese character and an emoji: no legacy code page has all three.
const std::string kName = "\xc3\xa9\xe5\x85\xa5\xf0\x9f\x8e\xb2";
const std::u16string kWideName = u"\u00e9\u5165\U0001f3b2";

TEST_CASE_FIXTURE(Sandbox, "every file that a command reads or writes may have a name beyond ASCII") {
  const std::string model = kName + '/' + kName + ".onnx";
  const std::string stem = kName + '/' + kName;
  subtraction().save(model);
  write_tensor<float>(stem + ".npy", {1, 2}, {1, 2});
  write_tensor<float>("a.npy", {1, 2}, {10, 30});

  succeeds({"import", model, "-o", stem + ".sennet", "--const", "b=" + stem + ".npy", "--depfile", stem + ".d",
            "--embed", kName + "/asset.c", "--weights", "i8"});
  CHECK(holds(read_file(stem + ".d"), '/' + stem + ".npy\n"));
  succeeds({"run", stem + ".sennet", "-i", "a.npy", "-o", stem});
  CHECK(read_values(stem + "/output_0.npy") == std::vector<double>{9, 28});
  succeeds({"inspect", model, "--html", stem + ".html"});
  CHECK(holds(read_file(stem + ".html"), "<title>" + kName + ".onnx"));
  for (const char16_t* ending : {u".onnx", u".sennet", u".d", u".html", u"/output_0.npy"}) {
    CHECK(fs::exists(fs::path(kWideName) / (kWideName + ending)));
  }

  fails(2, {"import", model, "-o", model}, {"would replace"});
  fails(1, {"run", kName + ".absent"}, {(kName + ".absent").c_str()});
}

TEST_CASE_FIXTURE(Sandbox, "a case and its model may have names beyond ASCII") {
  OnnxFile().input("x", {1}).node("Neg", {"x"}, "y").output("y").save(kName + '/' + kName + ".onnx");
  write_file(kName + "/case.json", R"({"model": ")" + kName + R"(.onnx"})");
  write_tensor<float>(kName + "/test_data_set_0/input_0.pb", {1}, {3});
  write_tensor<float>(kName + "/test_data_set_0/output_0.pb", {1}, {-3});
  CHECK(succeeds({"verify", kName}) == "1 passed, 0 failed, 0 skipped\n");
  write_tensor<float>(kName + "/test_data_set_0/output_0.pb", {1}, {3});
  CHECK(sennet({"verify", "."}).out.starts_with("FAIL " + kName + ": "));
}

TEST_CASE_FIXTURE(Sandbox, "files keep the bytes that text mode would change") {
  const std::string bytes = "a\nb\r\nc\x1a!";
  write_file("bytes", bytes);
  CHECK(fs::file_size("bytes") == bytes.size());
  CHECK(read_file("bytes") == bytes);
}

TEST_CASE_FIXTURE(Sandbox, "a word that starts with a slash is a path on every system") {
  fails(1, {"inspect", "/absent.onnx"}, {"/absent.onnx: cannot read"});
}

#ifdef __linux__
TEST_CASE_FIXTURE(Sandbox, "where names are any bytes, they need not be UTF-8") {
  subtraction().save("caf\xe9/m.onnx");
  succeeds({"import", "caf\xe9/m.onnx", "-o", "m.sennet", "--depfile", "m.d"});
  CHECK(holds(read_file("m.d"), "/caf\xe9/m.onnx"));
}
#endif

}  // namespace
}  // namespace sennet::tool
