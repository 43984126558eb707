#include "layers/item_tiles.h"
#include "layers/sorting.h"

// NonZero and NonMaxSuppression: the layers that find a number of things which only the data decides. Each gives a list
// with room for the most that it could find, and a count of how much it filled. So its own shapes are known before the
// run. Each entry's place depends on those before it, so the work is never spread over threads.
namespace sennet::runtime {
namespace {

struct FoundOutput {
  enum : uint8_t { kList, kCount };
};

/// Masks are often sparse, so NonZero skips a block of this many zeros at once.
constexpr int64_t kMaskBlock = 32;

void infer_non_zero(Infer& infer) {
  infer.set(FoundOutput::kList, {infer.in(kOnlyInput).product()});
  infer.set(FoundOutput::kCount, {1});
}

bool is_block_of_zeros(const uint8_t* mask) {
  uint64_t words[kMaskBlock / sizeof(uint64_t)];
  std::memcpy(words, mask, sizeof words);
  return (words[0] | words[1] | words[2] | words[3]) == 0;
}

void list_non_zero(const Tile& tile, int64_t begin, int64_t end) {
  const uint8_t* mask = tile.in<uint8_t>(kOnlyInput);
  int64_t* positions = tile.out<int64_t>(FoundOutput::kList);
  int64_t count = begin == 0 ? 0 : *tile.out<int64_t>(FoundOutput::kCount);
  for (int64_t first = begin; first < end; first += kMaskBlock) {
    const int64_t block_end = std::min(first + kMaskBlock, end);
    if (block_end - first == kMaskBlock && is_block_of_zeros(mask + first)) continue;
    for (int64_t i = first; i < block_end; ++i) {
      // Writing every position, and keeping only some, needs no branch.
      positions[count] = i;
      count += mask[i] != 0;
    }
  }
  *tile.out<int64_t>(FoundOutput::kCount) = count;
}

void prepare_non_zero(Prepare& prepare) {
  const int64_t size = prepare.in(kOnlyInput).count();
  // An empty mask still has a count.
  const Split rounds = Split::at_most(std::max<int64_t>(size, 1), TileWork::kMost / kScalarWork, kMaskBlock);
  const auto body = [size, rounds](const Tile& tile, int64_t) {
    list_non_zero(tile, rounds.begin(tile.round), std::min(rounds.end(tile.round), size));
  };
  prepare.phase(1, rounds.size * kScalarWork, body, rounds.tiles);
}

/// A box is two numbers for one corner or its centre, and two for the opposite corner or its size.
constexpr int64_t kNumbersPerBox = 4;
/// A kept box is listed as its image, its class and its index.
constexpr int64_t kNumbersPerKeptBox = 3;
/// The scores that one step looks through, or the kept boxes that it holds a candidate against.
constexpr int64_t kBoxesPerStep = 256;
/// Of listing a candidate, of giving it a place in a new heap, and of starting any step.
constexpr int64_t kCandidateWork = 4 * kScalarWork;
constexpr int64_t kBoxOverlapWork = 2 * kElementWork;
/// The complement of a key that is lower than that of any number.
constexpr int32_t kAboveAllKeys = ~-INT32_MAX;
constexpr int64_t kSuppressionRoundWork = TileWork::kMost / 4;

/// Takes one class of one image after the other. It goes through the boxes from the best score down, and keeps each
/// that does not overlap one that it already kept. It seldom needs them all, so they wait in a heap and are not sorted.
/// Each step returns its work.
struct Suppression {
  int64_t classes;
  /// Of classes, in all images.
  int64_t lists;
  int64_t boxes;
  int64_t most_kept;
  bool centered;
  bool has_least_score;
  size_t progress_offset;
  size_t heap_offset;
  /// The edges of the kept boxes, as FindOverlap reads them.
  size_t kept_offset;

  struct Progress {
    int64_t list = 0;
    int64_t scanned = 0;
    /// The entries of the heap. Each holds the complement of its index, so that the first of ties is the largest.
    int64_t candidates = 0;
    /// The first so many have yet to sink to their places.
    int64_t unordered = 0;
    int64_t kept = 0;
    /// The kept boxes that the best candidate is known not to overlap.
    int64_t passed = 0;
  };

