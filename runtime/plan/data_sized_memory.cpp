#include "plan/data_sized_memory.h"

#include <algorithm>
#include <utility>

#include "core/message.h"

namespace sennet::runtime {

DataSizedMemory::~DataSizedMemory() {
  Allowance unlimited;
  free_retired(UINT32_MAX, unlimited);
  arena_.discard(source_);
}

bool DataSizedMemory::initialize() { return !is_bounded() || arena_.take(source_, bound_); }

void DataSizedMemory::rewind() {
  for (Retired* old = retired_; old; old = old->next) old->needed_until = 0;
  refused_bytes_ = 0;
  if (!is_bounded()) return;
  arena_bytes_ = 0;
  piece_bytes_ = 0;
}

bool DataSizedMemory::admits(uint64_t arena_bytes, uint64_t piece_bytes) {
  const uint64_t needed = std::max(arena_bytes_, arena_bytes) + piece_bytes_ + piece_bytes;
  if (needed > (is_bounded() ? bound_ : UINT64_MAX)) {
    refused_bytes_ = needed;
    return false;
  }
  arena_bytes_ = std::max(arena_bytes_, arena_bytes);
  piece_bytes_ += piece_bytes;
  most_needed_ = static_cast<size_t>(std::clamp<uint64_t>(needed, most_needed_, SIZE_MAX));
  return true;
}

void* DataSizedMemory::take_piece(void* user, size_t bytes, size_t /*alignment*/) {
  auto& self = *static_cast<DataSizedMemory*>(user);
  std::byte* piece = self.is_bounded() ? nullptr : self.source_.take(bytes);
  if (!self.is_bounded() && !piece) {
    self.refused_bytes_ = bytes;
    return nullptr;
  }
  if (!self.admits(0, round_up<uint64_t>(bytes, kAlignment))) return nullptr;
  if (!self.is_bounded()) return piece;
  const size_t aligned_end = self.arena_.capacity() / kAlignment * kAlignment;
  return self.arena_.data() + (aligned_end - static_cast<size_t>(self.piece_bytes_));
}

void DataSizedMemory::give_back_piece(void* user, void* memory, size_t bytes) {
  auto& self = *static_cast<DataSizedMemory*>(user);
  if (!self.is_bounded()) self.source_.give_back(memory, bytes);
}

bool DataSizedMemory::retire_if_outgrown(uint64_t bytes, uint32_t needed_until) {
  if (is_bounded() || !arena_.data() || bytes <= arena_.capacity()) return true;
  std::byte* record = source_.take(sizeof(Retired));
  if (!record) return false;
  retired_ = new (record) Retired{.next = retired_, .arena = std::exchange(arena_, {}), .needed_until = needed_until};
  return true;
}

bool DataSizedMemory::free_retired(uint32_t layer, Allowance& allowance) {
  for (Retired** link = &retired_; *link;) {
    if ((*link)->needed_until > layer) {
      link = &(*link)->next;
      continue;
    }
    if (!(*link)->arena.go_on_discarding(source_, allowance)) return false;
    source_.give_back(std::exchange(*link, (*link)->next), sizeof(Retired));
  }
  return true;
}

bool DataSizedMemory::fit_arena(uint64_t bytes) {
  if (!arena_.data()) {
    // Half as much again spares most later runs from growing it. What is never used is never touched.
    const uint64_t roomy = bytes + bytes / 2;
    if (!arena_.take(source_, source_.has_room(roomy) ? roomy : bytes)) return false;
  }
  return admits(bytes, 0);
}

Status DataSizedMemory::explain(const Status& status) const {
  if (status || refused_bytes_ == 0) return status;
  if (!is_bounded()) return source_.failure();
  return error(ErrorCode::limit_exceeded,
               "sizes that depend on data need {} bytes or more, which is past the data_sized_memory limit of {}",
               refused_bytes_, bound_);
}

bool DataSizedMemory::contains(const void* byte) const {
  for (const Retired* old = retired_; old; old = old->next) {
    if (old->arena.contains(byte)) return true;
  }
  return arena_.contains(byte);
}

}  // namespace sennet::runtime
