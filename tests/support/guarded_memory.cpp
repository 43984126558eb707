#include "support/guarded_memory.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstring>
#include <new>

namespace sennet::test {
namespace {

/// Four of them are a NaN, which spreads to the result if it is read.
constexpr int kCanary = 0xff;

#ifdef _WIN32
size_t page_size() { return 4096; }
void* map_forbidden(size_t size) { return VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS); }
void unmap(void* start, size_t) { VirtualFree(start, 0, MEM_RELEASE); }
void allow(std::span<std::byte> pages, bool writing) {
  DWORD before = 0;
  VirtualProtect(pages.data(), pages.size(), writing ? PAGE_READWRITE : PAGE_READONLY, &before);
}
#else
size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }
void* map_forbidden(size_t size) {
  void* start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return start == MAP_FAILED ? nullptr : start;
}
void unmap(void* start, size_t size) { munmap(start, size); }
void allow(std::span<std::byte> pages, bool writing) {
  mprotect(pages.data(), pages.size(), writing ? PROT_READ | PROT_WRITE : PROT_READ);
}
#endif

bool is_untouched(const std::byte* begin, const std::byte* end) {
  return begin == end || (*begin == std::byte{kCanary} && std::memcmp(begin, begin + 1, end - begin - 1) == 0);
}

}  // namespace

GuardedMemory::GuardedMemory(size_t size, Guard guard, size_t gap) {
  const size_t page = page_size();
  const size_t usable = (size + gap + page - 1) / page * page;
  void* mapping = map_forbidden(usable + 2 * page);
  if (!mapping) throw std::bad_alloc();
  pages_ = {static_cast<std::byte*>(mapping) + page, usable};
  allow(pages_, /*writing=*/true);
  std::memset(pages_.data(), kCanary, usable);
  buffer_ = pages_.subspan(guard == Guard::after ? usable - gap - size : gap, size);
}

GuardedMemory::~GuardedMemory() { unmap(pages_.data() - page_size(), pages_.size() + 2 * page_size()); }

void GuardedMemory::fill(std::span<const std::byte> contents) { std::ranges::copy(contents, data()); }

void GuardedMemory::make_read_only() { allow(pages_, /*writing=*/false); }

bool GuardedMemory::margins_untouched() const {
  return is_untouched(pages_.data(), data()) && is_untouched(data() + buffer_.size(), pages_.data() + pages_.size());
}

}  // namespace sennet::test
