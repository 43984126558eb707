#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "lagoon.h"
#include "live_model.h"

/// Where a frame's time went, in milliseconds.
struct FrameTimes {
  float world = 0;
  float policy = 0;
  float painter = 0;
};

/// All that happens in a frame but drawing. One network steers every fish, and another paints the terrain.
class Game {
 public:
  static constexpr std::chrono::milliseconds kPainterBudget{3};

  /// `folder` holds policy.onnx and painter.onnx. Check problem() afterwards.
  Game(const std::filesystem::path& folder, sennet::Scheduler& jobs);

  sennet::Result<FrameTimes> update();

  /// Why a model file is not in use, or nothing.
  const std::string& problem() const { return policy_.problem().empty() ? painter_.problem() : policy_.problem(); }
  int reloads() const { return policy_.version() + painter_.version() - 2; }
  /// The last finished picture: RGBA bytes, kMapWidth by kMapHeight.
  std::span<const uint8_t> picture() const { return picture_; }
  int pictures_painted() const { return pictures_painted_; }
  /// How many frames the last picture took.
  int frames_per_picture() const { return frames_per_picture_; }

  Lagoon lagoon;

 private:
  sennet::Status paint();

  std::vector<Senses> senses_;
  /// A copy of the terrain, since an input must not change while a run is spread over frames.
  std::vector<Terrain::Cell> still_;
  std::vector<uint8_t> picture_;
  LiveModel policy_, painter_;
  int frame_ = 0;
  int picture_began_ = 0;
  int frames_per_picture_ = 0;
  int pictures_painted_ = 0;
};
