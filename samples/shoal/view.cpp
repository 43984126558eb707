#include "view.h"

#include <SDL_test_font.h>

#include <cstdio>

namespace {

constexpr SDL_Color kSchoolColours[kSchools] = {{255, 200, 70, 255}, {255, 112, 104, 255}, {226, 242, 255, 255}};
constexpr SDL_Color kSharkColour = {150, 168, 190, 255};
constexpr SDL_Color kPanelColour = {4, 10, 22, 200};
constexpr SDL_Color kTextColour = {226, 234, 244, 255};

/// A white fish that faces right, to be tinted.
SDL_Texture* make_sprite(SDL_Renderer* renderer) {
  constexpr int kWidth = 64;
  constexpr int kHeight = 28;
  std::vector<SDL_Color> pixels;
  for (int row = 0; row < kHeight; ++row) {
    for (int column = 0; column < kWidth; ++column) {
      const float x = column + 0.5f;
      const float y = std::abs(row + 0.5f - kHeight / 2.0f);
      const float along = std::clamp((x - 8) / 55, 0.0f, 1.0f);
      const float body = 8 * std::sin(3.14f * along * std::sqrt(along)) + (x > 12 && x < 62 ? 1 : -1) - y;
      const float tail = std::min(0.62f * (17 - x) - y, x - 7 + 0.6f * y);
      const float fins = std::min(0.9f * (49 - x) - y, x - 41 + 0.55f * y);
      const float cover = std::clamp(0.5f + std::max({body, tail, fins}) / 1.5f, 0.0f, 1.0f);
      const auto shade = static_cast<Uint8>(255 - 6 * y);
      pixels.push_back({shade, shade, shade, static_cast<Uint8>(255 * cover)});
    }
  }
  SDL_Texture* sprite = SDL_CreateTexture(renderer, SDL_PIXELFORMAT_RGBA32, SDL_TEXTUREACCESS_STATIC, kWidth, kHeight);
  SDL_UpdateTexture(sprite, nullptr, pixels.data(), 4 * kWidth);
  SDL_SetTextureBlendMode(sprite, SDL_BLENDMODE_BLEND);
  return sprite;
}

void fill(SDL_Renderer* renderer, SDL_Color colour, const SDL_FRect& area) {
  SDL_SetRenderDrawColor(renderer, colour.r, colour.g, colour.b, colour.a);
  SDL_RenderFillRectF(renderer, &area);
}

}  // namespace

View::View(SDL_Renderer* renderer)
    : renderer_(renderer),
      terrain_(SDL_CreateTexture(renderer, SDL_PIXELFORMAT_RGBA32, SDL_TEXTUREACCESS_STREAMING, kMapWidth, kMapHeight)),
      sprite_(make_sprite(renderer)) {
  SDL_SetTextureScaleMode(terrain_, SDL_ScaleModeLinear);
  SDL_SetTextureScaleMode(sprite_, SDL_ScaleModeLinear);
  SDL_SetRenderDrawBlendMode(renderer, SDL_BLENDMODE_BLEND);
}

void View::draw(const Game& game) {
  if (picture_shown_ != game.pictures_painted()) {
    picture_shown_ = game.pictures_painted();
    SDL_UpdateTexture(terrain_, nullptr, game.picture().data(), 4 * kMapWidth);
  }
  SDL_SetRenderDrawColor(renderer_, 0, 0, 0, 255);
  SDL_RenderClear(renderer_);
  SDL_RenderCopy(renderer_, terrain_, nullptr, nullptr);
  draw_fish(game.lagoon.fish());
  draw_times(game);
  if (game.problem().empty()) return;
  fill(renderer_, kPanelColour, {0, kWorldHeight - 32, kWorldWidth, 32});
  draw_text(16, kWorldHeight - 20, kSchoolColours[1], game.problem().c_str());
}

void View::draw_fish(std::span<const Fish> fish) {
  // Backwards, so that the sharks lie on top.
  for (int i = kFishCount - 1; i >= 0; --i) {
    const SDL_Color colour = i < kSharks ? kSharkColour : kSchoolColours[fish[i].school];
    const float length = i < kSharks ? 64.0f : 13.0f + i % 5;
    const float width = length * 0.44f;
    const SDL_FRect area = {fish[i].place.x - length / 2, fish[i].place.y - width / 2, length, width};
    SDL_SetTextureColorMod(sprite_, colour.r, colour.g, colour.b);
    SDL_RenderCopyExF(renderer_, sprite_, nullptr, &area, fish[i].angle * 57.29578, nullptr, SDL_FLIP_NONE);
  }
}

void View::draw_times(const Game& game) {
  constexpr struct {
    float FrameTimes::*time;
    SDL_Color colour;
    const char* label;
  } kParts[] = {{&FrameTimes::policy, {255, 200, 70, 255}, "policy: 1,000 fish in one batch"},
                {&FrameTimes::painter, {70, 200, 205, 255}, "painter: a slice of the terrain"},
                {&FrameTimes::world, {150, 165, 190, 255}, "the rest of the world"}};
  constexpr float kLeft = 24;
  constexpr float kBottom = 122;
  constexpr float kTallest = 40;
  constexpr float kPixelsPerMillisecond = 6;
  fill(renderer_, kPanelColour, {12, 12, 384, 136});

  const size_t shown = std::min(frames_, history_.size());
  std::array<float, std::tuple_size_v<decltype(history_)>> heights = {};
  char line[96];
  int y = 24;
  for (const auto& part : kParts) {
    float mean = 0;
    for (size_t i = 0; i < shown; ++i) {
      const float time = history_[(frames_ - shown + i) % history_.size()].*part.time;
      const float height = std::min(time * kPixelsPerMillisecond, kTallest - heights[i]);
      heights[i] += height;
      fill(renderer_, part.colour, {kLeft + 2.0f * i, kBottom - std::round(heights[i]), 2, std::ceil(height)});
      mean += time / shown;
    }
    std::snprintf(line, sizeof line, "%5.2f ms  %s", mean, part.label);
    draw_text(kLeft, y, part.colour, line);
    y += 16;
  }
  std::snprintf(line, sizeof line, "frames a picture: %d   reloads: %d", game.frames_per_picture(), game.reloads());
  draw_text(kLeft, kBottom + 10, kTextColour, line);
}

void View::draw_text(int x, int y, SDL_Color colour, const char* text) {
  SDL_SetRenderDrawColor(renderer_, colour.r, colour.g, colour.b, colour.a);
  SDLTest_DrawString(renderer_, x, y, text);
}
