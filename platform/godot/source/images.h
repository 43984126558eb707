// Between Godot's Image and an image tensor.
#pragma once

#include <sennet/model.h>

#include <vector>

#include "glue/classes.h"

namespace sennet::godot {

inline constexpr Type kImage = object_of("Image");

struct SennetImageOptions : Instance {
  static constexpr const char* kName = "SennetImageOptions";
  static void register_class();

  Variant picture_rect(const Variant& image_size, const Variant& tensor_size) const;

  Variant scale = Variant::make(kVector4, {1, 1, 1, 1});
  Variant bias = Variant::make(kVector4);
  bool bgr = false;
  bool letterbox = false;
  Variant border = Variant::make(kColor, {0, 0, 0, 0});
  Variant grey_weights = Variant::make(kVector3, {0.299, 0.587, 0.114});
};

// In both, `options` is a SennetImageOptions or null.

/// Fills `values` from an Array of images, as a batch for `input`, and returns its shape. For an integer input they
/// are whole numbers.
Result<Shape> images_to_tensor(const Variant& images, const TensorInfo& input, const Variant& options,
                               std::vector<float>& values);

/// An Image of one row of the batch.
Result<Variant> tensor_to_image(const TensorView& tensor, Layout layout, int64_t row, const Variant& options);

}  // namespace sennet::godot
