#include "fuzz/input_heap.h"

#include <sanitizer/asan_interface.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace sennet::fuzz {
namespace {

/// An input that needs more gets the rest from ASan.
constexpr size_t kStretchBytes = size_t{32} << 20;
constexpr size_t kLargestBlock = 16 << 10;
/// In front of each block. It starts with the block's size, or 0 once that is freed.
constexpr size_t kGapBytes = 32;
constexpr size_t kBlockAlignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;
/// A static variable that is set up by the first input that needs it leaves its blocks too.
constexpr int kMostInputsWithLeftovers = 32;

struct Stretch {
  std::byte* memory = nullptr;
  /// Blocks below it have outlived their inputs.
  size_t start = 0;
  size_t end = 0;
  size_t live_blocks = 0;
  int inputs_with_leftovers = 0;
};
Stretch stretch;
/// libFuzzer has a thread of its own.
thread_local bool is_in_input = false;

[[noreturn]] void fail(const char* reason) {
  std::fprintf(stderr, "ERROR: %s\n", reason);
  std::abort();
}

[[clang::no_sanitize("address", "undefined")]] void* take(size_t size) {
  const size_t room = kGapBytes + (size + kBlockAlignment - 1) / kBlockAlignment * kBlockAlignment;
  if (!is_in_input || size == 0 || size > kLargestBlock || room + kGapBytes > kStretchBytes - stretch.end) {
    return std::malloc(size);
  }
  std::byte* gap = stretch.memory + stretch.end;
  *reinterpret_cast<size_t*>(gap) = size;
  stretch.end += room;
  ++stretch.live_blocks;
  __asan_unpoison_memory_region(gap + kGapBytes, size);
  return gap + kGapBytes;
}

[[clang::no_sanitize("address", "undefined")]] void give_back(void* memory) {
  auto* block = static_cast<std::byte*>(memory);
  if (!stretch.memory || block < stretch.memory || block >= stretch.memory + kStretchBytes) {
    std::free(memory);
    return;
  }
  size_t& size = *reinterpret_cast<size_t*>(block - kGapBytes);
  if (size == 0) fail("a block is freed twice");
  __asan_poison_memory_region(block, size);
  size = 0;
  if (block >= stretch.memory + stretch.start) --stretch.live_blocks;
}

}  // namespace

void begin_input() {
  if (!stretch.memory) {
    stretch.memory = static_cast<std::byte*>(std::malloc(kStretchBytes));
    __asan_poison_memory_region(stretch.memory, kStretchBytes);
  }
  is_in_input = true;
}

void end_input() {
  is_in_input = false;
  if (stretch.live_blocks > 0) {
    if (++stretch.inputs_with_leftovers > kMostInputsWithLeftovers) fail("inputs leak memory");
    stretch.start = stretch.end;
    stretch.live_blocks = 0;
  }
  stretch.end = stretch.start;
}

}  // namespace sennet::fuzz

// Arrays and over-aligned blocks stay with ASan.
void* operator new(size_t size) { return sennet::fuzz::take(size); }
void* operator new(size_t size, const std::nothrow_t&) noexcept { return sennet::fuzz::take(size); }
void operator delete(void* memory) noexcept { sennet::fuzz::give_back(memory); }
void operator delete(void* memory, size_t) noexcept { sennet::fuzz::give_back(memory); }
