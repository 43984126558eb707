// Random inputs of several kinds, for measuring a model whose real inputs are not at hand. The same generator gives the
// same values on every platform.
#pragma once

#include <random>

#include "tool/accuracy/input_statistics.h"
#include "tool/tensors.h"

namespace sennet::tool {

/// An input of this rank is taken for a batch of pictures.
inline constexpr int kPictureRank = 4;

/// How floats are drawn.
enum class Spread {
  unit,        ///< From 0 to 1.
  centered,    ///< Around 0, with a deviation of 1.
  pixels,      ///< From 0 to 255 in pictures, and otherwise as `unit`.
  normalizer,  ///< With each element's own mean and deviation.
  balanced,    ///< With each element's own mean and balanced deviation.
};

/// Of the type and the shape of `like`. Integers that are neither ids nor bytes stay as they are there: they are masks,
/// lengths and the like.
Tensor draw_tensor(const Tensor& like, Layout layout, Spread spread, const InputStatistics& statistics,
                   std::mt19937& random);

/// State and inputs with a default are not: they keep the values that a game starts with.
bool is_drawn(const Model& model, int input);
/// Whether a float input is drawn, of at least that rank.
bool has_floats(const Model& model, int least_rank = 0);
/// Whether the spread differs from those listed before it, for this model.
bool adds_anything(Spread spread, const Model& model, const StatisticsByInput& statistics);

}  // namespace sennet::tool
