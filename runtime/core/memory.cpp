#include "core/memory.h"

#include <algorithm>
#include <cstring>

#include "core/message.h"
#include "platform/assert.h"
#include "platform/heap.h"

// Sizes arrive as 64 bits, even where size_t has 32. Heap::has_room is the one gate that they pass before they are
// narrowed.
namespace sennet::runtime {
namespace {

/// A pool's new chunk is as large as all that it has handed out, within these bounds in bytes. So a small model takes
/// little, a large one takes few chunks, and the unused end of the last stays small.
constexpr size_t kSmallestChunk = 2 << 10;
constexpr size_t kLargestChunk = 64 << 10;

}  // namespace

Allocator or_default(const Allocator& allocator) {
  if (allocator.allocate) return allocator;
  return {.allocate = [](void*, size_t size, size_t) { return platform::heap_allocate(size); },
          .free = [](void*, void* memory, size_t size) { platform::heap_free(memory, size); }};
}

void* allocate(const Allocator& allocator, size_t size, size_t alignment) {
  return or_default(allocator).allocate(allocator.user, size, alignment);
}

void release(const Allocator& allocator, void* memory, size_t size) {
  const auto free = or_default(allocator).free;
  if (free && memory) free(allocator.user, memory, size);
}

bool Heap::has_room(uint64_t size) {
  // Two halves of the address space cannot overflow when they are added.
  const bool fits = size <= limit_ - held_ && size <= SIZE_MAX / 2 && held_ <= SIZE_MAX / 2;
  if (!fits) refused_size_ = size;
  return fits;
}

bool Heap::count(uint64_t size) {
  if (!has_room(size)) return false;
  held_ += static_cast<size_t>(size);
  return true;
}

std::byte* Heap::take(uint64_t size) {
  if (!has_room(size)) return nullptr;
  void* memory = allocate(allocator_, static_cast<size_t>(size), kAlignment);
  if (!memory) {
    refused_size_ = size;
    return nullptr;
  }
  held_ += static_cast<size_t>(size);
  return static_cast<std::byte*>(memory);
}

void Heap::give_back(void* memory, size_t size) {
  SENNET_ASSERT(size <= held_);
  held_ -= size;
  release(allocator_, memory, size);
}

Status Heap::failure() const {
  if (!platform::has_heap() && allocator_.allocate == or_default({}).allocate) {
    return {ErrorCode::out_of_memory, "this build has no heap, so it needs an Allocator"};
  }
  // If the limit had room, it was the allocator that refused.
  if (refused_size_ <= limit_ - held_) {
    return error(ErrorCode::out_of_memory, "out of memory: could not allocate {} bytes", refused_size_);
  }
  return error(ErrorCode::limit_exceeded, "{} more bytes are needed, which is past the max_memory limit of {}",
               refused_size_, limit_);
}

bool Buffer::reserve(Heap& heap, uint64_t size, size_t kept) {
  if (size <= capacity_ && data_) return true;
  size = round_up<uint64_t>(std::max<uint64_t>(size, 1), kAlignment);
  std::byte* grown = heap.take(size);
  if (!grown) return false;
  kept = std::min(kept, capacity_);
  if (data_) std::memcpy(grown, data_, kept);
  std::memset(grown + kept, 0, static_cast<size_t>(size) - kept);
  discard(heap);
  data_ = grown;
  capacity_ = static_cast<size_t>(size);
  return true;
}

void Buffer::discard(Heap& heap) {
  heap.give_back(data_, capacity_);
  *this = {};
}

Pool::Chunk* Pool::new_chunk(uint64_t size) {
  std::byte* memory = heap_.take(sizeof(Chunk) + size);
  return memory ? new (memory) Chunk{nullptr, static_cast<size_t>(size)} : nullptr;
}

void* Pool::take(uint64_t size) {
  size = round_up<uint64_t>(size, kPieceAlignment);
  // Move on to a chunk with room, through those kept from before the last reset.
  while (!current_ || size > current_->size - offset_) {
    Chunk*& next = current_ ? current_->next : first_;
    if (!next) next = new_chunk(std::max<uint64_t>(size, std::clamp<size_t>(used_, kSmallestChunk, kLargestChunk)));
    if (!next) return nullptr;
    current_ = next;
    offset_ = 0;
  }
  void* piece = reinterpret_cast<std::byte*>(current_ + 1) + offset_;
  offset_ += static_cast<size_t>(size);
  used_ += static_cast<size_t>(size);
  return piece;
}

void Pool::reset() {
  current_ = nullptr;
  used_ = 0;
}

bool Pool::reserve(size_t size) {
  reset();
  if (first_ && first_->size >= size) return true;
  free_chunks();
  first_ = new_chunk(size);
  return first_ != nullptr;
}

bool Pool::contains(const void* byte) const {
  for (const Chunk* chunk = first_; chunk; chunk = chunk->next) {
    if (overlap(chunk + 1, chunk->size, byte, 1)) return true;
  }
  return false;
}

void Pool::free_chunks() {
  while (first_) {
    Chunk* chunk = first_;
    first_ = chunk->next;
    heap_.give_back(chunk, sizeof(Chunk) + chunk->size);
  }
}

}  // namespace sennet::runtime
