#include <algorithm>

#include "sandbox.h"
#include "tool/tensor_files/images.h"

namespace sennet::tool {
namespace {

using Values = std::vector<double>;

struct Operands : Sandbox {
  Operands() {
    subtraction().save("m.onnx");
    write_tensor<float>("a.npy", {1, 2}, {10, 20});
    write_tensor<double>("b.pb", {1, 2}, {1, 2.5});
  }

  static Values first_output(std::vector<std::string> words) {
    words.insert(words.end(), {"-o", "out"});
    succeeds(words);
    return read_values("out/output_0.npy");
  }
};

TEST_CASE_FIXTURE(Operands, "files go to the inputs that they name, and then in order") {
  CHECK(first_output({"run", "-i", "a.npy", "-i", "b.pb", "m.onnx"}) == Values{9, 17.5});
  CHECK(first_output({"run", "m.onnx", "-i", "b=a.npy", "-i", "a=b.pb", "--threads", "2"}) == Values{-9, -17.5});
  CHECK(first_output({"run", "m.onnx", "-i", "b.pb", "-i", "a=a.npy"}) == Values{9, 17.5});
}

TEST_CASE_FIXTURE(Operands, "an asset is told by its content, and outputs come in either format or as a summary") {
  succeeds({"import", "m.onnx", "-o", "baked asset.ONNX"});
  succeeds({"run", "baked asset.ONNX", "-i", "a.npy", "-i", "b.pb", "-o", "deep/er", "--format", "pb"});
  CHECK(read_tensor("deep/er/output_0.pb").name == "difference");
  CHECK(read_values("deep/er/output_0.pb") == Values{9, 17.5});
  CHECK(succeeds({"run", "baked asset.ONNX", "-i", "a.npy", "-i", "b.pb"}) ==
        "difference: float32[1,2], min 9, max 17.5, mean 13.25\n  9, 17.5\n");
}

TEST_CASE_FIXTURE(Operands, "--const takes a number, a list or a file") {
  const auto minus = [](const char* constant) {
    return first_output({"run", "m.onnx", "-i", "a.npy", "--shape", "b=1x?", "--const", constant});
  };
  CHECK(minus("b=3") == Values{7, 17});
  CHECK(minus("b=-1,0.5") == Values{11, 19.5});
  CHECK(minus("b=b.pb") == Values{9, 17.5});
}

TEST_CASE_FIXTURE(Operands, "names may hold any character, and never reach a path or a terminal") {
  const std::string hostile = "../up\x1b[2J\xff";
  OnnxFile().input("x=1/y:0", {1, 2}).node("Neg", {"x=1/y:0"}, hostile).output(hostile).save("m.onnx");
  std::filesystem::rename("a.npy", "k=v.npy");
  CHECK(first_output({"run", "m.onnx", "-i", "x=1/y:0=k=v.npy"}) == Values{-10, -20});
  CHECK(first_output({"run", "m.onnx", "-i", "k=v.npy"}) == Values{-10, -20});
  CHECK(first_output({"run", "m.onnx", "--rename", "x\\=1/y:0=x", "-i", "x=k=v.npy"}) == Values{-10, -20});
  for (const std::string& text :
       {succeeds({"run", "m.onnx", "-i", "k=v.npy"}), succeeds({"inspect", "m.onnx"}),
        succeeds({"inspect", "m.onnx", "--json"}), succeeds({"bench", "m.onnx", "--profile", "--seconds", "0"})}) {
    CHECK(holds(text, "../up\\"));
    CHECK(std::all_of(text.begin(), text.end(), [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  }
}

TEST_CASE_FIXTURE(Operands, "--seed chooses the random draws") {
  OnnxFile().input("x", {1, 2}).node("RandomUniformLike", {"x"}, "y").output("y").save("m.onnx");
  const auto draws = [](const char* seed) { return first_output({"run", "m.onnx", "-i", "a.npy", "--seed", seed}); };
  CHECK(draws("1") == draws("1"));
  CHECK(draws("1") != draws("2"));
}

/// Each is two pixels wide and one high.
constexpr std::string_view kGreyPng =  // 51 and 255
    "89504e470d0a1a0a0000000d4948445200000002000000010800000000d14920560000000b49444154789c6330fe0f00016801338ed85574"
    "0000000049454e44ae426082";
constexpr std::string_view kPalettePng =  // (0, 102, 255) and (255, 0, 51)
    "89504e470d0a1a0a0000000d4948445200000002000000010803000000c3fc8fb800000006504c5445ff00330066ffbd9866e00000000b49"
    "444154789c636064000000050002d16633780000000049454e44ae426082";
constexpr std::string_view kAlphaPng =  // The same colours, partly transparent
    "89504e470d0a1a0a0000000d4948445200000002000000010806000000f4227f8a0000001149444154789c636048fbcffe9fc1f804000e1a"
    "0367b986992c0000000049454e44ae426082";
constexpr std::string_view kSixteenBitPng =  // 1 and 32768
    "89504e470d0a1a0a0000000d494844520000000200000001100000000081d9fc150000000d49444154789c6360606c60000001080082368c"
    "76a30000000049454e44ae426082";

struct Pictures : Operands {
  /// What an input of this shape and type gets.
  static Values seen(std::string_view hex, const Shape& shape, std::vector<std::string> flags = {},
                     DataType type = DataType::float32) {
    std::string bytes;
    for (size_t i = 0; i < hex.size(); i += 2)
      bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
    write_file("picture", bytes);
    OnnxFile().input("image", shape, type).node("Identity", {"image"}, "y").output("y", type).save("m.onnx");
    flags.insert(flags.begin(), {"run", "m.onnx", "-i", "picture"});
    return first_output(flags);
  }
};

TEST_CASE_FIXTURE(Pictures, "every kind of PNG fills an input in either layout") {
  CHECK(seen(kGreyPng, {1, 3, 1, 2}) == Values{0.2f, 1, 0.2f, 1, 0.2f, 1});
  CHECK(seen(kPalettePng, {kDynamic, 3, kDynamic, kDynamic}) == Values{0, 1, 0.4f, 0, 1, 0.2f});
  CHECK(seen(kAlphaPng, {1, 3, 1, 2}) == Values{0, 1, 0.4f, 0, 1, 0.2f});
  CHECK(seen(kSixteenBitPng, {1, 3, 1, 2})[0] == 1.0f / 65535);
  CHECK(seen(kAlphaPng, {1, 2, 2, 3}, {"--bgr"}, DataType::uint8) ==
        Values{255, 102, 0, 51, 0, 255, 255, 102, 0, 51, 0, 255});
  CHECK(seen(kPalettePng, {3, 2, 2}, {"--letterbox", "--pixel-scale", "2,0,0", "--pixel-bias=-1"}) ==
        Values{-1, 1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1});

  write_file("half.png", read_file("picture").substr(0, 60));
  fails(1, {"run", "m.onnx", "-i", "half.png"}, {"half.png", "decode"});
  OnnxFile().input("x", {5}).node("Neg", {"x"}, "y").output("y").save("m.onnx");
  fails(1, {"run", "m.onnx", "-i", "picture"}, {"image", "float32[5]"});
}

TEST_CASE_FIXTURE(Pictures, "a JPEG file is read") {
  constexpr std::string_view kOrangeJpeg =  // One pixel of (255, 128, 0)
      "ffd8ffe000104a46494600010100000100010000ffdb004300010101010101010101010101010101010101010101010101010101010101"
      "01010101010101010101010101010101010101010101010101010101010101010101ffdb00430101010101010101010101010101010101"
      "010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101010101ffc00011080001"
      "000103011100021101031101ffc40014000100000000000000000000000000000008ffc400141001000000000000000000000000000000"
      "00ffc4001401010000000000000000000000000000000affc40014110100000000000000000000000000000000ffda000c030100021103"
      "11003f005c0ab9283fffd9";
  const Values colour = seen(kOrangeJpeg, {1, 3, 1, 1}, {}, DataType::uint8);
  CHECK(std::abs(colour[0] - 255) + std::abs(colour[1] - 128) + colour[2] <= 6);
}

TEST_CASE_FIXTURE(Sandbox, "--format png writes each image of a batch, and other outputs as .npy") {
  OnnxFile file;
  file.input("x", {2, 1, 1, 2}).node("Neg", {"x"}, "images").node("Flatten", {"x"}, "rows");
  file.output("images").output("rows").save("m.onnx");
  write_tensor<float>("x.npy", {2, 1, 1, 2}, {1, -1, 0.6f, -7});
  succeeds({"run", "m.onnx", "-i", "x.npy", "-o", "out", "--format", "png", "--png-range=-1,1"});
  const auto pixels = [](const char* path) { return to_doubles(decode_picture(read_file(path)).pixels.view()); };
  CHECK(pixels("out/output_0_0.png") == Values{0, 0, 0, 255, 255, 255, 255, 255});
  CHECK(pixels("out/output_0_1.png") == Values{51, 51, 51, 255, 255, 255, 255, 255});
  CHECK(read_tensor("out/output_1.npy").shape == Shape{2, 2});
}

}  // namespace
}  // namespace sennet::tool
