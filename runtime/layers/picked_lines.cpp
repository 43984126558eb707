#include "layers/picked_lines.h"

#include <numeric>

#include "layers/block_moves.h"

namespace sennet::runtime {
namespace {

using kernels::kShuffleBytes;
using kernels::ShuffleWindow;

/// Short lines are grouped up to this many bytes, so that the loop over a table has a few turns.
constexpr int64_t kLeastShuffledBytes = 96;
/// A group may grow to this many bytes to end with a whole vector.
constexpr int64_t kMostGroupedBytes = 256;
/// The table of a longer line would crowd the data out of the first-level cache.
constexpr int64_t kMostShuffledBytes = 16 << 10;
/// Writing a table takes about as long as moving its blocks this many times.
constexpr int64_t kLeastTableUses = 16;
/// Moving blocks of n bytes one by one takes as long as this many loads for each vector, divided by n.
constexpr int64_t kBlockMoveWindows = 12;

/// Goes through the vectors of a group of lines, and finds the windows of each.
class WindowSearch {
 public:
  explicit WindowSearch(const PickedLines& lines) : lines_(lines) {
    const auto [least, most] = std::minmax_element(lines.indices, lines.indices + lines.blocks);
    const int64_t last_line = (lines.group - 1) * lines.from_step;
    low_ = *least * lines.index_bytes + std::min<int64_t>(last_line, 0);
    high_ = *most * lines.index_bytes + std::max<int64_t>(last_line, 0) + lines.block_bytes;
  }

  /// Whether a window fits among the bytes that the group reads, and its offset into the table.
  bool has_room() const { return high_ - low_ >= kShuffleBytes && low_ >= INT32_MIN && high_ <= INT32_MAX; }
  int64_t vectors() const { return divide_up(bytes(), kShuffleBytes); }

  /// Returns how many it needs. Each starts at the lowest byte that is left, which gives the fewest.
  int64_t find(int64_t vector, ShuffleWindow (&windows)[kShuffleBytes]) const {
    constexpr int32_t kTaken = INT32_MAX;
    int32_t sources[kShuffleBytes];
    list_sources(std::min(vector * kShuffleBytes, bytes() - kShuffleBytes), sources);
    for (int64_t count = 0;; ++count) {
      const int32_t lowest = *std::min_element(sources, sources + kShuffleBytes);
      if (lowest == kTaken) return count;
      ShuffleWindow& window = windows[count];
      window.offset = std::min(lowest, static_cast<int32_t>(high_ - kShuffleBytes));
      for (int i = 0; i < kShuffleBytes; ++i) {
        const bool is_inside = sources[i] < window.offset + kShuffleBytes;
        window.picks[i] = is_inside ? static_cast<uint8_t>(sources[i] - window.offset) : kernels::kNoPick;
        if (is_inside) sources[i] = kTaken;
      }
    }
  }

 private:
  int64_t bytes() const { return lines_.group * lines_.line_bytes(); }

  void list_sources(int64_t first, int32_t* sources) const {
    int64_t line = first / lines_.line_bytes();
    int64_t block = first / lines_.block_bytes % lines_.blocks;
    int64_t byte = first % lines_.block_bytes;
    for (int i = 0; i < kShuffleBytes; ++i) {
      sources[i] = static_cast<int32_t>(line * lines_.from_step + lines_.indices[block] * lines_.index_bytes + byte);
      if (++byte < lines_.block_bytes) continue;
      byte = 0;
      if (++block < lines_.blocks) continue;
      block = 0;
      ++line;
    }
  }

