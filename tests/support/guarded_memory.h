#pragma once

#include <cstddef>
#include <span>

namespace sennet::test {

/// Which end of a buffer touches a page that cannot be read or written.
enum class Guard { after, before };

/// Memory between guard pages, so that a stray access crashes the test.
class GuardedMemory {
 public:
  /// `gap` bytes lie between the buffer and its guard, to misalign it.
  explicit GuardedMemory(size_t size, Guard guard = Guard::after, size_t gap = 0);
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;
  ~GuardedMemory();

  std::byte* data() const { return buffer_.data(); }
  std::span<std::byte> bytes() const { return buffer_; }
  /// Copies to the start of the buffer.
  void fill(std::span<const std::byte> contents);
  /// After this, a write crashes too.
  void make_read_only();
  /// Whether nothing wrote to the rest of the buffer's pages.
  bool margins_untouched() const;

 private:
  std::span<std::byte> pages_;  // Without the guards.
  std::span<std::byte> buffer_;
};

}  // namespace sennet::test
