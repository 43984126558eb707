#include "layers/conv_patch.h"

#include "layers/copy.h"

// Lays out and fills a direct convolution's patch. A patch is dense, with its axes in the order of the input's, so most
// of a row is one copy.
namespace sennet::runtime {
namespace {

void clear_patch_floats(float* to, int64_t count) { std::memset(to, 0, count * sizeof(float)); }

/// Adds an axis around those that span `floats`, in whichever form is shorter. Returns what they all span.
int64_t add_patch_axis(PatchAxis& patch_axis, const SlidingAxis& axis, int64_t outputs, int64_t floats) {
  const int64_t plain_extent = PatchAxis().extent(axis, outputs);
  patch_axis = {.per_tap = outputs * axis.taps < plain_extent, .step = floats};
  return capped_product({floats, patch_axis.extent(axis, outputs)});
}

}  // namespace

int64_t ConvSource::lay_out(int64_t rows, int64_t row_pixels) {
  // Offsets have 32 bits, so an image that is too large for them goes through patches too.
  uses_patch = geometry.z.pads() || geometry.y.pads() || geometry.x.pads() || geometry.image_step > INT32_MAX;
  if (!uses_patch) {
    z.step = geometry.z.step;
    y.step = geometry.y.step;
    x.step = geometry.x.step;
    channel_step = geometry.channel_step;
    return geometry.image_step;
  }
  const int64_t row_floats = add_patch_axis(x, geometry.x, row_pixels, entry_floats());
  const int64_t plane_floats = add_patch_axis(y, geometry.y, rows, row_floats);
  const int64_t floats = add_patch_axis(z, geometry.z, 1, plane_floats);
  channel_step = is_planar ? floats : 1;
  return is_planar ? capped_product({floats, geometry.channels}) : floats;
}

int64_t ConvSource::tap_offset(int64_t tap) const {
  const int64_t plane = tap / (geometry.y.taps * geometry.x.taps);
  const int64_t row = tap / geometry.x.taps % geometry.y.taps;
  const int64_t column = tap % geometry.x.taps;
  return plane * z.tap_step(geometry.z) + row * y.tap_step(geometry.y) + column * x.tap_step(geometry.x);
}

void ConvSource::copy_patch(const Tile& tile, const PixelRun& at, int64_t rows, float* patch) const {
  SENNET_ASSERT(uses_patch);
  const int64_t plane_count = z.extent(geometry.z, 1);
  const int64_t row_count = y.extent(geometry.y, rows);
  const int64_t row_extent = x.extent(geometry.x, at.count);
  const int64_t separate_channels = is_planar ? geometry.channels : 1;
  for (int64_t i = 0; i < plane_count; ++i) {
    const int64_t plane = padded_index(z.position(geometry.z, at.z, i), geometry.z.in, pad_mode);
    for (int64_t j = 0; j < row_count; ++j) {
      const int64_t row = padded_index(y.position(geometry.y, at.y, j), geometry.y.in, pad_mode);
      for (int64_t channel = 0; channel < separate_channels; ++channel) {
        float* to = patch + i * z.step + j * y.step + channel * channel_step;
        if (plane < 0 || row < 0) {
          clear_patch_floats(to, row_extent * entry_floats());
          continue;
        }
        const int64_t from = at.image * geometry.image_step + plane * geometry.z.step + row * geometry.y.step +
                             channel * geometry.channel_step;
        copy_row(tile, tile.in(ProductInput::kValues) + from, at.x, row_extent, to);
      }
    }
  }
}

void ConvSource::copy_row(const Tile& tile, const float* from, int64_t first_output, int64_t extent, float* to) const {
  const SlidingAxis& axis = geometry.x;
  const int64_t width = entry_floats();
  // The entries [first, last) are adjacent pixels of the input.
  const int64_t origin = axis.origin(first_output);
  const int64_t first = x.per_tap ? extent : std::clamp<int64_t>(-origin, 0, extent);
  const int64_t last = std::clamp(axis.in - origin, first, extent);

  // The others are zeros, or are looked up one by one.
  const auto copy_entry = [&](int64_t entry) {
    const int64_t source = padded_index(x.position(axis, first_output, entry), axis.in, pad_mode);
    if (source < 0) {
      clear_patch_floats(to + entry * width, width);
    } else {
      std::memcpy(to + entry * width, from + source * axis.step, width * sizeof(float));
    }
  };
  if (pad_mode == PadMode::constant && !x.per_tap) {
    if (first > 0) clear_patch_floats(to, first * width);
    if (last < extent) clear_patch_floats(to + last * width, (extent - last) * width);
  } else {
    for (int64_t entry = 0; entry < first; ++entry) copy_entry(entry);
    for (int64_t entry = last; entry < extent; ++entry) copy_entry(entry);
  }

  if (first == last) return;
  const float* adjacent = from + (origin + first) * axis.step;
  if (axis.step == width) {
    std::memcpy(to + first * width, adjacent, (last - first) * width * sizeof(float));
  } else {
    copy_floats(tile, last - first, width, adjacent, {axis.step, 1}, to + first * width, width);
  }
}

}  // namespace sennet::runtime
