#include "lagoon.h"

#include <random>

namespace {

/// How far a fish sees others, and the side of the grid's squares.
constexpr int kSight = 40;
constexpr int kColumns = kWorldWidth / kSight + 1, kRows = kWorldHeight / kSight + 1;
constexpr float kPersonalSpace = 21, kFearedWithin = 85, kWhisker = 44;

}  // namespace

Lagoon::Lagoon() : headings_(kFishCount), first_in_square_(kColumns * kRows), next_in_square_(kFishCount) {
  std::minstd_rand random;
  const auto uniform = [&](float most) { return most * static_cast<float>(random() % 10000) / 10000; };
  while (fish_.size() < kFishCount) {
    const int school = static_cast<int>(fish_.size()) % kSchools;
    const Vec2 place = goal(school) + direction(uniform(6.28f)) * (40 * std::sqrt(uniform(20)));
    if (terrain_.height_at(place) < -0.2f) fish_.push_back({place, uniform(6.28f), 1, school});
  }
}

Vec2 Lagoon::goal(int school) const {
  const float phase = static_cast<float>(frame_) / 420 + 2.1f * static_cast<float>(school);
  return lure.value_or(Vec2{640 + 450 * std::sin(phase), 360 + 210 * std::sin(2 * phase)});
}

void Lagoon::sense_neighbours(const Fish& fish, Senses& senses) const {
  const int column = static_cast<int>(fish.place.x) / kSight;
  const int row = static_cast<int>(fish.place.y) / kSight;
  float mates = 0;
  for (int y = std::max(row - 1, 0); y <= std::min(row + 1, kRows - 1); ++y) {
    for (int x = std::max(column - 1, 0); x <= std::min(column + 1, kColumns - 1); ++x) {
      for (int other = first_in_square_[y * kColumns + x]; other >= 0; other = next_in_square_[other]) {
        const Vec2 offset = fish_[other].place - fish.place;
        const float squared = dot(offset, offset);
        if (squared == 0 || squared > kSight * kSight) continue;
        if (squared < kPersonalSpace * kPersonalSpace) {
          senses.crowding += offset * (1.5f / std::sqrt(squared) - 1.5f / kPersonalSpace);
        }
        if (fish_[other].school != fish.school) continue;
        senses.heading += headings_[other];
        senses.centre += offset;
        ++mates;
      }
    }
  }
  senses.heading = senses.heading * (1 / std::max(mates, 1.0f));
  senses.centre = senses.centre * (1 / std::max(mates, 1.0f) / kSight);
  for (const Fish& shark : std::span(fish_).first(kSharks)) {
    const Vec2 offset = shark.place - fish.place;
    senses.threat += capped(offset) * std::max(1 - length(offset) / kFearedWithin, 0.0f);
  }
}

void Lagoon::sense(std::span<Senses> senses) {
  std::fill(first_in_square_.begin(), first_in_square_.end(), -1);
  Vec2 middles[kSchools];
  for (int i = 0; i < kFishCount; ++i) {
    const Fish& fish = fish_[i];
    int& first =
        first_in_square_[static_cast<int>(fish.place.y) / kSight * kColumns + static_cast<int>(fish.place.x) / kSight];
    next_in_square_[i] = first;
    first = i;
    headings_[i] = direction(fish.angle);
    middles[fish.school] += fish.place * (static_cast<float>(kSchools) / kFishCount);
  }
  for (int i = 0; i < kFishCount; ++i) {
    const Fish& fish = fish_[i];
    Senses& felt = senses[i] = {};
    felt.goal = ((i < kSharks ? middles[fish.school] : goal(fish.school)) - fish.place) * 0.01f;
    if (i >= kSharks) sense_neighbours(fish, felt);
    const Vec2 ahead = headings_[i];
    const Vec2 right = {-ahead.y, ahead.x};
    for (Vec2* vector : {&felt.goal, &felt.heading, &felt.centre, &felt.crowding, &felt.threat}) {
      *vector = capped({dot(*vector, ahead), dot(*vector, right)});
    }
    for (int side = -1; side <= 1; ++side) {
      const Vec2 whisker = capped(ahead + right * (0.8f * static_cast<float>(side))) * kWhisker;
      felt.ground[side + 1] = terrain_.height_at(fish.place + whisker);
    }
  }
}

void Lagoon::advance(std::span<const float> actions) {
  // A model can put out anything, NaN included.
  const auto action = [&](int index) { return std::fmin(std::fmax(actions[index], -1.0f), 1.0f); };
  terrain_.fade_wakes();
  for (int i = 0; i < kFishCount; ++i) {
    Fish& fish = fish_[i];
    fish.angle = std::remainder(fish.angle + (i < kSharks ? 0.045f : 0.08f) * action(i * kActionCount), 6.2831853f);
    const float vigour = i < kSharks ? 1.15f : 0.9f + 0.03f * static_cast<float>(i % 7);
    fish.speed += 0.1f * (vigour * (1.7f + 1.2f * action(i * kActionCount + 1)) - fish.speed);
    const Vec2 next = fish.place + direction(fish.angle) * fish.speed;
    if (terrain_.height_at(next) < 0) {
      fish.place = next;
    } else {
      fish.speed = 0;
      fish.angle += 0.25f;  // It flounders until it faces the water.
    }
    terrain_.stir(fish.place, 0.16f * fish.speed);
  }
  ++frame_;
}
