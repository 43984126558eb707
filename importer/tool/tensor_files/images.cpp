#include "tool/tensor_files/images.h"

#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <memory>
#include <optional>

#include "platform/assert.h"
#include "sennet/texture.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// A small file can claim a huge picture.
constexpr int64_t kMaxPixels = int64_t{8192} * 8192;
/// Of one output. A larger batch is written as one .npy file instead.
constexpr size_t kMostPngFiles = 4096;
constexpr int kRgbaChannels = 4;

/// The axes of a tensor that hold an image. Those before them are a batch.
struct ImageAxes {
  int channels;  ///< -1 for a matrix of grey values.
  int height;
  int width;
};

/// A shape does not say where its channels are, so this looks for an axis of 1, 3 or 4, first where ONNX has them.
std::optional<ImageAxes> find_image_axes(const Shape& shape, Layout layout) {
  const int rank = shape.rank();
  if (rank == 2) return ImageAxes{.channels = -1, .height = 0, .width = 1};
  if (rank != 3 && rank != 4) return std::nullopt;
  const ImageAxes first = {.channels = rank - 3, .height = rank - 2, .width = rank - 1};
  const ImageAxes last = {.channels = rank - 1, .height = rank - 3, .width = rank - 2};
  const auto holds_colour = [&](int axis) { return shape[axis] == 1 || shape[axis] == 3 || shape[axis] == 4; };
  if (layout != Layout::channels_last && holds_colour(first.channels)) return first;
  if (holds_colour(last.channels)) return last;
  if (shape[first.channels] == kDynamic && layout != Layout::channels_last) return first;
  return std::nullopt;
}

/// Nothing for an image that is empty or too large.
std::optional<ImageLayout> image_layout(const Shape& shape, const ImageAxes& axes, bool bgr) {
  const int64_t height = shape[axes.height];
  const int64_t width = shape[axes.width];
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxImageSize || height * width > kMaxPixels) {
    return std::nullopt;
  }
  const int channels = axes.channels < 0 ? 1 : static_cast<int>(shape[axes.channels]);
  const bool channels_last = axes.channels > axes.width;
  return ImageLayout{channels, static_cast<int>(width), static_cast<int>(height), channels_last, bgr};
}

size_t element_count(const ImageLayout& image) { return size_t{1} * image.channels * image.height * image.width; }

/// `given` holds nothing, one number for all channels, or one for each.
void set_channels(std::span<float, 4> target, const std::vector<float>& given, int channels, const char* flag) {
  if (given.size() > 1 && given.size() != static_cast<size_t>(channels)) {
    throw UsageError(flag + (" has " + std::to_string(given.size())) + " numbers for " +
                     count_text(channels, "channel"));
  }
  if (given.empty()) return;
  for (size_t channel = 0; channel < target.size(); ++channel) {
    target[channel] = given[std::min(channel, given.size() - 1)];
  }
}

/// `shape` with its free sizes filled in: the picture's height and width, three channels, and a batch of 1.
Shape with_sizes_of_picture(Shape shape, const ImageAxes& axes, const Picture& picture) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kDynamic) continue;
    shape[axis] = 1;
    if (axis == axes.channels) shape[axis] = 3;
    if (axis == axes.height) shape[axis] = picture.height();
    if (axis == axes.width) shape[axis] = picture.width();
  }
  return shape;
}

/// Maps the two values of `range`, or the usual ones of the type if it is empty, to black and white.
TextureOptions brightness_options(DataType type, const std::vector<float>& range) {
  float black = 0;
  float white = is_float(type) || type == DataType::boolean ? 1 : 255;
  if (!range.empty()) {
    SENNET_ASSERT(range.size() == 2);
    black = range[0];
    white = range[1];
  }
  TextureOptions options;
  std::fill_n(options.scale, kRgbaChannels, 1 / (white - black));
  std::fill_n(options.bias, kRgbaChannels, -black / (white - black));
  return options;
}

void append_to_string(void* file, void* data, int size) {
  static_cast<std::string*>(file)->append(static_cast<const char*>(data), static_cast<size_t>(size));
}

[[noreturn]] void fail_to_decode() {
  const char* reason = stbi_failure_reason();
  throw Failure(std::string("cannot decode the image: ") + (reason && *reason ? reason : "it is damaged"));
}

}  // namespace

bool is_picture(std::string_view contents) {
  return contents.starts_with("\x89PNG") || contents.starts_with("\xff\xd8\xff");
}

