#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include "sennet/allocator.h"
#include "sennet/status.h"

// All of the runtime's memory comes from the host's Allocator, through a Heap that holds it to a limit. Buffers and
// Pools keep what they once took, so that doing the same again allocates nothing. Running out is a null or a false,
// never a crash. None of these classes may be shared between threads.
namespace sennet::runtime {

/// In bytes, of every tensor that Sennet places: one cache line.
inline constexpr size_t kAlignment = 64;

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> step) {
  return (value + step - 1) / step * step;
}

/// Uses the platform's heap where `allocator` is empty.
void* allocate(const Allocator& allocator, size_t size, size_t alignment);
void release(const Allocator& allocator, void* memory, size_t size);
/// `allocator` itself, or the functions that stand in for an empty one.
Allocator or_default(const Allocator& allocator);

/// Whether two pieces of memory have a byte in common.
inline bool overlap(const void* first, size_t first_size, const void* second, size_t second_size) {
  const auto distance = reinterpret_cast<uintptr_t>(second) - reinterpret_cast<uintptr_t>(first);
  // The difference wraps, so one of the two directions is the true distance and the other is huge.
  return first_size > 0 && second_size > 0 && (distance < first_size || 0 - distance < second_size);
}

/// An allocator with a limit, which remembers why it last failed.
class Heap {
 public:
  Heap(const Allocator& allocator, uint64_t limit) : allocator_(or_default(allocator)), limit_(limit) {}

  /// Uninitialized and aligned to kAlignment, or null.
  std::byte* take(uint64_t size);
  /// `size` is what was asked of take().
  void give_back(void* memory, size_t size);
  /// Whether the limit leaves that much.
  bool has_room(uint64_t size);
  /// Counts memory against the limit that is held elsewhere. False if there is no room.
  bool count(uint64_t size);
  /// Explains the last refusal.
  Status failure() const;
  size_t held() const { return held_; }
  uint64_t limit() const { return limit_; }
  const Allocator& allocator() const { return allocator_; }

 private:
  Allocator allocator_;
  uint64_t limit_;
  size_t held_ = 0;
  uint64_t refused_size_ = 0;
};

/// Memory that only ever grows. Its owner calls discard().
class Buffer {
 public:
  /// False if there is no memory, in which case it is unchanged. Growing keeps the first `kept` bytes, and clears the
  /// rest, so that nothing can read what the host once had there.
  bool reserve(Heap& heap, uint64_t size, size_t kept = 0);
  void discard(Heap& heap);

  std::byte* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  bool contains(const void* byte) const { return overlap(data_, capacity_, byte, 1); }

 private:
  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
};

/// Hands out pieces that all end together. It keeps its chunks, so the same requests allocate nothing the next time.
class Pool {
 public:
  explicit Pool(Heap& heap) : heap_(heap) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { free_chunks(); }

  /// In bytes. Enough for any type that a piece holds.
  static constexpr size_t kPieceAlignment = 16;

  /// Uninitialized, or null.
  void* take(uint64_t size);
  /// Ends all pieces.
  void reset();
  /// Resets, and makes room for `size` bytes in one chunk.
  bool reserve(size_t size);
  /// Bytes handed out since the last reset.
  size_t used() const { return used_; }
  bool contains(const void* byte) const;

  /// Value-initialized, or null.
  template <class T>
  T* array(uint64_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    T* items = static_cast<T*>(take(count * sizeof(T)));
    if (!items) return nullptr;
    for (uint64_t i = 0; i < count; ++i) new (items + i) T();
    return items;
  }

 private:
  /// Its `size` bytes follow it.
  struct alignas(kPieceAlignment) Chunk {
    Chunk* next;
    size_t size;
  };
  Chunk* new_chunk(uint64_t size);
  void free_chunks();

  Heap& heap_;
  Chunk* first_ = nullptr;
  /// The next piece starts at `offset_` in this chunk. Null before the first piece.
  Chunk* current_ = nullptr;
  size_t offset_ = 0;
  size_t used_ = 0;
};

}  // namespace sennet::runtime
