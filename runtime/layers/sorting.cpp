#include "layers/sorting.h"

#include <algorithm>

// No CPU foresees how two keys compare, so these loops turn comparisons into numbers instead of branches.
namespace sennet::runtime {

void sink_in_heap(SortEntry* heap, int64_t size, int64_t place, SortEntry entry) {
  for (int64_t child = 2 * place + 1; child < size; child = 2 * place + 1) {
    if (child + 1 < size) child += static_cast<int64_t>(heap[child] < heap[child + 1]);
    if (heap[child] < entry) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = entry;
}

MergeSort::MergeSort(SortEntry* entries, int64_t count) : from_(entries), to_(entries + count), count_(count) {
  if (!done()) begin_pair(0);
}

void MergeSort::begin_pair(int64_t first) {
  if (first == count_) {
    std::swap(from_, to_);
    run_ *= 2;
    first = 0;
  }
  const int64_t middle = std::min(first + run_, count_);
  next_pair_ = std::min(middle + run_, count_);
  left_ = {from_ + first, from_ + middle};
  right_ = {from_ + middle, from_ + next_pair_};
  merged_ = {to_ + first, to_ + next_pair_};
}

void MergeSort::advance(int64_t moves) {
  MergeSort sort = *this;  // A copy that the stores cannot alias.
  while (moves > 0 && !sort.done()) {
    Rest& left = sort.left_;
    Rest& right = sort.right_;
    Rest& merged = sort.merged_;

    // Merge from both ends at once, since each move waits for the last at its end. In this many steps, neither end can
    // leave a run, or take an entry that the other has taken.
    const int64_t steps = std::min({left.size(), right.size(), (moves + 1) / 2});
    for (int64_t step = 0; step < steps; ++step) {
      const bool right_is_first = right.begin->key < left.begin->key;
      *merged.begin++ = *(right_is_first ? right.begin : left.begin);
      right.begin += static_cast<int64_t>(right_is_first);
      left.begin += static_cast<int64_t>(!right_is_first);
      const bool left_is_last = right.end[-1].key < left.end[-1].key;
      *--merged.end = (left_is_last ? left.end : right.end)[-1];
      left.end -= static_cast<int64_t>(left_is_last);
      right.end -= static_cast<int64_t>(!left_is_last);
    }
    moves -= 2 * steps;

    // Once a run is used up, the other follows as it is.
    if (steps == 0) {
      Rest& rest = left.size() > 0 ? left : right;
      const int64_t count = std::min(rest.size(), moves);
      merged.begin = std::copy_n(rest.begin, count, merged.begin);
      rest.begin += count;
      moves -= count;
    }
    if (merged.size() == 0) sort.begin_pair(sort.next_pair_);
  }
  *this = sort;
}

void MergeSort::advance_rows(int64_t steps, const SortKeys& keys, int64_t width) {
  const auto next_key = [&](const SortEntry& row) {
    return tied_keys_ == 0 ? row.key : keys[row.index * width + tied_keys_];
  };
  for (; steps > 0 && !done(); --steps) {
    bool takes_right = left_.size() == 0;
    if (left_.size() > 0 && right_.size() > 0) {
      const int64_t left_key = next_key(*left_.begin);
      const int64_t right_key = next_key(*right_.begin);
      if (left_key == right_key && ++tied_keys_ < width) continue;
      takes_right = right_key < left_key;
      tied_keys_ = 0;
    }
    *merged_.begin++ = *(takes_right ? right_ : left_).begin++;
    if (merged_.size() == 0) begin_pair(next_pair_);
  }
}

}  // namespace sennet::runtime
