#include <doctest/doctest.h>

#include "banded_model.h"

// The plan verifier and the write guard on a chain. Each test breaks something, and expects to be found.
namespace sennet::test {
namespace {

using runtime::Strip;
using runtime::StripRows;

struct BrokenChain {
  Model model = imported(Onnx(R"((float[1,3,12,5] x) => (y) {
    y = Conv<pads=[1,1,1,1]>(Relu(Conv(x, random[6,3,1,1])), random[5,6,3,3]) })"));
  Tensors inputs = random_inputs(model);
  BandedModel banded = {model, inputs, 1};
  const runtime::Plan& plan = banded.plan;

  /// The second strip or slide of a layer, which is past the image's edge.
  Strip& second_strip(uint32_t layer, bool slides = false) const {
    int found = 0;
    for (const Strip* strip = plan.bands().chain_at(layer)->strips; strip; strip = strip->next) {
      found += strip->layer == layer && (strip->slides_by > 0) == slides;
      if (found == 2) return const_cast<Strip&>(*strip);
    }
    throw std::runtime_error("there is no such strip");
  }
  static StripRows& input_of(const Strip& strip) { return const_cast<StripRows&>(strip.tensors.front()); }
  static StripRows& output_of(const Strip& strip) { return const_cast<StripRows&>(strip.tensors.back()); }
};

/// Bytes of a row of the first layer's result.
constexpr int64_t kWindowRowBytes = 5 * 6 * sizeof(float);

TEST_CASE_FIXTURE(BrokenChain, "plan verifier: it finds a broken chain") {
  REQUIRE(layer_types(model) == "Conv Conv Transpose");
  REQUIRE(banded.fault() == "none");
  SUBCASE("a reader that runs ahead") {
    ++input_of(second_strip(1)).count;
    CHECK(banded.fault() == "a strip reads rows that are not written");
  }
  SUBCASE("a reader that is a row off") {
    input_of(second_strip(1)).offset += kWindowRowBytes;
    CHECK(banded.fault() == "a strip looks for rows where they are not");
  }
  SUBCASE("a slide that keeps too little") {
    --output_of(second_strip(0, true)).count;
    CHECK(banded.fault() == "a slide loses rows");
  }
  SUBCASE("a window that is too short") {
    plan.bands().window_bytes[plan.root_of(output_of(second_strip(0)).value)] -= kWindowRowBytes;
    CHECK(banded.fault() == "a strip leaves its window");
  }
  SUBCASE("a row that is left out") {
    ++output_of(second_strip(2)).first;
    CHECK(banded.fault() == "the strips of a layer are out of order");
  }
  SUBCASE("rows behind the output's end") {
    output_of(second_strip(2)).offset += 11 * 5 * sizeof(float);
    CHECK(banded.fault() == "a strip writes outside its root");
  }
}

TEST_CASE_FIXTURE(BrokenChain, "write guard: a strip may write only its own rows") {
  REQUIRE(plan.arena().size() <= runtime::WriteGuard::kSmallArena);
  const auto is_stray = [&](const Strip& strip, int64_t offset) {
    runtime::WriteGuard guard;
    guard.watch(plan, strip.layer, &strip);
    strip.address(plan.frame, strip.tensors.size() - 1, 0)[offset] ^= std::byte{1};
    return guard.find_stray_write(plan) != nullptr;
  };
  const Strip& in_window = second_strip(0);
  CHECK(is_stray(in_window, -1));
  CHECK(!is_stray(in_window, 0));
  CHECK(!is_stray(in_window, kWindowRowBytes - 1));
  CHECK(is_stray(in_window, kWindowRowBytes));

  // With channels first, it has a row of each plane.
  constexpr int64_t kRow = 5 * sizeof(float);
  const Strip& planar = second_strip(2);
  for (const int64_t plane : {int64_t{0}, 4 * 12 * kRow}) {
    CHECK(is_stray(planar, plane - 1));
    CHECK(!is_stray(planar, plane + kRow - 1));
    CHECK(is_stray(planar, plane + kRow));
  }
}

}  // namespace
}  // namespace sennet::test
