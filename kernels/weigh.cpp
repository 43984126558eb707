#include "kernels/weigh.h"

#include "kernel_set.h"
#include "vector_math.h"

// The softmax of attention, one block of keys at a time. With many queries each has a lane, and nothing crosses lanes.
// With a few, the lanes are keys. A maximum is the same in any order, and both ways add the weights in one order.
namespace sennet::kernels::SENNET_ISA {
namespace {

/// The partial sums of a query's weights.
constexpr int kWeightSums = kQuadLanes;
constexpr float kKeysOfLanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

SENNET_INLINE Vec seen_score(Vec score, Vec key, Vec start, Vec end) {
  const Vec hidden(-kInfinity);
  return xsimd::select(key < start, hidden, xsimd::select(key < end, score, hidden));
}

/// What is subtracted from the scores. A query that has seen no key yet must get weights of 0, and not NaN.
SENNET_INLINE Vec reference_of(Vec highest) { return xsimd::select(highest > Vec(-kInfinity), highest, Vec(0.0f)); }

/// The vector of queries that starts at `query`.
SENNET_KERNEL void weigh_lanes(const Weigh& call, int64_t query) {
  const int64_t keys = call.keys;
  const int64_t lanes = call.lanes;
  const Vec scale(call.scale);
  const bool has_ranges = call.starts != nullptr;
  const Vec start = has_ranges ? load(call.starts + query) : Vec(0.0f);
  const Vec end = has_ranges ? load(call.ends + query) : Vec(0.0f);
  const float* scores = call.scores + query;
  float* weights = call.weights + query / kPanel * kPanel * kKeyBlock + query % kPanel;

  const Vec maximum = load(call.maxima + query);
  Vec maxima[kWeightSums] = {maximum, maximum, maximum, maximum};
  for (int64_t first = 0; first < keys; first += kWeightSums) {
    unrolled<kWeightSums>([&]<int kKey>() SENNET_INLINE_LAMBDA {
      const int64_t key = first + kKey;
      Vec score = load(scores + key * lanes) * scale;
      if (has_ranges) score = seen_score(score, Vec(static_cast<float>(key)), start, end);
      store(weights + key * kPanel, score);
      maxima[kKey] = pick_larger(score, maxima[kKey]);
    });
  }
  const Vec highest = pick_larger(pick_larger(maxima[0], maxima[1]), pick_larger(maxima[2], maxima[3]));
  const Vec reference = reference_of(highest);
  const Vec fade = exp_of(maximum - reference);

  Vec sums[kWeightSums] = {Vec(0.0f), Vec(0.0f), Vec(0.0f), Vec(0.0f)};
  for (int64_t first = 0; first < keys; first += kWeightSums) {
    unrolled<kWeightSums>([&]<int kKey>() SENNET_INLINE_LAMBDA {
      float* place = weights + (first + kKey) * kPanel;
      const Vec weight = exp_of(load(place) - reference);
      store(place, weight);
      sums[kKey] += weight;
    });
  }
  store(call.maxima + query, highest);
  store(call.sums + query, mul_add(fade, load(call.sums + query), (sums[0] + sums[2]) + (sums[1] + sums[3])));

  float* results = call.results + query;
  const int64_t depth = call.depth;
  for (int64_t i = 0; i < depth; ++i) store(results + i * lanes, load(results + i * lanes) * fade);
}

SENNET_INLINE float highest_lane(Vec vector) {
  float lanes[kLanes];
  store(lanes, vector);
  Quad highest = Quad::load_unaligned(lanes);
  unrolled<kLanes / kQuadLanes>([&]<int kQuad>() SENNET_INLINE_LAMBDA {
    // No lane is NaN or denormal, so every CPU agrees but for the sign of a zero, which no weight shows.
    if constexpr (kQuad > 0) highest = xsimd::max(highest, Quad::load_unaligned(lanes + kQuad * kQuadLanes));
  });
  highest.store_unaligned(lanes);
  const float even = lanes[0] > lanes[2] ? lanes[0] : lanes[2];
  const float odd = lanes[1] > lanes[3] ? lanes[1] : lanes[3];
  return even > odd ? even : odd;
}

SENNET_KERNEL void weigh_row(const Weigh& call, int64_t query) {
  const int64_t keys = call.keys;
  const Vec scale(call.scale);
  const Vec start(call.starts ? call.starts[query] : 0.0f);
  const Vec end(call.starts ? call.ends[query] : float{kKeyBlock});
  const float* scores = call.scores + query * kKeyBlock;
  float* weights = call.weights + query * kKeyBlock;

  const Vec maximum(call.maxima[query]);
  Vec maxima = maximum;
  Vec lane_keys = load(kKeysOfLanes);
  for (int64_t key = 0; key < keys; key += kLanes) {
    const Vec score = seen_score(load(scores + key) * scale, lane_keys, start, end);
    store(weights + key, score);
    maxima = pick_larger(score, maxima);
    lane_keys += Vec(float{kLanes});
  }
  const float highest = highest_lane(maxima);
  const Vec reference = reference_of(Vec(highest));
  const Vec fade = exp_of(maximum - reference);

  for (int64_t key = 0; key < keys; key += kLanes) store(weights + key, exp_of(load(weights + key) - reference));
  Quad partial(0.0f);
  for (int64_t key = 0; key < keys; key += kWeightSums) partial += Quad::load_unaligned(weights + key);
  float sums[kWeightSums];
  partial.store_unaligned(sums);
  call.maxima[query] = highest;
  const Vec added((sums[0] + sums[2]) + (sums[1] + sums[3]));
  store_first(call.sums + query, mul_add(fade, Vec(call.sums[query]), added), 1);

  float* results = call.results + query * call.depth;
  for_each_vector(call.depth, [&](int64_t i, auto lanes)
                                  SENNET_INLINE_LAMBDA { lanes.put(results + i, lanes.get(results + i) * fade); });
}

}  // namespace

void weigh(const Weigh& call) {
  SENNET_ASSERT(call.keys >= 1 && call.keys <= kKeyBlock && call.lanes % kPanel == 0);
  SENNET_ASSERT(!call.starts == !call.ends && (call.starts || call.keys == kKeyBlock));
  if (call.lanes == 0) {
    for (int64_t query = 0; query < call.queries; ++query) weigh_row(call, query);
  } else {
    for (int64_t query = 0; query < call.queries; query += kLanes) weigh_lanes(call, query);
  }
}

}  // namespace sennet::kernels::SENNET_ISA
