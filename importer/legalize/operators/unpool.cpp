#include "legalize/formulas/positions.h"
#include "legalize/formulas/sliding.h"
#include "legalize/operators.h"

// Operators that undo a sliding window: they scatter blocks or pooled values back into a blank image.
namespace sennet::importer {
namespace {

/// Adds the blocks into a padded image whose pixels hold all of the batch's channels, and crops it.
void col_to_im(Call& call) {
  enum : uint8_t { kBlocks, kImageShape, kBlockShape };
  Graph& graph = call.graph;
  const Expr x = with_rank(call.in(kBlocks), 3);
  const Expr sizes = with_rank(call.in(kImageShape), 1);
  const Expr taps = with_rank(call.in(kBlockShape), 1);
  const Dim spatial = sizes.count().known() ? sizes.count() : taps.count();
  if (!spatial.known()) {
    call.refuse("the number of spatial axes must be known at import");
    return;
  }
  if (!call.require(in_range(spatial.factor, 1, kMaxRank - 2), "found {} spatial axes", spatial)) return;
  const auto rank = static_cast<int>(spatial.factor);
  const Sliding window = Sliding::read(call, reshape(taps, {rank}), rank);

  // [taps, stops]: the flat position in the padded image that each element of each block is added to.
  const Expr padded = sizes + (window.before + window.after);
  const Expr pitches = strides_in(padded);
  const Expr within_block = sum_of(lattice(window.taps, window.dilations * pitches));
  const Expr stops = window.stops(sizes);
  const Expr corners = sum_of(lattice(stops, window.strides * pitches));
  const Expr pixels = unsqueeze(within_block, {1}) + corners;

  const Expr block = product_of(window.taps);
  const Expr planes = list(graph, {size_of(x, 0), size_of(x, 1) / block});
  const Expr blocks = transpose(reshape(x, {planes, block, size_of(x, 2)}), {2, 3, 0, 1});
  const Expr blank = zeros(list(graph, {product_of(padded), planes}), x.type());
  Expr image = reshape(scatter(blank, pixels, blocks, 1, ScatterParams::add), {padded, planes});
  image = pad(image, 0 - window.before, 0 - window.after, graph.ints(identity_permutation(rank)), PadMode::constant,
              graph.absent());
  Axes planes_first = identity_permutation(rank + 2);
  std::rotate(planes_first.begin(), planes_first.begin() + rank, planes_first.end());
  call.out(transpose(image, planes_first));
}

void max_unpool(Call& call) {
  enum : uint8_t { kValues, kIndices, kOutputShape };
  const Expr x = call.in(kValues);
  const Expr indices = call.in(kIndices);
  const auto rank = static_cast<int>(call.ints("kernel_shape").size());
  if (!call.require(in_range(rank, 1, kMaxRank - 2), "kernel_shape has {} entries", rank)) return;
  const Sliding window = Sliding::read(call, read_list(call, "kernel_shape", rank, 1), rank);
  const Expr planes = shape_of(with_rank(x, rank + 2), 0, 2);
  const Expr margin = window.taps - window.strides - window.before - window.after;
  const Expr shape = call.has(kOutputShape) ? reshape(call.in(kOutputShape), {rank + 2})
                                            : list(call.graph, {planes, shape_of(x, 2) * window.strides + margin});
  const Expr blank = zeros(list(call.graph, {product_of(shape)}), x.type());
  call.out(reshape(scatter(blank, indices, x, 1), shape));
}

constexpr OperatorDef kOperators[] = {
    {"Col2Im", 18, col_to_im},
    {"MaxUnpool", 9, max_unpool, "With output_shape, indices count in that shape, as those of the MaxPool do."},
};

}  // namespace

std::span<const OperatorDef> unpool_operators() { return kOperators; }

}  // namespace sennet::importer
