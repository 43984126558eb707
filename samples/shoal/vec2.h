#pragma once

#include <algorithm>
#include <cmath>

/// In pixels of the window, with y pointing down.
struct Vec2 {
  float x = 0;
  float y = 0;
};

inline Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
inline Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
inline Vec2 operator*(Vec2 a, float factor) { return {a.x * factor, a.y * factor}; }
inline Vec2& operator+=(Vec2& a, Vec2 b) { return a = a + b; }
inline float dot(Vec2 a, Vec2 b) { return a.x * b.x + a.y * b.y; }
inline float length(Vec2 a) { return std::sqrt(dot(a, a)); }
inline Vec2 direction(float angle) { return {std::cos(angle), std::sin(angle)}; }
/// Shortened to a length of 1, if it is longer.
inline Vec2 capped(Vec2 a) { return a * (1 / std::max(length(a), 1.0f)); }
