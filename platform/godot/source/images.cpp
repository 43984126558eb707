#include "source/images.h"

#include <sennet/texture.h>

#include <algorithm>
#include <cmath>

#include "source/errors.h"
#include "source/tensors.h"

namespace sennet::godot {
namespace {

/// Of Godot's Image.Format. Those before `rf` have at most 8 bits a channel.
enum class Format : int64_t { l8 = 0, r8 = 2, rgba8 = 5, rf = 8, rgbaf = 11 };

constexpr int kRgbaChannels = 4;
/// White in an integer tensor.
constexpr float kWhiteLevel = 255;
/// Of all images of a batch together. A model from a mod may claim any size.
constexpr int64_t kMostBatchElements = int64_t{1} << 28;

/// The axes of a tensor that hold an image. One before them is a batch.
struct ImageAxes {
  int channels;
  int height;
  int width;
};

Status not_an_image(const Shape& shape) {
  return {ErrorCode::invalid_input, "the shape " + shape_text(shape) + " is not that of images of 1, 3 or 4 channels"};
}

/// A shape does not say where its channels are, so this looks for an axis of 1, 3 or 4, first where ONNX has them.
Result<ImageAxes> find_image_axes(const Shape& shape, Layout layout) {
  const int rank = shape.rank();
  if (rank != 3 && rank != 4) return not_an_image(shape);
  const ImageAxes first = {.channels = rank - 3, .height = rank - 2, .width = rank - 1};
  const ImageAxes last = {.channels = rank - 1, .height = rank - 3, .width = rank - 2};
  const auto holds_colour = [&](int axis) { return shape[axis] == 1 || shape[axis] == 3 || shape[axis] == 4; };
  if (layout != Layout::channels_last && holds_colour(first.channels)) return first;
  if (holds_colour(last.channels)) return last;
  const ImageAxes usual = layout == Layout::channels_last ? last : first;
  if (shape[usual.channels] == kDynamic) return usual;
  return not_an_image(shape);
}

Result<ImageLayout> image_layout(const Shape& shape, const ImageAxes& axes, const SennetImageOptions& options) {
  const int64_t height = shape[axes.height];
  const int64_t width = shape[axes.width];
  if (std::min(height, width) < 1 || std::max(height, width) > kMaxImageSize || shape.count() < 0 ||
      shape.count() > kMostBatchElements) {
    return Status(ErrorCode::invalid_input, "images of the shape " + shape_text(shape) + " are empty or too large");
  }
  return ImageLayout{static_cast<int>(shape[axes.channels]), static_cast<int>(width), static_cast<int>(height),
                     axes.channels > axes.width, options.bgr};
}

int64_t element_count(const ImageLayout& image) { return int64_t{image.channels} * image.height * image.width; }

void read_components(const Variant& vector, std::span<float> components) {
  for (size_t i = 0; i < components.size(); ++i) components[i] = static_cast<float>(vector[i].as<double>());
}

TextureOptions texture_options(const SennetImageOptions& options) {
  TextureOptions result = {.fit = options.letterbox ? Fit::letterbox : Fit::stretch};
  read_components(options.scale, result.scale);
  read_components(options.bias, result.bias);
  read_components(options.border, result.border);
  read_components(options.grey_weights, result.grey_weights);
  return result;
}

Variant or_defaults(const Variant& options) {
  return options.object() ? options : create_object(SennetImageOptions::kName);
}

int side(const Variant& size, int axis) { return static_cast<int>(size[axis].as<int64_t>()); }

Format format_of(const Variant& image) { return static_cast<Format>(image.call("get_format").as<int64_t>()); }

/// An Image's pixels, in a format that Sennet reads.
struct Pixels {
  Variant bytes;
  TextureLayout layout;
};

Result<Pixels> pixels_of(const Variant& image) {
  if (!image.object() || !image.call("is_class", {kImage.name}).as<bool>() || image.call("is_empty").as<bool>()) {
    return Status(ErrorCode::invalid_input, "expected an Image that is not empty");
  }
  const Variant size = image.call("get_size");
  const auto as = [&](PixelFormat format) {
    return Pixels{image.call("get_data"), {format, side(size, 0), side(size, 1)}};
  };
  switch (format_of(image)) {
    case Format::l8:
    case Format::r8: return as(PixelFormat::r8);
    case Format::rgba8: return as(PixelFormat::rgba8);
    case Format::rf: return as(PixelFormat::r32f);
    case Format::rgbaf: return as(PixelFormat::rgba32f);
    default: break;
  }
  const Variant copy = image.call("duplicate");
  if (copy.call("is_compressed").as<bool>()) copy.call("decompress");
  if (copy.call("is_compressed").as<bool>()) {
    return Status(ErrorCode::unsupported, "this build of Godot cannot decompress the Image");
  }
  const Format wanted = format_of(copy) < Format::rf ? Format::rgba8 : Format::rgbaf;
  copy.call("convert", {wanted});
  if (format_of(copy) != wanted) return Status(ErrorCode::unsupported, "Godot cannot convert the Image to RGBA");
  return pixels_of(copy);
}

/// `shape` with its free sizes filled in: the batch, three channels, and the picture's own height and width.
Shape with_sizes_of_pictures(Shape shape, const ImageAxes& axes, const TextureLayout& picture, int64_t batch) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != kDynamic) continue;
    shape[axis] = batch;
    if (axis == axes.channels) shape[axis] = 3;
    if (axis == axes.height) shape[axis] = picture.height;
    if (axis == axes.width) shape[axis] = picture.width;
  }
  return shape;
}

