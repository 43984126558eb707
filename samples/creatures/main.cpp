// Evolves creatures that swim to their food. There is no file: brain.h makes a model of each genome's arrays.
#include <sennet/worker.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

#include "brain.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kGenerations = 60;
constexpr int kChildren = 10;
/// The most by which a weight of the first child differs from its parent's. Later children stay closer, to fine-tune.
constexpr float kMutation = 0.6f;

/// A genome is tried on this many creatures at once, whose food lies all around them at a distance of 1.
constexpr int64_t kTrials = 8;
constexpr int kFrames = 60;
constexpr float kFrameSeconds = 0.05f;
/// A creature can eat from this far.
constexpr float kReach = 0.2f;

/// It is also a row of the brain's input.
struct Creature {
  float food[2];
  float velocity[2];
};
static_assert(sizeof(Creature) == kSenses * sizeof(float));

/// The mean distance to the food at the end. A creature must brake, or it shoots past.
sennet::Result<float> try_brain(const sennet::Model& brain) {
  constexpr float kTurn = 6.2831853f;
  Creature creatures[kTrials] = {};
  for (int i = 0; i < kTrials; ++i) {
    const float angle = kTurn * static_cast<float>(i) / kTrials;
    creatures[i] = {.food = {std::cos(angle), std::sin(angle)}, .velocity = {}};
  }

  auto worker = sennet::Worker::create(brain);
  if (!worker) return worker.status();
  const sennet::TensorView senses(creatures, sennet::DataType::float32, {kTrials, kSenses});
  if (const sennet::Status status = worker->set_input("senses", senses); !status) return status;
  for (int frame = 0; frame < kFrames; ++frame) {
    if (const sennet::Status status = worker->run(); !status) return status;
    const float* thrust = worker->output("thrust").as<float>().data();
    for (Creature& creature : creatures) {
      for (int axis = 0; axis < kMuscles; ++axis) {
        creature.velocity[axis] += *thrust++ * kFrameSeconds;
        creature.food[axis] -= creature.velocity[axis] * kFrameSeconds;
      }
    }
  }

  float distances = 0;
  for (const Creature& creature : creatures) distances += std::hypot(creature.food[0], creature.food[1]);
  return distances / kTrials;
}

Genome mutated(Genome genome, float most, std::mt19937& random) {
  const auto mutate = [&](std::span<float> weights) {
    for (float& weight : weights) weight += most * (static_cast<float>(random()) / 0x1p31f - 1);
  };
  mutate(genome.to_neurons);
  mutate(genome.thresholds);
  mutate(genome.to_muscles);
  return genome;
}

}  // namespace

int main() {
  std::mt19937 random;
  Genome best;
  // With no weights, a creature stays where it is.
  float best_distance = 1;
  std::chrono::duration<double, std::micro> building{};

  for (int generation = 1; generation <= kGenerations; ++generation) {
    const Genome parent = best;
    for (int i = 0; i < kChildren; ++i) {
      const Genome child = mutated(parent, kMutation / static_cast<float>(1 + i), random);
      const Clock::time_point start = Clock::now();
      const auto brain = grow_brain(child);
      building += Clock::now() - start;

      const sennet::Result<float> distance = brain ? try_brain(*brain) : brain.status();
      if (!distance) {
        std::fprintf(stderr, "error: %s\n", distance.status().message());
        return 1;
      }
      if (*distance >= best_distance) continue;
      best = child;
      best_distance = *distance;
    }
    if (generation % 10 == 0) std::printf("Generation %2d ends %.3f from the food\n", generation, best_distance);
  }

  constexpr int kBrains = kGenerations * kChildren;
  std::printf("%s. Built %d brains in %.0f us each\n", best_distance < kReach ? "The creatures eat" : "They go hungry",
              kBrains, building.count() / kBrains);
  return best_distance < kReach ? 0 : 1;
}