  int64_t list_candidates(const Tile& tile, Progress& progress, SortEntry* heap) const {
    const float* scores = tile.in(SuppressionInput::kScores) + progress.list * boxes;
    const float least = has_least_score ? *tile.in(SuppressionInput::kLeastScore) : 0;
    const int64_t count = std::min(boxes - progress.scanned, kBoxesPerStep);
    int32_t places[kBoxesPerStep];
    int64_t found = 0;
    tile.kernels->list_below({.count = count,
                              .x = scores + progress.scanned,
                              .key_flip = -1,
                              .bound = has_least_score ? static_cast<int32_t>(~sort_key(least)) : kAboveAllKeys,
                              .places = places,
                              .found = &found});
    for (int64_t i = 0; i < found; ++i) {
      // Keys also pass NaN and denormals, which a comparison of floats does not.
      const int64_t index = progress.scanned + places[i];
      if (!has_least_score || scores[index] > least) heap[progress.candidates++] = {sort_key(scores[index]), ~index};
    }
    progress.scanned += count;
    progress.unordered = progress.candidates / 2;
    return count * kElementWork + (found + 1) * kCandidateWork;
  }

  void find_edges(const float* box, float* edges) const {
    for (int64_t axis = 0; axis < 2; ++axis) {
      const float first = box[axis];
      const float second = box[axis + 2];
      edges[2 * axis] = centered ? first - second / 2 : std::min(first, second);
      edges[2 * axis + 1] = centered ? first + second / 2 : std::max(first, second);
    }
  }

  int64_t try_best(const Tile& tile, Progress& progress, SortEntry* heap) const {
    const int64_t image = progress.list / classes;
    const int64_t index = ~heap->index;
    float edges[kNumbersPerBox];
    find_edges(tile.in(SuppressionInput::kBoxes) + (image * boxes + index) * kNumbersPerBox, edges);
    float* kept_edges = tile.scratch(kept_offset);
    const int64_t count = std::min(progress.kept - progress.passed, kBoxesPerStep);
    bool overlaps = false;
    tile.kernels->find_overlap({.box = edges,
                                .count = count,
                                .others = kept_edges + progress.passed,
                                .stride = most_kept,
                                .most = *tile.in(SuppressionInput::kOverlap),
                                .overlaps = &overlaps});
    progress.passed += count;
    const int64_t work = kCandidateWork + count * kBoxOverlapWork;
    if (!overlaps && progress.passed < progress.kept) return work;

    if (!overlaps) {
      for (int64_t edge = 0; edge < kNumbersPerBox; ++edge) kept_edges[edge * most_kept + progress.kept] = edges[edge];
      ++progress.kept;
      int64_t& total = *tile.out<int64_t>(FoundOutput::kCount);
      const int64_t entry[kNumbersPerKeptBox] = {image, progress.list % classes, index};
      std::copy_n(entry, kNumbersPerKeptBox, tile.out<int64_t>(FoundOutput::kList) + total * kNumbersPerKeptBox);
      ++total;
    }
    progress.passed = 0;
    --progress.candidates;
    sink_in_heap(heap, progress.candidates, 0, heap[progress.candidates]);
    return work + sort_levels(progress.candidates) * kCandidateWork;
  }

  bool operator()(const Tile& tile) const {
    Progress& progress = *tile.scratch<Progress>(progress_offset);
    SortEntry* heap = tile.scratch<SortEntry>(heap_offset);
    if (tile.round == 0) {
      progress = {};
      *tile.out<int64_t>(FoundOutput::kCount) = 0;
    }
    for (int64_t work = 0; work < kSuppressionRoundWork && progress.list < lists;) {
      if (progress.scanned < boxes) {
        work += list_candidates(tile, progress, heap);
      } else if (progress.unordered > 0) {
        --progress.unordered;
        sink_in_heap(heap, progress.candidates, progress.unordered, heap[progress.unordered]);
        work += kCandidateWork;
      } else if (progress.candidates > 0 && progress.kept < most_kept) {
        work += try_best(tile, progress, heap);
      } else {
        progress = {.list = progress.list + 1};
      }
    }
    return progress.list == lists;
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
  const int64_t most_kept = std::clamp<int64_t>(prepare.value(SuppressionInput::kMostBoxes), 0, boxes);
  const Suppression body = {.classes = classes,
                            .lists = most_kept > 0 ? images * classes : 0,
                            .boxes = boxes,
                            .most_kept = most_kept,
                            .centered = prepare.layer.as<SuppressionParams>().centered_boxes != 0,
                            .has_least_score = prepare.layer.has_input(SuppressionInput::kLeastScore),
                            .progress_offset = prepare.scratch<Suppression::Progress>(1),
                            .heap_offset = prepare.scratch<SortEntry>(boxes),
                            .kept_offset = prepare.scratch(most_kept * kNumbersPerBox)};
  // Only looking through the scores is certain.
  const int64_t planned_rounds = capped_product({body.lists, boxes, kElementWork}) / kSuppressionRoundWork + 1;
  phase_until_done(prepare, kSuppressionRoundWork, planned_rounds, body);
}

void need_suppression_kernels(Needs& needs) {
  needs.add(Kernel::list_below);
  needs.add(Kernel::find_overlap);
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
    .needs = need_suppression_kernels,
};

}  // namespace sennet::runtime
