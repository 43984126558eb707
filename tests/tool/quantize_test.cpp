#include "sandbox.h"
#include "support/tensor.h"
#include "tool/tensor_files/images.h"

namespace sennet::tool {
namespace {

struct Calibrating : Sandbox {
  using Words = std::vector<std::string>;

  /// y = (a - b) w, or a w. The inputs are [batch, 64].
  static void save_dense(bool has_two_inputs, int64_t batch = kDynamic) {
    OnnxFile file;
    proto::Tensor& weights = *file.model.mutable_graph()->add_initializer();
    weights.set_name("w");
    weights.set_data_type(static_cast<int>(DataType::float32));
    for (const int size : {64, 64}) weights.add_dims(size);
    for (const float weight : test::random_floats(64 * 64, 1)) weights.add_float_data(weight);
    file.input("a", {batch, 64});
    if (has_two_inputs) file.input("b", {batch, 64}).node("Sub", {"a", "b"}, "x");
    file.node("MatMul", {has_two_inputs ? "x" : "a", "w"}, "y").output("y").save("m.onnx");
  }

  static void write_sample(const std::string& path, uint64_t seed, const Shape& shape = {1, 64}) {
    write_tensor(path, shape, test::random_floats(shape.count(), seed));
  }

  static void write_picture(const std::string& path, uint64_t seed) {
    const std::vector<float> pixels = test::random_floats(3 * 30 * 40, seed, 0, 1);
    write_file(path, encode_pngs(TensorView(pixels.data(), {1, 3, 30, 40}), Layout::as_exported, {})[0]);
  }

  static void add_clutter(const std::string& folder) {
    for (const char* inner : {"/empty", "/__MACOSX", "/.git"}) std::filesystem::create_directories(folder + inner);
    for (const char* name : {"/README.md", "/labels.csv", "/Thumbs.db", "/.DS_Store", "/._0.npy", "/model.onnx",
                             "/output_0.pb", "/__MACOSX/0.npy", "/.git/0.png"}) {
      write_file(folder + name, "clutter");
    }
  }

  static Words words(const std::string& folder, const Words& flags = {}, const std::string& model = "m.onnx") {
    Words all = {"import", model, "-o", "m.sennet", "--quantize", "int8", "--calibrate", folder};
    all.insert(all.end(), flags.begin(), flags.end());
    return all;
  }