int64_t batch_size(const Shape& images) { return images.rank() == 4 ? images[0] : 1; }

}  // namespace

void SennetImageOptions::register_class() {
  Class<SennetImageOptions> options("Resource");
  options.field({"scale", kVector4}, &SennetImageOptions::scale);
  options.field({"bias", kVector4}, &SennetImageOptions::bias);
  options.field({"bgr", kBool}, &SennetImageOptions::bgr);
  options.field({"letterbox", kBool}, &SennetImageOptions::letterbox);
  options.field({"border", kColor}, &SennetImageOptions::border);
  options.field({"grey_weights", kVector3}, &SennetImageOptions::grey_weights);
  options.method("get_picture_rect", &SennetImageOptions::picture_rect, kRect2i,
                 {{"image_size", kVector2i}, {"tensor_size", kVector2i}});
}

Variant SennetImageOptions::picture_rect(const Variant& image_size, const Variant& tensor_size) const {
  PixelRect rect = {0, 0, side(tensor_size, 0), side(tensor_size, 1)};
  if (letterbox) rect = letterbox_rect(side(image_size, 0), side(image_size, 1), rect.width, rect.height);
  return Variant::make(kRect2i, {rect.x, rect.y, rect.width, rect.height});
}

Result<Shape> images_to_tensor(const Variant& images, const TensorInfo& input, const Variant& options,
                               std::vector<float>& values) {
  const Variant chosen = or_defaults(options);
  const SennetImageOptions& settings = *instance_of<SennetImageOptions>(chosen);
  const Result<ImageAxes> axes = find_image_axes(input.shape, input.layout);
  if (!axes) return axes.status();
  Result<Pixels> pixels = pixels_of(images[0]);
  if (!pixels) return pixels.status();
  const int64_t batch = images.size();
  const Shape shape = with_sizes_of_pictures(input.shape, *axes, pixels->layout, batch);
  if (batch_size(shape) != batch) {
    return Status(ErrorCode::invalid_input,
                  std::to_string(batch) + " images do not fit the shape " + shape_text(input.shape));
  }
  const Result<ImageLayout> image = image_layout(shape, *axes, settings);
  if (!image) return image.status();

  TextureOptions texture = texture_options(settings);
  for (int channel = 0; channel < kRgbaChannels && !is_float(input.type); ++channel) {
    texture.scale[channel] *= kWhiteLevel;
    texture.bias[channel] *= kWhiteLevel;
  }
  values.resize(shape.count());
  for (int64_t row = 0; row < batch; ++row) {
    if (row > 0) pixels = pixels_of(images[row]);
    if (!pixels) return about("image " + std::to_string(row), pixels.status());
    const std::span<float> part = std::span(values).subspan(row * element_count(*image), element_count(*image));
    if (Status status = texture_to_tensor(pixels->bytes.bytes(), pixels->layout, part, *image, texture); !status) {
      return status;
    }
  }
  if (!is_float(input.type)) std::ranges::for_each(values, [](float& value) { value = std::round(value); });
  return shape;
}

Result<Variant> tensor_to_image(const TensorView& tensor, Layout layout, int64_t row, const Variant& options) {
  const Variant chosen = or_defaults(options);
  const SennetImageOptions& settings = *instance_of<SennetImageOptions>(chosen);
  const Result<ImageAxes> axes = find_image_axes(tensor.shape, layout);
  if (!axes) return axes.status();
  const Result<ImageLayout> image = image_layout(tensor.shape, *axes, settings);
  if (!image) return image.status();
  if (row < 0 || row >= batch_size(tensor.shape)) {
    return Status(ErrorCode::invalid_argument,
                  "the shape " + shape_text(tensor.shape) + " has no row " + std::to_string(row));
  }
  if (type_bits(tensor.type) < 8) return Status(ErrorCode::unsupported, "an image cannot have elements of 4 bits");

  std::vector<float> values(element_count(*image));
  const std::byte* first =
      static_cast<const std::byte*>(tensor.data) + byte_size(tensor.type, row * std::ssize(values));
  convert(first, tensor.type, values.data(), DataType::float32, std::ssize(values));
  TextureOptions texture = texture_options(settings);
  if (!is_float(tensor.type) && tensor.type != DataType::boolean) {
    for (float& scale : texture.scale) scale /= kWhiteLevel;
  }

  const bool is_grey = image->channels == 1;
  Variant bytes = Variant::make(kBytes);
  const std::span<std::byte> pixels =
      bytes.allocate(int64_t{image->width} * image->height * (is_grey ? 1 : kRgbaChannels));
  const TextureLayout target = {is_grey ? PixelFormat::r8 : PixelFormat::rgba8, image->width, image->height};
  if (Status status = tensor_to_texture(values, *image, pixels, target, texture); !status) return status;
  return Variant::singleton("ClassDB").call(
      "class_call_static",
      {"Image", "create_from_data", image->width, image->height, false, is_grey ? Format::l8 : Format::rgba8, bytes});
}

}  // namespace sennet::godot
