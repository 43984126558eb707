#pragma once

#include <SDL.h>

#include <array>

#include "game.h"

/// Draws the game, with the times of its last frames. Its textures belong to the renderer.
class View {
 public:
  explicit View(SDL_Renderer* renderer);

  void record(const FrameTimes& times) { history_[frames_++ % history_.size()] = times; }
  void draw(const Game& game);

 private:
  void draw_fish(std::span<const Fish> fish);
  void draw_times(const Game& game);
  void draw_text(int x, int y, SDL_Color colour, const char* text);

  SDL_Renderer* renderer_;
  SDL_Texture* terrain_;
  SDL_Texture* sprite_;
  int picture_shown_ = -1;
  std::array<FrameTimes, 180> history_;
  size_t frames_ = 0;
};
