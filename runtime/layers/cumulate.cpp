#include "layers/prepare.h"

// Cumulate gives the running sum or product along an axis. Each element depends on the one before, so a tile takes
// whole lines.
namespace sennet::runtime {
namespace {

template <class T>
struct RunningTotals {
  CumulateParams params;
  Lines lines;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const T* values = tile.in<T>(CumulateInput::kValues);
    T* out = tile.out<T>();
    const int64_t first = params.reverse ? (lines.length - 1) * lines.inner : 0;
    const int64_t step = params.reverse ? -lines.inner : lines.inner;
    for (int64_t line = begin; line < end; ++line) {
      int64_t position = lines.start(line, lines.length) + first;
      T total = params.multiplies ? 1 : 0;
      for (int64_t i = 0; i < lines.length; ++i) {
        const T next = params.multiplies ? times(total, values[position]) : plus(total, values[position]);
        out[position] = params.exclusive ? total : next;
        total = next;
        position += step;
      }
    }
  }
};

void infer_cumulate(Infer& infer) {
  const Dim axis = infer.scalar(CumulateInput::kAxis);
  if (axis.known()) infer.axis(axis.factor, infer.in(CumulateInput::kValues).rank());
  infer_same_shape(infer);
}

void prepare_cumulate(Prepare& prepare) {
  const auto params = prepare.layer.as<CumulateParams>();
  const Lines lines(prepare.out(), prepare.value(CumulateInput::kAxis));
  // Each step waits for the result of the last, so it counts twice.
  const int64_t line_work = lines.length * 2 * kScalarWork;
  with_number_type(prepare.output().type, [&]<class T>(T) {
    prepare.ranges(lines.count(), line_work, RunningTotals<T>{params, lines});
  });
}

}  // namespace

const LayerDef kCumulateLayer = {
    .inputs = {kFloatOrInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .infer = infer_cumulate,
    .prepare = prepare_cumulate,
};

}  // namespace sennet::runtime
