#include "layers/prepare.h"

// Looks rows up in the panels that a Dense multiplies with, so that a tied embedding is stored once. A row is one lane
// of one panel.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

bool check_gather_packed(const Layer& layer) { return in_range(layer.as<GatherPackedParams>().rows, 1, kMaxSize); }

void infer_gather_packed(Infer& infer) {
  const Dims panels = infer.in(GatherInput::kValues, 4, 4);
  const Dim depth = panels[2];
  const int64_t panel_count = divide_up(infer.layer.as<GatherPackedParams>().rows, kPanel);
  infer.same(panels, {1, panel_count, depth, kPanel}, "the packed table");
  infer.set(0, infer.in(GatherInput::kIndices).append({depth}));
}

/// Writes the elements [begin, end) of the output.
template <class Element>
void copy_lanes(const Tile& tile, int64_t rows, int64_t depth, int64_t begin, int64_t end) {
  for (int64_t index = begin / depth; index * depth < end; ++index) {
    const int64_t given = tile.in<int64_t>(GatherInput::kIndices)[index];
    if (!in_range(given, -rows, rows - 1)) {
      tile.fail("index {} is out of range for an axis of size {}", given, rows);
      return;
    }
    const int64_t row = given < 0 ? given + rows : given;
    const Element* lane = tile.in<Element>(GatherInput::kValues) + row / kPanel * depth * kPanel + row % kPanel;
    Element* out = tile.out<Element>() + index * depth;
    // The range may start and end inside a row.
    const int64_t last = std::min(depth, end - index * depth);
    for (int64_t column = std::max<int64_t>(begin - index * depth, 0); column < last; ++column) {
      out[column] = lane[column * kPanel];
    }
  }
}

void prepare_gather_packed(Prepare& prepare) {
  const int64_t rows = prepare.layer.as<GatherPackedParams>().rows;
  const int64_t depth = prepare.in(GatherInput::kValues)[2];
  const int64_t size = element_size(prepare.output().type);
  // Each element of float32 lies in a cache line of its own.
  prepare.ranges(prepare.out().count(), 2 * kScalarWork, [=](const Tile& tile, int64_t begin, int64_t end) {
    with_element_size(size, [&]<class Element>(Element) { copy_lanes<Element>(tile, rows, depth, begin, end); });
  });
}

}  // namespace

const LayerDef kGatherPackedLayer = {
    .inputs = {kPackedWeights, kInt64},
    .outputs = {kLikeFirstInput},
    .check = check_gather_packed,
    .infer = infer_gather_packed,
    .prepare = prepare_gather_packed,
};

}  // namespace sennet::runtime
