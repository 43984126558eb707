#include <doctest/doctest.h>

#include "run/pacer.h"

namespace sennet::test {
namespace {

/// A run of equal tiles in simulated time, which the Pacer sees through a clock that ticks.
struct PacedRun {
  static constexpr int64_t kTileWork = 1 << 19;
  static constexpr int64_t kTilesPerLayer = 20;

  int64_t tick;
  int64_t tile_nanoseconds;
  int64_t now = 123'456;
  runtime::Pace pace;
  int64_t longest_step = 0;

  int count_steps(int64_t tiles, int64_t budget) {
    const auto read_clock = [](void* user) {
      const auto& self = *static_cast<PacedRun*>(user);
      return self.now / self.tick * self.tick;
    };
    const Clock clock = {read_clock, this};
    int steps = 0;
    for (int64_t done = 0; done < tiles; ++steps) {
      const int64_t start = now;
      runtime::Pacer pacer(std::chrono::nanoseconds(budget), clock, pace);
      while (done < tiles) {
        const int64_t place = done % kTilesPerLayer;
        const int64_t count = pacer.allow(kTilesPerLayer - place, kTileWork, 1, place == 0);
        if (count == 0) break;
        done += count;
        now += count * tile_nanoseconds;
        pacer.charge(count * kTileWork);
      }
      longest_step = std::max(longest_step, now - start);
      // The next frame comes a sixtieth of a second later, and up to a millisecond late.
      now = start + 16'666'667 + steps * 7919 % 1000 * 1000;
    }
    return steps;
  }
};

TEST_CASE("budget: a coarse clock takes about as many steps as a fine one") {
  for (const int64_t tick : {1, 100, 5'000, 100'000, 1'000'000, 2'000'000, 15'625'000}) {
    for (const int64_t budget : {250'000, 500'000, 2'000'000, 4'000'000}) {
      for (const int64_t tile_nanoseconds : {20'000, 100'000}) {
        INFO("tick ", tick, ", budget ", budget, ", tile ", tile_nanoseconds);
        PacedRun paced = {.tick = tick, .tile_nanoseconds = tile_nanoseconds};
        // An average needs some hundred ticks.
        const int64_t tiles = std::max<int64_t>(400'000'000, 200 * tick) / tile_nanoseconds;
        const int64_t fewest = tiles / (budget / tile_nanoseconds);
        const int steps = paced.count_steps(tiles, budget);
        // A step ends when the clock shows its budget spent. With a budget of about a tick, that is halfway on average.
        CHECK(steps <= (4 * tick <= budget ? fewest * 3 / 2 : fewest * 9 / 4));
        CHECK(steps >= fewest * 2 / 3);
        CHECK(paced.longest_step <= budget + tick + tile_nanoseconds);
      }
    }
  }
}

TEST_CASE("budget: with a browser's clock, even the first run takes few steps") {
  for (int64_t phase = 0; phase < 1'000'000; phase += 50'000) {
    INFO(phase);
    // 14 ms of work, for which 7 steps would do.
    PacedRun paced = {.tick = 1'000'000, .tile_nanoseconds = 25'000, .now = phase};
    CHECK(paced.count_steps(560, 2'000'000) <= 14);
    CHECK(paced.count_steps(560, 2'000'000) <= 10);
  }
}

TEST_CASE("budget: a layer that did far less than it counted does not make the next one overshoot") {
  constexpr int64_t kBudget = 100'000;
  constexpr int64_t kSlowTile = 10'000;
  constexpr int64_t kTiles = 200;
  int64_t now = 0;
  const Clock clock = {[](void* user) { return *static_cast<int64_t*>(user); }, &now};
  runtime::Pace pace;
  for (int64_t done = 0; done < 10 * kTiles;) {
    const int64_t start = now;
    runtime::Pacer pacer(std::chrono::nanoseconds(kBudget), clock, pace);
    while (const int64_t count = pacer.allow(kTiles - done % kTiles, PacedRun::kTileWork, 1, done % kTiles == 0)) {
      now += count * (done / kTiles % 2 == 0 ? kSlowTile / 100 : kSlowTile);
      done += count;
      pacer.charge(count * PacedRun::kTileWork);
    }
    CHECK(now - start <= kBudget + 2 * kSlowTile);
  }
}

}  // namespace
}  // namespace sennet::test
