// The fuzzers' targets on a fixed set of mutations. Most of what this can find, only a sanitizer sees.

#include <doctest/doctest.h>

#include <set>

#include "fuzz/examples.h"
#include "fuzz/exercise.h"
#include "fuzz/targets.h"
#include "support/all_operators.h"

namespace sennet::fuzz {
namespace {

TEST_CASE("every operator has an example, and every example runs") {
  std::set<std::pair<std::string_view, std::string_view>> used;
  for (const proto::Model& example : examples()) {
    for (const proto::Node& node : example.graph().node()) used.emplace(node.domain(), node.op_type());
    const Result<Model> model = import_with("", example.SerializeAsString());
    const Status status = model ? exercise("", *model, true) : model.status();
    CHECK_MESSAGE(status.ok(), std::string(status.message()));
  }
  for (const importer::OperatorDef* def : test::all_operators())
    CHECK_MESSAGE(used.contains({def->domain, def->name}), std::string(def->name));
}

TEST_CASE("the seeds together hold every layer type") {
  std::set<std::string> types;
  for (const Bytes& seed : target_named("asset").seeds()) {
    const Model model = *Model::copy(span_of(seed).subspan(kSettingsBytes));
    for (int i = 0; i < model.layer_count(); ++i) types.emplace(model.layer(i).type);
  }
  for (int number = 0; number < static_cast<int>(runtime::LayerType::count); ++number) {
    const std::string name = runtime::layer_name(static_cast<runtime::LayerType>(number));
    CHECK_MESSAGE(types.contains(name), name);
  }
}

TEST_CASE("mutated files give a result or an error") {
  constexpr int kChains = 600;
  constexpr int kMutationsInChain = 3;
  for (const std::string name : {"onnx", "graph", "asset", "npy", "nn"}) {
    const Target& target = target_named(name);
    const std::vector<Bytes> seeds = target.seeds();
    int results = 0;
    int errors = 0;
    for (uint64_t chain = 0; chain < kChains; ++chain) {
      INFO(name, ", chain ", chain);
      Choices choices(chain);
      Bytes input = seeds[chain % seeds.size()];
      for (int i = 0; i < kMutationsInChain; ++i) {
        target.mutate(input, choices);
        if (target.run(input)) {
          ++results;
        } else {
          ++errors;
        }
      }
    }
    // Mutations that all failed, or all did nothing, would test little.
    INFO(name, ": ", results, " results and ", errors, " errors");
    CHECK(results > errors / 10);
    CHECK(errors > results / 10);
  }
}

}  // namespace
}  // namespace sennet::fuzz
