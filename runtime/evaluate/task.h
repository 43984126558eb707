#pragma once

#include "evaluate/frame.h"

// A task is a layer prepared for the shapes in a frame: its phases, and how much memory they need beside the tensors.
// It holds no address of a tensor or of scratch, so those can be placed, and moved, after it is made.
namespace sennet::runtime {

/// The work of starting a task, however little it does. It keeps a loop of empty layers within a WorkLimit.
inline constexpr int64_t kTaskWork = 512;

/// Of a tensor. Beyond any machine, and small enough that prepare functions may multiply sizes by a window's stride.
inline constexpr int64_t kMostTaskElements = int64_t{1} << 36;

struct Task {
  /// Null if there is nothing to do.
  const Phase* phases = nullptr;
  const ValueId* inputs = nullptr;
  const ValueId* outputs = nullptr;
  /// Of the scratch that all its tiles share.
  uint64_t scratch_bytes = 0;
  /// Of the scratch of each thread.
  uint64_t local_bytes = 0;
  int64_t multiply_adds = 0;
  /// What running it takes of a WorkLimit.
  int64_t cost = 0;

  /// Of all its tiles.
  int64_t work() const;
};

/// Calls the layer's prepare function, with the output shapes already in the frame. The phases last until `pool`, which
/// must draw on `heap`, is reset. `work` pays for filling their tables.
Status prepare_task(const Layer& layer, const Frame& frame, Pool& pool, const Heap& heap, WorkLimit& work, Task& task);

/// The scratch of each thread, one after the other. Each starts with a LocalHeader.
struct Locals {
  std::byte* start = nullptr;
  size_t stride = 0;

  static uint64_t stride_for(uint64_t local_bytes) { return sizeof(LocalHeader) + local_bytes; }
  LocalHeader* of(int thread) const { return reinterpret_cast<LocalHeader*>(start + thread * stride); }
  /// Makes each header say that its scratch holds nothing.
  void clear(int threads) const;
};

/// The error that a tile of a layer of that type has reported, which `run` then forgets.
Status take_fault(RunState& run, LayerType type);

}  // namespace sennet::runtime
