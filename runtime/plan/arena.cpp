#include "plan/arena.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "platform/assert.h"
#include "platform/heap.h"

namespace sennet::runtime {

bool Arena::take(Heap& heap, uint64_t bytes) {
  SENNET_ASSERT(!data_ && bytes > 0);
  data_ = heap.take(bytes);
  capacity_ = data_ ? static_cast<size_t>(bytes) : 0;
  is_from_platform_ = heap.allocator().allocate == or_default({}).allocate;
  return data_ != nullptr;
}

void Arena::discard(Heap& heap) {
  heap.give_back(data_, capacity_);
  *this = {};
}

bool Arena::go_on_discarding(Heap& heap, Allowance& allowance) {
  const int64_t units = is_from_platform_ ? static_cast<int64_t>(cleared_ / Allowance::kReleasedBytes) : 0;
  const int64_t spent = std::clamp<int64_t>(allowance.left(), 0, units);
  allowance.spend(spent);
  if (spent == units) {
    discard(heap);
    return true;
  }
  const auto bytes = static_cast<size_t>(spent * Allowance::kReleasedBytes);
  cleared_ -= bytes;
  platform::heap_release_pages(data_ + cleared_, bytes);
  return false;
}

bool Arena::clear_up_to(size_t bytes, Allowance& allowance) {
  SENNET_ASSERT(bytes <= capacity_);
  if (cleared_ >= bytes) return true;
  if (allowance.is_spent()) return false;
  if (is_from_platform_ && allowance.is_limited() && !std::exchange(has_small_pages_, true)) {
    platform::heap_prefer_small_pages(data_, capacity_);
  }
  const size_t rest = bytes - cleared_;
  const int64_t units = std::min(allowance.left(), static_cast<int64_t>(rest / Allowance::kClearedBytes) + 1);
  const size_t count = std::min(rest, static_cast<size_t>(units * Allowance::kClearedBytes));
  std::memset(data_ + cleared_, 0, count);
  cleared_ += count;
  allowance.spend(units);
  return cleared_ == bytes;
}

}  // namespace sennet::runtime
