#include "c_api/bridge.h"
#include "sennet/texture.h"

// Textures in C. Both directions take the same three descriptions, which are converted together.

using namespace sennet;
using namespace sennet::c_api;

namespace {

struct Conversion {
  TextureLayout texture;
  ImageLayout image;
  TextureOptions options;
};

/// A single zero is a value like any other, so only an array of nothing else means the default.
void copy_unless_zero(std::span<const float> given, float* values) {
  if (std::any_of(given.begin(), given.end(), [](float value) { return value != 0; })) {
    std::copy(given.begin(), given.end(), values);
  }
}

TextureLayout texture_from_c(const sennet_texture_layout& texture) {
  return {.format = static_cast<PixelFormat>(texture.format),
          .width = texture.width,
          .height = texture.height,
          .row_pitch = texture.row_pitch,
          .bottom_up = texture.bottom_up != 0};
}

ImageLayout image_from_c(const sennet_image_layout& image) {
  return {.channels = image.channels,
          .width = image.width,
          .height = image.height,
          .channels_last = image.channels_last != 0,
          .bgr = image.bgr != 0};
}

TextureOptions texture_options_from_c(const sennet_texture_options& given) {
  TextureOptions options;
  options.fit = static_cast<Fit>(given.fit);
  options.isa = static_cast<Isa>(given.isa);
  copy_unless_zero(given.scale, options.scale);
  copy_unless_zero(given.bias, options.bias);
  copy_unless_zero(given.border, options.border);
  copy_unless_zero(given.grey_weights, options.grey_weights);
  return options;
}

Result<Conversion> read_conversion(const sennet_texture_layout* texture, const sennet_image_layout* image,
                                   const sennet_texture_options* given) {
  if (!texture || !image) return null_argument("a layout");
  const Result<sennet_texture_options> options = read_options(given);
  if (!options) return options.status();
  return Conversion{
      .texture = texture_from_c(*texture), .image = image_from_c(*image), .options = texture_options_from_c(*options)};
}

}  // namespace

sennet_code sennet_texture_to_tensor(const void* pixels, size_t pixel_bytes, const sennet_texture_layout* texture,
                                     float* tensor, size_t float_count, const sennet_image_layout* image,
                                     const sennet_texture_options* options, sennet_error* error) {
  const Result<Conversion> how = read_conversion(texture, image, options);
  if (!how) return report(how.status(), error);
  const std::span<float> floats = span_of(tensor, float_count);
  return report(texture_to_tensor(bytes_of(pixels, pixel_bytes), how->texture, floats, how->image, how->options),
                error);
}

sennet_code sennet_tensor_to_texture(const float* tensor, size_t float_count, const sennet_image_layout* image,
                                     void* pixels, size_t pixel_bytes, const sennet_texture_layout* texture,
                                     const sennet_texture_options* options, sennet_error* error) {
  const Result<Conversion> how = read_conversion(texture, image, options);
  if (!how) return report(how.status(), error);
  const std::span<const float> floats = span_of(tensor, float_count);
  return report(tensor_to_texture(floats, how->image, bytes_of(pixels, pixel_bytes), how->texture, how->options),
                error);
}

void sennet_letterbox_rect(int32_t source_width, int32_t source_height, int32_t destination_width,
                           int32_t destination_height, sennet_rect* rect) {
  const PixelRect found = letterbox_rect(source_width, source_height, destination_width, destination_height);
  if (rect) *rect = {.x = found.x, .y = found.y, .width = found.width, .height = found.height};
}
