#pragma once

#include "layers/conv_patch.h"

// Where a QuantizedConv reads its windows: in the input itself, or in a patch that a tile copies first. A patch is
// always channels-last, and its padding is the zero point.
namespace sennet::runtime {

struct LevelPatch {
  Sliding geometry;
  bool is_planar;

  // Set by lay_out.
  bool is_used = false;
  PatchAxis z = {};
  PatchAxis y = {};
  PatchAxis x = {};

  /// For areas of up to `rows` rows of `row_pixels` outputs, whose windows are read in whole words of `group_inputs`
  /// channels. Returns the bytes that a patch, or else an image, spans.
  int64_t lay_out(int64_t rows, int64_t row_pixels, int64_t group_inputs);
  /// Fills `patch` for `rows` rows of outputs, of which `at` is the first.
  void fill(const Tile& tile, const PixelRun& at, int64_t rows, uint8_t* patch) const;
  /// The start of the first window of `at`, where no patch is used.
  const uint8_t* in_place(const Tile& tile, const PixelRun& at) const;

 private:
  void fill_row(const Tile& tile, const uint8_t* from, const PixelRun& at, uint8_t zero, uint8_t* to) const;
};

}  // namespace sennet::runtime