  /// The asset, after checking how many samples went into it.
  static std::string asset_of(const std::string& folder, const char* samples, const Words& flags = {}) {
    const std::string report = succeeds(words(folder, flags));
    CHECK_MESSAGE(holds(report, std::string(" on ") + samples + "\n  y  largest 0.0"), report);
    return read_file("m.sennet");
  }
};

TEST_CASE_FIXTURE(Calibrating, "the same samples give the same asset, in whatever files and clutter they lie") {
  save_dense(false, 1);
  std::vector<float> all;
  for (int i = 0; i < 3; ++i) {
    const std::string number = std::to_string(i);
    write_sample("loose/" + std::string(i == 0 ? "a" : "frame") + number + ".npy", i);
    write_sample("numbered/input_" + number + ".pb", i);
    write_sample("inner/train/input_" + number + ".npy", i, {64});
    write_sample("sets/test_data_set_" + number + "/input_0.pb", i);
    write_sample("named/" + number + "/a.npy", i);
    write_sample("named/" + number + "/label.npy", 9, {1});
    for (const float value : test::random_floats(64, i)) all.push_back(value);
  }
  write_tensor("batch.npy", {3, 64}, all);
  write_picture("sets/plot.png", 1);
  add_clutter("sets/test_data_set_1");

  const std::string asset = asset_of("batch.npy", "3 samples");
  CHECK(asset.size() < 64 * 64 * sizeof(float) / 2);
  for (const char* folder : {"loose", "numbered", "inner", "sets", "named"}) {
    add_clutter(folder);
    CHECK(asset_of(folder, "3 samples") == asset);
  }
}

TEST_CASE_FIXTURE(Calibrating, "a sample's folder has a file for each input, by its number or its name") {
  save_dense(true);
  write_sample("numbered/0/input_0.npy", 1);
  write_sample("numbered/0/input_1.pb", 2, {1, 64});
  write_sample("named/0/a.npy", 1);
  write_sample("named/0/b.npy", 2);
  add_clutter("named");
  const std::string asset = asset_of("numbered", "1 sample");
  CHECK(asset_of("named", "1 sample") == asset);
  CHECK(asset_of("named/0", "1 sample", {"--depfile", "m.d"}) == asset);
  for (const char* part : {"/named/0 \\\n", "/named/0/b.npy"}) CHECK(holds(read_file("m.d"), part));

  write_sample("named/1/a.npy", 3);
  fails(1, words("named"), {"named", "input 'b' is missing"});
  write_sample("loose/0.npy", 1);
  fails(1, words("loose"), {"found no sample", "'a', 'b'"});
}

TEST_CASE_FIXTURE(Calibrating, "pictures calibrate with the flags of -i, in every command") {
  std::filesystem::create_directories("photos/cats");
  write_picture("photos/one.PNG", 1);
  write_picture("photos/cats/two.png", 2);
  add_clutter("photos");
  const std::string report = succeeds(words("photos", {"-i", "photos/one.PNG"}, GESTURES_ONNX));
  for (const char* part : {"Quantized 4 of 4", "on 2 samples\n  probabilities  largest", "/4/Conv", "given inputs"}) {
    CHECK_MESSAGE(holds(report, part), report);
  }

  const std::string plain = read_file("m.sennet");
  succeeds(words("photos", {"--pixel-scale", "0.5"}, GESTURES_ONNX));
  CHECK(read_file("m.sennet") != plain);
  const Words input = {"-i", "photos/one.PNG", "--pixel-scale", "0.5"};
  CHECK(succeeds({"run", "m.sennet", input[0], input[1], input[2], input[3]}) ==
        succeeds({"run", GESTURES_ONNX, "--quantize", "int8", "--calibrate", "photos", input[0], input[1], input[2],
                  input[3]}));

  const std::string kept = succeeds(words("photos", {"--keep-float", "/0/Conv, /1/BatchNormalization"}, GESTURES_ONNX));
  CHECK_MESSAGE(holds(kept, "Layers that stay float32\n  /0/Conv"), kept);
  CHECK(holds(succeeds(words("photos", {"--max-error", "1e-9"}, GESTURES_ONNX)), "Quantized 0 of 4"));
}

TEST_CASE_FIXTURE(Calibrating, "dynamic quantization needs no samples, and still reports its error") {
  save_dense(false);
  Words dynamic = {"import", "m.onnx", "-o", "m.sennet", "--quantize", "dynamic"};
  const std::string report = succeeds(dynamic);
  for (const char* part : {"on made-up inputs\n  y  largest 0.0", "  make_y  rms 0.0"}) {
    CHECK_MESSAGE(holds(report, part), report);
  }
  const std::string asset = read_file("m.sennet");
  write_sample("a.npy", 1);
  dynamic.insert(dynamic.end(), {"-i", "a.npy"});
  CHECK(holds(succeeds(dynamic), "on the given inputs\n  y  largest 0.0"));
  CHECK(read_file("m.sennet") == asset);
}

TEST_CASE_FIXTURE(Calibrating, "bad samples and flags of the quantizer get a clear error, and write nothing") {
  save_dense(false);
  fails(2, {"import", "m.onnx", "-o", "m.sennet", "--quantize", "int8"}, {"--calibrate"});
  fails(2, {"import", "m.onnx", "-o", "m.sennet", "--quantize", "dynamic", "--max-error", "0.1"}, {"--calibrate"});
  fails(2, {"import", "m.onnx", "-o", "m.sennet", "--calibrate", "samples"}, {"--quantize"});
  fails(2, {"import", "m.onnx", "-o", "m.sennet", "--keep-float", "make_y"}, {"--quantize"});
  for (const char* bound : {"0", "-1", "nan", "1%"})
    fails(2, words("samples", {"--max-error", bound}), {"--max-error"});

  fails(1, words("samples"), {"samples: no such file or folder"});
  add_clutter("samples");
  fails(1, words("samples"), {"found no sample"});
  write_sample("samples/good.npy", 1);
  fails(1, words("samples", {"--keep-float", "nothing"}), {"'nothing'"});
  fails(1, words("samples", {"--max-work", "100"}), {"max_work"});
  write_sample("samples/short.npy", 1, {1, 63});
  fails(1, words("samples"), {"short.npy", "input 'a'"});
  write_file("samples/short.npy", "\x93NUMPY");
  fails(1, words("samples"), {"short.npy"});
  CHECK(!std::filesystem::exists("m.sennet"));
}

}  // namespace
}  // namespace sennet::tool
