#include <doctest/doctest.h>

#include "samples/shoal/game.h"
#include "samples/shoal/job_system.h"
#include "support/files.h"
#include "support/models.h"

namespace sennet::test {
namespace {

struct Swim {
  /// Of the fish at the end.
  Vec2 middle;
  /// How often one ran aground.
  int bumps = 0;
};

Swim swim(Vec2 lure, bool steered) {
  std::vector<Senses> senses(kFishCount);
  JobSystem jobs(2);
  LiveModel policy({.path = SHOAL_MODELS "/policy.onnx",
                    .input = {senses.data(), DataType::float32, {kFishCount, kSenseCount}},
                    .output_shape = {kFishCount, kActionCount},
                    .worker_options = {.jobs = &jobs.scheduler()}});
  const std::vector<float> straight_on(kFishCount * kActionCount);
  Lagoon lagoon;
  lagoon.lure = lure;
  Swim result;
  for (int frame = 0; frame < 600; ++frame) {
    if (steered) {
      lagoon.sense(senses);
      must(policy.worker().run());
    }
    lagoon.advance(steered ? policy.worker().output(0).as<float>() : straight_on);
    for (const Fish& fish : lagoon.fish()) result.bumps += fish.speed == 0;
  }
  for (const Fish& fish : lagoon.fish()) result.middle += fish.place * (1.0f / kFishCount);
  return result;
}

TEST_CASE("the shoal's policy takes the fish round the islands to a lure") {
  const Swim west = swim({150, 420}, true);
  const Swim east = swim({1130, 260}, true);
  const Swim blind = swim({}, false);
  CHECK(west.middle.x < blind.middle.x - 100);
  CHECK(east.middle.x > blind.middle.x + 100);
  CHECK(west.bumps + east.bumps < blind.bumps / 4);
}

TEST_CASE("the shoal's painter makes the sea blue and the hills green") {
  JobSystem jobs(2);
  Game game(SHOAL_MODELS, jobs.scheduler());
  while (game.pictures_painted() == 0) must(game.update());
  int sea = 0;
  int hills = 0;
  int wrong = 0;
  for (size_t i = 0; i < game.lagoon.terrain().cells().size(); i += 37) {
    const float height = game.lagoon.terrain().cells()[i].height;
    const uint8_t red = game.picture()[4 * i];
    const uint8_t green = game.picture()[4 * i + 1];
    const uint8_t blue = game.picture()[4 * i + 2];
    if (height < -0.2f) {
      ++sea;
      wrong += blue <= green || green <= red;
    }
    if (height > 0.15f && height < 0.4f) {
      ++hills;
      wrong += green <= blue || green <= red;
    }
  }
  CHECK(sea > 1000);
  CHECK(hills > 100);
  CHECK(wrong == 0);
}

TEST_CASE("a live model follows its file, and outlasts a bad one") {
  const TemporaryFolder folder;
  const std::string path = folder.path("live.onnx");
  int saves = 0;
  const auto save = [&](std::span<const std::byte> contents) {
    write_file(path, contents);
    std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now() + std::chrono::hours(++saves));
  };
  const auto model = [](const std::string& formula) {
    return Onnx("(float[1] x) => (y) { y = " + formula + " }").bytes();
  };
  save(model("Neg(x)"));
  const float input = 3;
  LiveModel live({.path = path, .input = {&input, {1}}, .output_shape = {1}});
  const auto result = [&] {
    must(live.worker().run());
    return live.worker().output(0).as<float>()[0];
  };
  const auto reload = [&](std::span<const std::byte> contents) {
    save(contents);
    while (!live.poll()) std::this_thread::yield();
  };
  CHECK(!live.poll());
  CHECK(result() == -3);

  reload(model("Mul(x, x)"));
  CHECK(result() == 9);
  const std::vector<std::byte> whole = model("Add(x, x)");
  for (const std::vector<std::byte>& bad :
       {std::vector(whole.begin(), whole.begin() + 20), model("Concat<axis=0>(x, x)")}) {
    reload(bad);
    CHECK(live.problem().starts_with("live.onnx: "));
    CHECK(result() == 9);
  }
  reload(whole);
  CHECK(live.problem().empty());
  CHECK(result() == 6);
  CHECK(live.version() == 3);
}

}  // namespace
}  // namespace sennet::test
