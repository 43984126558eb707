// The manual's examples that are not taken from a sample. excerpts.cmake keeps the pages equal to them.
#include <doctest/doctest.h>
#include <sennet/texture.h>

#include <thread>

#include "support/models.h"

namespace {

using sennet::test::must;
using namespace std::chrono_literals;

/// By ballistics, for 60 m away and 5 m up.
const doctest::Approx kAngle = doctest::Approx(19.47).epsilon(0.015);

/// Never gets round to its jobs, which Sennet allows.
struct Jobs {
  void push(void (*job)(void*), void* argument) { queued.emplace_back(job, argument); }
  std::vector<std::pair<void (*)(void*), void*>> queued;
};

TEST_CASE("embedding: set-up, a frame, a block and a budget") {
  Jobs jobs;
  sennet::Scheduler scheduler({
      .submit = [](void* user, void (*job)(void*), void* argument) { static_cast<Jobs*>(user)->push(job, argument); },
      .yield = [](void*) { std::this_thread::yield(); },
      .user = &jobs,
      .threads = 4,  // The caller counts as one.
  });
  const sennet::Allocator heap;
  const float targets[] = {60, 5};
  const int64_t catapults = 1;
  float angles[1000] = {};

  const sennet::Model model = must(sennet::Model::load("catapult.sennet"));
  sennet::Worker worker = must(sennet::Worker::create(model, {.allocator = heap, .jobs = &scheduler}));
  const sennet::Shape largest[] = {{1000, 2}};
  must(worker.reserve(largest));
  const int target = model.find_input("target");
  const int angle = model.find_output("angle");

  // Each frame:
  must(worker.set_input(target, {targets, {catapults, 2}}));
  must(worker.bind_output(angle, angles, sizeof angles));
  must(worker.run());

  CHECK(angles[0] == kAngle);

  std::vector<std::byte> block(must(sennet::Worker::block_size(model, largest)));
  worker = must(sennet::Worker::create_in(block, model, largest));

  must(worker.set_input(target, {targets, {catapults, 2}}));
  float aimed = 0;
  const auto aim = [&](const sennet::TensorView& result) { aimed = result.as<float>()[0]; };
  while (aimed == 0) {
    if (!worker.running()) must(worker.start());
    if (must(worker.step(500us)).done) aim(worker.output(angle));
  }
  CHECK(aimed == kAngle);
  worker = {};  // Before its block ends.
}

TEST_CASE("embedding: a custom layer") {
  const auto onnx = sennet::test::Onnx("(float[N,2] rays) => (hits) { hits = com.game.Raycast(rays) }").bytes();
  float world = 12;  // A wall, this far along x.
  const auto cast_rays = [](void* wall, const sennet::CustomCall& call,
                            std::span<const sennet::CustomOutput> outputs) -> const char* {
    *static_cast<float*>(outputs[0].data) = *static_cast<float*>(wall) / call.inputs[0].as<float>()[0];
    return nullptr;
  };

  const sennet::CustomLayer layers[] = {{
      .domain = "com.game",
      .name = "Raycast",
      .infer = [](void*, const sennet::CustomCall& call, std::span<sennet::CustomOutput> outputs) -> const char* {
        if (call.inputs[0].shape.rank() != 2) return "expected one ray in each row";
        outputs[0] = {.type = sennet::DataType::float32, .shape = {call.inputs[0].shape[0]}};
        return nullptr;
      },
      .run = cast_rays,
      .user = &world,
  }};
  const sennet::Model model = must(sennet::import_onnx(onnx, {.custom_layers = layers}));
  sennet::Worker worker = must(sennet::Worker::create(model, {.custom_layers = layers}));

  CHECK(sennet::test::run(worker, model, {sennet::test::floats({1, 2}, {3, 4})})[0].values() == std::vector{4.0f});
}

TEST_CASE("textures: a letterboxed frame") {
  const size_t row_pitch = 4 * 1920;
  const std::vector<std::byte> pixels(row_pitch * 1080, std::byte{255});
  std::vector<float> input(3 * 320 * 320);

  // A bottom-up BGRA frame, letterboxed into a 1x3x320x320 input with values from -1 to 1.
  const sennet::TextureLayout frame{sennet::PixelFormat::bgra8, 1920, 1080, row_pitch, /*bottom_up=*/true};
  const sennet::ImageLayout image{.channels = 3, .width = 320, .height = 320};
  const sennet::TextureOptions options{.fit = sennet::Fit::letterbox, .scale = {2, 2, 2}, .bias = {-1, -1, -1}};
  const sennet::Status status = sennet::texture_to_tensor(pixels, frame, input, image, options);

  CHECK(status);
  CHECK(input[0] == -1);
  CHECK(input[160 * 320] == doctest::Approx(1));
}

}  // namespace

namespace sennet::test {
namespace {

TEST_CASE("adding an operator: its test") {
  const Model model = imported(Onnx("(float[3] x) => (y) { y = Shrink<bias=1.0, lambd=1.5>(x) }"));
  CHECK(difference(run(model, {floats({3}, {-2, 1, 4})})[0], floats({3}, {-1, 0, 3})) == "");
}

}  // namespace
}  // namespace sennet::test
