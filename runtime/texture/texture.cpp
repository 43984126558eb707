#include "sennet/texture.h"

#include <algorithm>

#include "core/kernel_choice.h"
#include "platform/float_mode.h"
#include "texture/sampler.h"

// Converts between textures and image tensors, in either direction, in one pass that allocates nothing. Each run of
// pixels is sampled from the source at the destination's size, mixed into the destination's channels, and written.
// A texture of bytes takes the last three steps in one kernel.
namespace sennet {
namespace runtime {
namespace {

/// Red, green and blue come before alpha in every order of channels.
constexpr int kColours = 3;
constexpr int kAlphaChannel = 3;

/// One channel of the destination: a weighted sum of consecutive channels of the source, plus a bias.
struct Recipe {
  int first = 0;
  int terms = 0;
  float weights[kColours] = {};
  float bias = 0;
};

/// Folds the order of the channels, the change between grey and colour, and the scale and bias into one step.
Recipe recipe_for(const Surface& from, const Surface& to, int channel, const TextureOptions& options) {
  Recipe recipe;
  if (to.channels == 1 && from.channels > 1) {
    recipe.terms = kColours;
    for (int term = 0; term < kColours; ++term) recipe.weights[term] = options.grey_weights[from.reorder(term)];
  } else if (channel == kAlphaChannel && from.channels <= kColours) {
    // A source without alpha is opaque.
    recipe.bias = 1;
  } else {
    const int source_channel = from.channels == 1 ? 0 : from.reorder(to.reorder(channel));
    recipe = {.first = source_channel, .terms = 1, .weights = {1}};
  }

  // The scale and the bias go by the tensor's channels: after the mix on the way in, and before it on the way out.
  if (to.is_tensor) {
    for (float& weight : recipe.weights) weight *= options.scale[channel];
    recipe.bias = recipe.bias * options.scale[channel] + options.bias[channel];
  }
  for (int term = 0; from.is_tensor && term < recipe.terms; ++term) {
    recipe.bias += recipe.weights[term] * options.bias[recipe.first + term];
    recipe.weights[term] *= options.scale[recipe.first + term];
  }
  return recipe;
}

/// Fills a destination surface, run by run.
class Painter {
 public:
  Painter(const kernels::Kernels& kernels, const Surface& to, std::byte* pixels, const TextureOptions& options)
      : kernels_(kernels), to_(to), pixels_(pixels), options_(options) {}

  /// Fills all that lies around `picture` with the border's colour, which is converted like any pixel.
  void paint_border(const PixelRect& picture) {
    const Surface rgba{.channels = 4};
    for (int channel = 0; channel < to_.channels; ++channel) {
      const Recipe recipe = recipe_for(rgba, to_, channel, options_);
      float sum = 0;
      for (int term = 0; term < recipe.terms; ++term) {
        sum += options_.border[recipe.first + term] * recipe.weights[term];
      }
      std::fill_n(run_.planes[channel].values, kPixelRun, sum + recipe.bias);
    }
    for (int y = 0; y < to_.height; ++y) {
      const bool crosses_picture = y >= picture.y && y < picture.y + picture.height;
      if (crosses_picture) {
        repeat_run(0, picture.x, y);
        repeat_run(picture.x + picture.width, to_.width, y);
      } else {
        repeat_run(0, to_.width, y);
      }
    }
  }

  /// Fills `picture` with the whole source.
  void paint_picture(const Surface& from, const std::byte* source, const PixelRect& picture) {
    for (int channel = 0; channel < to_.channels; ++channel) {
      recipes_[channel] = recipe_for(from, to_, channel, options_);
      // A constant channel is filled once, and mix() leaves it alone.
      if (recipes_[channel].terms == 0) std::fill_n(run_.planes[channel].values, kPixelRun, recipes_[channel].bias);
    }
    Sampler sampler(kernels_, from, source, picture.width, picture.height);
    // Only colour that becomes grey takes a sum of channels.
    const bool paints_at_once = to_.holds_bytes && recipes_[0].terms == 1;
    kernels::PixelPaint paint = paint_of_recipes(from);
    for (int band = 0; band < picture.height; band += sampler.band_rows()) {
      const int band_rows = std::min(sampler.band_rows(), picture.height - band);
      sampler.set_band(band, band_rows);
      for (int x = 0; x < picture.width; x += kPixelRun) {
        paint.count = std::min(kPixelRun, picture.width - x);
        sampler.set_strip(x, paint.count);
        for (int y = 0; y < band_rows;) {
          const Sampler::Rows rows = sampler.rows_from(y);
          std::byte* out = pixels_ + to_.offset(picture.x + x, picture.y + band + y);
          if (paints_at_once) {
            paint_rows(paint, rows, out);
          } else {
            for (int i = 0; i < rows.count; ++i) {
              mix(sampler.row(rows, i), paint.count);
              write_pixels(kernels_, to_, run_, paint.count, out + i * paint.pitch);
            }
          }
          y += rows.count;
        }
      }
    }
  }

