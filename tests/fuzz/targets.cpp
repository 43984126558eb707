#include "fuzz/targets.h"

#include <algorithm>
#include <filesystem>

#include "fuzz/examples.h"
#include "fuzz/exercise.h"
#include "fuzz/mutate.h"
#include "importer/random_graph.h"
#include "support/language_model.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/tensor_files/npy.h"
#include "tool/tensor_files/tensor_files.h"

namespace sennet::fuzz {
namespace {

using Style = test::LanguageModel::Style;

const Bytes kUsualSettings(kSettingsBytes, '\0');
/// The first byte holds the switches of import_with.
const Bytes kWithState = '\x40' + kUsualSettings.substr(1);
/// State that grows, in an asset that is small enough to be a seed too.
constexpr const char* kSmallestCache = R"((float[1,T,2] x, float[1,P,2] past) => (y, present) {
  present = Concat<axis=1>(past, x) y = MatMul(Softmax(MatMul(x, Transpose<perm=[0,2,1]>(present))), present)
})";

std::string_view settings_of(std::string_view input) { return input.substr(0, kSettingsBytes); }
std::string_view contents_of(std::string_view input) { return input.substr(settings_of(input).size()); }

void change_byte(Bytes& bytes, size_t count, Choices& choices) {
  const auto byte = static_cast<char>(choices.below(256));
  if (!bytes.empty()) bytes[choices.below(static_cast<int64_t>(std::min(count, bytes.size())))] = byte;
}

Status import_and_run(std::string_view settings, std::string_view onnx) {
  const Result<Model> model = import_with(settings, onnx);
  return model ? exercise(settings, *model, true) : model.status();
}

// The bytes of an ONNX file.

Status run_onnx(std::string_view input) { return import_and_run(settings_of(input), contents_of(input)); }