Picture decode_picture(std::string_view contents) {
  const auto* bytes = reinterpret_cast<const stbi_uc*>(contents.data());
  const auto size = static_cast<int>(std::min<size_t>(contents.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int channels = 0;
  // The header is checked first, before anything is allocated for the pixels.
  if (!stbi_info_from_memory(bytes, size, &width, &height, &channels)) fail_to_decode();
  if (int64_t{width} * height > kMaxPixels) {
    throw Failure("the image has " + std::to_string(int64_t{width} * height) + " pixels, and the limit is " +
                  std::to_string(kMaxPixels));
  }
  const bool wide = stbi_is_16_bit_from_memory(bytes, size) != 0;
  const std::unique_ptr<void, void (*)(void*)> decoded(
      wide ? static_cast<void*>(stbi_load_16_from_memory(bytes, size, &width, &height, &channels, kRgbaChannels))
           : stbi_load_from_memory(bytes, size, &width, &height, &channels, kRgbaChannels),
      stbi_image_free);
  if (!decoded) fail_to_decode();

  const TensorView view(decoded.get(), wide ? DataType::uint16 : DataType::uint8, {height, width, kRgbaChannels});
  if (!wide) return {cast(view, DataType::uint8)};
  // Textures have no format of 16-bit integers.
  Picture picture = {cast(view, DataType::float32)};
  auto* values = reinterpret_cast<float*>(picture.pixels.bytes.data());
  std::for_each_n(values, view.shape.count(), [](float& value) { value /= UINT16_MAX; });
  return picture;
}

Tensor picture_to_input(const Picture& picture, const TensorInfo& input, const InputFlags& flags) {
  const Tensor& pixels = picture.pixels;
  const std::optional<ImageAxes> axes = find_image_axes(input.shape, input.layout);
  const Shape shape = axes ? with_sizes_of_picture(input.shape, *axes, picture) : input.shape;
  const std::optional<ImageLayout> image = axes ? image_layout(shape, *axes, flags.bgr) : std::nullopt;
  if (!image || (shape.rank() == 4 && shape[0] != 1)) {
    throw Failure("found an image, expected " + tensor_text(input) + ", which is not one image of 1, 3 or 4 channels");
  }

  TextureOptions options;
  options.fit = flags.letterbox ? Fit::letterbox : Fit::stretch;
  if (!is_float(input.type)) std::fill_n(options.scale, kRgbaChannels, 255.0f);
  set_channels(options.scale, flags.pixel_scale, image->channels, "--pixel-scale");
  set_channels(options.bias, flags.pixel_bias, image->channels, "--pixel-bias");
  const TextureLayout texture{pixels.type == DataType::uint8 ? PixelFormat::rgba8 : PixelFormat::rgba32f,
                              picture.width(), picture.height()};
  std::vector<float> values(element_count(*image));
  check(texture_to_tensor(pixels.bytes, texture, values, *image, options));
  if (!is_float(input.type)) {
    for (float& value : values) value = std::round(value);
  }
  return cast(TensorView(values.data(), shape), input.type);
}

std::vector<std::string> encode_pngs(const TensorView& output, Layout layout, const Arguments& arguments) {
  // A matrix is far more often a batch of vectors than a picture.
  const auto axes = output.shape.rank() > 2 ? find_image_axes(output.shape, layout) : std::nullopt;
  const auto image = axes ? image_layout(output.shape, *axes, arguments.inputs.bgr) : std::nullopt;
  if (!image || static_cast<size_t>(output.shape.count()) / element_count(*image) > kMostPngFiles) return {};

  const TextureOptions options = brightness_options(output.type, arguments.png_range);
  const int pixel_bytes = image->channels == 1 ? 1 : kRgbaChannels;
  const TextureLayout texture{pixel_bytes == 1 ? PixelFormat::r8 : PixelFormat::rgba8, image->width, image->height};
  std::vector<std::byte> pixels(size_t{1} * pixel_bytes * image->width * image->height);
  const Tensor floats = cast(output, DataType::float32);
  std::vector<std::string> files;
  for (auto rest = floats.view().as<float>(); !rest.empty(); rest = rest.subspan(element_count(*image))) {
    check(tensor_to_texture(rest, *image, pixels, texture, options));
    std::string& file = files.emplace_back();
    if (!stbi_write_png_to_func(append_to_string, &file, image->width, image->height, pixel_bytes, pixels.data(), 0)) {
      throw Failure("out of memory while encoding a PNG file");
    }
  }
  return files;
}

}  // namespace sennet::tool
