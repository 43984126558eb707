#include "layers/prepare.h"
#include "layers/sort_key.h"

// NonZero and NonMaxSuppression: the layers that find a number of things which only the data decides. Each gives a list
// with room for the most that it could find, and a count of how much it filled. So its own shapes are known before the
// run. Each entry's place depends on those before it, so the work is never spread over threads.
namespace sennet::runtime {
namespace {

struct FoundOutput {
  enum : uint8_t { kList, kCount };
};

/// A box is two numbers for one corner or its centre, and two for the opposite corner or its size.
constexpr int64_t kNumbersPerBox = 4;
/// A kept box is listed as its image, its class and its index.
constexpr int64_t kNumbersPerKeptBox = 3;
constexpr int64_t kIndexInKeptBox = 2;
/// The work of sorting, for each box, and that of comparing two boxes.
constexpr int64_t kBoxSortWork = 8 * kScalarWork;
constexpr int64_t kBoxOverlapWork = 4 * kScalarWork;

void infer_non_zero(Infer& infer) {
  infer.set(FoundOutput::kList, {infer.in(kOnlyInput).product()});
  infer.set(FoundOutput::kCount, {1});
}

void list_non_zero(const Tile& tile, int64_t size) {
  const uint8_t* mask = tile.in<uint8_t>(kOnlyInput);
  int64_t* positions = tile.out<int64_t>(FoundOutput::kList);
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) {
    // Writing every position, and keeping only some, needs no branch.
    positions[count] = i;
    count += mask[i] != 0;
  }
  *tile.out<int64_t>(FoundOutput::kCount) = count;
}

void prepare_non_zero(Prepare& prepare) {
  const int64_t size = prepare.in(kOnlyInput).count();
  prepare.phase(1, size * kScalarWork, [size](const Tile& tile, int64_t) { list_non_zero(tile, size); });
}

/// A box along one axis.
struct BoxExtent {
  float low;
  float high;
};

BoxExtent box_extent(const float* box, int axis, bool centered) {
  const float first = box[axis];
  const float second = box[axis + 2];
  if (centered) return {first - second / 2, first + second / 2};
  return {std::min(first, second), std::max(first, second)};
}

float intersection_over_union(const float* box, const float* other_box, bool centered) {
  float area = 1;
  float other_area = 1;
  float shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const BoxExtent own = box_extent(box, axis, centered);
    const BoxExtent other = box_extent(other_box, axis, centered);
    area *= own.high - own.low;
    other_area *= other.high - other.low;
    shared *= std::max(std::min(own.high, other.high) - std::max(own.low, other.low), 0.0f);
  }
  return shared > 0 ? shared / (area + other_area - shared) : 0;
}

/// A round takes one class of one image. It goes through the boxes from the best score down, and keeps each that does
/// not overlap one that it already kept.
struct SuppressionRound {
  int64_t classes;
  int64_t boxes;
  int64_t most_kept;
  bool centered;
  bool has_least_score;
  size_t candidates_offset;

  std::span<const SortEntry> sorted_candidates(const Tile& tile) const {
    const float* scores = tile.in(SuppressionInput::kScores) + tile.round * boxes;
    SortEntry* candidates = tile.local<SortEntry>(candidates_offset);
    size_t count = 0;
    for (int64_t i = 0; i < boxes; ++i) {
      if (!has_least_score || scores[i] > *tile.in(SuppressionInput::kLeastScore)) {
        candidates[count++] = {~sort_key(scores[i]), i};
      }
    }
    std::partial_sort(candidates, candidates + count, candidates + count);
    return {candidates, count};
  }

  bool is_suppressed(const Tile& tile, const float* image_boxes, int64_t index, const int64_t* kept,
                     int64_t kept_count) const {
    const float* box = image_boxes + index * kNumbersPerBox;
    const float most_overlap = *tile.in(SuppressionInput::kOverlap);
    for (int64_t i = 0; i < kept_count; ++i) {
      const float* kept_box = image_boxes + kept[i * kNumbersPerKeptBox + kIndexInKeptBox] * kNumbersPerBox;
      if (intersection_over_union(box, kept_box, centered) > most_overlap) return true;
    }
    return false;
  }

  void operator()(const Tile& tile, int64_t) const {
    const int64_t image = tile.round / classes;
    const float* image_boxes = tile.in(SuppressionInput::kBoxes) + image * boxes * kNumbersPerBox;
    int64_t& total = *tile.out<int64_t>(FoundOutput::kCount);
    int64_t* kept = tile.out<int64_t>(FoundOutput::kList) + total * kNumbersPerKeptBox;
    int64_t kept_count = 0;
    for (const SortEntry& candidate : sorted_candidates(tile)) {
      if (kept_count == most_kept || !tile.spend(kept_count * kBoxOverlapWork)) return;
      if (is_suppressed(tile, image_boxes, candidate.index, kept, kept_count)) continue;
      const int64_t entry[kNumbersPerKeptBox] = {image, tile.round % classes, candidate.index};
      std::copy_n(entry, kNumbersPerKeptBox, kept + kept_count * kNumbersPerKeptBox);
      ++kept_count;
      ++total;
    }
  }
};

void infer_suppression(Infer& infer) {
  const Dims scores = infer.in(SuppressionInput::kScores, 3, 3);
  const Dim images = scores[0];
  const Dim boxes = scores[2];
  infer.same(infer.in(SuppressionInput::kBoxes), {images, boxes, kNumbersPerBox}, "the boxes");
  infer.scalar(SuppressionInput::kOverlap);
  if (infer.layer.has_input(SuppressionInput::kLeastScore)) infer.scalar(SuppressionInput::kLeastScore);

  const Dim most_kept = min(max(infer.scalar(SuppressionInput::kMostBoxes), 0), boxes);
  infer.set(FoundOutput::kList, {scores.product(0, 2) * most_kept, kNumbersPerKeptBox});
  infer.set(FoundOutput::kCount, {1});
}

void prepare_suppression(Prepare& prepare) {
  const Shape& scores = prepare.in(SuppressionInput::kScores);
  const int64_t images = scores[0];
  const int64_t classes = scores[1];
  const int64_t boxes = scores[2];
  const SuppressionRound body = {
      .classes = classes,
      .boxes = boxes,
      .most_kept = std::clamp<int64_t>(prepare.value(SuppressionInput::kMostBoxes), 0, boxes),
      .centered = prepare.layer.as<SuppressionParams>().centered_boxes != 0,
      .has_least_score = prepare.layer.has_input(SuppressionInput::kLeastScore),
      .candidates_offset = prepare.local<SortEntry>(boxes)};
  // The count starts in a phase of its own, since there may be no rounds at all.
  prepare.phase(1, 1, [](const Tile& tile, int64_t) { *tile.out<int64_t>(FoundOutput::kCount) = 0; });
  prepare.phase(1, boxes * kBoxSortWork, body, body.most_kept > 0 ? images * classes : 0);
}

}  // namespace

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
