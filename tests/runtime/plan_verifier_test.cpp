#include <doctest/doctest.h>

#include "networks.h"
#include "plan/verify.h"
#include "planned_model.h"
#include "run/write_guard.h"

// The checks that assertions make on plans and on layers' writes. Each test breaks something, and expects to be found.
namespace sennet::test {
namespace {

using runtime::LayerType;
using runtime::ValueId;

/// The plan lets no step edit another's result, but a test must.
template <class Entry>
Entry& editable(const Entry& entry) {
  return const_cast<Entry&>(entry);
}

uint32_t index_of(const runtime::Plan& plan, LayerType type) {
  for (uint32_t index = 0; index < plan.layer_count(); ++index) {
    if (plan.asset.layer(index).type == type) return index;
  }
  throw std::runtime_error("there is no such layer");
}

ValueId output_of(const runtime::Plan& plan, LayerType type) {
  return plan.asset.layer(index_of(plan, type)).outputs.front();
}

std::string fault_of(const runtime::Plan& plan) {
  const char* fault = runtime::find_plan_fault(plan);
  return fault ? fault : "none";
}

/// The Dense writes the first 16 columns of 128 in the Concat's output, while the Softmax's result is live.
const Model& pitched_model() {
  static const Model model = imported(Onnx(R"((float[N,16] x, float[N,112] rest) => (y, z) {
    z = Softmax(x)
    y = Concat<axis=1>(MatMul(z, random[16,16]), rest) })"));
  return model;
}

TEST_CASE("plan verifier: it passes the plans of sound models") {
  for (const Network& net : networks()) {
    INFO(net.name);
    CHECK(fault_of(PlannedModel(net.model, 5).plan) == "none");
  }
}

TEST_CASE("plan verifier: it finds a broken plan") {
  PlannedModel planned(pitched_model(), 4);
  runtime::Plan& plan = planned.plan;
  const ValueId apart = output_of(plan, LayerType::Softmax);
  const ValueId part = output_of(plan, LayerType::Dense);
  const ValueId whole = output_of(plan, LayerType::Concat);
  REQUIRE(plan.root_of(part) == whole);
  REQUIRE(fault_of(plan) == "none");

  SUBCASE("two live roots in one place") {
    plan.move_root(apart, plan.arena_address(whole) + runtime::kAlignment);
    CHECK(fault_of(plan) == "two live pieces of the arena overlap");
  }
  SUBCASE("a root that runs over the arena's end") {
    plan.move_root(apart, plan.arena().data() + plan.arena().size() - runtime::kAlignment);
    CHECK(fault_of(plan) == "a root or scratch leaves the arena");
  }
  SUBCASE("a root in the scratch of a thread") {
    plan.move_root(apart, plan.arena().data());
    CHECK(fault_of(plan) == "a root or scratch leaves the arena");
  }
  SUBCASE("a pitch that is too long") {
    plan.frame.operands[part].pitch *= 2;
    CHECK(fault_of(plan) == "a value reaches out of its root");
  }
  SUBCASE("a pitch that is too short") {
    plan.frame.operands[part].pitch = 15;
    CHECK(fault_of(plan) == "a value's rows overlap");
  }
  SUBCASE("an offset that is one element too large") {
    size_t& offset = editable(plan.aliases().values[part]).offset;
    offset = 112 * sizeof(float);
    plan.move_root(whole, plan.arena_address(whole));
    CHECK(fault_of(plan) == "none");
    offset += sizeof(float);
    CHECK(fault_of(plan) == "a value reaches out of its root");
  }
  SUBCASE("an alias that has stayed behind") {
    plan.frame.pointers[part] = plan.frame.pointers[apart];
    CHECK(fault_of(plan) == "a value is not at its offset in its root");
  }
  SUBCASE("a root that is born after its part") {
    editable(plan.aliases().values[whole]).lifetime.first = index_of(plan, LayerType::Concat);
    CHECK(fault_of(plan) == "a layer writes a dead value");
  }
  SUBCASE("an output that dies with the last layer") {
    --editable(plan.aliases().values[whole]).lifetime.last;
    CHECK(fault_of(plan) == "an output does not outlive the run");
  }
}

TEST_CASE("plan verifier: it finds scratch that lies on a tensor") {
  const Model model = imported(Onnx("(float[1,1000000] x) => (y) { y = ReduceSum(Softmax(x)) }"));
  const PlannedModel planned(model);
  const runtime::Plan& plan = planned.plan;
  const uint32_t layer = index_of(plan, LayerType::Reduce);
  REQUIRE(plan.scratch_of(layer) != nullptr);
  const auto& offsets = plan.placement().offsets;
  editable(offsets[runtime::scratch_piece(plan.asset, layer)]) = offsets[output_of(plan, LayerType::Softmax)];
  CHECK(fault_of(plan) == "two live pieces of the arena overlap");
}

TEST_CASE("plan verifier: it finds a value that dies before a loop's next iteration") {
  const Model model = imported(Onnx(R"((float[4] x, int64[] n) => (y) {
    before = Softmax(x)
    y = Loop<body = (int64[] i, bool[] go, float[4] v) => (go, next) { next = Mul(v, before) }>(n, _, x) })"));
  const PlannedModel planned(model);
  const runtime::Plan& plan = planned.plan;
  REQUIRE(fault_of(plan) == "none");
  editable(plan.aliases().values[output_of(plan, LayerType::Softmax)]).lifetime.last =
      index_of(plan, LayerType::EndLoop) - 1;
  CHECK(fault_of(plan) == "a layer reads a dead value");
}

/// Whether the guard objects if the layer changes this byte.
bool is_stray(const runtime::Plan& plan, uint32_t layer, const std::byte* byte) {
  runtime::WriteGuard guard;
  guard.watch(plan, layer);
  editable(*byte) ^= std::byte{1};
  return guard.find_stray_write(plan) != nullptr;
}

TEST_CASE("write guard: in a small arena, it finds every byte that is not the layer's") {
  const PlannedModel planned(pitched_model(), 4);
  const runtime::Plan& plan = planned.plan;
  REQUIRE(plan.arena().size() <= runtime::WriteGuard::kSmallArena);
  const uint32_t layer = index_of(plan, LayerType::Dense);
  const runtime::Task& task = plan.tasks().steps[layer].task;
  REQUIRE(task.scratch_bytes == 0);
  const auto* rows = static_cast<const std::byte*>(plan.frame.pointers[output_of(plan, LayerType::Dense)]);

  int misjudged = 0;
  for (const std::byte& byte : plan.arena()) {
    const ptrdiff_t offset = &byte - rows;
    const bool is_output = offset >= 0 && offset < 4 * 512 && offset % 512 < 64;
    const bool is_local = &byte < plan.arena().data() + runtime::Locals::stride_for(task.local_bytes);
    misjudged += is_stray(plan, layer, &byte) == (is_output || is_local);
  }
  CHECK(misjudged == 0);
}

TEST_CASE("write guard: in a large arena, it finds writes next to each row") {
  constexpr int kRows = 100;
  const PlannedModel planned(pitched_model(), kRows);
  const runtime::Plan& plan = planned.plan;
  REQUIRE(plan.arena().size() > runtime::WriteGuard::kSmallArena);
  const uint32_t layer = index_of(plan, LayerType::Dense);
  const auto* rows = static_cast<const std::byte*>(plan.frame.pointers[output_of(plan, LayerType::Dense)]);
  for (int i = 0; i < kRows; ++i) {
    const std::byte* row = rows + i * 512;
    CHECK(!is_stray(plan, layer, row));
    CHECK(!is_stray(plan, layer, row + 63));
    CHECK(is_stray(plan, layer, row + 64));
    CHECK(is_stray(plan, layer, row + 64 + runtime::WriteGuard::kReach - 1));
    if (i > 0) CHECK(is_stray(plan, layer, row - 1));
  }
}

}  // namespace
}  // namespace sennet::test
