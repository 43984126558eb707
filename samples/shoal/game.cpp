#include "game.h"

#include <sennet/texture.h>

#include <utility>

namespace {

class Stopwatch {
 public:
  /// The milliseconds since the last lap.
  float lap() {
    const auto before = std::exchange(start_, std::chrono::steady_clock::now());
    return std::chrono::duration<float, std::milli>(start_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

Game::Game(const std::filesystem::path& folder, sennet::Scheduler& jobs)
    : senses_(kFishCount),
      still_(kMapWidth * kMapHeight),
      picture_(4 * kMapWidth * kMapHeight),
      policy_({.path = folder / "policy.onnx",
               .input = {senses_.data(), sennet::DataType::float32, {kFishCount, kSenseCount}},
               .output_shape = {kFishCount, kActionCount},
               .worker_options = {.jobs = &jobs}}),
      painter_({.path = folder / "painter.onnx",
                .input = {still_.data(), sennet::DataType::float32, {1, kMapHeight, kMapWidth, 2}},
                .output_shape = {1, kMapHeight, kMapWidth, 3},
                .import_options = {.channels_last_io = true},
                .worker_options = {.jobs = &jobs}}) {}

sennet::Result<FrameTimes> Game::update() {
  Stopwatch watch;
  FrameTimes times;
  if (++frame_ % 20 == 0) {
    policy_.poll();
    painter_.poll();
  }
  lagoon.sense(senses_);
  times.world = watch.lap();

  // The whole shoal is one batch.
  if (const sennet::Status status = policy_.worker().run(); !status) return status;
  times.policy = watch.lap();

  lagoon.advance(policy_.worker().output(0).as<float>());
  times.world += watch.lap();

  if (const sennet::Status status = paint(); !status) return status;
  times.painter = watch.lap();
  return times;
}

sennet::Status Game::paint() {
  sennet::Worker& worker = painter_.worker();
  if (!worker.running()) {
    std::copy_n(lagoon.terrain().cells().begin(), still_.size(), still_.begin());
    picture_began_ = frame_;
    if (const sennet::Status status = worker.start(); !status) return status;
  }
  const sennet::Result<sennet::Progress> progress = worker.step(kPainterBudget);
  if (!progress || !progress->done) return progress.status();

  ++pictures_painted_;
  frames_per_picture_ = frame_ - picture_began_ + 1;
  const sennet::ImageLayout image = {.channels = 3, .width = kMapWidth, .height = kMapHeight, .channels_last = true};
  return sennet::tensor_to_texture(worker.output(0).as<float>(), image, std::as_writable_bytes(std::span(picture_)),
                                   {sennet::PixelFormat::rgba8, kMapWidth, kMapHeight});
}
