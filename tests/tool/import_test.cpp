#include <cmath>
#include <fstream>
#include <random>
#include <thread>

#include "sandbox.h"

#ifndef _WIN32
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#endif

namespace sennet::tool {
namespace {

proto::Tensor& add_floats(OnnxFile& file, const char* name, const Shape& shape, const std::vector<float>& values) {
  proto::Tensor& tensor = *file.model.mutable_graph()->add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(static_cast<int>(DataType::float32));
  for (const int64_t size : shape) tensor.add_dims(size);
  for (const float value : values) tensor.add_float_data(value);
  return tensor;
}

int64_t files_in_sandbox() { return std::distance(std::filesystem::directory_iterator("."), {}); }

TEST_CASE_FIXTURE(Sandbox, "commands use and show the default of a kept input, and say how to keep one") {
  OnnxFile file = subtraction();
  add_floats(file, "b", {1, 2}, {1, 2});
  file.save("m.onnx");
  write_tensor<float>("t.npy", {1, 2}, {10, 30});
  fails(1, {"run", "m.onnx", "-i", "t.npy", "-i", "b=t.npy"}, {"--keep-input b"});
  fails(1, {"run", "m.onnx", "-i", "t.npy", "-i", "t.npy"}, {"--keep-input b"});
  succeeds({"import", "m.onnx", "-o", "m.sennet", "--keep-input", "b"});
  CHECK(holds(succeeds({"run", "m.sennet", "-i", "t.npy"}), "  9, 28\n"));
  CHECK(holds(succeeds({"run", "m.sennet", "-i", "t.npy", "-i", "b=t.npy"}), "  0, 0\n"));
  CHECK(holds(succeeds({"inspect", "m.sennet"}), "default 1, 2"));
  CHECK(holds(succeeds({"inspect", "m.sennet", "--json"}), "\"default\""));
  succeeds({"bench", "m.sennet", "--seconds", "0"});
  succeeds({"verify", "m.onnx", "--keep-input", "b"});
}

TEST_CASE_FIXTURE(Sandbox, "a missing operator is one error, however many nodes have it") {
  OnnxFile file;
  file.input("v0", {2}).output("v1500");
  for (int i = 0; i < 1500; ++i) file.node("Mystery", {"v" + std::to_string(i)}, "v" + std::to_string(i + 1));
  file.save("m.onnx");
  fails(1, {"import", "m.onnx", "-o", "m.sennet"}, {"m.onnx: Mystery node 'make_v1' (first of 1500): "});
}

/// The printed error of int8 weights, over the printed size of the output.
double printed_share(const std::string& kind) {
  const std::string report = Sandbox::succeeds({"import", "m.onnx", "-o", "m.sennet", "--weights", "i8"});
  CHECK_MESSAGE(holds(report, kind), report);
  return std::stod(report.substr(report.find("\n  y  ") + 6)) / std::stod(report.substr(report.find("reach ") + 6));
}

TEST_CASE_FIXTURE(Sandbox, "the error of rounded weights shows a normalizer that the exporter folded in") {
  constexpr int kSize = 48;
  // Deviations from 1e-3 to 1e2 leave over half of each output's weights below half a step of int8.
  for (const bool folded : {false, true}) {
    std::minstd_rand random;
    std::vector<float> weights;
    for (int i = 0; i < kSize * kSize; ++i) {
      const float deviation = folded ? std::pow(10.0f, static_cast<float>(i / kSize % 6 - 3)) : 1;
      weights.push_back((static_cast<float>(random() % 2001) / 1000 - 1) / deviation);
    }
    OnnxFile file;
    add_floats(file, "w", {kSize, kSize}, weights);
    file.input("x", {kDynamic, kSize}).node("MatMul", {"x", "w"}, "y").output("y").save("m.onnx");
    if (folded) {
      CHECK(printed_share("count equally") > 0.3);
    } else {
      CHECK(printed_share("") < 0.02);
    }
  }
}

TEST_CASE_FIXTURE(Sandbox, "the error of rounded weights is measured around a normalizer's mean") {
  // Only inputs near the mean of 1000 get past the Relu.
  OnnxFile file;
  std::vector<float> weights(32 * 32, 1.0f / 3);
  std::fill_n(weights.begin(), 32, 1.0f);
  add_floats(file, "w", {32, 32}, weights);
  add_floats(file, "mean", {32}, std::vector<float>(32, 1000));
  file.input("x", {1, 32}).node("Sub", {"x", "mean"}, "d").node("Relu", {"d"}, "r").node("MatMul", {"r", "w"}, "y");
  file.output("y").save("m.onnx");
  CHECK(printed_share("first steps imply") > 0.004);  // 42/127 is 0.8% short of a third.
}

TEST_CASE_FIXTURE(Sandbox, "the error of a rounded embedding is measured on random ids") {
  // Row 1, which a made-up id of 1 would select, is exact in int8.
  std::vector<float> table(64 * 16, 1.0f / 3);
  for (size_t row = 0; row < 64; ++row) table[row * 16] = 1;
  std::fill_n(table.begin() + 16, 16, 1.0f);
  OnnxFile file;
  add_floats(file, "table", {64, 16}, table);
  file.input("id", {1}, DataType::int64).node("Gather", {"table", "id"}, "y").output("y").save("m.onnx");
  CHECK(printed_share("random integers") == doctest::Approx(1.0 / 3 - 42.0 / 127).epsilon(1e-4));
}

void add_integer(OnnxFile& file, const char* name, int64_t value) {
  proto::Tensor& tensor = *file.model.mutable_graph()->add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(static_cast<int>(DataType::int64));
  tensor.add_dims(1);
  tensor.add_int64_data(value);
}

TEST_CASE_FIXTURE(Sandbox, "free sizes grow until an output shows the error of rounded weights") {
  // The model embeds all ids but the first 20, so its output is empty at lengths of 1 and 8.
  std::vector<float> table(64 * 16, 1.0f / 3);
  for (size_t row = 0; row < 64; ++row) table[row * 16] = 1;
  OnnxFile file;
  add_floats(file, "table", {64, 16}, table);
  add_integer(file, "start", 20);
  add_integer(file, "end", INT64_MAX);
  add_integer(file, "axis", 1);
  file.input("ids", {1, kDynamic}, DataType::int64).node("Gather", {"table", "ids"}, "all");
  file.node("Slice", {"all", "start", "end", "axis"}, "y").output("y").save("m.onnx");
  CHECK(printed_share("with free sizes at 64\n") == doctest::Approx(1.0 / 3 - 42.0 / 127).epsilon(1e-4));
}

TEST_CASE_FIXTURE(Sandbox, "free sizes grow until the model runs, and a batch beside them stays at 1") {
  // Only 1 by 8 fits: 8 by 8 has too many elements.
  OnnxFile file;
  add_integer(file, "eight", 8);
  file.input("x", {kDynamic, kDynamic}).node("Reshape", {"x", "eight"}, "y").output("y");
  proto::Type::Shape& sizes =
      *file.model.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape();
  sizes.mutable_dim(1)->set_dim_param("length");
  file.save("m.onnx");
  CHECK(printed_share("with free sizes at 8\n") == 0);
}

TEST_CASE_FIXTURE(Sandbox, "an output that stays 0 has no known error") {
  OnnxFile file;
  file.input("x", {kDynamic, 2}).node("Abs", {"x"}, "size").node("Neg", {"size"}, "y").node("Relu", {"y"}, "zero");
  file.output("y").output("zero").save("m.onnx");
  write_tensor<float>("x.npy", {1, 2}, {1, 2});
  const std::string report = succeeds({"import", "m.onnx", "-o", "m.sennet", "--weights", "i8", "-i", "x.npy"});
  INFO(report);
  CHECK(holds(report, "  y     0, where values reach 2\n  zero  not known: these inputs"));
  CHECK(holds(report, "  zero  not known: every made-up input"));
  CHECK(!holds(report, "reach 0,"));
  CHECK(!holds(report, ", with free sizes"));
}

TEST_CASE_FIXTURE(Sandbox, "writing a file removes what killed writers left") {
  subtraction().save("m.onnx");
  for (const char* name : {"m.sennet.0.tmp", "m.sennet.3.tmp"}) std::ofstream(name) << "half an asset";
  succeeds({"import", "m.onnx", "-o", "m.sennet"});
  CHECK(files_in_sandbox() == 2);
}

TEST_CASE_FIXTURE(Sandbox, "writers of one file do not harm each other") {
  constexpr size_t kSize = 100'000;
  const auto write_often = [](char letter) {
    for (int i = 0; i < 50; ++i) CHECK_NOTHROW(write_file("out", std::string(kSize, letter)));
  };
  std::thread other(write_often, 'a');
  write_often('b');
  other.join();
  const std::string result = read_file("out");
  CHECK(result == std::string(kSize, result[0]));
  CHECK(files_in_sandbox() == 1);
}

#ifndef _WIN32
TEST_CASE_FIXTURE(Sandbox, "a living writer keeps its temporary file, and a killed one spares the old output") {
  const int living = open("out.0.tmp", O_WRONLY | O_CREAT, 0666);
  REQUIRE(flock(living, LOCK_EX) == 0);
  write_file("out", "old");
  CHECK(std::filesystem::exists("out.0.tmp"));
  close(living);

  const pid_t child = fork();
  if (child == 0) {
    // The limit on a file's size stops it in the middle of writing.
    const rlimit limit = {100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    try {
      write_file("out", std::string(1000, 'x'));
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WIFSIGNALED(status));
  CHECK(read_file("out") == "old");
  write_file("out", "new");
  CHECK(files_in_sandbox() == 1);
}

TEST_CASE_FIXTURE(Sandbox, "a model in a hub's cache needs --follow-links") {
  OnnxFile file;
  proto::Tensor& weights = add_floats(file, "w", {2}, {});
  weights.set_data_location(1);
  proto::Entry& location = *weights.add_external_data();
  location.set_key("location");
  location.set_value("m.data");
  file.input("x", {2}).node("Add", {"x", "w"}, "y").output("y").save("blobs/1");
  const float values[] = {3, 4};
  write_file("blobs/2", {reinterpret_cast<const char*>(values), sizeof values});
  std::filesystem::create_directory("snapshot");
  std::filesystem::create_symlink("../blobs/1", "snapshot/m.onnx");
  std::filesystem::create_symlink("../blobs/2", "snapshot/m.data");
  write_tensor<float>("x.npy", {2}, {10, 20});

  fails(1, {"import", "snapshot/m.onnx", "-o", "m.sennet"}, {"'m.data'", "--follow-links"});
  succeeds({"import", "snapshot/m.onnx", "-o", "m.sennet", "--follow-links", "--depfile", "m.d", "--weights", "i8"});
  CHECK(holds(read_file("m.d"), "snapshot/m.data"));
  CHECK(holds(succeeds({"run", "snapshot/m.onnx", "--follow-links", "-i", "x.npy"}), "13, 24"));
  succeeds({"verify", "snapshot/m.onnx", "--follow-links"});
}
#endif

}  // namespace
}  // namespace sennet::tool