 private:
  /// All but the rows.
  kernels::PixelPaint paint_of_recipes(const Surface& from) const {
    // The pitch of a single row may be anything.
    const ptrdiff_t pitch = to_.height > 1 ? static_cast<ptrdiff_t>(to_.row_pitch) : 0;
    kernels::PixelPaint paint = {.channels = std::min(from.channels, to_.channels),
                                 .pixel_bytes = to_.channels,
                                 .pitch = to_.bottom_up ? -pitch : pitch};
    for (int channel = 0; channel < paint.channels; ++channel) {
      paint.planes[channel] = recipes_[channel].first;
      paint.weights[channel] = recipes_[channel].weights[0];
      paint.biases[channel] = recipes_[channel].bias;
    }
    return paint;
  }

  void paint_rows(kernels::PixelPaint& paint, const Sampler::Rows& rows, std::byte* out) const {
    paint.rows = rows.count;
    paint.upper = rows.upper->planes;
    paint.lower = rows.lower ? rows.lower->planes : nullptr;
    paint.shares = rows.shares;
    paint.out = reinterpret_cast<uint8_t*>(out);
    paint_pixels(kernels_, paint);
  }

  void repeat_run(int begin, int end, int y) {
    for (int x = begin; x < end; x += kPixelRun) {
      write_pixels(kernels_, to_, run_, std::min(kPixelRun, end - x), pixels_ + to_.offset(x, y));
    }
  }

  void mix(const PixelRun& samples, int count) {
    for (int channel = 0; channel < to_.channels; ++channel) {
      const auto& [first, terms, weights, bias] = recipes_[channel];
      if (terms > 0) kernels_.pixels->weigh(samples.planes + first, weights, terms, bias, count, run_.planes[channel]);
    }
  }

  const kernels::Kernels& kernels_;
  const Surface& to_;
  std::byte* pixels_;
  const TextureOptions& options_;
  Recipe recipes_[4];
  PixelRun run_ = {};
};

Status convert_image(const Result<Surface>& from, const std::byte* source, const Result<Surface>& to,
                     std::byte* destination, const TextureOptions& options) {
  if (!from) return from.status();
  if (!to) return to.status();
  if (options.fit != Fit::stretch && options.fit != Fit::letterbox) {
    return {ErrorCode::invalid_argument, "the way to fit the picture is unknown"};
  }
  const kernels::Kernels* kernels = choose_kernels(options.isa).kernels;
  if (!kernels) return {ErrorCode::unsupported, "the kernel set is not available on this machine"};

  const platform::ScopedFloatMode float_mode;
  Painter painter(*kernels, *to, destination, options);
  PixelRect picture = {.width = to->width, .height = to->height};
  if (options.fit == Fit::letterbox) {
    picture = letterbox_rect(from->width, from->height, to->width, to->height);
    painter.paint_border(picture);
  }
  painter.paint_picture(*from, source, picture);
  return {};
}

/// `size` times `numerator` over `denominator`, rounded, and from 1 to `most`.
int scaled_size(int64_t size, int64_t numerator, int64_t denominator, int most) {
  return static_cast<int>(std::clamp<int64_t>((2 * size * numerator + denominator) / (2 * denominator), 1, most));
}

}  // namespace
}  // namespace runtime

PixelRect letterbox_rect(int source_width, int source_height, int destination_width, int destination_height) {
  if (!runtime::is_image_size(source_width, source_height)) return {};
  if (!runtime::is_image_size(destination_width, destination_height)) return {};
  const int width = runtime::scaled_size(source_width, destination_height, source_height, destination_width);
  const int height = runtime::scaled_size(source_height, destination_width, source_width, destination_height);
  return {
      .x = (destination_width - width) / 2, .y = (destination_height - height) / 2, .width = width, .height = height};
}

Status texture_to_tensor(std::span<const std::byte> pixels, const TextureLayout& texture, std::span<float> tensor,
                         const ImageLayout& image, const TextureOptions& options) {
  return runtime::convert_image(runtime::surface_of(texture, pixels.size()), pixels.data(),
                                runtime::surface_of(image, tensor.size()), std::as_writable_bytes(tensor).data(),
                                options);
}

Status tensor_to_texture(std::span<const float> tensor, const ImageLayout& image, std::span<std::byte> pixels,
                         const TextureLayout& texture, const TextureOptions& options) {
  return runtime::convert_image(runtime::surface_of(image, tensor.size()), std::as_bytes(tensor).data(),
                                runtime::surface_of(texture, pixels.size()), pixels.data(), options);
}

}  // namespace sennet
