#include "kernel_set.h"
#include "simd.h"

// The searches behind ArgMax, TopK and NonMaxSuppression. Lanes are columns, elements or boxes that know nothing of
// each other, so the width of a vector changes no answer.
namespace sennet::kernels::SENNET_ISA {
namespace {

constexpr float kSearchedLanes[kLogicalLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/// Where `a` ranks no higher than `b`.
SENNET_INLINE auto ranks_at_most(Vec a, Vec b) { return (a <= b) | ~(b <= Vec(kInfinity)); }

/// The first of ties stays. `leaders` and `places` have room for whole vectors.
template <bool kSmallest>
SENNET_INLINE void meet_row(const float* row, int64_t columns, Vec place, float* leaders, float* places) {
  for_each_vector(columns, [&](int64_t column, auto lanes) SENNET_INLINE_LAMBDA {
    const Vec value = lanes.get(row + column);
    const Vec leader = load(leaders + column);
    const auto stays = ranks_at_most(kSmallest ? leader : value, kSmallest ? value : leader);
    store(leaders + column, xsimd::select(stays, leader, value));
    store(places + column, xsimd::select(stays, load(places + column), place));
  });
}

SENNET_INLINE Bits key_of(Vec x) {
  const Bits sign = to_bits(x) >> 31;
  const Bits key = (to_bits(magnitude(x)) ^ sign) - sign;
  return to_bits(xsimd::select(x <= Vec(kInfinity), from_bits(key), from_bits(Bits(INT32_MAX))));
}

/// All bits set where a < b. Equal signs leave that to the sign of the difference, which then cannot overflow.
/// xsimd 8.1 cannot select among integers on AVX-512 in an unoptimized build, so its comparison would be of no use.
SENNET_INLINE Bits less_than(Bits a, int32_t b) {
  const Bits difference = a - Bits(b);
  return ((a & difference) | ((a | difference) & Bits(~b))) >> 31;
}

/// The length that [low, high] shares with another such range. It keeps NaN as std::min and std::max would.
SENNET_INLINE Vec shared_length(Vec low, Vec high, Vec other_low, Vec other_high) {
  return pick_larger(Vec(0.0f), pick_smaller(other_high, high) - pick_larger(other_low, low));
}

}  // namespace

SENNET_KERNEL void find_leaders(const FindLeaders& arguments) {
  const FindLeaders call = arguments;  // A copy that the stores cannot alias.
  SENNET_ASSERT(call.rows > 0 && call.rows <= 1 << 24 && call.columns <= FindLeaders::kMostColumns);
  alignas(sizeof(Vec)) float leaders[FindLeaders::kMostColumns];
  alignas(sizeof(Vec)) float places[FindLeaders::kMostColumns];

  // The last of ties is the first on the way up.
  int64_t row = call.last_of_ties ? call.rows - 1 : 0;
  const int64_t step = call.last_of_ties ? -1 : 1;
  for (int64_t column = 0; column < call.columns; column += kLanes) {
    store(leaders + column, load_first(call.x + row * call.stride + column, least(kLanes, call.columns - column)));
    store(places + column, Vec(static_cast<float>(row)));
  }
  for (int64_t met = 1; met < call.rows; ++met) {
    row += step;
    const Vec place(static_cast<float>(row));
    if (call.smallest) {
      meet_row<true>(call.x + row * call.stride, call.columns, place, leaders, places);
    } else {
      meet_row<false>(call.x + row * call.stride, call.columns, place, leaders, places);
    }
  }
  std::memcpy(call.places, places, static_cast<size_t>(call.columns) * sizeof(float));
}

SENNET_KERNEL void list_below(const ListBelow& arguments) {
  const ListBelow call = arguments;
  const Bits key_flip(call.key_flip);
  // The number that has the bound for its key, with the signs turned so that what is listed lies above it.
  const Bits bound_key(call.bound ^ call.key_flip);
  const Bits bound_sign = bound_key >> 31;
  const Vec turn = sign_bit(from_bits(Bits(~call.key_flip)));
  const Vec limit = flip_sign(from_bits(((bound_key ^ bound_sign) - bound_sign) | (bound_sign << 31)), turn);
  int64_t found = 0;
  for (int64_t first = 0; first < call.count; first += kLanes) {
    const int64_t count = least(kLanes, call.count - first);
    const Vec values = count == kLanes ? load(call.x + first) : load_first(call.x + first, count);
    // Most vectors end here. Ties, denormals and NaN need their keys.
    if (xsimd::all(flip_sign(values, turn) < limit)) continue;
    const Bits is_below = less_than(key_of(values) ^ key_flip, call.bound);
    if (!xsimd::any(from_bits(is_below & to_bits(Vec(1.0f))) > Vec(0.0f))) continue;
    // Writing every place, and keeping only some, needs no branch.
    int32_t keeps[kLanes];
    (is_below & Bits(1)).store_unaligned(keeps);
    for (int64_t lane = 0; lane < count; ++lane) {
      call.places[found] = static_cast<int32_t>(first + lane);
      found += keeps[lane];
    }
  }
  *call.found = found;
}

SENNET_KERNEL void find_overlap(const FindOverlap& call) {
  const Vec zero(0.0f);
  const Vec box[] = {Vec(call.box[0]), Vec(call.box[1]), Vec(call.box[2]), Vec(call.box[3])};
  const Vec area = (box[1] - box[0]) * (box[3] - box[2]);
  for (int64_t first = 0; first < call.count; first += kLanes) {
    const int64_t count = least(kLanes, call.count - first);
    Vec other[FindOverlap::kEdges];
    unrolled<FindOverlap::kEdges>([&]<int kEdge>() SENNET_INLINE_LAMBDA {
      other[kEdge] = load_first(call.others + kEdge * call.stride + first, count);
    });
    const Vec other_area = (other[1] - other[0]) * (other[3] - other[2]);
    const Vec shared =
        shared_length(box[0], box[1], other[0], other[1]) * shared_length(box[2], box[3], other[2], other[3]);
    const Vec overlap = xsimd::select(shared > zero, divide(shared, area + other_area - shared), zero);
    const auto is_box = load(kSearchedLanes) < Vec(static_cast<float>(count));
    if (xsimd::any((overlap > Vec(call.most)) & is_box)) {
      *call.overlaps = true;
      return;
    }
  }
  *call.overlaps = false;
}

}  // namespace sennet::kernels::SENNET_ISA
