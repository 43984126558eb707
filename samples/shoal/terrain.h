#pragma once

#include <span>
#include <vector>

#include "vec2.h"

inline constexpr int kWorldWidth = 1280;
inline constexpr int kWorldHeight = 720;
/// Pixels of the window along the side of a map's cell.
inline constexpr int kCellSize = 2;
inline constexpr int kMapWidth = kWorldWidth / kCellSize;
inline constexpr int kMapHeight = kWorldHeight / kCellSize;

/// Islands in a sea, and the glow that swimmers stir up in it.
class Terrain {
 public:
  struct Cell {
    /// From about -1 to 1, with the shore at 0.
    float height = 0;
    /// From 0 to 1.
    float wake = 0;
  };

  Terrain();

  /// Beyond the world's edge the ground rises, so that fish turn back as they do at a shore.
  float height_at(Vec2 place) const;
  void stir(Vec2 place, float amount);
  void fade_wakes();
  /// Row by row: a channels-last image with two channels.
  std::span<const Cell> cells() const { return cells_; }

 private:
  std::vector<Cell> cells_;
};
