#include <cmath>
#include <numeric>

#include "layers/prepare.h"

// Layers that order elements. NaN counts as larger than every number.
namespace sennet::runtime {
namespace {

template <class T>
bool is_below(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return a < b || (!std::isnan(a) && std::isnan(b));
  return a < b;
}

/// A key whose order as an integer is the order of the numbers.
int64_t sort_key(int64_t value) { return value; }
int64_t sort_key(float value) {
  int32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return std::isnan(value) ? INT32_MAX : bits < 0 ? -int64_t{bits & INT32_MAX} : bits;
}

struct Entry {
  int64_t key, index;
  bool operator<(const Entry& other) const { return key < other.key || (key == other.key && index < other.index); }
};

void infer_arg_max(Infer& c) {
  Dims shape = c.in(0);
  Dim& size = shape[c.axis(c.layer.as<SelectParams>().axis, shape.rank())];
  c.require(size != 0, "an empty axis has no largest or smallest element");
  size = 1;
  c.set(0, shape);
}

void prepare_arg_max(Prepare& c) {
  const auto p = c.layer.as<SelectParams>();
  const Lines lines(c.in(0), p.axis);
  with_number_type(c.input(0).type, [&]<class T>(T) {
    c.ranges(lines.count(), (lines.length + 4) * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
      for (int64_t line = begin; line < end; ++line) {
        const T* x = t.in<T>(0) + lines.start(line, lines.length);
        const auto beats = [&](T a, T b) { return p.smallest ? is_below(a, b) : is_below(b, a); };
        int64_t best = 0;
        T leader = x[0];
        for (int64_t i = 1; i < lines.length; ++i) {
          const T value = x[i * lines.inner];
          if (p.last_of_ties ? beats(leader, value) : !beats(value, leader)) continue;
          best = i;
          leader = value;
        }
        t.out<int64_t>()[line] = best;
      }
    });
  });
}

void infer_top_k(Infer& c) {
  Dims shape = c.in(0);
  Dim& size = shape[c.axis(c.layer.as<SelectParams>().axis, shape.rank())];
  const Dim k = c.scalar(1);
  c.require(!k.known() || !size.known() || k.factor <= size.factor, "k is {}, but the axis has {} elements", k, size);
  size = k;
  c.set(0, shape);
  c.set(1, shape);
}

void prepare_top_k(Prepare& c) {
  const auto p = c.layer.as<SelectParams>();
  const Lines lines(c.in(0), p.axis);
  const int64_t k = c.value(1);
  const size_t space = c.local<Entry>(lines.length);
  with_number_type(c.input(0).type, [&]<class T>(T) {
    c.ranges(lines.count(), (lines.length + 16 * k) * 2 * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
      Entry* entries = t.local<Entry>(space);
      for (int64_t line = begin; line < end; ++line) {
        const T* x = t.in<T>(0) + lines.start(line, lines.length);
        for (int64_t i = 0; i < lines.length; ++i)
          entries[i] = {sort_key(x[i * lines.inner]) ^ (p.smallest ? 0 : -1), i};
        std::partial_sort(entries, entries + k, entries + lines.length);
        for (int64_t i = 0, at = lines.start(line, k); i < k; ++i, at += lines.inner) {
          t.out<T>(0)[at] = x[entries[i].index * lines.inner];
          t.out<int64_t>(1)[at] = entries[i].index;
        }
      }
    });
  });
}

void prepare_rank_rows(Prepare& c) {
  const int64_t rows = c.in(0)[0], width = c.in(0)[1];
  c.phase(1, capped_product({rows, width + 32, kScalarWork}),
          [=, is_float = c.input(0).type == DataType::float32](const Tile& t, int64_t) {
            const auto key = [&](int64_t at) { return is_float ? sort_key(t.in(0)[at]) : t.in<int64_t>(0)[at]; };
            int64_t* order = t.out<int64_t>();
            std::iota(order, order + rows, 0);
            std::partial_sort(order, order + rows, order + rows, [&](int64_t a, int64_t b) {
              for (int64_t i = 0; i < width; ++i) {
                if (key(a * width + i) != key(b * width + i)) return key(a * width + i) < key(b * width + i);
              }
              return a < b;
            });
          });
}

void infer_non_zero(Infer& c) {
  c.set(0, {c.in(0).product()});
  c.set(1, {1});
}

