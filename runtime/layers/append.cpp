#include "layers/copy.h"
#include "layers/rectangles.h"

// Append writes new entries into a cache, behind those that it holds. It is the one layer that writes an input: the
// worker owns a cache, and no run before this one has used those entries.
namespace sennet::runtime {
namespace {

void infer_append(Infer& infer) {
  Dims cache = infer.in(AppendInput::kCache, 1, kMaxRank);
  const Dims added = infer.in(AppendInput::kAdded, cache.rank(), cache.rank());
  const int axis = infer.axis(infer.layer.as<AxisParams>().axis, cache.rank());
  cache[axis] = added[axis];
  infer.same(added, cache, "the new entries");
  infer.same(infer.in(AppendInput::kStart).product(), 1, "the number of starts");
  infer.set(0, {1});
}

struct AppendedBytes {
  int64_t capacity;
  int64_t count;
  int64_t entry_bytes;

  /// Negative if the entries do not fit, which ends the run.
  int64_t start(const Tile& tile) const {
    const int64_t given = *tile.in<int64_t>(AppendInput::kStart);
    if (in_range(given, 0, capacity - count)) return given;
    tile.fail("the new entries do not fit behind {} in a capacity of {}", given, capacity);
    return -1;
  }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const int64_t first = start(tile);
    if (first < 0) return;
    const int64_t line_bytes = count * entry_bytes;
    for_each_rectangle(begin, end, line_bytes, [&](int64_t line, int64_t lines, int64_t byte, int64_t bytes) {
      std::byte* to = kFirstInput.in(tile) + (line * capacity + first) * entry_bytes + byte;
      const std::byte* from = tile.in<std::byte>(AppendInput::kAdded) + line * line_bytes + byte;
      // In a damaged asset the two may be one tensor.
      for (int64_t i = 0; i < lines; ++i) std::memmove(to + i * capacity * entry_bytes, from + i * line_bytes, bytes);
    });
  }
};

SENNET_COLD void prepare_append(Prepare& prepare) {
  const int64_t axis = prepare.layer.as<AxisParams>().axis;
  const Operand& added = prepare.input(AppendInput::kAdded);
  const Lines lines(added.shape, axis);
  const AppendedBytes body = {.capacity = Lines(prepare.in(AppendInput::kCache), axis).length,
                              .count = lines.length,
                              .entry_bytes = lines.inner * element_size(added.type)};
  prepare.phase(1, kScalarWork,
                [body](const Tile& tile, int64_t) { *tile.out<int64_t>() = body.start(tile) + body.count; });
  if (added.shape.count() == 0) return;
  const int64_t line_bytes = body.count * body.entry_bytes;
  prepare.ranges(lines.outer * line_bytes, kCopiedByteWork + kScalarWork / line_bytes, body, kAlignment);
}

}  // namespace

const LayerDef kAppendLayer = {
    .inputs = {kWholeBytes, kLikeFirstInput, kInt64},
    .outputs = {kInt64},
    .traits = kImpure,
    .infer = infer_append,
    .prepare = prepare_append,
};

}  // namespace sennet::runtime