std::vector<Bytes> onnx_seeds() {
  std::vector<Bytes> seeds;
  for (proto::Model model : examples()) {
    if (!model.graph().initializer().empty()) make_input(*model.mutable_graph(), 0);
    seeds.push_back(kUsualSettings + model.SerializeAsString());
  }
  for (const Style style : {Style::compared, Style::assigned, Style::joined, Style::group_query}) {
    const std::vector<std::byte> bytes = test::LanguageModel{style}.onnx().bytes();
    seeds.push_back(kWithState + Bytes(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }
  seeds.push_back(kWithState + test::Onnx(kSmallestCache).proto().SerializeAsString());
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(OWN_CASES)) {
    if (entry.path().extension() == ".onnx" && entry.file_size() < 20'000) {
      paths.push_back(tool::to_utf8(entry.path()));
    }
  }
  std::sort(paths.begin(), paths.end());
  for (const std::string& path : paths) seeds.push_back(kUsualSettings + tool::read_file(path));
  return seeds;
}

void mutate_onnx(Bytes& input, Choices& choices) {
  proto::Model model;
  const int kind = choices.below(8);
  if (kind < 2 || !model.ParseFromString(Bytes(contents_of(input)))) {
    change_byte(input, kind == 0 ? kSettingsBytes : input.size(), choices);
    return;
  }
  if (kind == 2) {
    corrupt_model(model, choices);
  } else {
    mutate_graph(model, choices);
  }
  input = Bytes(settings_of(input)) + model.SerializeAsString();
}

// The decisions that make a well-formed graph.

constexpr int kRandomGraphShare = 64;

proto::Model generate(Choices& choices) {
  const int base = choices.below(std::ssize(examples()) + kRandomGraphShare);
  proto::Model model = base < std::ssize(examples())
                           ? examples()[base]
                           : test::Onnx(test::random_graph(choices.below(1 << 16)).text).proto();
  // What has no input is baked.
  const int inputs = choices.below(256);
  for (int i = std::min(model.graph().initializer_size(), 8) - 1; i >= 0 && base < std::ssize(examples()); --i) {
    if ((inputs ^ 1) >> i & 1) make_input(*model.mutable_graph(), i);
  }
  for (int i = 0; i < 8 && choices.has_more(); ++i) mutate_graph(model, choices);
  return model;
}

Status run_graph(std::string_view input) {
  Choices choices(contents_of(input));
  return import_and_run(settings_of(input), generate(choices).SerializeAsString());
}

std::vector<Bytes> graph_seeds() {
  std::vector<Bytes> seeds;
  for (int base = 0; base < std::ssize(examples()) + kRandomGraphShare; ++base) {
    seeds.push_back(kUsualSettings + static_cast<char>(base % 256) + static_cast<char>(base / 256));
    if (base >= std::ssize(examples())) seeds.back() += {static_cast<char>(base), '\0'};
    seeds.back() += '\0';
  }
  return seeds;
}

void mutate_decisions(Bytes& input, Choices& choices) {
  if (choices.one_in(4) || input.size() > 64) return change_byte(input, input.size(), choices);
  for (int i = 0; i < 5; ++i) input += static_cast<char>(choices.below(256));
}

// The bytes of an asset.

Status run_asset(std::string_view input) {
  const Result<Model> model = Model::copy(span_of(contents_of(input)));
  return model ? exercise(settings_of(input), *model, false) : model.status();
}

std::vector<Bytes> asset_seeds() {
  std::vector<Bytes> seeds;
  Choices choices(uint64_t{1});
  for (Bytes onnx : onnx_seeds()) {
    // Once as it is, and once with whatever a few changes and options make of it.
    for (int round = 0; round < 2; ++round) {
      if (const Result<Model> model = import_with(settings_of(onnx), contents_of(onnx));
          model && model->bytes().size() < 39'000)
        seeds.push_back(kUsualSettings +
                        Bytes(reinterpret_cast<const char*>(model->bytes().data()), model->bytes().size()));
      onnx[0] = static_cast<char>(choices.below(128));
      mutate_onnx(onnx, choices);
    }
  }
  return seeds;
}

void mutate_asset_input(Bytes& input, Choices& choices) {
  if (choices.one_in(8)) return change_byte(input, kSettingsBytes, choices);
  Bytes asset(contents_of(input));
  mutate_asset(asset, choices);
  input = Bytes(settings_of(input)) + asset;
}

// A tensor file: .npy, or else a TensorProto.

Status run_npy(std::string_view input) {
  try {
    const tool::Tensor tensor = tool::parse_tensor(input);
    const tool::Tensor again = tool::parse_npy(tool::serialize_npy(tensor.view()));
    if (again.shape != tensor.shape || (again.type == tensor.type && again.bytes != tensor.bytes))
      throw std::logic_error("a tensor is read as it was written");
    tool::values_text(tensor.view());
    tool::cast_without_loss(tensor.view(), input.size() % 2 ? DataType::int32 : DataType::float32);
    return {};
  } catch (const tool::Failure& failure) {
    return {ErrorCode::invalid_input, failure.what()};
  }
}

std::vector<Bytes> npy_seeds() {
  std::vector<Bytes> seeds;
  const float elements[] = {0, 1, 2, 3, 4, 5};
  for (int type = 1; type <= static_cast<int>(DataType::int4); ++type) {
    if (type_bits(DataType{type}) == 0) continue;
    const tool::Tensor tensor = tool::cast({elements, {1, 2, 3}}, DataType{type});
    seeds.push_back(importer::serialize_tensor_proto("x", tensor.view()));
    Bytes file = seeds.emplace_back(tool::serialize_npy(tensor.view()));
    file.replace(file.find("False"), 5, "True ").replace(file.find_first_of("<|"), 1, ">");
    seeds.push_back(file.replace(6, 1, type % 2 ? "\2" : "\3").insert(10, 2, '\0'));
  }
  return seeds;
}

void mutate_npy(Bytes& input, Choices& choices) {
  const size_t at = input.find_first_of("0123456789", input.find('(') + choices.below(8));
  if (at == Bytes::npos || choices.one_in(2)) return change_byte(input, input.size(), choices);
  // The header keeps its length by giving up padding.
  const std::string size = std::to_string(choices.wild_integer()) + (choices.one_in(4) ? ",1" : "");
  input.replace(at, 1, size);
  if (const size_t end = input.find('}'); end != Bytes::npos) input.erase(end + 1, size.size() - 1);
}

// The bytes of a Barracuda file, which import tells from ONNX by itself.

std::vector<Bytes> nn_seeds() {
  std::vector<Bytes> seeds;
  for (const Bytes& file : nn_examples()) seeds.push_back(kUsualSettings + file);
  return seeds;
}

void mutate_nn_input(Bytes& input, Choices& choices) {
  if (choices.one_in(8)) return change_byte(input, choices.one_in(2) ? kSettingsBytes : input.size(), choices);
  Bytes file(contents_of(input));
  mutate_nn(file, choices);
  input = Bytes(settings_of(input)) + file;
}

constexpr Target kTargets[] = {
    {"onnx", run_onnx, onnx_seeds, mutate_onnx},           {"graph", run_graph, graph_seeds, mutate_decisions},
    {"asset", run_asset, asset_seeds, mutate_asset_input}, {"npy", run_npy, npy_seeds, mutate_npy},
    {"nn", run_onnx, nn_seeds, mutate_nn_input},
};

}  // namespace

const Target& target_named(std::string_view name) {
  return *std::find_if(std::begin(kTargets), std::end(kTargets),
                       [&](const Target& target) { return target.name == name; });
}

}  // namespace sennet::fuzz