void prepare_non_zero(Prepare& c) {
  c.phase(1, c.in(0).count() * kScalarWork, [size = c.in(0).count()](const Tile& t, int64_t) {
    int64_t *positions = t.out<int64_t>(0), count = 0;
    for (int64_t i = 0; i < size; ++i) {
      positions[count] = i;
      count += t.in<uint8_t>(0)[i] != 0;
    }
    *t.out<int64_t>(1) = count;
  });
}

void infer_suppression(Infer& c) {
  const Dims scores = c.in(1, 3, 3);
  c.same(c.in(0), {scores[0], scores[2], 4}, "the boxes");
  for (int input = 3; input < 5; ++input) {
    if (c.layer.has_input(input)) c.scalar(input);
  }
  c.set(0, {scores.product(0, 2) * min(max(c.scalar(2), 0), scores[2]), 3});
  c.set(1, {1});
}

float overlap_of(const float* a, const float* b, bool centered) {
  float areas[2] = {1, 1}, shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    float low[2], high[2];
    for (int i = 0; i < 2; ++i) {
      const float first = (i ? b : a)[axis], second = (i ? b : a)[axis + 2];
      low[i] = centered ? first - second / 2 : std::min(first, second);
      high[i] = centered ? first + second / 2 : std::max(first, second);
      areas[i] *= high[i] - low[i];
    }
    shared *= std::max(std::min(high[0], high[1]) - std::max(low[0], low[1]), 0.0f);
  }
  return shared > 0 ? shared / (areas[0] + areas[1] - shared) : 0;
}

/// One round for each class of each image, since each appends to what the one before found.
void prepare_suppression(Prepare& c) {
  const int64_t classes = c.in(1)[1], boxes = c.in(1)[2], most = std::clamp<int64_t>(c.value(2), 0, boxes);
  const bool centered = c.layer.as<SuppressionParams>().centered_boxes, has_floor = c.layer.has_input(4);
  const size_t space = c.local<Entry>(boxes);
  c.phase(1, 1, [](const Tile& t, int64_t) { *t.out<int64_t>(1) = 0; });
  c.phase(
      1, boxes * 8 * kScalarWork,
      [=](const Tile& t, int64_t) {
        const float *scores = t.in(1) + t.round * boxes, *corners = t.in(0) + t.round / classes * boxes * 4;
        Entry *entries = t.local<Entry>(space), *end = entries;
        for (int64_t i = 0; i < boxes; ++i) {
          if (!has_floor || scores[i] > *t.in(4)) *end++ = {~sort_key(scores[i]), i};
        }
        std::partial_sort(entries, end, end);
        int64_t& count = *t.out<int64_t>(1);
        const int64_t first = count;
        int64_t* triples = t.out<int64_t>(0);
        for (const Entry* entry = entries; entry != end && count - first < most; ++entry) {
          if (!t.spend((count - first) * 4 * kScalarWork)) return;
          bool suppressed = false;
          for (int64_t kept = first; kept < count && !suppressed; ++kept) {
            suppressed =
                overlap_of(corners + entry->index * 4, corners + triples[kept * 3 + 2] * 4, centered) > *t.in(3);
          }
          const int64_t triple[] = {t.round / classes, t.round % classes, entry->index};
          if (!suppressed) std::copy_n(triple, 3, triples + 3 * count++);
        }
      },
      most > 0 ? c.in(1)[0] * classes : 0);
}

}  // namespace

const LayerDef kArgMaxLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = infer_arg_max,
    .prepare = prepare_arg_max,
};

const LayerDef kTopKLayer = {
    .inputs = {kFloatOrInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput, kInt64},
    .infer = infer_top_k,
    .prepare = prepare_top_k,
};

const LayerDef kRankRowsLayer = {
    .inputs = {kFloatOrInt64},
    .outputs = {kInt64},
    .infer = [](Infer& c) { c.set(0, {c.in(0, 2, 2)[0]}); },
    .prepare = prepare_rank_rows,
};

const LayerDef kNonZeroLayer = {
    .inputs = {kBool},
    .outputs = {kInt64, kInt64},
    .infer = infer_non_zero,
    .prepare = prepare_non_zero,
};

const LayerDef kNonMaxSuppressionLayer = {
    .inputs = {kFloat, kFloat, by_value(kInt64), kFloat, if_given(kFloat)},
    .outputs = {kInt64, kInt64},
    .infer = infer_suppression,
    .prepare = prepare_suppression,
};

}  // namespace sennet::runtime
