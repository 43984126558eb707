#include "allocators.h"

#include <doctest/doctest.h>

#include <bit>
#include <cstring>
#include <new>

namespace sennet::test {
namespace {

/// In front of each piece, where it remembers the size.
constexpr size_t kHeader = 64;

}  // namespace

WatchedAllocator::~WatchedAllocator() { CHECK_MESSAGE(held == 0, "bytes leaked"); }

Allocator WatchedAllocator::hooks() {
  return {[](void* self, size_t size, size_t alignment) {
            return static_cast<WatchedAllocator*>(self)->allocate(size, alignment);
          },
          [](void* self, void* memory, size_t size) { static_cast<WatchedAllocator*>(self)->free(memory, size); },
          this};
}

void* WatchedAllocator::allocate(size_t size, size_t alignment) {
  CHECK((size > 0 && std::has_single_bit(alignment) && alignment <= 64 && std::this_thread::get_id() == owner_));
  if (calls++ == failing_call) return nullptr;
  peak = std::max(peak, held += size);
  auto* start = static_cast<std::byte*>(::operator new(kHeader + size, std::align_val_t{kHeader}));
  std::memcpy(start, &size, sizeof size);
  return std::memset(start + kHeader, 0xff, size);
}

void WatchedAllocator::free(void* memory, size_t size) {
  std::byte* start = static_cast<std::byte*>(memory) - kHeader;
  CHECK((std::memcmp(start, &size, sizeof size) == 0 && std::this_thread::get_id() == owner_));
  held -= size;
  std::memset(memory, 0xff, size);
  ::operator delete(start, std::align_val_t{kHeader});
}

}  // namespace sennet::test
