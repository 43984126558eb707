#include "layers/item_tiles.h"
#include "layers/sorting.h"

// TopK. For a few of many elements it keeps the best so far in a heap, whose worst most others fail to beat. For more,
// it sorts the line. The keys are turned so that the best element has the smallest.
namespace sennet::runtime {
namespace {

/// Sorting the whole line is faster than a heap of more than one part in so many, if the heap also has this size, which
/// pays for the sort's tables.
constexpr int64_t kPartsForHeap = 20;
constexpr int64_t kFewestSorted = 48;
/// Elements that the kernel holds against one state of the heap. A longer block would pass on more that come too late.
constexpr int64_t kSiftedAtOnce = 256;
/// Below this many elements, the kernel saves less than its call costs.
constexpr int64_t kFewestSifted = 16;
/// Of putting an entry in its place while a heap is built. Most sink only a level or two.
constexpr int64_t kHeapBuildingWork = 4 * kScalarWork;
/// Of one entry, in filling a list or in writing the results.
constexpr int64_t kEntryWork = 2 * kScalarWork;

struct TopKResult {
  enum : uint8_t { kValues, kIndices };
};

struct TopKLines {
  Lines lines;
  int64_t count;
  /// All bits set to complement the keys, which puts the largest first, or else 0.
  int64_t key_flip;
  bool holds_floats;
  bool uses_heap = count < kFewestSorted || count * kPartsForHeap <= lines.length;
  /// Any element may have to pass through the heap, as in a line that rises.
  int64_t sinking_work = (sort_levels(count) + 1) * kScalarWork;

  /// One line in the input and in the outputs.
  struct Line {
    const Tile& tile;
    SortKeys keys;
    int64_t start;
    int64_t result_start;
  };

  int64_t line_work() const {
    if (uses_heap) return count * 2 * kEntryWork + count / 2 * kHeapBuildingWork + lines.length * sinking_work;
    return (lines.length + count) * kEntryWork + RadixSort::most_work(lines.length, holds_floats);
  }
  int64_t line_bytes() const {
    return int64_t{sizeof(RadixSort)} + (uses_heap ? count : 2 * lines.length) * int64_t{sizeof(SortEntry)};
  }

  SortEntry entry_of(const Line& line, int64_t index) const {
    return {line.keys[line.start + index * lines.inner] ^ key_flip, index};
  }

  void write_result(const Line& line, int64_t rank, int64_t index) const {
    const int64_t from = line.start + index * lines.inner;
    const int64_t to = line.result_start + rank * lines.inner;
    line.tile.out<int64_t>(TopKResult::kIndices)[to] = index;
    if (holds_floats) {
      line.tile.out(TopKResult::kValues)[to] = line.tile.in(TopKInput::kValues)[from];
    } else {
      line.tile.out<int64_t>(TopKResult::kValues)[to] = line.tile.in<int64_t>(TopKInput::kValues)[from];
    }
  }

  /// An element loses a tie, since those in the heap came before it.
  void offer(const Line& line, SortEntry* heap, int64_t index) const {
    const SortEntry entry = entry_of(line, index);
    if (entry.key < heap->key) sink_in_heap(heap, count, 0, entry);
  }

  void offer_range(const Line& line, SortEntry* heap, int64_t begin, int64_t end) const {
    if (!holds_floats || lines.inner != 1 || end - begin < kFewestSifted) {
      for (int64_t i = begin; i < end; ++i) offer(line, heap, i);
      return;
    }
    for (int64_t first = begin; first < end;) {
      // At the start of a line the heap gets better quickly, so a block is no longer than what came before it.
      const int64_t size = std::min({end - first, std::max(first, kFewestSifted), kSiftedAtOnce});
      int32_t places[kSiftedAtOnce];
      int64_t found = 0;
      line.tile.kernels->list_below({.count = size,
                                     .x = line.tile.in(TopKInput::kValues) + line.start + first,
                                     .key_flip = static_cast<int32_t>(key_flip),
                                     .bound = static_cast<int32_t>(heap->key),
                                     .places = places,
                                     .found = &found});
      for (int64_t i = 0; i < found; ++i) offer(line, heap, first + places[i]);
      first += size;
    }
  }

