#include "layers/copy.h"
#include "layers/line_tiles.h"
#include "layers/reduce_exact.h"

// Reduce sees its input as lines, and gives one number for each. Adjacent axes make lines as they lie, and any others
// are first copied to the end. Floats are reduced a chunk at a time, and other types in reduce_exact.cpp.
namespace sennet::runtime {
namespace {

using kernels::Reduction;

Reduction reduction_for(ReduceParams::Kind kind) {
  switch (kind) {
    case ReduceParams::sum:
    case ReduceParams::mean: break;
    case ReduceParams::sum_abs: return Reduction::sum_abs;
    case ReduceParams::sum_squares: return Reduction::sum_squares;
    case ReduceParams::multiply: return Reduction::product;
    case ReduceParams::maximum: return Reduction::max;
    case ReduceParams::minimum: return Reduction::min;
  }
  return Reduction::sum;
}

struct FloatReduction {
  Reduction op;
  bool takes_mean;
  float line_length;
  Place source;
  int64_t lines;
  int64_t chunks;
  /// Of the chunks' results, as [chunks, lines]. Lines of one chunk have none.
  size_t partials_offset;

  void finish(const Tile& tile, float* totals, int64_t count) const {
    if (!takes_mean) return;
    const Mapper map = {*tile.kernels, 1, count};
    map({totals, 0}, Op::div, {totals}, {.data = &line_length, .splat = true});
  }

  void reduce_block(const Tile& tile, const LineBlock& block) const {
    float* results = chunks > 1 ? tile.scratch(partials_offset) + block.chunk * lines : tile.out();
    block.reduce(op, source.in<float>(tile), results + block.first_line);
    if (chunks == 1) finish(tile, results + block.first_line, block.lines);
  }

  void merge_chunks(const Tile& tile, int64_t begin, int64_t end) const {
    // Sums of sizes or of squares are merged by plain addition.
    const bool is_sum = op == Reduction::sum_abs || op == Reduction::sum_squares;
    tile.kernels->reduce({.op = is_sum ? Reduction::sum : op,
                          .lines = end - begin,
                          .length = chunks,
                          .x = tile.scratch(partials_offset) + begin,
                          .down_columns = lines > 1,
                          .stride = lines,
                          .out = tile.out() + begin});
    finish(tile, tile.out() + begin, end - begin);
  }
};

void reduce_floats(Prepare& prepare, ReduceParams::Kind kind, const Lines& lines, Place source) {
  // Elements are read and not written, which is half the usual work.
  const LineTiles tiles(lines, kElementWork / 2);
  const int64_t chunks = tiles.chunks();
  const FloatReduction reduction = {.op = reduction_for(kind),
                                    .takes_mean = kind == ReduceParams::mean,
                                    .line_length = static_cast<float>(lines.length),
                                    .source = source,
                                    .lines = lines.count(),
                                    .chunks = chunks,
                                    .partials_offset = chunks > 1 ? prepare.scratch(chunks * lines.count()) : 0};
  tiles.phase(prepare, [reduction](const Tile& tile, const LineBlock& block) { reduction.reduce_block(tile, block); });
  if (chunks == 1) return;

  const auto merge = [reduction](const Tile& tile, int64_t begin, int64_t end) {
    reduction.merge_chunks(tile, begin, end);
  };
  prepare.ranges(lines.count(), chunks * kElementWork, merge, kAlignment / sizeof(float));
}

/// Bit i is set if axis i is reduced.
unsigned reduced_axes_mask(const Prepare& prepare) {
  const int rank = prepare.in(ReduceInput::kValues).rank();
  const int64_t listed = prepare.layer.has_input(ReduceInput::kAxes) ? prepare.in(ReduceInput::kAxes).count() : 0;
  if (listed == 0) return prepare.layer.as<ReduceParams>().none_if_empty ? 0 : ~0u;
  unsigned mask = 0;
  for (int i = 0; i < listed; ++i) mask |= 1u << prepare.listed_axis(ReduceInput::kAxes, i, rank);
  return mask;
}

/// Lines from the first reduced axis to the last. Axes of size 1 make no difference, and do not count.
Lines lines_spanning(const Shape& shape, unsigned reduced) {
  int first = 0;
  int last = -1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!(reduced >> axis & 1) || shape[axis] == 1) continue;
    if (last < 0) first = axis;
    last = axis;
  }
  return {shape, first, last};
}

