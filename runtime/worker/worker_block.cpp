#include "core/memory.h"
#include "core/message.h"
#include "sennet/worker.h"

// A Worker inside one block of the caller's, for hosts that budget their memory ahead. A reserved worker makes the same
// requests every time and none afterwards, so the block's size is found by making one and adding up what it takes.
namespace sennet {

using namespace runtime;

namespace {

/// In bytes: for aligning the block, and for the BlockAllocator at its start.
constexpr size_t kBlockOverhead = 2 * kAlignment;

size_t padded(size_t bytes) { return round_up(bytes, kAlignment); }

/// Hands out a block from front to back, and takes back only the last piece. It lives at the block's start.
struct BlockAllocator {
  std::byte* start = nullptr;
  size_t size = 0;
  size_t used = 0;

  static void* take(void* user, size_t bytes, size_t /*alignment*/) {
    auto& self = *static_cast<BlockAllocator*>(user);
    if (padded(bytes) > self.size - self.used) return nullptr;
    std::byte* piece = self.start + self.used;
    self.used += padded(bytes);
    return piece;
  }

  static void give_back(void* user, void* memory, size_t bytes) {
    auto& self = *static_cast<BlockAllocator*>(user);
    const bool is_last = static_cast<std::byte*>(memory) + padded(bytes) == self.start + self.used;
    if (is_last) self.used -= padded(bytes);
  }
};
static_assert(sizeof(BlockAllocator) <= kAlignment);

/// Adds up what a block would have to hold if it took nothing back, and passes each request on.
struct MeteringAllocator {
  Allocator inner;
  size_t total = kBlockOverhead;

  static void* take(void* user, size_t bytes, size_t alignment) {
    auto& self = *static_cast<MeteringAllocator*>(user);
    self.total += padded(bytes);
    return allocate(self.inner, bytes, alignment);
  }

  static void give_back(void* user, void* memory, size_t bytes) {
    release(static_cast<MeteringAllocator*>(user)->inner, memory, bytes);
  }
};

Result<Worker> create_reserved(const Model& model, std::span<const Shape> largest, WorkerOptions options,
                               const Allocator& allocator) {
  options.allocator = allocator;
  Result<Worker> worker = Worker::create(model, options);
  if (!worker) return worker;
  if (const Status status = worker->reserve(largest); !status) return status;
  return worker;
}

}  // namespace

Result<size_t> Worker::block_size(const Model& model, std::span<const Shape> largest, const WorkerOptions& options) {
  MeteringAllocator meter = {.inner = options.allocator};
  const Allocator hooks = {.allocate = MeteringAllocator::take, .free = MeteringAllocator::give_back, .user = &meter};
  const Result<Worker> worker = create_reserved(model, largest, options, hooks);
  if (!worker) return worker.status();
  return meter.total;
}

Result<Worker> Worker::create_in(std::span<std::byte> block, const Model& model, std::span<const Shape> largest,
                                 const WorkerOptions& options) {
  if (block.size() < kBlockOverhead) {
    return error(ErrorCode::out_of_memory, "out of memory: a block of {} bytes is too small", block.size());
  }
  const size_t bytes_to_alignment = (0 - reinterpret_cast<uintptr_t>(block.data())) % kAlignment;
  block = block.subspan(bytes_to_alignment);
  auto* allocator = new (block.data()) BlockAllocator{.start = block.data(), .size = block.size(), .used = kAlignment};
  const Allocator hooks = {.allocate = BlockAllocator::take, .free = BlockAllocator::give_back, .user = allocator};
  return create_reserved(model, largest, options, hooks);
}

}  // namespace sennet
