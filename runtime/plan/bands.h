#pragma once

#include "core/tuning.h"
#include "plan/aliases.h"

// Large images do not fit in the cache, so a chain of layers takes them a band at a time: each layer computes a strip
// of a few rows, and the next reads those at once. A tensor that only the chain uses then needs no memory but a window
// of rows. Where the next band needs some of them again, they slide to the window's start, so nothing is computed
// twice.
//
// A strip is a task of its own, from the layer's ordinary prepare function (layers/rows.h). So it has tiles, which
// thread and pause like any others, and gives the same bits. The bands depend on neither the threads nor the batch.
//
// This header has the result. The planner that finds it is a part that a small program leaves out.
namespace sennet::runtime {

/// The inputs and the output of a layer in a chain, at most.
inline constexpr size_t kMostStripTensors = 20;

/// The rows of a tensor that a strip reads or writes.
struct StripRows {
  ValueId value = kAbsent;
  /// In the whole image. The count is 0 for a tensor that is not cut into rows.
  int32_t first = 0;
  int32_t count = 0;
  /// Bytes from the value's address to these rows of the first image, and from one image to the next.
  int64_t offset = 0;
  int64_t image_bytes = 0;
};

/// One layer's share of one band, or a slide of a window.
struct Strip {
  const Strip* next = nullptr;
  /// A slide counts for the first layer that writes the window.
  uint32_t layer = 0;
  /// The rows by which a slide moves its only tensor. 0 for other strips.
  int32_t slides_by = 0;
  /// Its inputs and its output are numbered from 1, in the order of `tensors`.
  const Task* task = nullptr;
  std::span<const StripRows> tensors;
  /// As the task sees it.
  const Operand* output = nullptr;

  std::byte* address(const Frame& frame, size_t tensor, int64_t image) const {
    const StripRows& rows = tensors[tensor];
    return static_cast<std::byte*>(frame.pointers[rows.value]) + (rows.offset + image * rows.image_bytes);
  }
};

/// The layers that have work from `layers.first` to `layers.last`. A run goes through all strips for each image.
struct Chain {
  Lifetime layers;
  int64_t images = 0;
  const Strip* strips = nullptr;
  /// Of all strips and images.
  int64_t work = 0;
};

class BandSearch;

struct Bands {
  struct OfLayer {
    const Chain* chain = nullptr;
    /// What its strips need and cost together. It has no phases.
    Task total;
  };

  // Both lie in the plan's pool, and are null while there is no chain.
  /// For each layer, and one for the end.
  OfLayer* layers = nullptr;
  /// For each root. 0 if it is whole.
  uint64_t* window_bytes = nullptr;

  /// Where the search goes on.
  uint32_t next_layer = 0;
  /// In the pool too, from the first large image on.
  BandSearch* search = nullptr;

  const Chain* chain_at(uint32_t layer) const { return layers ? layers[layer].chain : nullptr; }
  bool is_window(ValueId root) const { return window_bytes && window_bytes[root] > 0; }
  uint64_t bytes_in_arena(const Frame& frame, ValueId root) const {
    return is_window(root) ? window_bytes[root] : frame.bytes_of(root);
  }
  /// The layers of a chain take turns, so what one of them needs must last through all.
  Lifetime widened(Lifetime lifetime) const {
    if (const Chain* chain = chain_at(lifetime.first)) lifetime.first = chain->layers.first;
    if (const Chain* chain = chain_at(lifetime.last)) lifetime.last = chain->layers.last;
    return lifetime;
  }
};

/// What bands aim for. Only tests change it, to have bands in small images.
struct BandSizes {
  int64_t large_bytes = tuning::kLargeImageBytes;
  int64_t band_bytes = tuning::kBandBytes;
  int64_t most_band_bytes = tuning::kMostBandBytes;
  int64_t fewest_pixels = tuning::kFewestStripPixels;
};

/// The results that bands follow from. The frame must hold the pitches and parts that `aliases` has chosen.
struct BandSources {
  const Asset& asset;
  const Frame& frame;
  const Shapes& shapes;
  const Clearing& clearing;
  const Aliases& aliases;
  BandSizes sizes;
};

/// The part in kBandPlannerSlot.
struct BandPlanner {
  /// Searches on from `result.next_layer`, a little at a time. `result` must be empty, or hold earlier stages of the
  /// same sources.
  Status (*go_on)(const BandSources& sources, PlanResources resources, Bands& result);
};

extern "C" const BandPlanner sennet_part_planner_bands;

}  // namespace sennet::runtime
