// PNG and JPEG files as inputs, and PNG as outputs. stb decodes and encodes them. Resizing and scaling are the
// runtime's own texture functions, so that the tool feeds a model what a game would.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tool/arguments.h"
#include "tool/tensors.h"

namespace sennet::tool {

/// Decoded RGBA, with 8 bits a channel or, for a 16-bit PNG, as float32.
struct Picture {
  /// uint8 or float32, of shape [height, width, 4].
  Tensor pixels;

  int height() const { return static_cast<int>(pixels.shape[0]); }
  int width() const { return static_cast<int>(pixels.shape[1]); }
};

/// Whether these bytes start as a PNG or a JPEG file does.
bool is_picture(std::string_view contents);
Picture decode_picture(std::string_view contents);

/// Resizes the picture to the input's fixed sizes. Its free sizes take the picture's own, and a batch of 1.
Tensor picture_to_input(const Picture& picture, const TensorInfo& input, const InputFlags& flags);

/// One PNG file for each image of the batch, or none if the output is not shaped like a batch of up to 4,096.
std::vector<std::string> encode_pngs(const TensorView& output, Layout layout, const Arguments& arguments);

}  // namespace sennet::tool
