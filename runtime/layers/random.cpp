#include "layers/program.h"

// Random keeps no generator. A draw is a hash of the seed, the run, the node, the iterations of the loops around it,
// the row's stream and the place in the row. So it is the same on any thread and in any order of tiles, and a row with
// a stream of its own draws the same wherever it stands in a batch.
namespace sennet::runtime {
namespace {

/// Two hashes and a division for each element.
constexpr int64_t kDrawWork = 4 * kScalarWork;
/// Draws that are made at once. Their angles take 1 KB of the stack.
constexpr int64_t kDrawsAtOnce = 256;

/// A float holds this many bits exactly, so a fraction made of them never rounds up to 1.
constexpr int kFractionBits = 24;
constexpr uint64_t kFractionMask = (uint64_t{1} << kFractionBits) - 1;
constexpr float kFractionUnit = 1.0f / (1 << kFractionBits);
constexpr float kRadiansPerTurn = 6.28318531f;

/// SplitMix64's output function, applied to a key and a counter.
uint64_t split_mix(uint64_t key, uint64_t counter) {
  uint64_t x = key + (counter + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Box and Muller: a uniform u becomes the normal sqrt(-2 log(1 - u)) cos(angle), in place.
void make_normal(const Mapper& map, Mapper::Rows values, Mapper::Rows angles) {
  map.unary(values, Op::affine, values, -1, 1);
  map(values, Op::log, values);
  map.unary(values, Op::affine, values, -2);
  map(values, Op::sqrt, values);
  map(angles, Op::cos, angles);
  map(values, Op::mul, values, angles);
}

struct RandomDraws {
  RandomParams params;
  int64_t row_length;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const RunState& run = *tile.run;
    uint64_t key = split_mix(run.seed, 0);
    key = split_mix(key, run.completed_runs);
    key = split_mix(key, params.salt);
    key = split_mix(key, run.loop_place);

    float angles[kDrawsAtOnce];
    for (int64_t first = begin; first < end; first += kDrawsAtOnce) {
      const int64_t count = std::min(kDrawsAtOnce, end - first);
      float* out = tile.out() + first;
      for (int64_t i = 0; i < count; ++i) {
        const auto row = static_cast<size_t>((first + i) / row_length);
        const uint64_t stream = row < run.streams.size() ? run.streams[row] : row;
        const uint64_t bits = split_mix(split_mix(key, stream), (first + i) % row_length);
        // The hash's two ends give two independent numbers.
        out[i] = static_cast<float>(bits >> (64 - kFractionBits)) * kFractionUnit;
        angles[i] = static_cast<float>(bits & kFractionMask) * (kRadiansPerTurn * kFractionUnit);
      }
      if (params.normal) make_normal({*tile.kernels, 1, count}, {out, 0}, {angles, 0});
    }
  }
};

void infer_random(Infer& infer) {
  Dims shape;
  if (infer.list(kOnlyInput, shape)) infer.set(0, shape);
}

void prepare_random(Prepare& prepare) {
  const RandomDraws body = {.params = prepare.layer.as<RandomParams>(), .row_length = product(prepare.out(), 1)};
  prepare.ranges(prepare.out().count(), kDrawWork, body);
}

void needs_of_random(Needs& needs) { needs.add({Op::affine, Op::log, Op::sqrt, Op::cos, Op::mul}); }

}  // namespace

const LayerDef kRandomLayer = {
    .inputs = {by_value(kInt64)},
    .outputs = {kFloat},
    .traits = kImpure,
    .infer = infer_random,
    .prepare = prepare_random,
    .needs = needs_of_random,
};

}  // namespace sennet::runtime
