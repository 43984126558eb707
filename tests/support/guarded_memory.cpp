#include "support/guarded_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace sennet::test {
namespace {

/// Four of them are a NaN, which spreads to the result if it is read.
constexpr int kCanary = 0xff;

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

bool is_untouched(const std::byte* begin, const std::byte* end) {
  return begin == end || (*begin == std::byte{kCanary} && std::memcmp(begin, begin + 1, end - begin - 1) == 0);
}

}  // namespace

GuardedMemory::GuardedMemory(size_t size, Guard guard, size_t gap) {
  const size_t page = page_size();
  const size_t usable = (size + gap + page - 1) / page * page;
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<std::byte*>(mapping) + page, usable};
  mprotect(pages_.data(), usable, PROT_READ | PROT_WRITE);
  std::memset(pages_.data(), kCanary, usable);
  buffer_ = pages_.subspan(guard == Guard::after ? usable - gap - size : gap, size);
}

GuardedMemory::~GuardedMemory() { munmap(pages_.data() - page_size(), pages_.size() + 2 * page_size()); }

void GuardedMemory::fill(std::span<const std::byte> contents) { std::ranges::copy(contents, data()); }

void GuardedMemory::make_read_only() { mprotect(pages_.data(), pages_.size(), PROT_READ); }

bool GuardedMemory::margins_untouched() const {
  return is_untouched(pages_.data(), data()) && is_untouched(data() + buffer_.size(), pages_.data() + pages_.size());
}

}  // namespace sennet::test