  const PickedLines& lines_;
  /// The bytes that a group reads lie in [low, high).
  int64_t low_;
  int64_t high_;
};

/// How many adjacent lines to fill in one pass over a table.
int64_t lines_in_group(int64_t line_bytes) {
  const int64_t fewest = divide_up(kLeastShuffledBytes, line_bytes);
  const int64_t whole_vectors = round_up(fewest, kShuffleBytes / std::gcd<int64_t, int64_t>(line_bytes, kShuffleBytes));
  return fewest > 1 && whole_vectors * line_bytes <= kMostGroupedBytes ? whole_vectors : fewest;
}

}  // namespace

int64_t PickedLines::worthwhile_windows() const { return std::min(kBlockMoveWindows / block_bytes, kMostWindows); }

int64_t PickedLines::plan_shuffle(int64_t lines, int64_t lines_at_once, int64_t most_windows) {
  if (most_windows == 0 || line_bytes() > kMostShuffledBytes) return 0;
  group = to_step == line_bytes() ? std::min(lines_in_group(line_bytes()), lines_at_once) : 1;
  if (group * line_bytes() < kShuffleBytes || lines < kLeastTableUses * group) return 0;
  const WindowSearch search(*this);
  if (!search.has_room()) return 0;

  windows_per_vector = 0;
  for (int64_t vector = 0; vector < search.vectors(); ++vector) {
    ShuffleWindow found[kShuffleBytes];
    windows_per_vector = std::max(windows_per_vector, search.find(vector, found));
    if (windows_per_vector > most_windows) return 0;
  }
  return search.vectors() * windows_per_vector;
}

void PickedLines::write_shuffle(ShuffleWindow* memory) {
  table = memory;
  const WindowSearch search(*this);
  for (int64_t vector = 0; vector < search.vectors(); ++vector) {
    ShuffleWindow found[kShuffleBytes];
    // A vector that needs fewer than the others makes up the count with windows that pick nothing.
    for (int64_t i = search.find(vector, found); i < windows_per_vector; ++i) {
      found[i].offset = found[0].offset;
      std::fill_n(found[i].picks, kShuffleBytes, kernels::kNoPick);
    }
    memory = std::copy_n(found, windows_per_vector, memory);
  }
}

bool PickedLines::add_shuffle(Prepare& prepare, int64_t lines, int64_t lines_at_once, int64_t most_windows) {
  const int64_t entries = plan_shuffle(lines, lines_at_once, most_windows);
  ShuffleWindow* memory = entries > 0 ? prepare.table<ShuffleWindow>(entries) : nullptr;
  if (memory) write_shuffle(memory);
  return memory != nullptr;
}

int64_t PickedLines::block_work() const {
  // A window costs about as much as a block that moves alone, and fills 16 bytes.
  if (table) return block_bytes * (kCopiedByteWork + windows_per_vector * kMovedBlockWork / kShuffleBytes);
  return block_bytes * kCopiedByteWork + kMovedBlockWork;
}

void PickedLines::copy(const std::byte* from, std::byte* to, int64_t lines) const {
  if (!table || lines < group) {
    copy_blocks(from, to, lines, 0, blocks);
    return;
  }
  kernels::Shuffle call = {.count = lines / group,
                           .bytes = group * line_bytes(),
                           .windows = table,
                           .windows_per_vector = windows_per_vector,
                           .from = from,
                           .from_step = group * from_step,
                           .to = to,
                           .to_step = group * to_step};
  kernels::shuffle_kernels().shuffle(call);
  if (call.count * group == lines) return;
  // The last group overlaps the one before.
  call.count = 1;
  call.from += (lines - group) * from_step;
  call.to += (lines - group) * to_step;
  kernels::shuffle_kernels().shuffle(call);
}

void PickedLines::copy_blocks(const std::byte* from, std::byte* to, int64_t lines, int64_t begin, int64_t end) const {
  // A few blocks are no loop worth the name, so each then goes down all the lines.
  constexpr int64_t kFewBlocks = 4;
  if (end - begin <= kFewBlocks && lines > kFewBlocks) {
    for (int64_t i = begin; i < end; ++i) {
      copy_spaced(block_bytes, lines, from + indices[i] * index_bytes, from_step, to + i * block_bytes, to_step);
    }
    return;
  }
  for (int64_t line = 0; line < lines; ++line) {
    const std::byte* source = from + line * from_step;
    std::byte* first = to + line * to_step + begin * block_bytes;
    // Copies that the stores cannot alias.
    const std::span<const int32_t> picks(indices + begin, indices + end);
    with_block_move(block_bytes, [=, from_gap = index_bytes, to_gap = block_bytes](auto move) {
      std::byte* target = first;
      for (const int32_t index : picks) {
        move(target, source + index * from_gap);
        target += to_gap;
      }
    });
  }
}

}  // namespace sennet::runtime
