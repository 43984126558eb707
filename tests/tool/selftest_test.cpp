#include <nlohmann/json.hpp>

#include "sandbox.h"
#include "sennet/isa.h"

namespace sennet::tool {
namespace {

TEST_CASE("selftest names the kernel sets that passed, and counts their cases") {
  const nlohmann::json report = nlohmann::json::parse(Sandbox::succeeds({"selftest", "--json"}));
  const std::vector<std::string> sets = report.at("kernel_sets");
  for (const Isa isa : {Isa::sse4_2, Isa::avx2, Isa::avx512, Isa::neon, Isa::wasm, Isa::neon_unfused}) {
    CHECK(std::count(sets.begin(), sets.end(), isa_name(isa)) == (isa_available(isa) ? 1 : 0));
  }
  CHECK(report.at("cases") > sets.size());

  const std::string line = Sandbox::succeeds({"selftest"});
  CHECK(
      line.starts_with(report.at("cases").dump() + " cases passed in " + std::to_string(sets.size()) + " kernel set"));
  for (const std::string& name : sets) CHECK_MESSAGE(holds(line, name), line);
}

TEST_CASE("selftest takes no model, and no flags for one") {
  Sandbox::fails(2, {"selftest", "m.onnx"}, {"m.onnx"});
  Sandbox::fails(2, {"selftest", "--no-optimize"}, {"--no-optimize"});
}

}  // namespace
}  // namespace sennet::tool
