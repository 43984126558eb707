#pragma once

#include "core/memory.h"
#include "plan/allowance.h"

namespace sennet::runtime {

/// A large block that is cleared bit by bit, and only as far as it is used. Clearing hides what the host once had
/// there, and makes the system map the pages, which would otherwise slow the tiles that first touch them. Its owner
/// calls discard().
class Arena {
 public:
  /// It must be empty. False if there is no memory.
  bool take(Heap& heap, uint64_t bytes);
  void discard(Heap& heap);
  /// Whether it is discarded, after giving back the pages that the allowance covers. Those count as uncleared.
  bool go_on_discarding(Heap& heap, Allowance& allowance);
  /// Whether the first `bytes` have been cleared once, after doing what the allowance covers.
  bool clear_up_to(size_t bytes, Allowance& allowance);

  std::byte* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  bool contains(const void* byte) const { return overlap(data_, capacity_, byte, 1); }

 private:
  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
  size_t cleared_ = 0;
  /// The pages of a host's allocator are left to the host.
  bool is_from_platform_ = false;
  bool has_small_pages_ = false;
};

}  // namespace sennet::runtime
