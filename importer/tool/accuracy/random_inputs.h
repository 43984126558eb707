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

}  // namespace sennet::tool
