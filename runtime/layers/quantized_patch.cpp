#include "layers/quantized_patch.h"

#include "layers/quantized_stages.h"

namespace sennet::runtime {

using kernels::kWordBytes;

int64_t LevelPatch::lay_out(int64_t rows, int64_t row_pixels, int64_t group_inputs) {
  // A last word that is not full would reach beyond the input.
  is_used = is_planar || group_inputs % kWordBytes != 0 || geometry.z.pads() || geometry.y.pads() ||
            geometry.x.pads() || geometry.image_step > INT32_MAX;
  if (!is_used) {
    z.step = geometry.z.step;
    y.step = geometry.y.step;
    x.step = geometry.x.step;
    return geometry.image_step;
  }
  // Each axis goes around those before it, in whichever form is shorter.
  int64_t bytes = is_planar ? kWordBytes : geometry.channels;
  const auto add_axis = [&](PatchAxis& own, const SlidingAxis& axis, int64_t outputs, bool may_skip) {
    own = {.per_tap = may_skip && outputs * axis.taps < PatchAxis().extent(axis, outputs), .step = bytes};
    bytes = capped_product({bytes, own.extent(axis, outputs)});
  };
  add_axis(x, geometry.x, row_pixels, !is_planar);
  add_axis(y, geometry.y, rows, true);
  add_axis(z, geometry.z, 1, true);
  return bytes + kernels::kInterleaveSlack;
}

const uint8_t* LevelPatch::in_place(const Tile& tile, const PixelRun& at) const {
  SENNET_ASSERT(!is_used);
  return tile.in<uint8_t>(QuantizedInput::kValues) + at.image * geometry.image_step + at.z * z.output_step(geometry.z) +
         at.y * y.output_step(geometry.y) + at.x * x.output_step(geometry.x);
}

void LevelPatch::fill(const Tile& tile, const PixelRun& at, int64_t rows, uint8_t* patch) const {
  SENNET_ASSERT(is_used);
  const auto zero = static_cast<uint8_t>(zero_point_in(tile, QuantizedInput::kZero));
  const uint8_t* image = tile.in<uint8_t>(QuantizedInput::kValues) + at.image * geometry.image_step;
  for (int64_t i = 0; i < z.extent(geometry.z, 1); ++i) {
    const int64_t plane = z.position(geometry.z, at.z, i);
    for (int64_t j = 0; j < y.extent(geometry.y, rows); ++j) {
      const int64_t row = y.position(geometry.y, at.y, j);
      uint8_t* to = patch + i * z.step + j * y.step;
      if (in_range(plane, 0, geometry.z.in - 1) && in_range(row, 0, geometry.y.in - 1)) {
        fill_row(tile, image + plane * geometry.z.step + row * geometry.y.step, at, zero, to);
      } else {
        std::memset(to, zero, y.step);
      }
    }
  }
}

void LevelPatch::fill_row(const Tile& tile, const uint8_t* from, const PixelRun& at, uint8_t zero, uint8_t* to) const {
  const SlidingAxis& axis = geometry.x;
  const int64_t extent = x.extent(axis, at.count);
  if (x.per_tap || (!is_planar && axis.step != x.step)) {
    for (int64_t entry = 0; entry < extent; ++entry) {
      const int64_t column = x.position(axis, at.x, entry);
      if (in_range(column, 0, axis.in - 1)) {
        std::memcpy(to + entry * x.step, from + column * axis.step, x.step);
      } else {
        std::memset(to + entry * x.step, zero, x.step);
      }
    }
    return;
  }

  // The entries [first, last) are adjacent pixels of the input.
  const int64_t origin = axis.origin(at.x);
  const int64_t first = std::clamp<int64_t>(-origin, 0, extent);
  const int64_t last = std::clamp(axis.in - origin, first, extent);
  if (first < last && is_planar) {
    kernels::Interleave planes = {.pixels = 1, .channels = last - first, .out = to + first * x.step};
    for (int64_t plane = 0; plane < geometry.channels; ++plane) {
      planes.rows[plane] = from + plane * geometry.channel_step + origin + first;
    }
    tile.kernels->interleave(planes);
  } else if (first < last) {
    std::memcpy(to + first * x.step, from + (origin + first) * x.step, (last - first) * x.step);
  }
  if (first > 0) std::memset(to, zero, first * x.step);
  if (last < extent) std::memset(to + last * x.step, zero, (extent - last) * x.step);
}

}  // namespace sennet::runtime
