#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

/// A position of the mouse or a finger, in any unit, with y pointing down.
struct Point {
  float x;
  float y;
};
using Stroke = std::vector<Point>;

inline constexpr int kCanvasSize = 24;
/// Ink from 0 to 1, top row first.
using Canvas = std::array<float, kCanvasSize * kCanvasSize>;

inline float distance_to_segment(Point point, Point start, Point end) {
  const Point along{end.x - start.x, end.y - start.y};
  const Point offset{point.x - start.x, point.y - start.y};
  const float projection = (offset.x * along.x + offset.y * along.y) / (along.x * along.x + along.y * along.y + 1e-9f);
  const float share = std::clamp(projection, 0.0f, 1.0f);
  return std::hypot(offset.x - share * along.x, offset.y - share * along.y);
}

/// Centres the stroke, scales it to fill the canvas and draws it with a soft pen, as train_gestures.py does.
inline Canvas draw_stroke(Stroke stroke) {
  Point low{INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY};
  for (const Point point : stroke) {
    low = {std::min(low.x, point.x), std::min(low.y, point.y)};
    high = {std::max(high.x, point.x), std::max(high.y, point.y)};
  }
  const float scale = (kCanvasSize - 4) / std::max({high.x - low.x, high.y - low.y, 1e-9f});
  for (Point& point : stroke) {
    point.x = (point.x - (low.x + high.x) / 2) * scale + kCanvasSize / 2.0f;
    point.y = (point.y - (low.y + high.y) / 2) * scale + kCanvasSize / 2.0f;
  }

  Canvas canvas{};
  for (int y = 0; y < kCanvasSize; ++y) {
    for (int x = 0; x < kCanvasSize; ++x) {
      const Point centre{static_cast<float>(x) + 0.5f, static_cast<float>(y) + 0.5f};
      float& ink = canvas[y * kCanvasSize + x];
      for (size_t i = 1; i < stroke.size(); ++i) {
        ink = std::clamp(1.3f - distance_to_segment(centre, stroke[i - 1], stroke[i]), ink, 1.0f);
      }
    }
  }
  return canvas;
}
