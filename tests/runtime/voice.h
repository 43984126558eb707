#pragma once

#include "support/models.h"

namespace sennet::test {

/// A speech synthesizer in small. It repeats each sound for its duration, and a vocoder of dilated convolutions makes
/// eight samples of each frame. With `Length::from_shape` it takes the number of frames from the size of a third input,
/// so that a plan knows it ahead.
enum class Length { from_data, from_shape };
const Model& voice(Length length = Length::from_data);

/// The inputs for four sounds that last so many frames together, which must be a multiple of 8.
Tensors line_of(int64_t frames);

}  // namespace sennet::test
