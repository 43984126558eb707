#pragma once

#include "plan/intervals.h"
#include "plan/tasks.h"

// Where everything lies in the arena. Its pieces are the scratch of the threads, roots, and the scratch of layers.
// Pieces that are needed at the same time never overlap, and each starts on a cache line. A stage places its own around
// those of earlier stages that are still needed.
namespace sennet::runtime {

/// The scratch of all threads. It is placed first, so in a plan it starts the arena.
inline constexpr uint32_t kLocalsPiece = kAbsent;

/// The number of a piece. A root's is its ValueId, and those of the layers' scratch follow.
inline uint32_t scratch_piece(const Asset& asset, uint32_t layer) {
  return static_cast<uint32_t>(asset.values().size()) + layer;
}

inline size_t piece_count(const Asset& asset) { return asset.values().size() + asset.layers().size(); }

struct Placement {
  /// For each piece that this plan has: bytes from the start of the arena.
  PlanTable<uint64_t> offsets;
  /// For each layer, and one for the end: the bytes of the roots that are needed there.
  PlanTable<int64_t> live_bytes;
  /// Bytes from the scratch of one thread to that of the next.
  uint64_t local_stride = 0;
  uint64_t arena_bytes = 0;

  /// The pieces that this plan has, in the order of their first layers. Each one's `owner` is its number.
  std::span<const Interval> pieces() const { return {intervals.begin(), interval_count}; }
  PlanTable<Interval> intervals;
  size_t interval_count = 0;
  /// For the packing.
  PlanTable<uint32_t> workspace;
  Packing packing;
  /// Packings that were too large for the reservation.
  int misses = 0;

  bool allocate(Pool& pool, const Asset& asset);
};

/// An arena that is there already, and that a plan should fit into.
struct Reservation {
  uint64_t bytes = 0;
  /// For each piece, its Interval::offset in the plan that the arena was taken for.
  PlanTable<uint64_t> offsets;
};

/// The results that a placement follows from.
struct PlacementSources {
  const Asset& asset;
  const Scope& scope;
  const Frame& frame;
  const Aliases& aliases;
  const Bands& bands;
  const Tasks& tasks;
  int threads;
};

/// Lists the pieces. For a stage, `result` must hold those of the stage before, or none.
void start_placing(const PlacementSources& sources, Placement& result);
/// Whether all have their places, after doing what the allowance covers. If no piece is larger or lives longer than in
/// the plan of `reservation`, the result fits in that. It may be null.
bool go_on_placing(const Reservation* reservation, Allowance& allowance, Placement& result);

/// Of a whole plan.
void count_live_bytes(const Frame& frame, const Aliases& aliases, const Bands& bands, PlanTable<int64_t>& live_bytes);

}  // namespace sennet::runtime
