#include <doctest/doctest.h>

#include <filesystem>
#include <set>

#include "asset/asset.h"
#include "layers/params.h"
#include "support/cases.h"
#include "support/environment.h"
#include "support/models.h"

// The assets in tests/frozen stand for those that games have shipped. If one fails, mend Sennet and not the asset.
namespace sennet::test {
namespace {

constexpr CustomLayer kScaleOperator[] = {{
    "com.game",
    "Scale",
    [](void*, const CustomCall& call, std::span<CustomOutput> outputs) -> const char* {
      outputs[0] = {nullptr, DataType::float32, call.inputs[0].shape};
      return nullptr;
    },
    [](void*, const CustomCall& call, std::span<const CustomOutput> outputs) -> const char* {
      auto* out = static_cast<float*>(outputs[0].data);
      for (const float x : call.inputs[0].as<float>()) *out++ = x * call.attribute("gain").as<float>()[0];
      return nullptr;
    },
}};

std::vector<std::string> frozen_folders() {
  std::vector<std::string> folders;
  for (const auto& entry : std::filesystem::directory_iterator(project_path("tests/frozen"))) {
    if (std::filesystem::exists(entry.path() / "test_data_set_0")) folders.push_back(entry.path().string());
  }
  return folders;
}

Model frozen_asset(const std::string& folder) {
  return must(Model::load((folder + "/model.sennet").c_str(), {.check_hash = true}));
}

TEST_CASE("frozen assets: new cases are imported on request" *
          doctest::skip(!number_from_environment("SENNET_FREEZE", 0))) {
  for (const std::string& folder : frozen_folders()) {
    if (std::filesystem::exists(folder + "/model.sennet")) continue;
    WeightFormat weights = WeightFormat::float32;
    if (folder.ends_with("_f16")) weights = WeightFormat::float16;
    if (folder.ends_with("_i8")) weights = WeightFormat::int8;
    if (folder.ends_with("_i4")) weights = WeightFormat::int4;
    const bool has_state = folder.ends_with("interface") || folder.ends_with("state");
    const ImportOptions options = {.weights = weights, .auto_state = has_state, .custom_layers = kScaleOperator};
    must(must(import_onnx((folder + "/model.onnx").c_str(), options)).save((folder + "/model.sennet").c_str()));
    CHECK(std::filesystem::remove(folder + "/model.onnx"));
  }
}

TEST_CASE("frozen assets: each opens and gives its expected outputs") {
  for (const std::string& folder : frozen_folders()) {
    INFO(folder);
    const Case expected = load_case(folder);
    CHECK(difference(run(frozen_asset(folder), expected.inputs, {.custom_layers = kScaleOperator}), expected.outputs) ==
          "");
  }
}

TEST_CASE("frozen assets: names, free sizes, state, constants, metadata and warnings survive") {
  const Model model = frozen_asset(project_path("tests/frozen/interface"));
  CHECK(model.input(0).name == "obs");
  CHECK(model.input(0).shape == Shape{kDynamic, 2});
  CHECK(model.input(0).size_names[0] == "agents");
  REQUIRE(model.state_count() == 1);
  CHECK(model.input(model.state(0).input).name == "state_in");
  CHECK(model.output(model.state(0).output).name == "state_out");
  CHECK(model.state(0).batch_axis == 0);
  CHECK(Tensor(model.find_constant("version")) == floats({1}, {3}));
  CHECK(model.find_metadata("title") == "frozen");
  CHECK(frozen_asset(project_path("tests/frozen/types")).warning_count() == 1);
}

TEST_CASE("frozen assets: together they hold every layer type and form of weights") {
  using namespace runtime;
  std::set<LayerType> types;
  std::set<WeightLayout> layouts;
  std::set<DataType> weight_types;
  bool has_weights_in_rows = false;
  std::set<LayerType> summed_in_blocks;
  for (const std::string& folder : frozen_folders()) {
    const Model model = frozen_asset(folder);
    const Asset asset(model.bytes());
    for (size_t i = 0; i < asset.layers().size(); ++i) {
      const Layer layer = asset.layer(i);
      types.insert(layer.type);
      if (layer.type == LayerType::Conv) layouts.insert(layer.as<ConvParams>().layout);
      if (layer.type == LayerType::Dense) weight_types.insert(asset.type(layer.inputs[1]));
      has_weights_in_rows |= layer.type == LayerType::Dense && layer.as<DenseParams>().in_rows;
      if (layer.type == LayerType::Dense && layer.as<DenseParams>().sum_block) summed_in_blocks.insert(layer.type);
      if (layer.type == LayerType::Conv && layer.as<ConvParams>().sum_block) summed_in_blocks.insert(layer.type);
    }
  }
  for (int number = 0; number < static_cast<int>(LayerType::count); ++number) {
    const auto type = static_cast<LayerType>(number);
    CHECK_MESSAGE(types.contains(type), std::string(layer_name(type)));
  }
  CHECK(layouts.size() == static_cast<size_t>(WeightLayout::winograd2_of_5x5) + 1);
  CHECK(weight_types == std::set{DataType::float32, DataType::float16, DataType::int8});
  CHECK(has_weights_in_rows);
  CHECK(summed_in_blocks.size() == 2);
}

}  // namespace
}  // namespace sennet::test
