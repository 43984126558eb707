#include "random_graph.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "optimized.h"
#include "support/environment.h"

namespace sennet::test {
namespace {

void check_graphs(RandomGraph (*generate)(uint64_t seed), int64_t usual_count) {
  const int64_t first = number_from_environment("SENNET_FIRST_GRAPH", 0);
  const int64_t count = number_from_environment("SENNET_GRAPHS", usual_count);
  for (int64_t seed = first; seed < first + count; ++seed) {
    const RandomGraph graph = generate(seed);
    INFO("graph ", seed, " on ", graph.input, ": ", graph.text);
    const Onnx onnx(graph.text);
    const Result<Model> plain = try_import(onnx, {.optimize = false});
    const Result<Model> optimized = try_import(onnx);
    CHECK(std::string(plain.status().message()) + optimized.status().message() == "");
    if (!plain || !optimized) continue;
    const Tensors inputs = {graph.make_input(seed)};
    CHECK(rounding_difference(run(*optimized, inputs), run(*plain, inputs)) == "");
    CHECK(std::ranges::equal(imported(onnx).bytes(), optimized->bytes()));
  }
}

TEST_CASE("optimizing a random graph keeps its results, and gives the same asset twice") {
  check_graphs(random_graph, 600);
}

TEST_CASE("optimizing a random graph with large means, exact zeros and badly scaled weights keeps its results") {
  check_graphs(harsh_random_graph, 300);
}

}  // namespace
}  // namespace sennet::test
