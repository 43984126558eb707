#pragma once

#include <cstddef>
#include <cstdint>

// Kernels for elements narrower than a float. They work on 16 bytes at a time and fuse nothing, so all sets give the
// same bits at much the same speed, and one set serves the whole build. A game's table of parts need not name them:
// the linker keeps them with the layers that call them.
namespace sennet::kernels {

inline constexpr int kShuffleBytes = 16;
/// A pick that takes no byte.
inline constexpr uint8_t kNoPick = 0x80;

/// What one load gives to one vector of the target.
struct ShuffleWindow {
  /// For each byte of the vector, which of the loaded bytes it takes.
  uint8_t picks[kShuffleBytes];
  int32_t offset;
};

/// Fills `count` stretches of `bytes` each, at least kShuffleBytes, in the same pattern. The vectors of a stretch
/// follow each other, but for the last, which ends where the stretch does.
struct Shuffle {
  int64_t count, bytes;
  /// [vectors, windows_per_vector]. Exactly one of a vector's windows picks each byte.
  const ShuffleWindow* windows;
  int64_t windows_per_vector;
  const std::byte* from;
  int64_t from_step;
  std::byte* to;
  int64_t to_step;
};

/// to[c][r] = from[r][c], for elements of 1 or 2 bytes. Strides count elements.
struct NarrowTranspose {
  int64_t element_bytes, rows, columns;
  const std::byte* from;
  int64_t from_stride;
  std::byte* to;
  int64_t to_stride;
};

/// A Blend of two taps, in which either side holds uint8 or float32. Both products and their sum are rounded to
/// float32, and a byte is that sum rounded to nearest even, which must lie from 0 to 255.
struct ByteBlend {
  int64_t count, channels;
  const std::byte* x;
  bool reads_bytes;
  int64_t stride;
  const int32_t* indices;
  const float* weights;
  std::byte* out;
  bool writes_bytes;
};

struct ShuffleKernels {
  void (*shuffle)(const Shuffle&);
  void (*transpose)(const NarrowTranspose&);
  void (*blend)(const ByteBlend&);
};

/// Those of the build's least demanding set, which a CPU runs if it runs any.
const ShuffleKernels& shuffle_kernels();

}  // namespace sennet::kernels
