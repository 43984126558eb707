#include "passes/integer/phases.h"

namespace sennet::importer {
namespace {

/// The phases' taps, with their zeros, may be this many times the given ones. Three taps under a stride of 2 need four
/// along each axis.
constexpr int64_t kMostTapGrowth = 3;

}  // namespace

std::optional<Phases> Phases::of(const ConvParams& params, Expr weights) {
  if (!weights || params.window.auto_pad != AutoPad::none) return std::nullopt;
  Phases phases(weights);
  phases.window_.rank = params.window.rank;
  double growth = 1;
  for (int64_t i = 0; i < params.window.rank; ++i) {
    const WindowAxis& given = params.window.axes[i];
    const int64_t given_taps = weights.size(i + 2).factor;
    if (params.output_size[i] != 0 || given_taps < 1) return std::nullopt;
    const int64_t reach = (given_taps - 1) * given.dilation + 1;
    const int64_t taps = divide_up(reach, given.stride);
    growth *= static_cast<double>(taps * given.stride) / static_cast<double>(given_taps);

    // With taps - 1 of padding on each side, the plain convolution covers all that any input reaches. Whole strides
    // that are cropped need not be computed, and output padding may ask for one more.
    const int64_t surplus = taps * given.stride - reach - params.output_padding[i] + given.after;
    const int64_t skipped_before = std::min(given.before / given.stride, taps - 1);
    const int64_t skipped_after =
        surplus < 0 ? -divide_up(-surplus, given.stride) : std::min(surplus / given.stride, taps - 1);
    phases.window_.axes[i] = {
        .stride = 1, .dilation = 1, .before = taps - 1 - skipped_before, .after = taps - 1 - skipped_after};
    phases.axes_.push_back({.given = given,
                            .given_taps = given_taps,
                            .taps = taps,
                            .cropped_before = given.before - skipped_before * given.stride,
                            .cropped_after = surplus - skipped_after * given.stride});
  }
  if (growth > kMostTapGrowth) return std::nullopt;
  return phases;
}

int64_t Phases::count() const {
  int64_t phases = 1;
  for (const Axis& axis : axes_) phases *= axis.given.stride;
  return phases;
}

Expr Phases::weights() const {
  Graph& graph = weights_.graph();
  // Each axis of taps becomes one of phases and one of their taps. A tap behind the last is a zero.
  Expr spread = weights_;
  for (int64_t i = std::ssize(axes_) - 1; i >= 0; --i) {
    const Axis& axis = axes_[i];
    std::vector<int64_t> taken;
    for (int64_t phase = 0; phase < axis.given.stride; ++phase) {
      for (int64_t tap = axis.taps - 1; tap >= 0; --tap) {
        const int64_t distance = tap * axis.given.stride + phase;
        const bool is_tap = distance % axis.given.dilation == 0;
        taken.push_back(is_tap ? std::min(distance / axis.given.dilation, axis.given_taps) : axis.given_taps);
      }
    }
    const Expr padded =
        pad(spread, graph.ints({0}), graph.ints({1}), graph.ints({i + 2}), PadMode::constant, graph.absent());
    spread = gather(padded, reshape(graph.ints(taken), {axis.given.stride, axis.taps}), i + 2);
  }
  Axes order;
  for (int64_t i = 0; i < std::ssize(axes_); ++i) order.push_back(2 + 2 * i);
  order.insert(order.end(), {1, 0});
  std::vector<Entry> shape = {-1, weights_.size(0).factor};
  for (int64_t i = 0; i < std::ssize(axes_); ++i) {
    order.push_back(3 + 2 * i);
    shape.emplace_back(axes_[i].taps);
  }
  return reshape(transpose(spread, order), shape);
}

Expr Phases::for_each_phase(Expr list) const {
  return reshape(expand(list, list.graph().ints({count(), weights_.size(1).factor})), {-1});
}

Expr Phases::interleaved(Expr result) const {
  const auto rank = std::ssize(axes_);
  const int64_t outputs = weights_.size(1).factor;
  std::vector<Entry> apart = {shape_of(result, 0, rank + 1)};
  std::vector<Entry> joined = {size_of(result, 0)};
  Axes order = {0};
  for (int64_t i = 0; i < rank; ++i) {
    apart.emplace_back(axes_[i].given.stride);
    joined.emplace_back(size_of(result, 1 + i) * static_cast<double>(axes_[i].given.stride));
    order.insert(order.end(), {1 + i, 1 + rank + i});
  }
  apart.emplace_back(outputs);
  joined.emplace_back(outputs);
  order.push_back(2 * rank + 1);

  Expr image = reshape(transpose(reshape(result, apart), order), joined);
  for (int64_t i = 0; i < rank; ++i) {
    const Axis& axis = axes_[i];
    image = slice(image, 1 + i, axis.cropped_before, axis.cropped_after > 0 ? -axis.cropped_after : kToTheEnd);
  }
  return image;
}

}  // namespace sennet::importer
