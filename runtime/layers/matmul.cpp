#include "layers/copy.h"
#include "layers/dense.h"
#include "layers/line_tiles.h"

// Products whose right side is not a constant. Each tile packs the part of it that it needs.
namespace sennet::runtime {
namespace {

using kernels::kPanel;

bool check_order(const AxisOrder& o, bool keeps_last) {
  return o.rank == 0 || (in_range(o.rank, 2, kMaxRank) && is_permutation({o.order, static_cast<size_t>(o.rank)}) &&
                         (!keeps_last || o.order[o.rank - 1] == o.rank - 1));
}

template <class List>
List ordered(const List& list, const AxisOrder& o) {
  List result = list;
  for (int i = 0; i < o.rank; ++i) result[i] = list[static_cast<int>(o.order[i])];
  return result;
}

Dims ordered_input(Infer& c, int input, const AxisOrder& o, int least_rank) {
  const int rank = static_cast<int>(o.rank);
  return ordered(c.in(input, rank ? rank : least_rank, rank ? rank : kMaxRank), o);
}

Dims leading(const Dims& matrices) { return Dims().append(matrices, 0, matrices.rank() - 2); }

/// A stack of matrices inside a tensor, broadcast over a product's leading axes.
struct Matrices {
  Shape batch, strides;
  int64_t rows, columns;
  Steps steps;

  /// A vector counts as a row, or with `vector_is_column` as a column.
  Matrices(const Operand& tensor, const AxisOrder& order, const Shape& batch_shape, bool vector_is_column = false)
      : batch(batch_shape) {
    const Shape shape = ordered(tensor.shape, order), own = ordered(strides_of(tensor), order);
    const auto size = [&](int axis) { return axis < 0 ? 1 : shape[axis]; };
    const auto stride = [&](int axis) { return size(axis) == 1 ? 0 : own[axis]; };
    const int row_axis = shape.rank() - 2, column_axis = shape.rank() - 1;
    for (int axis = row_axis - batch.rank(); axis < row_axis; ++axis) strides.push_back(stride(axis));
    rows = size(row_axis);
    columns = size(column_axis);
    steps = {stride(row_axis), stride(column_axis)};
    if (vector_is_column && shape.rank() == 1) {
      std::swap(rows, columns);
      std::swap(steps.row, steps.column);
    }
  }

  int64_t offset(int64_t matrix, int64_t row = 0, int64_t column = 0) const {
    int64_t at = row * steps.row + column * steps.column;
    for (int axis = batch.rank() - 1; axis >= 0; matrix /= batch[axis--]) at += matrix % batch[axis] * strides[axis];
    return at;
  }

