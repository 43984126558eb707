#include "terrain.h"

#include <cstdint>

namespace {

struct Island {
  Vec2 centre;
  float radius;
};
constexpr Island kIslands[] = {{{330, 250}, 105}, {{440, 290}, 55}, {{905, 470}, 120},  {{1010, 410}, 60},
                               {{700, 150}, 42},  {{560, 590}, 38}, {{1330, -60}, 240}, {{-50, 790}, 260}};

/// From -1 to 1.
float lattice(int x, int y) {
  uint32_t hash = static_cast<uint32_t>(x) * 0x9e3779b1u + static_cast<uint32_t>(y) * 0x85ebca77u;
  hash = (hash ^ (hash >> 15)) * 0x2c1b3c6du;
  hash = (hash ^ (hash >> 12)) * 0x297a2d39u;
  return static_cast<float>(hash >> 8) / (1 << 23) - 1;
}

float noise(Vec2 place) {
  const auto x = static_cast<int>(std::floor(place.x));
  const auto y = static_cast<int>(std::floor(place.y));
  const auto blend = [](float a, float b, float share) { return a + (b - a) * share * share * (3 - 2 * share); };
  return blend(blend(lattice(x, y), lattice(x + 1, y), place.x - x),
               blend(lattice(x, y + 1), lattice(x + 1, y + 1), place.x - x), place.y - y);
}

float ground(Vec2 place) {
  float height = -0.85f;
  for (const Island& island : kIslands) {
    const float beyond_shore = length(place - island.centre) - island.radius;
    const float cone = beyond_shore < 0 ? -beyond_shore / 200 : 0.85f * std::expm1(-beyond_shore / 110);
    height = std::max(height, cone);
  }
  float strength = 0.15f;
  place = place * (1.0f / 110);
  for (int octave = 0; octave < 5; ++octave) {
    height += strength * noise(place);
    strength *= 0.52f;
    place = Vec2{dot(place, {1.6f, 1.2f}), dot(place, {-1.2f, 1.6f})};  // Doubled, and turned to hide the lattice.
  }
  return height;
}

size_t cell_index(Vec2 place) {
  return std::clamp(static_cast<int>(place.y) / kCellSize, 0, kMapHeight - 1) * kMapWidth +
         std::clamp(static_cast<int>(place.x) / kCellSize, 0, kMapWidth - 1);
}

}  // namespace

Terrain::Terrain() {
  for (int y = 0; y < kMapHeight; ++y) {
    for (int x = 0; x < kMapWidth; ++x) cells_.push_back({ground(Vec2{x + 0.5f, y + 0.5f} * kCellSize)});
  }
}

float Terrain::height_at(Vec2 place) const {
  const float outside = std::max({-place.x, -place.y, place.x - kWorldWidth, place.y - kWorldHeight});
  return std::max(cells_[cell_index(place)].height, outside / 100);
}

void Terrain::stir(Vec2 place, float amount) {
  float& wake = cells_[cell_index(place)].wake;
  wake += (1 - wake) * amount;
}

void Terrain::fade_wakes() {
  for (Cell& cell : cells_) cell.wake = std::max(cell.wake - 0.004f, 0.0f);
}
