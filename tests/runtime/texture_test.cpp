#include "sennet/texture.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace sennet {
namespace {

using Colour = std::array<double, 4>;
constexpr PixelFormat kFormats[] = {PixelFormat::rgba8, PixelFormat::bgra8, PixelFormat::r8, PixelFormat::rgba32f,
                                    PixelFormat::r32f};
constexpr std::byte kUntouched{0xa5};

/// A texture with a gap after each row, which starts at an odd address.
struct Texture {
  TextureLayout layout;
  int channels;
  size_t element_bytes;
  std::vector<std::byte> memory;

  Texture(PixelFormat format, int width, int height, bool bottom_up)
      : layout{format, width, height, 0, bottom_up},
        channels(format == PixelFormat::r8 || format == PixelFormat::r32f ? 1 : 4),
        element_bytes(format == PixelFormat::rgba32f || format == PixelFormat::r32f ? 4 : 1) {
    layout.row_pitch = element_bytes * channels * width + 3;
    memory.assign(layout.row_pitch * height - 2, kUntouched);
  }
  std::span<std::byte> pixels() { return std::span(memory).subspan(1); }
  /// `channel` is in RGBA order.
  std::byte* at(int x, int y, int channel) {
    const int stored = layout.format == PixelFormat::bgra8 && channel < 3 ? 2 - channel : channel;
    const int row = layout.bottom_up ? layout.height - 1 - y : y;
    return &pixels()[row * layout.row_pitch + (x * channels + stored) * element_bytes];
  }
  double get(int x, int y, int channel) {
    if (element_bytes == 1) return std::to_integer<int>(*at(x, y, channel)) / 255.0;
    float value = 0;
    std::memcpy(&value, at(x, y, channel), sizeof value);
    return value;
  }
  void set(int x, int y, int channel, uint8_t level) {
    const float value = static_cast<float>(level) / 100 - 1;
    std::memcpy(at(x, y, channel), element_bytes == 1 ? static_cast<const void*>(&level) : &value, element_bytes);
  }
};

size_t index_of(const ImageLayout& image, int x, int y, int channel) {
  const int pixel = y * image.width + x;
  return image.channels_last ? pixel * image.channels + channel : channel * image.width * image.height + pixel;
}

int colour_of_channel(const ImageLayout& image, int channel) {
  return image.bgr && image.channels > 1 && channel < 3 ? 2 - channel : channel;
}

template <class Get>
Colour as_rgba(int channels, Get get) {
  if (channels == 1) return {get(0), get(0), get(0), 1};
  return {get(0), get(1), get(2), channels == 4 ? get(3) : 1};
}

double luma(const Colour& colour) { return 0.299 * colour[0] + 0.587 * colour[1] + 0.114 * colour[2]; }

/// One conversion's geometry, and the reference for it.
struct Geometry {
  int from_width, from_height, to_width, to_height;

