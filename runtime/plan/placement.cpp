#include "plan/placement.h"

namespace sennet::runtime {
namespace {

/// A tensor counts as at most this many live bytes, so that their sum cannot overflow.
constexpr uint64_t kMostLiveBytes = uint64_t{1} << 40;

/// Pinned pieces come first, then the scratch of the threads, and from this priority on all others.
constexpr uint64_t kFirstFreePriority = 2;

/// With no reservation it takes the largest first, and small pieces then fill the gaps. With one it takes them from the
/// bottom up, and each finds its old place free, or a lower one.
void start_packing(const Reservation* order, Placement& result) {
  const std::span<Interval> pieces = {result.intervals.begin(), result.interval_count};
  for (Interval& piece : pieces) {
    piece.priority = order ? kFirstFreePriority + order->offsets[piece.owner] : UINT64_MAX - piece.bytes;
    if (piece.owner == kLocalsPiece) piece.priority = 1;
    if (piece.is_pinned) piece.priority = 0;
  }
  result.packing.start(pieces, result.workspace.begin());
}

}  // namespace

bool Placement::allocate(Pool& pool, const Asset& asset) {
  // Only what layers write can become a piece, beside their scratch and that of the threads.
  size_t most_pieces = asset.layers().size() + 1;
  for (const LayerRecord& layer : asset.layers()) most_pieces += layer.outputs.count;
  return offsets.allocate(pool, piece_count(asset)) && live_bytes.allocate(pool, asset.layers().size() + 1) &&
         intervals.allocate(pool, most_pieces) && workspace.allocate(pool, placement_workspace(most_pieces));
}

void start_placing(const PlacementSources& sources, Placement& result) {
  const auto& [asset, scope, frame, aliases, bands, tasks, threads] = sources;
  size_t count = 0;
  // Earlier stages have put these where they are.
  for (Interval piece : result.pieces().first(scope.is_stage ? result.interval_count : 0)) {
    if (piece.last < scope.first_layer) continue;
    piece.last = bands.widened({piece.first, piece.last}).last;
    piece.is_pinned = true;
    result.intervals[count++] = piece;
  }

  const auto add = [&](uint32_t piece, uint64_t bytes, Lifetime lifetime) {
    result.intervals[count++] = {
        .bytes = round_up(bytes, kAlignment), .first = lifetime.first, .last = lifetime.last, .owner = piece};
  };
  for (ValueId value = scope.first_value; value < scope.end_value; ++value) {
    const Aliases::OfValue& root = aliases.values[value];
    if (root.is_in_arena) add(value, bands.bytes_in_arena(frame, value), bands.widened(root.lifetime));
  }
  // One layer runs at a time, so all share the scratch of each thread.
  uint64_t local_bytes = 0;
  for (uint32_t layer = scope.first_layer; layer < scope.end_layer; ++layer) {
    const Task& task = tasks.steps[layer].task;
    if (task.scratch_bytes > 0) add(scratch_piece(asset, layer), task.scratch_bytes, bands.widened({layer, layer}));
    local_bytes = std::max(local_bytes, task.local_bytes);
  }
  result.local_stride = Locals::stride_for(local_bytes);
  const uint32_t last_layer = scope.is_stage ? scope.end_layer - 1 : scope.end_layer;
  add(kLocalsPiece, result.local_stride * threads, {scope.first_layer, last_layer});

  result.interval_count = count;
  result.misses = 0;
  start_packing(nullptr, result);
}

bool go_on_placing(const Reservation* reservation, Allowance& allowance, Placement& result) {
  if (!result.packing.go_on(allowance)) return false;
  if (reservation && result.packing.bytes() > reservation->bytes && result.misses < 2) {
    // Largest-first can do worse on smaller tensors. The order of the reserved plan cannot, so if that misses too, the
    // tensors are larger and the arena has to grow anyway.
    start_packing(result.misses++ == 0 ? reservation : nullptr, result);
    allowance.spend(std::ssize(result.pieces()) / 2);
    return false;
  }
  result.arena_bytes = result.packing.bytes();
  for (const Interval& piece : result.pieces()) result.offsets[piece.owner] = piece.offset;
  return true;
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

}  // namespace sennet::runtime