/// Adds a phase that copies the input to scratch, with the kept axes before the reduced ones.
Place move_reduced_axes_last(Prepare& prepare, unsigned reduced) {
  const Operand& values = prepare.input(ReduceInput::kValues);
  const Shape own_strides = dense_strides(values.shape);
  Shape shape;
  Shape strides;
  for (const unsigned is_reduced : {0u, 1u}) {
    for (int axis = 0; axis < values.shape.rank(); ++axis) {
      if ((reduced >> axis & 1) != is_reduced) continue;
      shape.push_back(values.shape[axis]);
      strides.push_back(own_strides[axis]);
    }
  }
  const int64_t size = element_size(values.type);
  const Place moved = {Place::scratch, prepare.scratch<std::byte>(values.shape.count() * size)};
  copy_strided(prepare, shape, size, {kFirstInput, strides}, {moved, dense_strides(shape)});
  return moved;
}

bool check_reduce(const Layer& layer) { return up_to(layer.as<ReduceParams>().kind, ReduceParams::minimum); }

/// The importer may not know which axes go, and still know the result's rank.
void infer_reduced_rank(Infer& infer, int rank, bool keeps_axes) {
  const Dim listed = infer.in(ReduceInput::kAxes).product();
  if (keeps_axes) {
    infer.set(0, infer.unknown_sizes(rank));
  } else if (listed.known()) {
    infer.set(0, infer.unknown_sizes(rank - static_cast<int>(listed.factor)));
  }
}

bool can_reduce(ReduceParams::Kind kind, DataType type) {
  if (type == DataType::float64) return kind == ReduceParams::sum;
  if (type == DataType::int32) return kind != ReduceParams::mean;
  return type == DataType::float32 || type == DataType::int64;
}

void infer_reduce(Infer& infer) {
  const auto params = infer.layer.as<ReduceParams>();
  const DataType type = infer.type(ReduceInput::kValues);
  infer.require(can_reduce(params.kind, type), "this reduction does not take an input of type {}", type);
  const Dims values = infer.in(ReduceInput::kValues);
  Dims axes;
  if (!infer.axes(ReduceInput::kAxes, values.rank(), 0, axes)) {
    if (!infer.failed()) infer_reduced_rank(infer, values.rank(), params.keeps_axes);
    return;
  }
  const bool reduces_all = axes.rank() == 0 && !params.none_if_empty;
  Dims shape;
  for (int axis = 0; axis < values.rank(); ++axis) {
    if (!reduces_all && !axes.contains(axis)) {
      shape.push_back(values[axis]);
    } else if (params.keeps_axes) {
      shape.push_back(1);
    }
  }
  infer.set(0, shape);
}

void prepare_reduce(Prepare& prepare) {
  const Operand& values = prepare.input(ReduceInput::kValues);
  const unsigned reduced = reduced_axes_mask(prepare);
  const int64_t results = prepare.out().count();
  Lines lines = lines_spanning(values.shape, reduced);
  Place source = kFirstInput;
  // There are too few lines if a kept axis lies between two reduced ones.
  if (lines.count() != results) {
    source = move_reduced_axes_last(prepare, reduced);
    lines = Lines({results, values.shape.count() / results}, 1);
  }

  const ReduceParams::Kind kind = prepare.layer.as<ReduceParams>().kind;
  if (values.type == DataType::float32) {
    reduce_floats(prepare, kind, lines, source);
    return;
  }
  // The order of a sum of doubles must not depend on a kept axis, such as the batch, which may have a size of 1.
  const int last = values.shape.rank() - 1;
  const bool ends_in_line = last >= 0 && (reduced >> last & 1) && values.shape[last] > 1;
  reduce_exactly(prepare, kind, lines, source, values.type == DataType::float64 ? ends_in_line : lines.inner == 1);
}

void needs_of_reduce(Needs& needs) {
  if (needs.type(ReduceInput::kValues) != DataType::float32) {
    needs.add(Kernel::fold);
    return;
  }
  needs.add(Kernel::reduce);
  needs.add({Op::div});
}

}  // namespace

const LayerDef kReduceLayer = {
    .inputs = {kWholeBytes, if_given(by_value(kInt64))},
    .outputs = {kLikeFirstInput},
    .check = check_reduce,
    .infer = infer_reduce,
    .prepare = prepare_reduce,
    .needs = needs_of_reduce,
};

}  // namespace sennet::runtime
