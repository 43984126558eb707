#pragma once

#include <sennet/builder.h>

#include <array>

/// Where the food lies and how the creature moves, each as x and y.
inline constexpr int64_t kSenses = 4;
inline constexpr int64_t kNeurons = 8;
/// Its thrust, as x and y.
inline constexpr int64_t kMuscles = 2;

struct Genome {
  std::array<float, kSenses* kNeurons> to_neurons = {};
  std::array<float, kNeurons> thresholds = {};
  std::array<float, kNeurons* kMuscles> to_muscles = {};
};

/// A model from "senses" to "thrust", for any number of creatures.
inline sennet::Result<sennet::Model> grow_brain(const Genome& genome) {
  sennet::Builder builder;
  const auto senses = builder.input("senses", sennet::DataType::float32, {sennet::kDynamic, kSenses});
  const auto to_neurons = builder.constant({genome.to_neurons.data(), {kSenses, kNeurons}});
  const auto thresholds = builder.constant({genome.thresholds.data(), {kNeurons}});
  const auto to_muscles = builder.constant({genome.to_muscles.data(), {kNeurons, kMuscles}});

  const auto neurons = (builder.node("MatMul", {senses, to_neurons}) - thresholds).then("Tanh");
  builder.output(builder.node("MatMul", {neurons, to_muscles}).then("Tanh"), "thrust");
  return builder.build();
}
