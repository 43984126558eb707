// A game loop with two networks in it (see game.cpp). Hold the mouse button to lure the fish.
//
//   sennet_shoal                          plays in a window
//   sennet_shoal FRAMES [SCREENSHOT.bmp]  runs that many frames without one
#include <cstdio>
#include <cstdlib>

#include "job_system.h"
#include "view.h"

namespace {

using Clock = std::chrono::steady_clock;

int fail(const char* message) {
  std::fprintf(stderr, "error: %s\n", message);
  return 1;
}

/// Returns whether the player wants to go on.
bool handle_events(Lagoon& lagoon) {
  for (SDL_Event event; SDL_PollEvent(&event);) {
    if (event.type == SDL_QUIT || (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE)) return false;
    if (event.type == SDL_MOUSEBUTTONDOWN) lagoon.lure = Vec2{1.0f * event.button.x, 1.0f * event.button.y};
    if (event.type == SDL_MOUSEMOTION && lagoon.lure) lagoon.lure = Vec2{1.0f * event.motion.x, 1.0f * event.motion.y};
    if (event.type == SDL_MOUSEBUTTONUP) lagoon.lure.reset();
  }
  return true;
}

int play(Game& game) {
  SDL_Window* window = nullptr;
  SDL_Renderer* renderer = nullptr;
  if (SDL_Init(SDL_INIT_VIDEO) != 0 ||
      SDL_CreateWindowAndRenderer(kWorldWidth, kWorldHeight, SDL_WINDOW_RESIZABLE, &window, &renderer) != 0) {
    return fail(SDL_GetError());
  }
  SDL_SetWindowTitle(window, "Shoal");
  SDL_RenderSetLogicalSize(renderer, kWorldWidth, kWorldHeight);
  View view(renderer);
  for (Clock::time_point due = Clock::now(); handle_events(game.lagoon); std::this_thread::sleep_until(due)) {
    const sennet::Result<FrameTimes> times = game.update();
    if (!times) return fail(times.status().message());
    view.record(*times);
    view.draw(game);
    SDL_RenderPresent(renderer);
    due = std::max<Clock::time_point>(due + std::chrono::microseconds(16'667), Clock::now());
  }
  return 0;
}

/// Only the last frame is drawn.
int run_headless(Game& game, int frames, const char* screenshot) {
  using Surface = std::unique_ptr<SDL_Surface, decltype(&SDL_FreeSurface)>;
  using Renderer = std::unique_ptr<SDL_Renderer, decltype(&SDL_DestroyRenderer)>;
  const Surface screen(SDL_CreateRGBSurfaceWithFormat(0, kWorldWidth, kWorldHeight, 32, SDL_PIXELFORMAT_RGB888),
                       SDL_FreeSurface);
  const Renderer renderer(SDL_CreateSoftwareRenderer(screen.get()), SDL_DestroyRenderer);
  if (!renderer) return fail(SDL_GetError());
  View view(renderer.get());
  for (int frame = 0; frame < frames; ++frame) {
    const sennet::Result<FrameTimes> times = game.update();
    if (!times) return fail(times.status().message());
    view.record(*times);
  }
  view.draw(game);
  SDL_RenderPresent(renderer.get());
  if (screenshot && SDL_SaveBMP(screen.get(), screenshot) != 0) return fail(SDL_GetError());
  std::printf("Steered %d fish for %d frames, and painted %d pictures\n", kFishCount, frames, game.pictures_painted());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  const int frames = argc > 1 ? std::atoi(argv[1]) : 0;
  if (argc > 3 || (argc > 1 && frames <= 0)) {
    std::fprintf(stderr, "usage: sennet_shoal [FRAMES [SCREENSHOT.bmp]]\n");
    return 2;
  }
  JobSystem jobs(std::clamp(SDL_GetCPUCount(), 1, 4));
  Game game(SHOAL_MODELS, jobs.scheduler());
  if (!game.problem().empty()) return fail(game.problem().c_str());
  const int status = frames > 0 ? run_headless(game, frames, argc > 2 ? argv[2] : nullptr) : play(game);
  SDL_Quit();
  return status;
}
