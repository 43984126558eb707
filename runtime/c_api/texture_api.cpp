#include "c_api/bridge.h"
#include "sennet/texture.h"

using namespace sennet;
using namespace sennet::c_api;

namespace {

static_assert(SENNET_R32F == static_cast<int>(PixelFormat::r32f) &&
              SENNET_FIT_LETTERBOX == static_cast<int>(Fit::letterbox));

struct Conversion {
  TextureLayout texture;
  ImageLayout image;
  TextureOptions options;
};

void copy_unless_zero(std::span<const float> given, float* values) {
  if (std::any_of(given.begin(), given.end(), [](float value) { return value != 0; })) {
    std::copy(given.begin(), given.end(), values);
  }
}

Result<Conversion> read_conversion(const sennet_texture_layout* texture, const sennet_image_layout* image,
                                   const sennet_texture_options* given) {
  if (!texture || !image) return null_argument("a layout");
  const Result<sennet_texture_options> read = read_options(given);
  if (!read) return read.status();
  TextureOptions options;
  options.fit = static_cast<Fit>(read->fit);
  options.isa = static_cast<Isa>(read->isa);
  copy_unless_zero(read->scale, options.scale);
  copy_unless_zero(read->bias, options.bias);
  copy_unless_zero(read->border, options.border);
  copy_unless_zero(read->grey_weights, options.grey_weights);
  return Conversion{{static_cast<PixelFormat>(texture->format), texture->width, texture->height, texture->row_pitch,
                     texture->bottom_up != 0},
                    {image->channels, image->width, image->height, image->channels_last != 0, image->bgr != 0},
                    options};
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
  if (rect) *rect = {found.x, found.y, found.width, found.height};
}
