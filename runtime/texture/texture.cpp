#include "sennet/texture.h"

#include <algorithm>

#include "core/kernel_choice.h"
#include "platform/float_mode.h"
#include "texture/sampler.h"

namespace sennet {
namespace runtime {
namespace {

/// Strips are walked in bands of this many rows, so that a large image is still read and written almost in order.
constexpr int kBandRows = 32;

/// One channel of the destination: a weighted sum of consecutive channels of the source, plus a bias.
struct Recipe {
  int first = 0;
  int terms = 0;
  float weights[3] = {};
  float bias = 0;
};

/// Folds the order of the channels, the change between grey and colour, and the scale and bias into one step.
Recipe recipe_for(const Surface& from, const Surface& to, int channel, const TextureOptions& options) {
  Recipe recipe;
  if (to.channels == 1 && from.channels > 1) {
    recipe.terms = 3;
    for (int c = 0; c < 3; ++c) recipe.weights[c] = options.grey_weights[from.reorder(c)];
  } else if (channel == 3 && from.channels < 4) {
    recipe.bias = 1;
  } else {
    recipe = {from.channels == 1 ? 0 : from.reorder(to.reorder(channel)), 1, {1}};
  }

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

  void paint_border(const PixelRect& picture) {
    const Surface rgba{.channels = 4};
    for (int c = 0; c < to_.channels; ++c) {
      const Recipe recipe = recipe_for(rgba, to_, c, options_);
      float sum = 0;
      for (int term = 0; term < recipe.terms; ++term)
        sum += options_.border[recipe.first + term] * recipe.weights[term];
      std::fill_n(run_.planes[c].values, kPixelRun, sum + recipe.bias);
    }
    for (int y = 0; y < to_.height; ++y) {
      const bool crosses_picture = y >= picture.y && y < picture.y + picture.height;
      repeat_run(0, crosses_picture ? picture.x : to_.width, y);
      if (crosses_picture) repeat_run(picture.x + picture.width, to_.width, y);
    }
  }

  void paint_picture(const Surface& from, const std::byte* source, const PixelRect& picture) {
    for (int c = 0; c < to_.channels; ++c) {
      recipes_[c] = recipe_for(from, to_, c, options_);
      if (recipes_[c].terms == 0) std::fill_n(run_.planes[c].values, kPixelRun, recipes_[c].bias);
    }
    Sampler sampler(kernels_, from, source, picture.width, picture.height);
    for (int band = 0; band < picture.height; band += kBandRows) {
      for (int x = 0; x < picture.width; x += kPixelRun) {
        const int count = std::min(kPixelRun, picture.width - x);
        sampler.set_strip(x, count);
        for (int y = band; y < std::min(band + kBandRows, picture.height); ++y) {
          mix(sampler.row(y), count);
          write_pixels(kernels_, to_, run_, count, pixels_ + to_.offset(picture.x + x, picture.y + y));
        }
      }
    }
  }

 private:
  void repeat_run(int begin, int end, int y) {
    for (int x = begin; x < end; x += kPixelRun) {
      write_pixels(kernels_, to_, run_, std::min(kPixelRun, end - x), pixels_ + to_.offset(x, y));
    }
  }

  void mix(const PixelRun& samples, int count) {
    for (int c = 0; c < to_.channels; ++c) {
      const auto& [first, terms, weights, bias] = recipes_[c];
      if (terms > 0) kernels_.pixels->weigh(samples.planes + first, weights, terms, bias, count, run_.planes[c]);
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
  PixelRect picture{0, 0, to->width, to->height};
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
  return {(destination_width - width) / 2, (destination_height - height) / 2, width, height};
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
