#include "plan/placement.h"

namespace sennet::runtime {
namespace {

/// A tensor counts as at most this many live bytes, so that their sum cannot overflow.
constexpr uint64_t kMostLiveBytes = uint64_t{1} << 40;

std::span<Interval> list_pieces(const Asset& asset, const Frame& frame, const Aliases& aliases, const Bands& bands,
                                const Tasks& tasks, PlanTable<Interval>& list) {
  size_t count = 0;
  const auto add = [&](uint32_t piece, uint64_t bytes, Lifetime lifetime) {
    lifetime = bands.widened(lifetime);
    list[count++] = {
        .bytes = round_up(bytes, kAlignment), .first = lifetime.first, .last = lifetime.last, .owner = piece};
  };
  for (ValueId value = 1; value < aliases.values.size(); ++value) {
    const Aliases::OfValue& root = aliases.values[value];
    if (root.is_in_arena) add(value, bands.bytes_in_arena(frame, value), root.lifetime);
  }
  for (uint32_t layer = 0; layer < layer_count(asset); ++layer) {
    const uint64_t bytes = tasks.steps[layer].task.scratch_bytes;
    if (bytes > 0) add(scratch_piece(asset, layer), bytes, {layer, layer});
  }
  return {list.begin(), count};
}

void count_live_bytes(const Frame& frame, const Aliases& aliases, const Bands& bands, PlanTable<int64_t>& live_bytes) {
  // Note the change at each layer, then add the changes up.
  live_bytes.reset();
  for (ValueId value = 1; value < aliases.values.size(); ++value) {
    const Aliases::OfValue& root = aliases.values[value];
    if (!root.is_in_arena) continue;
    const auto bytes = static_cast<int64_t>(std::min<uint64_t>(bands.bytes_in_arena(frame, value), kMostLiveBytes));
    const Lifetime lifetime = bands.widened(root.lifetime);
    live_bytes[lifetime.first] += bytes;
    if (lifetime.last + 1 < live_bytes.size()) live_bytes[lifetime.last + 1] -= bytes;
  }
  for (size_t layer = 1; layer < live_bytes.size(); ++layer) live_bytes[layer] += live_bytes[layer - 1];
}

/// Small pieces then fill the gaps between large ones.
uint64_t place_largest_first(std::span<Interval> pieces, uint32_t* workspace) {
  for (Interval& piece : pieces) piece.priority = UINT64_MAX - piece.bytes;
  return place_intervals(pieces, workspace);
}

/// Taken from the bottom up, each piece finds its old place free, or a lower one.
uint64_t place_in_reserved_order(std::span<Interval> pieces, const Reservation& reservation, uint32_t* workspace) {
  for (Interval& piece : pieces) piece.priority = reservation.offsets[piece.owner];
  return place_intervals(pieces, workspace);
}

}  // namespace

bool Placement::allocate(Pool& pool, const Asset& asset) {
  // Only what layers write can become a piece, beside their scratch.
  size_t most_pieces = asset.layers().size();
  for (const LayerRecord& layer : asset.layers()) most_pieces += layer.outputs.count;
  return offsets.allocate(pool, piece_count(asset)) && live_bytes.allocate(pool, asset.layers().size() + 1) &&
         intervals.allocate(pool, most_pieces) && workspace.allocate(pool, placement_workspace(most_pieces));
}

void place_in_arena(const Asset& asset, const Frame& frame, const Aliases& aliases, const Bands& bands,
                    const Tasks& tasks, int threads, const Reservation* reservation, Placement& result) {
  // One layer runs at a time, so all share the scratch of each thread.
  uint64_t local_bytes = 0;
  for (const Step& step : tasks.steps) local_bytes = std::max(local_bytes, step.task.local_bytes);
  result.local_stride = Locals::stride_for(local_bytes);
  const uint64_t all_locals = result.local_stride * threads;

  const std::span<Interval> pieces = list_pieces(asset, frame, aliases, bands, tasks, result.intervals);
  uint32_t* workspace = result.workspace.begin();
  uint64_t bytes = all_locals + place_largest_first(pieces, workspace);
  if (reservation && bytes > reservation->bytes) {
    // Largest-first can do worse on smaller tensors. The order of the reserved plan cannot.
    bytes = all_locals + place_in_reserved_order(pieces, *reservation, workspace);
    // The tensors are larger then, and the arena has to grow anyway.
    if (bytes > reservation->bytes) bytes = all_locals + place_largest_first(pieces, workspace);
  }

  result.arena_bytes = bytes;
  result.interval_count = pieces.size();
  for (const Interval& piece : pieces) result.offsets[piece.owner] = all_locals + piece.offset;
  count_live_bytes(frame, aliases, bands, result.live_bytes);
}

}  // namespace sennet::runtime