  /// The lanes beyond `width` keep what they held: no result comes from them.
  void pack(const Tile& t, const float* first, int64_t depth, int64_t width, float* panels) const {
    for (int64_t column = 0; column < width; column += kPanel) {
      copy_floats(t, depth, std::min<int64_t>(kPanel, width - column), first + column * steps.column, steps,
                  panels + column * depth, kPanel);
    }
  }
};

Shape first_axes(const Shape& shape, int count) {
  return Shape(std::span(shape.begin(), static_cast<size_t>(std::max(count, 0))));
}

void infer_matmul(Infer& c) {
  const auto p = c.layer.as<MatMulParams>();
  const Dims a = ordered_input(c, 0, p.a, 1), b = ordered_input(c, 1, p.b, 1);
  c.same(b[std::max(b.rank() - 2, 0)], a.back(), "the inner size of a matrix product");
  Dims shape = c.broadcast(leading(a), leading(b));
  if (a.rank() > 1) shape.push_back(a[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.back());
  c.require(b.rank() > 1 || c.layer.program.empty(), "a product with a vector cannot take a program");
  c.set_with_program(shape);
}

void prepare_matmul(Prepare& c) {
  const auto p = c.layer.as<MatMulParams>();
  const Shape batch = first_axes(c.out(), std::max(c.in(0).rank(), c.in(1).rank()) - 2);
  const Matrices a(c.input(0), p.a, batch), b(c.input(1), p.b, batch, true);
  Epilogue epilogue(c, Epilogue::kResidualAndClamp);
  epilogue.set_out_stride(b.columns);  // A product with a vector has lost its last axis.
  const ProductTiles tiles(a.rows, b.columns, a.columns, epilogue.work(), batch.count());
  const size_t packed = c.local(round_up(tiles.columns.size, kPanel) * tiles.depth.size);
  c.multiply_adds = capped_product({c.out().count(), a.columns});

  c.phase(
      batch.count() * tiles.columns.tiles * tiles.rows.tiles, tiles.work,
      [=](const Tile& t, int64_t tile) {
        const int64_t strip = tile / tiles.rows.tiles, matrix = strip / tiles.columns.tiles;
        const int64_t row_tile = tile % tiles.rows.tiles, column_tile = strip % tiles.columns.tiles;
        const int64_t column = tiles.columns.begin(column_tile), width = tiles.columns.length(column_tile);
        const int64_t k = tiles.depth.begin(t.round), depth = tiles.depth.length(t.round);
        const int64_t row = matrix * a.rows + tiles.rows.begin(row_tile), source = b.offset(matrix, k, column);
        if (!t.still_holds(source * tiles.columns.tiles + column_tile))
          b.pack(t, t.in(1) + source, depth, width, t.local(packed));
        kernels::Gemm gemm = {
            .rows = tiles.rows.length(row_tile),
            .columns = width,
            .depth = depth,
            .a = t.in(0) + a.offset(matrix, tiles.rows.begin(row_tile), k),
            .row_step = a.steps.row,
            .weights = t.local(packed),
            .panel_stride = depth * kPanel,
        };
        epilogue.multiply(t, gemm, row, column, tiles.depth.tiles);
      },
      tiles.depth.tiles);
}

bool check_attention(const Layer& layer) {
  const auto p = layer.as<AttentionParams>();
  return check_order(p.q, true) && check_order(p.k, false) && check_order(p.v, false) && check_order(p.out, true);
}

void infer_attention(Infer& c) {
  const auto p = c.layer.as<AttentionParams>();
  const Dims q = ordered_input(c, 0, p.q, 2), k = ordered_input(c, 1, p.k, 2), v = ordered_input(c, 2, p.v, 2);
  c.same(k[k.rank() - 2], q.back(), "the keys' depth");
  const Dim queries = q[q.rank() - 2], keys = c.same(v[v.rank() - 2], k.back(), "the number of values");
  const Dims batch = c.broadcast(c.broadcast(leading(q), leading(k)), leading(v));
  if (c.layer.has_input(3)) {
    const Dims scores = Dims(batch).append({queries, keys});
    c.same(c.broadcast(scores, c.in(3)), scores, "the masked scores");
  }
  const Dims result = Dims(batch).append({queries, v.back()});
  Dims stored = result;
  if (!c.require(p.out.rank == 0 || p.out.rank == result.rank(), "the result's order has the wrong rank")) return;
  for (int i = 0; i < p.out.rank; ++i) stored[p.out.order[i]] = result[i];
  c.set(0, stored);
}

void prepare_attention(Prepare& c) {
  const auto p = c.layer.as<AttentionParams>();
  const Shape batch = first_axes(ordered(c.out(), p.out), c.out().rank() - 2);
  const bool masked = c.layer.has_input(3);
  const Matrices q(c.input(0), p.q, batch), k(c.input(1), p.k, batch), v(c.input(2), p.v, batch);
  const Matrices mask(c.input(masked ? 3 : 0), {}, batch), out(c.output(), p.out, batch);
  const int64_t keys = k.columns, row_work = capped_product({keys + 16, q.columns + v.columns + 64});
  const Split rows = Split::at_most(q.rows, std::min<int64_t>(tile_work(INT64_MAX) / row_work, 96), 12);
  const size_t packed_k = c.local(round_up(keys, kPanel) * k.rows),
               packed_v = c.local(round_up(v.columns, kPanel) * keys);
  const size_t scores_at = c.local(rows.size * keys);
  c.multiply_adds = capped_product({batch.count(), q.rows, keys, q.columns + v.columns});

  c.phase(batch.count() * rows.tiles, rows.size * row_work,
          [=, scale = static_cast<float>(p.scale)](const Tile& t, int64_t tile) {
            const int64_t matrix = tile / rows.tiles, row = rows.begin(tile % rows.tiles),
                          count = rows.length(tile % rows.tiles);
            if (!t.still_holds(matrix)) {
              k.pack(t, t.in(1) + k.offset(matrix), k.rows, keys, t.local(packed_k));
              v.pack(t, t.in(2) + v.offset(matrix), keys, v.columns, t.local(packed_v));
            }
            const Mapper::Rows scores = {t.local(scores_at), keys};
            t.kernels->gemm({.rows = count,
                             .columns = keys,
                             .depth = q.columns,
                             .a = t.in(0) + q.offset(matrix, row),
                             .row_step = q.steps.row,
                             .weights = t.local(packed_k),
                             .panel_stride = k.rows * kPanel,
                             .out = scores.data,
                             .out_stride = keys});
            if (masked && keys > 0) {
              Mapper{*t.kernels, count, keys}(
                  scores, Op::mul_add, scores, {&scale, 0, true},
                  {t.in(3) + mask.offset(matrix, row), mask.steps.row, mask.steps.column == 0});
            } else if (scale != 1) {
              Mapper{*t.kernels, 1, count * keys}.unary(scores, Op::affine, scores, scale);
            }
            softmax_lines({*t.kernels, false, count, keys, keys}, scores.data, scores.data);
            t.kernels->gemm({.rows = count,
                             .columns = v.columns,
                             .depth = keys,
                             .a = scores.data,
                             .row_step = keys,
                             .weights = t.local(packed_v),
                             .panel_stride = keys * kPanel,
                             .out = t.out() + out.offset(matrix, row),
                             .out_stride = out.steps.row});
          });
}

bool check_matmul(const Layer& layer) {
  const auto p = layer.as<MatMulParams>();
  return check_order(p.a, true) && check_order(p.b, false);
}

}  // namespace

const LayerDef kMatMulLayer = {
    .inputs = {kFloat, kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kReadsPitched,
    .check = check_matmul,
    .infer = infer_matmul,
    .prepare = prepare_matmul,
};

const LayerDef kAttentionLayer = {
    .inputs = {kFloat, kFloat, kFloat, if_given(kFloat)},
    .outputs = {kFloat},
    .check = check_attention,
    .infer = infer_attention,
    .prepare = prepare_attention,
};

}  // namespace sennet::runtime
