// Finds coins and crates in a picture. The network alone takes floats in planes and gives a guess for every place, so
// the game finishes it in code: finish_detector.h makes one model from 8-bit pixels to final boxes.
#include <sennet/worker.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include "finish_detector.h"

namespace {

constexpr int kSize = 64;
enum Class : int64_t { kCoin, kCrate };
constexpr const char* kClassNames[] = {"coin", "crate"};

using Pixel = std::array<uint8_t, 4>;

struct Thing {
  Class kind;
  float x;
  float y;
  float radius;
  Pixel colour;
};

constexpr Thing kThings[] = {
    {kCoin, 14, 13, 7, {250, 210, 90, 255}},
    {kCoin, 50, 49, 6, {210, 210, 220, 255}},
    {kCrate, 45, 17, 8, {190, 130, 80, 255}},
    {kCrate, 18, 46, 6, {110, 170, 220, 255}},
};

bool covers(const Thing& thing, int column, int row) {
  const float across = std::abs(static_cast<float>(column) + 0.5f - thing.x);
  const float down = std::abs(static_cast<float>(row) + 0.5f - thing.y);
  return (thing.kind == kCoin ? std::hypot(across, down) : std::fmax(across, down)) <= thing.radius;
}

std::vector<Pixel> draw_scene() {
  constexpr Pixel kGrass = {30, 70, 35, 255};
  std::vector<Pixel> pixels(size_t{kSize} * kSize, kGrass);
  for (const Thing& thing : kThings) {
    for (int i = 0; i < kSize * kSize; ++i) {
      if (covers(thing, i % kSize, i / kSize)) pixels[i] = thing.colour;
    }
  }
  return pixels;
}

bool is_box_of(const Thing& thing, int64_t kind, std::span<const float> corners) {
  constexpr float kMostPixelsOff = 2;
  const float wanted[] = {thing.x - thing.radius, thing.y - thing.radius, thing.x + thing.radius,
                          thing.y + thing.radius};
  for (size_t i = 0; i < corners.size(); ++i) {
    if (std::abs(corners[i] - wanted[i]) > kMostPixelsOff) return false;
  }
  return kind == thing.kind;
}

int fail(const sennet::Status& status) {
  std::fprintf(stderr, "error: %s\n", status.message());
  return 1;
}

}  // namespace

int main() {
  const auto model = finish_detector(DETECTOR_ONNX);
  if (!model) return fail(model.status());
  auto worker = sennet::Worker::create(*model);
  if (!worker) return fail(worker.status());

  const std::vector<Pixel> pixels = draw_scene();
  sennet::Status status = worker->set_input("pixels", {pixels.front().data(), {1, kSize, kSize, 4}});
  if (status) status = worker->run();
  if (!status) return fail(status);

  const std::span<const int64_t> classes = worker->output("classes").as<int64_t>();
  const std::span<const float> scores = worker->output("scores").as<float>();
  size_t matches = 0;
  for (size_t i = 0; i < classes.size(); ++i) {
    const std::span<const float> box = worker->output("corners").as<float>().subspan(4 * i, 4);
    std::printf("%-5s %3.0f%%  from (%4.1f, %4.1f) to (%4.1f, %4.1f)\n", kClassNames[classes[i]], 100 * scores[i],
                box[0], box[1], box[2], box[3]);
    for (const Thing& thing : kThings) matches += is_box_of(thing, classes[i], box) ? 1 : 0;
  }
  const bool all_right = matches == std::size(kThings) && classes.size() == matches;
  std::puts(all_right ? "Found each thing once" : "Missed a thing, or found one that is not there");
  return all_right ? 0 : 1;
}
