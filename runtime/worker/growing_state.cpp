#include "worker/growing_state.h"

namespace sennet::runtime {
namespace {

/// Some pages of dialogue. For a model of 135 million weights it takes 94 MB.
constexpr int64_t kDefaultCapacity = 2048;
/// Stands for the size of a cache whose count overflows. kMaxStates of them still add up.
constexpr uint64_t kTooManyCacheBytes = uint64_t{1} << 50;

/// Saves outlive releases, so this layout is fixed. Each cache's entries follow, without gaps.
struct SavedGrowth {
  uint64_t fingerprint = 0;
  int64_t length = 0;
};

}  // namespace

Status GrowingState::initialize(Pool& tables, int64_t asked_capacity) {
  const Asset& asset = plan_.asset;
  capacity_ = asked_capacity != 0 ? asked_capacity : std::min<int64_t>(kDefaultCapacity, record_->most_length);
  if (!in_range<int64_t>(capacity_, 1, record_->most_length)) {
    return error(ErrorCode::invalid_argument, "found a state_capacity of {}, but the model takes from 1 to {} tokens",
                 capacity_, record_->most_length);
  }
  Cache* table = tables.array<Cache>(asset.inputs().size());
  if (!table) return plan_.heap.failure();

  uint64_t total = 0;
  for (int input = 0; input < std::ssize(asset.inputs()); ++input) {
    if (!asset.is_cache(input)) continue;
    Operand& operand = plan_.frame.operands[asset.inputs()[input].value];
    Shape& shape = operand.shape;
    shape = asset.shape(asset.inputs()[input].shape);
    const auto axis = static_cast<int>(std::find(shape.begin(), shape.end(), kDynamic) - shape.begin());
    shape[axis] = capacity_;
    const int64_t count = shape.count();
    const bool is_possible = in_range<int64_t>(count, 0, kTooManyCacheBytes / sizeof(int64_t));
    if (!is_possible) return {ErrorCode::out_of_memory, "out of memory: the state_capacity is too large"};
    total += round_up(static_cast<uint64_t>(count * element_size(operand.type)), uint64_t{kAlignment});
    table[caches_.size()] = {.input = input,
                             .axis = axis,
                             .lines = static_cast<size_t>(product(shape, 0, axis)),
                             .entry_bytes = byte_size(operand.type, product(shape, axis + 1))};
    caches_ = {table, caches_.size() + 1};
  }
  if (!memory_.reserve(plan_.heap, total)) return plan_.heap.failure();

  std::byte* next = memory_.data();
  for (Cache& cache : caches_) {
    const ValueId value = asset.inputs()[cache.input].value;
    plan_.frame.pointers[value] = cache.start = next;
    next += round_up(plan_.bytes_of(value), kAlignment);
  }
  return {};
}

int64_t GrowingState::length() const {
  if (!record_) return 0;
  // The model computes it, and a damaged one may give any number.
  return std::clamp<int64_t>(*static_cast<const int64_t*>(carried_.view(record_->length_state).data), 0, capacity_);
}

void GrowingState::set_length(int64_t length) {
  *static_cast<int64_t*>(const_cast<void*>(carried_.view(record_->length_state).data)) = length;
}

Status GrowingState::settle() {
  if (!is_being_set_) return {};
  for (const Cache& cache : caches_) {
    if (cache.given == length()) continue;
    return error(ErrorCode::invalid_input, "state '{}' holds {} tokens, but another was set to {}: set them all",
                 plan_.asset.text(plan_.asset.inputs()[cache.input].name), cache.given, length());
  }
  is_being_set_ = false;
  return {};
}

Status GrowingState::check_room(int64_t added) {
  if (added <= capacity_ - length()) return settle();
  return error(ErrorCode::limit_exceeded,
               "the state holds {} tokens, and {} more are past its capacity of {}: truncate or reset it{}", length(),
               added, capacity_, capacity_ < record_->most_length ? ", or raise state_capacity" : "");
}

const std::byte* GrowingState::fill(const Cache& cache, const std::byte* from, int64_t length) const {
  const size_t bytes = static_cast<size_t>(length) * cache.entry_bytes;
  for (size_t line = 0; line < cache.lines && bytes > 0; ++line, from += bytes) {
    std::memcpy(cache.start + line * static_cast<size_t>(capacity_) * cache.entry_bytes, from, bytes);
  }
  return from;
}

Status GrowingState::set(int input, const TensorView& tensor) {
  const auto own = std::find_if(caches_.begin(), caches_.end(), [&](const Cache& one) { return one.input == input; });
  int64_t count = 0;
  if (own == caches_.end()) {
    std::memcpy(&count, tensor.data, sizeof count);
    return truncate(count);
  }
  count = tensor.shape[own->axis];
  if (count > capacity_) {
    return error(ErrorCode::limit_exceeded, "found a state of {} tokens, past the capacity of {}", count, capacity_);
  }
  if (!std::exchange(is_being_set_, true)) {
    for (Cache& cache : caches_) cache.given = length();
  }
  fill(*own, static_cast<const std::byte*>(tensor.data), count);
  own->given = count;
  set_length(count);
  return {};
}

Status GrowingState::truncate(int64_t kept) {
  if (!record_) return {ErrorCode::invalid_argument, "the model has no state that grows"};
  if (!in_range<int64_t>(kept, 0, length())) {
    return error(ErrorCode::invalid_argument, "cannot cut the state to {} tokens: it holds {}", kept, length());
  }
  if (kept < length() && carried_.count() > 1) {
    return {ErrorCode::unsupported, "the model also has state that cannot be cut back: save and restore it instead"};
  }
  if (Status status = settle(); !status) return status;
  set_length(kept);
  return {};
}

/// Of the caches' names and sizes, so that a save suits any capacity and outlives a new import of the same model.
uint64_t GrowingState::fingerprint() const {
  uint64_t hash = 0;
  for (const Cache& cache : caches_) {
    const std::string_view name = plan_.asset.text(plan_.asset.inputs()[cache.input].name);
    hash = ((hash * 31 + hash_bytes(std::as_bytes(std::span(name)))) * 31 + cache.lines) * 31 + cache.entry_bytes;
  }
  return hash;
}

size_t GrowingState::saved_size_at(int64_t length) const {
  size_t size = record_ ? sizeof(SavedGrowth) : 0;
  for (const Cache& cache : caches_) size += cache.lines * static_cast<size_t>(length) * cache.entry_bytes;
  return size;
}

void GrowingState::save(std::byte* to) const {
  if (!record_) return;
  const SavedGrowth header = {.fingerprint = fingerprint(), .length = length()};
  std::memcpy(to, &header, sizeof header);
  to += sizeof header;
  for (const Cache& cache : caches_) {
    const size_t bytes = static_cast<size_t>(header.length) * cache.entry_bytes;
    for (size_t line = 0; line < cache.lines && bytes > 0; ++line, to += bytes) {
      std::memcpy(to, cache.start + line * static_cast<size_t>(capacity_) * cache.entry_bytes, bytes);
    }
  }
}

Result<size_t> GrowingState::check_saved(std::span<const std::byte> saved) const {
  if (!record_) return size_t{0};
  SavedGrowth header = {.length = -1};
  if (saved.size() >= sizeof header) std::memcpy(&header, saved.data(), sizeof header);
  if (header.fingerprint != fingerprint() || header.length < 0) return foreign_save();
  if (header.length > capacity_) {
    return error(ErrorCode::limit_exceeded, "found a state of {} tokens, past the capacity of {}", header.length,
                 capacity_);
  }
  const size_t size = saved_size_at(header.length);
  if (size > saved.size()) return foreign_save();
  return size;
}

void GrowingState::restore(const std::byte* from) {
  if (!record_) return;
  SavedGrowth header;
  std::memcpy(&header, from, sizeof header);
  from += sizeof header;
  for (const Cache& cache : caches_) from = fill(cache, from, header.length);
  set_length(header.length);
  forget_given();
}

}  // namespace sennet::runtime
