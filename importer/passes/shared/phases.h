#pragma once

#include "graph/ops.h"

// Along an axis with stride s, every s-th output of a ConvTranspose meets the same taps: every s-th one, backwards. So
// each of these phases is a plain convolution, and one Conv computes them all as its channels. A Reshape or a
// DepthToSpace then interleaves the phases, and a Slice crops them.
namespace sennet::importer {

/// One spatial axis of a ConvTranspose.
struct PhasedAxis {
  int64_t taps;
  int64_t stride;
  /// What is cropped on each side from all that the taps reach. Behind, it may be negative.
  int64_t front;
  int64_t back;

  int64_t phase_taps() const { return divide_up(taps, stride); }
  /// Whole strides that the cropping spares the Conv.
  int64_t skipped_in_front() const { return std::min(front / stride, phase_taps() - 1); }
  WindowAxis window() const {
    const int64_t after = std::max<int64_t>(taps - back - 1, 0) / stride;
    return {.stride = 1, .dilation = 1, .before = phase_taps() - 1 - skipped_in_front(), .after = after};
  }
  /// What is left for a Slice to crop.
  int64_t cut_in_front() const { return front - skipped_in_front() * stride; }
  int64_t cut_behind() const { return (window().after + 1) * stride - (taps - back); }
};

/// Of a ConvTranspose whose weights have that shape. Empty if it has no such form.
std::vector<PhasedAxis> phased_axes(const Node& layer, const Shape& weights);

/// The Conv's.
Window window_of_phases(std::span<const PhasedAxis> axes);
/// From constant [inputs, outputs, taps...] to the Conv's [phases... x outputs, inputs, taps of a phase...].
Expr weights_by_phase(Expr weights, std::span<const PhasedAxis> axes);
/// A scale or a bias, once for each phase. Absent stays absent.
Expr for_each_phase(Expr vector, std::span<const PhasedAxis> axes);
/// The ConvTranspose's result with that many channels, from the Conv's.
Expr interleave_phases(Expr result, std::span<const PhasedAxis> axes, Dim outputs);

}  // namespace sennet::importer
