#include <cmath>

#include "layers/prepare.h"

// Range counts from a start towards a limit, which it leaves out. Element i is start + i x step and not a running sum,
// so a tile may begin anywhere and rounding errors do not pile up.
namespace sennet::runtime {
namespace {

/// Negative if the count is too large for an axis, or no number at all.
int64_t float_range_count(float start, float limit, float step) {
  const double count = std::ceil(double{limit - start} / step);
  return count <= kMaxSize ? static_cast<int64_t>(std::max(count, 0.0)) : -1;
}

/// False if the importer does not know the number.
bool read_known_float(const Infer& infer, int input, float& number) {
  if (!infer.data(input)) return false;
  std::memcpy(&number, infer.data(input), sizeof number);
  return true;
}

void infer_float_range(Infer& infer) {
  float start = 0;
  float limit = 0;
  float step = 0;
  if (!read_known_float(infer, RangeInput::kStart, start) || !read_known_float(infer, RangeInput::kLimit, limit) ||
      !read_known_float(infer, RangeInput::kStep, step)) {
    infer.set(0, {infer.unknown()});
    return;
  }
  infer.require(step != 0, "the step is 0");
  infer.require(std::isfinite(start) && std::isfinite(limit) && std::isfinite(step),
                "the start, the limit or the step is NaN or infinite");
  infer.set(0, {float_range_count(start, limit, step)});
}

void infer_range(Infer& infer) {
  const Dim start = infer.scalar(RangeInput::kStart);
  const Dim limit = infer.scalar(RangeInput::kLimit);
  const Dim step = infer.scalar(RangeInput::kStep);
  if (infer.failed()) return;
  if (infer.type(RangeInput::kStart) != DataType::int64) {
    infer_float_range(infer);
    return;
  }
  infer.require(step != 0, "the step is 0");
  // Division rounds down, so negating before and after it rounds up, for a step of either sign.
  infer.set(0, {step.known() ? max(0 - (start - limit) / step, 0) : infer.unknown()});
}

template <class T>
void add_range_phase(Prepare& prepare) {
  const T start = prepare.value<T>(RangeInput::kStart);
  const T step = prepare.value<T>(RangeInput::kStep);
  prepare.ranges(prepare.out().count(), kScalarWork, [start, step](const Tile& tile, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) tile.out<T>()[i] = plus(start, times(static_cast<T>(i), step));
  });
}

void prepare_range(Prepare& prepare) {
  with_number_type(prepare.output().type, [&]<class T>(T) { add_range_phase<T>(prepare); });
}

}  // namespace

const LayerDef kRangeLayer = {
    .inputs = {by_value(kFloatOrInt64), by_value(kLikeFirstInput), by_value(kLikeFirstInput)},
    .outputs = {kLikeFirstInput},
    .infer = infer_range,
    .prepare = prepare_range,
};

}  // namespace sennet::runtime