  template <class Source>
  Colour sample(int x, int y, const TextureOptions& options, Source source) const {
    PixelRect rect{0, 0, to_width, to_height};
    if (options.fit == Fit::letterbox) {
      const double zoom = std::min(1.0 * to_width / from_width, 1.0 * to_height / from_height);
      rect.width = std::max(1, static_cast<int>(std::lround(from_width * zoom)));
      rect.height = std::max(1, static_cast<int>(std::lround(from_height * zoom)));
      rect.x = (to_width - rect.width) / 2;
      rect.y = (to_height - rect.height) / 2;
    }
    if (x < rect.x || x >= rect.x + rect.width || y < rect.y || y >= rect.y + rect.height) {
      return {options.border[0], options.border[1], options.border[2], options.border[3]};
    }
    const double u = (x - rect.x + 0.5) * from_width / rect.width - 0.5;
    const double v = (y - rect.y + 0.5) * from_height / rect.height - 0.5;
    Colour sum{};
    for (const double column : {std::floor(u), std::floor(u) + 1}) {
      for (const double row : {std::floor(v), std::floor(v) + 1}) {
        const Colour colour = source(std::clamp(static_cast<int>(column), 0, from_width - 1),
                                     std::clamp(static_cast<int>(row), 0, from_height - 1));
        for (int c = 0; c < 4; ++c) sum[c] += colour[c] * (1 - std::abs(u - column)) * (1 - std::abs(v - row));
      }
    }
    return sum;
  }
};

// Sizes around the vector widths, the run of 128 pixels and the band of 32 rows.
constexpr Geometry kGeometries[] = {{1, 1, 1, 1},     {17, 3, 17, 3},  {129, 33, 129, 33}, {1, 1, 5, 4},
                                    {300, 70, 31, 9}, {9, 7, 260, 35}, {16, 5, 16, 12},    {50, 2, 127, 2}};

template <class Visit>
void for_each_element(int width, int height, int channels, Visit visit) {
  for (int i = 0; i < width * height * channels; ++i) visit(i / channels % width, i / channels / width, i % channels);
}

/// Calls `test` for every geometry, format and number of channels, with the other choices drawn at random.
template <class Test>
void sweep(Test test) {
  std::minstd_rand random;
  const auto coin = [&] { return random() % 1000 < 500; };
  for (const Geometry& geometry : kGeometries) {
    for (const PixelFormat format : kFormats) {
      for (const int channels : {1, 3, 4, 3}) {
        const TextureOptions options{.fit = coin() ? Fit::letterbox : Fit::stretch,
                                     .scale = {2, -0.5f, 1.25f, 0.75f},
                                     .bias = {-0.25f, 0.75f, 0, 0.125f},
                                     .border = {0.1f, 0.9f, 0.45f, 0.65f}};
        INFO("format ", static_cast<int>(format), ", ", channels, " channels, width ", geometry.to_width);
        const bool bottom_up = coin();
        test(geometry, format, bottom_up, ImageLayout{channels, 0, 0, coin(), coin()}, options, random);
      }
    }
  }
}

/// Leaves in `result` what every available kernel set agrees on, bit for bit.
template <class T, class Convert>
void convert_on_every_set(std::vector<T>& result, TextureOptions options, Convert convert) {
  const std::vector<T> blank = result;
  REQUIRE(convert(options).ok());
  const std::vector<T> first = result;
  for (const Isa isa : {Isa::sse4_2, Isa::avx2, Isa::avx512, Isa::neon, Isa::wasm, Isa::neon_unfused}) {
    if (!isa_available(isa)) continue;
    options.isa = isa;
    result = blank;
    REQUIRE(convert(options).ok());
    const bool same_bits = std::memcmp(result.data(), first.data(), sizeof(T) * result.size()) == 0;
    CHECK(same_bits);
  }
}

TEST_CASE("texture_to_tensor agrees with a reference in doubles") {
  sweep([](Geometry g, PixelFormat format, bool bottom_up, ImageLayout image, TextureOptions options, auto& random) {
    Texture texture(format, g.from_width, g.from_height, bottom_up);
    for_each_element(g.from_width, g.from_height, texture.channels,
                     [&](int x, int y, int c) { texture.set(x, y, c, static_cast<uint8_t>(random())); });
    image.width = g.to_width;
    image.height = g.to_height;
    std::vector<float> tensor(image.channels * image.width * image.height, 1e9f);
    convert_on_every_set(tensor, options, [&](const TextureOptions& chosen) {
      return texture_to_tensor(texture.pixels(), texture.layout, tensor, image, chosen);
    });

    const auto source = [&](int x, int y) {
      return as_rgba(texture.channels, [&](int c) { return texture.get(x, y, c); });
    };
    int wrong = 0;
    for_each_element(image.width, image.height, image.channels, [&](int x, int y, int c) {
      const Colour colour = g.sample(x, y, options, source);
      const double value = image.channels == 1 ? luma(colour) : colour[colour_of_channel(image, c)];
      wrong += !(std::abs(tensor[index_of(image, x, y, c)] - (value * options.scale[c] + options.bias[c])) < 2e-6);
    });
    CHECK(wrong == 0);
  });
}

TEST_CASE("tensor_to_texture agrees with a reference in doubles, and leaves the gaps between rows") {
  sweep([](Geometry g, PixelFormat format, bool bottom_up, ImageLayout image, TextureOptions options, auto& random) {
    image.width = g.from_width;
    image.height = g.from_height;
    std::vector<float> tensor(image.channels * image.width * image.height);
    for (float& value : tensor) value = static_cast<float>(random() % 1500) / 1000 - 0.25f;
    Texture texture(format, g.to_width, g.to_height, bottom_up);
    convert_on_every_set(texture.memory, options, [&](const TextureOptions& chosen) {
      return tensor_to_texture(tensor, image, texture.pixels(), texture.layout, chosen);
    });

    const auto source = [&](int x, int y) {
      return as_rgba(image.channels, [&](int colour) {
        const int c = colour_of_channel(image, colour);
        return double{tensor[index_of(image, x, y, c)]} * options.scale[c] + options.bias[c];
      });
    };
    const bool bytes = texture.element_bytes == 1;
    int wrong = 0;
    for_each_element(g.to_width, g.to_height, texture.channels, [&](int x, int y, int c) {
      const Colour colour = g.sample(x, y, options, source);
      const double value = texture.channels == 1 ? luma(colour) : colour[c];
      const double error = std::abs(texture.get(x, y, c) - (bytes ? std::clamp(value, 0.0, 1.0) : value));
      wrong += !(error < 2e-6 + (bytes ? 0.5 / 255 : 0));
      std::fill_n(texture.at(x, y, c), texture.element_bytes, kUntouched);
    });
    CHECK(wrong == 0);
    CHECK(texture.memory == std::vector(texture.memory.size(), kUntouched));
  });
}

TEST_CASE("a byte becomes exactly itself over 255, and comes back") {
  std::array<uint8_t, 256> levels{};
  std::array<float, 256> expected{};
  for (int i = 0; i < 256; ++i) {
    levels[i] = static_cast<uint8_t>(i);
    expected[i] = static_cast<float>(i) / 255;
  }
  const TextureLayout texture{PixelFormat::r8, 256, 1};
  std::array<float, 256> tensor{};
  REQUIRE(texture_to_tensor(std::as_bytes(std::span(levels)), texture, tensor, {1, 256, 1}).ok());
  CHECK(tensor == expected);
  std::array<uint8_t, 256> back{};
  REQUIRE(tensor_to_texture(tensor, {1, 256, 1}, std::as_writable_bytes(std::span(back)), texture).ok());
  CHECK(back == levels);
}

TEST_CASE("NaN becomes black, and infinities are clamped") {
  const float tensor[] = {NAN, INFINITY, -INFINITY, 1e30f};
  std::array<uint8_t, 4> pixels{7, 7, 7, 7};
  REQUIRE(
      tensor_to_texture(tensor, {1, 4, 1}, std::as_writable_bytes(std::span(pixels)), {PixelFormat::r8, 4, 1}).ok());
  CHECK(pixels == std::array<uint8_t, 4>{0, 255, 0, 255});
}

TEST_CASE("letterbox_rect centres the picture") {
  const auto fields = [](PixelRect rect) { return std::array{rect.x, rect.y, rect.width, rect.height}; };
  CHECK(fields(letterbox_rect(1920, 1080, 640, 640)) == std::array{0, 140, 640, 360});
  CHECK(fields(letterbox_rect(1, kMaxImageSize, 9, 8)) == std::array{4, 0, 1, 8});
  CHECK(fields(letterbox_rect(0, 10, 10, 10)) == std::array{0, 0, 0, 0});
}

TEST_CASE("layouts that do not suit their buffers are refused, and nothing is written") {
  const std::vector<std::byte> pixels(2 * 2 * 4);
  std::vector<float> tensor(3 * 2 * 2, 7.0f);
  TextureLayout texture{PixelFormat::rgba8, 2, 2};
  ImageLayout image{3, 2, 2};
  TextureOptions options;
  SUBCASE("a short texture") { texture.height = 3; }
  SUBCASE("a short tensor") { image.channels = 4; }
  SUBCASE("rows that overlap") { texture.row_pitch = 7; }
  SUBCASE("a pitch that overflows") { texture.row_pitch = SIZE_MAX - 3; }
  SUBCASE("no width") { texture.width = 0; }
  SUBCASE("a negative height") { image.height = -1; }
  SUBCASE("two channels") { image.channels = 2; }
  SUBCASE("an unknown format") { texture.format = static_cast<PixelFormat>(99); }
  SUBCASE("an unknown fit") { options.fit = static_cast<Fit>(99); }
  CHECK(texture_to_tensor(pixels, texture, tensor, image, options).code() == ErrorCode::invalid_argument);
  CHECK(tensor == std::vector(tensor.size(), 7.0f));
}

}  // namespace
}  // namespace sennet
