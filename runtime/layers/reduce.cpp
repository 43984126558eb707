#include "layers/copy.h"
#include "layers/line_tiles.h"

namespace sennet::runtime {
namespace {

using kernels::Reduction;

void infer_reduce(Infer& c) {
  const auto p = c.layer.as<ReduceParams>();
  const Dims x = c.in(0);
  Dims axes, shape;
  if (!c.axes(1, x.rank(), 0, axes)) {
    if (c.failed()) return;
    const Dim count = c.in(1).product();
    if (p.keeps_axes || count.known())
      c.set(0, c.unknown_sizes(x.rank() - (p.keeps_axes ? 0 : static_cast<int>(count.factor))));
    return;
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = axes.rank() == 0 ? !p.none_if_empty : std::find(axes.begin(), axes.end(), axis) != axes.end();
    if (!reduced || p.keeps_axes) shape.push_back(reduced ? 1 : x[axis]);
  }
  c.set(0, shape);
}

void reduce_integers(Prepare& c, ReduceParams::Kind kind, const Lines& lines, Place source) {
  c.ranges(lines.count(), (lines.length + 1) * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      const int64_t* x = source.in<int64_t>(t) + lines.start(line, lines.length);
      int64_t total = kind == ReduceParams::maximum   ? INT64_MIN
                      : kind == ReduceParams::minimum ? INT64_MAX
                                                      : kind == ReduceParams::multiply;
      for (int64_t i = 0; i < lines.length; ++i) {
        const int64_t value = x[i * lines.inner];
        switch (kind) {
          case ReduceParams::sum:
          case ReduceParams::mean: total = plus(total, value); break;
          case ReduceParams::sum_abs: total = plus(total, times<int64_t>(value, value < 0 ? -1 : 1)); break;
          case ReduceParams::sum_squares: total = plus(total, times(value, value)); break;
          case ReduceParams::multiply: total = times(total, value); break;
          case ReduceParams::maximum: total = std::max(total, value); break;
          case ReduceParams::minimum: total = std::min(total, value); break;
        }
      }
      t.out<int64_t>()[line] = kind == ReduceParams::mean && lines.length > 0 ? total / lines.length : total;
    }
  });
}

void reduce_floats(Prepare& c, ReduceParams::Kind kind, const Lines& lines, Place source) {
  constexpr Reduction kOps[] = {Reduction::sum,     Reduction::sum, Reduction::sum_abs, Reduction::sum_squares,
                                Reduction::product, Reduction::max, Reduction::min};
  const Reduction op = kOps[kind];
  const LineTiles tiles(lines, kElementWork / 2);
  const int64_t count = lines.count(), chunks = tiles.chunks();
  const auto finish = [kind, length = static_cast<float>(lines.length)](const Tile& t, float* totals, int64_t width) {
    if (kind == ReduceParams::mean) Mapper{*t.kernels, 1, width}({totals, 0}, Op::div, {totals}, {&length, 0, true});
  };
  const size_t partials = chunks > 1 ? c.scratch(chunks * count) : 0;
  tiles.phase(c, [=](const Tile& t, const LineBlock& b) {
    float* totals = (chunks > 1 ? t.scratch(partials) + b.chunk * count : t.out()) + b.first_line;
    b.reduce(op, source.in<float>(t), totals);
    if (chunks == 1) finish(t, totals, b.lines);
  });
  if (chunks == 1) return;
  c.ranges(
      count, chunks * kElementWork,
      [=](const Tile& t, int64_t begin, int64_t end) {
        t.kernels->reduce({op < Reduction::product ? Reduction::sum : op, end - begin, chunks,
                           t.scratch(partials) + begin, true, count, nullptr, t.out() + begin});
        finish(t, t.out() + begin, end - begin);
      },
      16);
}

void prepare_reduce(Prepare& c) {
  const auto p = c.layer.as<ReduceParams>();
  const Shape& x = c.in(0);
  const int listed = c.layer.has_input(1) ? static_cast<int>(c.in(1).count()) : 0;
  unsigned reduced = listed == 0 && !p.none_if_empty ? ~0u : 0;
  for (int i = 0; i < listed; ++i) reduced |= 1u << c.listed_axis(1, i, x.rank());

  int first = x.rank(), last = -1, count = 0;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!(reduced >> axis & 1) || x[axis] == 1) continue;
    first = std::min(first, axis);
    last = axis;
    ++count;
  }
  Lines lines(x, count ? first : 0, last);
  Place source = kFirstInput;
  const int64_t out_count = c.out().count();
  if (lines.count() != out_count) {
    // The axes are not adjacent, so a copy moves them to the end.
    const Shape own = dense_strides(x);
    Shape shape, strides;
    for (const unsigned wanted : {0u, 1u}) {
      for (int axis = 0; axis < x.rank(); ++axis) {
        if ((reduced >> axis & 1) != wanted) continue;
        shape.push_back(x[axis]);
        strides.push_back(own[axis]);
      }
    }
    const int64_t size = element_size(c.input(0).type);
    source = {Place::scratch, c.scratch<std::byte>(x.count() * size)};
    copy_strided(c, shape, size, {kFirstInput, strides}, {source, dense_strides(shape)});
    lines = Lines({out_count, x.count() / out_count}, 1);
  }
  (c.input(0).type == DataType::float32 ? reduce_floats : reduce_integers)(c, p.kind, lines, source);
}

void infer_cumulate(Infer& c) {
  if (const Dim axis = c.scalar(1); axis.known()) c.axis(axis.factor, c.in(0).rank());
  infer_same_shape(c);
}

void prepare_cumulate(Prepare& c) {
  const auto p = c.layer.as<CumulateParams>();
  const Lines lines(c.out(), c.value(1));
  with_number_type(c.output().type, [&]<class T>(T) {
    c.ranges(lines.count(), lines.length * 2 * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        int64_t at = lines.start(line, lines.length) + (p.reverse ? lines.length - 1 : 0) * lines.inner;
        T total = p.multiplies ? 1 : 0;
        for (int64_t i = 0; i < lines.length; ++i, at += p.reverse ? -lines.inner : lines.inner) {
          const T next = p.multiplies ? times(total, t.in<T>(0)[at]) : plus(total, t.in<T>(0)[at]);
          t.out<T>()[at] = p.exclusive ? total : next;
          total = next;
        }
      }
    });
  });
}

}  // namespace

const LayerDef kReduceLayer = {
    .inputs = {kFloatOrInt64, if_given(by_value(kInt64))},
    .outputs = {kLikeFirstInput},
    .check = [](const Layer& layer) { return up_to(layer.as<ReduceParams>().kind, ReduceParams::minimum); },
    .infer = infer_reduce,
    .prepare = prepare_reduce,
};

const LayerDef kCumulateLayer = {
    .inputs = {kFloatOrInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .infer = infer_cumulate,
    .prepare = prepare_cumulate,
};

}  // namespace sennet::runtime
