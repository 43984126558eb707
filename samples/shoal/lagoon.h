#pragma once

#include <optional>
#include <span>
#include <vector>

#include "terrain.h"

inline constexpr int kFishCount = 1000;
inline constexpr int kSchools = 3;
/// The first fish are sharks, one for each school. The same policy steers them.
inline constexpr int kSharks = kSchools;

struct Fish {
  Vec2 place;
  float angle = 0;
  /// In pixels a frame.
  float speed = 0;
  int school = 0;
};

/// A row of the policy's input. Vectors are at most 1 long, with x ahead of the fish and y to its right.
struct Senses {
  Vec2 goal;
  /// The mean direction, and the middle, of its neighbours from the same school.
  Vec2 heading, centre;
  /// Towards the fish that are too close, and towards sharks.
  Vec2 crowding, threat;
  /// The height some way off: to the left, ahead and to the right.
  float ground[3] = {};
};
inline constexpr int kSenseCount = sizeof(Senses) / sizeof(float);
/// A row of the policy's output: turn and thrust.
inline constexpr int kActionCount = 2;

/// The game's world. It knows nothing of networks: senses come out, and actions go in.
class Lagoon {
 public:
  Lagoon();

  /// Where a school is heading: to the lure if there is one, and otherwise round the islands.
  Vec2 goal(int school) const;
  void sense(std::span<Senses> senses);
  /// Moves on by one frame.
  void advance(std::span<const float> actions);

  const Terrain& terrain() const { return terrain_; }
  std::span<const Fish> fish() const { return fish_; }

  std::optional<Vec2> lure;

 private:
  void sense_neighbours(const Fish& fish, Senses& senses) const;

  Terrain terrain_;
  std::vector<Fish> fish_;
  std::vector<Vec2> headings_;
  /// For each square of a grid, the first fish in it, and for each fish the next one. -1 ends a list.
  std::vector<int> first_in_square_, next_in_square_;
  int frame_ = 0;
};
