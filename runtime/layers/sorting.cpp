#include "layers/sorting.h"

#include <utility>

namespace sennet::runtime {
namespace {

/// Of looking at a key or a count, and of moving an entry to one of many places.
constexpr int64_t kKeyCountingWork = kScalarWork;
constexpr int64_t kEntryPlacingWork = 3 * kScalarWork;

}  // namespace

int64_t RadixSort::most_work(int64_t count, bool holds_floats) {
  const int64_t digits = (holds_floats ? 32 : 64) / kDigitBits;
  const int64_t digit_work = count * (kKeyCountingWork + kEntryPlacingWork) + kDigitValues * 2 * kKeyCountingWork;
  return count * kKeyCountingWork + digits * digit_work;
}

void RadixSort::survey(const SortEntry* entries, StepRange steps) {
  if (steps.empty()) return;
  const int64_t first_key = entries->key;
  int64_t lowest = steps.begin == 0 ? first_key : lowest_;
  int64_t highest = steps.begin == 0 ? first_key : highest_;
  uint64_t differing_bits = steps.begin == 0 ? 0 : differing_bits_;
  for (int64_t i = steps.begin; i < steps.end; ++i) {
    lowest = std::min(lowest, entries[i].key);
    highest = std::max(highest, entries[i].key);
    differing_bits |= static_cast<uint64_t>(entries[i].key ^ first_key);
  }
  lowest_ = lowest;
  highest_ = highest;
  differing_bits_ = differing_bits;
}

void RadixSort::sort_by_digit(WorkWindow& window, const SortEntry* from, SortEntry* to, int64_t count, int shift) {
  const auto digit_of = [shift, lowest = static_cast<uint64_t>(lowest_)](const SortEntry& entry) {
    return ((static_cast<uint64_t>(entry.key) - lowest) >> shift) % kDigitValues;
  };
  if (!window.take(1, kDigitValues * kKeyCountingWork).empty()) std::fill_n(places_, kDigitValues, 0);

  const StepRange counted = window.take(count, kKeyCountingWork);
  for (int64_t i = counted.begin; i < counted.end; ++i) ++places_[digit_of(from[i])];

  if (!window.take(1, kDigitValues * kKeyCountingWork).empty()) {
    int64_t total = 0;
    for (int64_t& place : places_) total += std::exchange(place, total);
  }

  const StepRange placed = window.take(count, kEntryPlacingWork);
  for (int64_t i = placed.begin; i < placed.end; ++i) to[places_[digit_of(from[i])]++] = from[i];
}

const SortEntry* RadixSort::run(WorkWindow& window, SortEntry* entries, int64_t count) {
  SENNET_ASSERT(count > 0);
  survey(entries, window.take(count, kKeyCountingWork));
  if (window.is_passed()) return entries;

  // Digits are those of a key's distance from the lowest, so small numbers of both signs have few.
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(highest_) - static_cast<uint64_t>(lowest_)));
  SortEntry* spare = entries + count;
  for (int shift = std::countr_zero(differing_bits_); shift < bits; shift += kDigitBits) {
    sort_by_digit(window, entries, spare, count, shift);
    std::swap(entries, spare);
  }
  return entries;
}

}  // namespace sennet::runtime
