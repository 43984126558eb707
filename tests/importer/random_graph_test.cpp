#include "random_graph.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "optimized.h"
#include "support/environment.h"

namespace sennet::test {
namespace {

TEST_CASE("optimizing a random graph keeps its results, and gives the same asset twice") {
  const int64_t first = number_from_environment("SENNET_FIRST_GRAPH", 0),
                count = number_from_environment("SENNET_GRAPHS", 600);
  for (int64_t seed = first; seed < first + count; ++seed) {
    const RandomGraph graph = random_graph(seed);
    INFO("graph ", seed, " on ", graph.input, ": ", graph.text);
    const Onnx onnx(graph.text);
    const Result<Model> plain = try_import(onnx, {.optimize = false}), optimized = try_import(onnx);
    CHECK(std::string(plain.status().message()) + optimized.status().message() == "");
    if (!plain || !optimized) continue;
    const Tensors inputs = {random_tensor(graph.input, seed)};
    CHECK(rounding_difference(run(*optimized, inputs), run(*plain, inputs)) == "");
    CHECK(std::ranges::equal(imported(onnx).bytes(), optimized->bytes()));
  }
}

}  // namespace
}  // namespace sennet::test
