#include "layers/copy.h"
#include "layers/indices.h"

// Gather picks entries along one axis, by a tensor of indices. Each entry is a block of adjacent bytes, so the layer
// serves every type.
namespace sennet::runtime {
namespace {

void infer_gather(Infer& infer) {
  const Dims values = infer.in(GatherInput::kValues);
  const int axis = infer.axis(infer.layer.as<AxisParams>().axis, values.rank());
  infer.set(0, Dims().append(values, 0, axis).append(infer.in(GatherInput::kIndices)).append(values, axis + 1));
}

/// A block is all that lies behind the axis.
struct GatherBlocks {
  int64_t axis_size;
  int64_t index_count;
  int64_t block_bytes;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const std::byte* values = tile.in<std::byte>(GatherInput::kValues);
    const int64_t* indices = tile.in<int64_t>(GatherInput::kIndices);
    std::byte* out = tile.out<std::byte>();
    int64_t outer = begin / index_count;
    int64_t position = begin % index_count;
    for (int64_t block = begin; block < end; ++block) {
      const int64_t index = checked_index(tile, indices[position], axis_size);
      if (index < 0) return;
      copy_indexed_block(out + block * block_bytes, values + (outer * axis_size + index) * block_bytes, block_bytes);
      if (++position == index_count) {
        position = 0;
        ++outer;
      }
    }
  }
};

void prepare_gather(Prepare& prepare) {
  const Lines lines(prepare.in(GatherInput::kValues), prepare.layer.as<AxisParams>().axis);
  const GatherBlocks body = {.axis_size = lines.length,
                             .index_count = prepare.in(GatherInput::kIndices).count(),
                             .block_bytes = lines.inner * element_size(prepare.output().type)};
  prepare.ranges(lines.outer * body.index_count, kScalarWork + body.block_bytes * kCopiedByteWork, body);
}

}  // namespace

const LayerDef kGatherLayer = {
    .inputs = {kWholeBytes, kInt64},
    .outputs = {kLikeFirstInput},
    .infer = infer_gather,
    .prepare = prepare_gather,
};

}  // namespace sennet::runtime