  void select_with_heap(const Line& line, WorkWindow window, SortEntry* heap) const {
    const StepRange built = window.take(count / 2, kHeapBuildingWork);
    for (int64_t step = built.begin; step < built.end; ++step) {
      const int64_t place = count / 2 - 1 - step;
      sink_in_heap(heap, count, place, heap[place]);
    }

    const StepRange offered = window.take(lines.length - count, sinking_work);
    offer_range(line, heap, count + offered.begin, count + offered.end);

    // The heap gives up its worst first.
    const StepRange taken = window.take(count, kEntryWork + sinking_work);
    for (int64_t step = taken.begin; step < taken.end; ++step) {
      const int64_t rank = count - 1 - step;
      write_result(line, rank, heap->index);
      sink_in_heap(heap, rank, 0, heap[rank]);
    }
  }

  void select_by_sorting(const Line& line, WorkWindow window, SortEntry* entries, RadixSort& sort) const {
    const SortEntry* sorted = sort.run(window, entries, lines.length);
    const StepRange ranks = window.take(count, kEntryWork);
    for (int64_t rank = ranks.begin; rank < ranks.end; ++rank) write_result(line, rank, sorted[rank].index);
  }

  void operator()(const Tile& tile, int64_t item, WorkWindow window, std::byte* memory) const {
    // Rows may be so short that divisions would count.
    const bool is_row = lines.inner == 1;
    const Line line = {.tile = tile,
                       .keys = {tile.in<void>(TopKInput::kValues), holds_floats},
                       .start = is_row ? item * lines.length : lines.start(item, lines.length),
                       .result_start = is_row ? item * count : lines.start(item, count)};
    auto* sort = reinterpret_cast<RadixSort*>(memory);
    auto* entries = reinterpret_cast<SortEntry*>(sort + 1);
    const StepRange filled = window.take(uses_heap ? count : lines.length, kEntryWork);
    for (int64_t i = filled.begin; i < filled.end; ++i) entries[i] = entry_of(line, i);
    if (uses_heap) {
      select_with_heap(line, window, entries);
    } else {
      select_by_sorting(line, window, entries, *sort);
    }
  }
};

void infer_top_k(Infer& infer) {
  Dims shape = infer.in(TopKInput::kValues);
  Dim& size = shape[infer.axis(infer.layer.as<SelectParams>().axis, shape.rank())];
  const Dim count = infer.scalar(TopKInput::kCount);
  const bool may_fit = !count.known() || !size.known() || count.factor <= size.factor;
  infer.require(may_fit, "k is {}, but the axis has {} elements", count, size);
  size = count;
  infer.set(TopKResult::kValues, shape);
  infer.set(TopKResult::kIndices, shape);
}

void prepare_top_k(Prepare& prepare) {
  const auto params = prepare.layer.as<SelectParams>();
  const TopKLines body = {.lines = Lines(prepare.in(TopKInput::kValues), params.axis),
                          .count = prepare.value(TopKInput::kCount),
                          .key_flip = params.smallest ? 0 : -1,
                          .holds_floats = prepare.input(TopKInput::kValues).type == DataType::float32};
  SENNET_ASSERT(in_range(body.count, 1, body.lines.length));
  ItemTiles(prepare, body.lines.count(), body.line_work(), body.line_bytes()).phase(prepare, body);
}

}  // namespace

const LayerDef kTopKLayer = {
    .inputs = {kFloatOrInt64, by_value(kInt64)},
    .outputs = {kLikeFirstInput, kInt64},
    .infer = infer_top_k,
    .prepare = prepare_top_k,
    .needs = [](Needs& needs) { needs.add(Kernel::list_below); },
};

}  // namespace sennet::runtime
