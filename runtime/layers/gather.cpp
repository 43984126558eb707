#include "layers/block_moves.h"
#include "layers/indices.h"
#include "layers/picked_lines.h"
#include "layers/rectangles.h"

// Gather picks entries along one axis, by a tensor of indices. Each entry is a block of adjacent bytes, so the layer
// serves every type. Short blocks that the same indices pick from many lines, such as the channels of pixels, are
// shuffled.
namespace sennet::runtime {
namespace {

void infer_gather(Infer& infer) {
  const Dims values = infer.in(GatherInput::kValues);
  const int axis = infer.axis(infer.layer.as<AxisParams>().axis, values.rank());
  infer.set(0, Dims().append(values, 0, axis).append(infer.in(GatherInput::kIndices)).append(values, axis + 1));
}

/// Each thread lists the picks of such lines for itself, in a small part of a tile's time.
constexpr int64_t kMostPickedLineBytes = 1024;
/// With fewer lines, checking each index anew for each costs less than a list.
constexpr int64_t kLeastPickedLines = 8;

/// A block is all that lies behind the axis.
struct GatherShape {
  int64_t axis_size;
  int64_t index_count;
  int64_t block_bytes;
};

struct GatherBlocks : GatherShape {
  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    while (begin < end) {
      const int64_t first = begin % index_count;
      const std::span indices(tile.in<int64_t>(GatherInput::kIndices) + first,
                              static_cast<size_t>(std::min(index_count - first, end - begin)));
      const std::byte* from = tile.in<std::byte>(GatherInput::kValues) + begin / index_count * axis_size * block_bytes;
      std::byte* start = tile.out<std::byte>() + begin * block_bytes;
      // With copies that the stores cannot alias.
      with_block_move(block_bytes, [&tile, indices, from, start, size = axis_size, bytes = block_bytes](auto move) {
        std::byte* to = start;
        for (const int64_t given : indices) {
          const int64_t index = checked_index(tile, given, size);
          if (index < 0) return;
          move(to, from + index * bytes);
          to += bytes;
        }
      });
      begin += std::ssize(indices);
    }
  }
};

/// For blocks that are too long for a tile. Its items are bytes.
struct GatherBytes : GatherShape {
  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    for_each_rectangle(begin, end, block_bytes, 1, [&](int64_t block, int64_t, int64_t first, int64_t count) {
      const int64_t index =
          checked_index(tile, tile.in<int64_t>(GatherInput::kIndices)[block % index_count], axis_size);
      if (index < 0) return;
      const int64_t source = (block / index_count * axis_size + index) * block_bytes + first;
      std::memcpy(tile.out<std::byte>() + block * block_bytes + first,
                  tile.in<std::byte>(GatherInput::kValues) + source, count);
    });
  }
};

struct GatherLines : GatherShape {
  /// What a thread keeps from one tile to the next.
  struct Picks {
    PickedLines lines;
    bool is_valid;
    int32_t indices[kMostPickedLineBytes];
    kernels::ShuffleWindow table[kMostPickedLineBytes / kernels::kShuffleBytes * PickedLines::kMostWindows];
  };

  int64_t line_count;
  size_t picks_offset;

  void list_picks(const Tile& tile, Picks& picks) const {
    picks.is_valid = false;
    for (int64_t i = 0; i < index_count; ++i) {
      const int64_t index = checked_index(tile, tile.in<int64_t>(GatherInput::kIndices)[i], axis_size);
      if (index < 0) return;
      picks.indices[i] = static_cast<int32_t>(index);
    }
    picks.is_valid = true;
    picks.lines = {.indices = picks.indices,
                   .blocks = index_count,
                   .index_bytes = block_bytes,
                   .block_bytes = block_bytes,
                   .from_step = axis_size * block_bytes,
                   .to_step = index_count * block_bytes};
    const int64_t entries = picks.lines.plan_shuffle(line_count, line_count, picks.lines.worthwhile_windows());
    SENNET_ASSERT(entries <= std::ssize(picks.table));
    if (entries > 0) picks.lines.write_shuffle(picks.table);
  }

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    Picks& picks = *tile.local<Picks>(picks_offset);
    if (!tile.still_holds(0)) list_picks(tile, picks);
    if (!picks.is_valid) return;
    picks.lines.copy(tile.in<std::byte>(GatherInput::kValues) + begin * picks.lines.from_step,
                     tile.out<std::byte>() + begin * picks.lines.to_step, end - begin);
  }
};

void prepare_gather(Prepare& prepare) {
  const Lines lines(prepare.in(GatherInput::kValues), prepare.layer.as<AxisParams>().axis);
  const GatherShape shape = {.axis_size = lines.length,
                             .index_count = prepare.in(GatherInput::kIndices).count(),
                             .block_bytes = lines.inner * element_size(prepare.output().type)};
  const int64_t blocks = lines.outer * shape.index_count;
  const int64_t byte_work = shape.block_bytes * kCopiedByteWork;
  if (byte_work > TileWork::kLeast) {
    prepare.ranges(blocks * shape.block_bytes, kCopiedByteWork, GatherBytes{shape}, kAlignment);
  } else if (lines.outer >= kLeastPickedLines && shape.index_count * shape.block_bytes <= kMostPickedLineBytes) {
    const GatherLines body = {shape, lines.outer, prepare.local<GatherLines::Picks>(1)};
    prepare.ranges(lines.outer, shape.index_count * (kMovedBlockWork + byte_work), body);
  } else {
    prepare.ranges(blocks, kScalarWork + byte_work, GatherBlocks{shape});
  }
}

}  // namespace

const LayerDef kGatherLayer = {
    .inputs = {kWholeBytes, kInt64},
    .outputs = {kLikeFirstInput},
    .infer = infer_gather,
    .prepare = prepare_gather,
};

}  // namespace sennet::runtime
