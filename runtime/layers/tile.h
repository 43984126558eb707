#pragma once

#include <atomic>
#include <span>

#include "core/memory.h"
#include "core/work_limit.h"
#include "kernels/kernels.h"
#include "layers/layer.h"

// What a layer sees while it runs. Its work is a list of phases, and a phase is a number of tiles that may run in any
// order, on any thread, with a pause between any two. Tensors and scratch may move between runs, so a tile asks for
// their addresses each time.
namespace sennet::runtime {

/// What all tiles of a run share.
struct RunState {
  uint64_t seed = 0;
  uint64_t completed_runs = 0;
  int64_t loop_iterations = 0;
  /// Stands for the iteration numbers of the loops that the run is in. 0 outside them.
  uint64_t loop_place = 0;
  WorkLimit* work = nullptr;
  std::span<const uint64_t> streams;
  /// The first fault that a tile found in its data. The message has a "{}" for each detail that it uses.
  std::atomic<const char*> fault = nullptr;
  int64_t fault_details[2] = {};
};

/// Heads each thread's scratch, and names what the scratch still holds from the tile before.
struct alignas(kAlignment) LocalHeader {
  uint64_t phase_serial;
  int64_t key;
};

/// What the body of a phase is handed, beside the number of its tile.
struct Tile {
  /// What the layer has to offer. Only assertions read it.
  struct Bounds {
    int inputs;
    int outputs;
    uint64_t scratch_bytes;
    uint64_t local_bytes;
  };

  const kernels::Kernels* kernels;
  /// The best that the CPU has beside them.
  kernels::Extension extension;
  RunState* run;
  /// The address of each value, by its id.
  void* const* pointers;
  const ValueId* inputs;
  const ValueId* outputs;
  std::byte* layer_scratch;
  LocalHeader* header;
  /// Differs for each round of each phase.
  uint64_t phase_serial;
  /// Counts the repeats of a phase, such as time steps.
  int64_t round;
  /// Set by Prepare::phase in builds with assertions, and null in others.
  const Bounds* bounds = nullptr;

  /// Null for an input that is listed as absent.
  template <class T = float>
  const T* in(int input) const {
    SENNET_ASSERT(input >= 0 && (!bounds || input < bounds->inputs));
    return static_cast<const T*>(pointers[inputs[input]]);
  }
  template <class T = float>
  T* out(int output = 0) const {
    SENNET_ASSERT(output >= 0 && (!bounds || output < bounds->outputs));
    return static_cast<T*>(pointers[outputs[output]]);
  }
  /// At an offset from Prepare::scratch. An empty piece may lie at the very end.
  template <class T = float>
  T* scratch(size_t offset) const {
    SENNET_ASSERT(!bounds || offset <= bounds->scratch_bytes);
    return reinterpret_cast<T*>(layer_scratch + offset);
  }
  /// At an offset from Prepare::local.
  template <class T = float>
  T* local(size_t offset) const {
    SENNET_ASSERT(!bounds || offset <= bounds->local_bytes);
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(header + 1) + offset);
  }

  /// Whether this thread's last tile was in this round and asked with the same key, so its local scratch is reusable.
  /// After false, the caller must fill the scratch, since the next tile with this key is told true.
  bool still_holds(int64_t key) const {
    const bool holds = header->phase_serial == phase_serial && header->key == key;
    *header = {phase_serial, key};
    return holds;
  }
  /// Ends the run after this phase. `message` must outlive it.
  void fail(const char* message, int64_t first = 0, int64_t second = 0) const;
  /// Pays for work that depends on data, which the phase could not count. After false, the tile should return.
  bool spend(int64_t work) const;
};

/// `rounds` times `tiles` independent pieces of work. Each round waits for the one before.
struct Phase {
  /// Runs the tiles [begin, end) of one round.
  void (*run)(const void* closure, const Tile& tile, int64_t begin, int64_t end);
  const void* closure;
  int64_t tiles;
  int64_t rounds;
  /// Of one tile.
  int64_t work;
  Phase* next;
};

}  // namespace sennet::runtime
