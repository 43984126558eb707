#include "worker/carried_state.h"

// Carried state as bytes for a saved game: a SavedHeader, then for each tensor its sizes as int64 and its elements.
// Saves outlive releases, so this layout is fixed. A save may be damaged or foreign, and is checked whole before any of
// it is taken over.
namespace sennet::runtime {
namespace {

struct SavedHeader {
  uint64_t fingerprint = 0;
  uint64_t seed = 0;
  uint64_t completed_runs = 0;
};

/// "Sennet" in ASCII, and the version of this layout.
constexpr uint64_t kFingerprintSeed = 0x53656e6e65740001;

size_t bytes_of_sizes(const Shape& shape) { return shape.rank() * sizeof(int64_t); }

/// Returns where the next bytes go.
std::byte* append(std::byte* to, const void* from, size_t bytes) {
  return std::copy_n(static_cast<const std::byte*>(from), bytes, to);
}

/// Moves bytes from the front of `rest` to `to`, or drops them if that is null. False if there are too few.
bool take(std::span<const std::byte>& rest, void* to, size_t bytes) {
  if (bytes > rest.size()) return false;
  if (to) std::copy_n(rest.data(), bytes, static_cast<std::byte*>(to));
  rest = rest.subspan(bytes);
  return true;
}

/// Replaces the sizes of `shape`, and keeps its rank.
bool take_sizes(std::span<const std::byte>& rest, Shape& shape) { return take(rest, &shape[0], bytes_of_sizes(shape)); }

}  // namespace

Status foreign_save() {
  return {ErrorCode::invalid_argument, "the saved state is truncated, or is that of another model"};
}

/// Of the states' names and types, so that a save outlives a new import of the same model.
uint64_t CarriedState::fingerprint() const {
  uint64_t hash = kFingerprintSeed;
  for (size_t i = 0; i < count(); ++i) {
    const std::string_view name = plan_.asset.text(port(i).name);
    const auto type = static_cast<uint64_t>(plan_.asset.type(port(i).value));
    hash = hash * 31 + hash_bytes(std::as_bytes(std::span(name))) + type;
  }
  return hash;
}

size_t CarriedState::saved_size() const {
  size_t size = sizeof(SavedHeader);
  for (size_t i = 0; i < count(); ++i) size += bytes_of_sizes(tensors_[i].shape) + bytes_of(i, tensors_[i].shape);
  return size;
}

void CarriedState::save(const RunState& run, std::byte* to) const {
  const SavedHeader header = {.fingerprint = fingerprint(), .seed = run.seed, .completed_runs = run.completed_runs};
  to = append(to, &header, sizeof header);
  for (size_t i = 0; i < count(); ++i) {
    const Tensor& tensor = tensors_[i];
    std::byte* elements = append(to, tensor.shape.begin(), bytes_of_sizes(tensor.shape));
    to = append(elements, tensor.buffer.data(), bytes_of(i, tensor.shape));
    // A save does not say which rows have left the batch, so it holds them as they would come back.
    start_rows(i, elements, tensor.live_rows, kMaxSize);
  }
}

Status CarriedState::make_room_for_saved(std::span<const std::byte> tensors) {
  for (size_t i = 0; i < count(); ++i) {
    Shape shape = tensors_[i].shape;
    if (!take_sizes(tensors, shape) || !fits_port(plan_.asset, port(i), shape)) return foreign_save();
    if (!take(tensors, nullptr, bytes_of(i, shape))) return foreign_save();
    if (!reserve(i, shape)) return plan_.heap.failure();
  }
  return {};
}

Status CarriedState::restore(std::span<const std::byte> saved, RunState& run, bool& reshaped) {
  SavedHeader header;
  if (!take(saved, &header, sizeof header) || header.fingerprint != fingerprint()) return foreign_save();
  if (Status status = make_room_for_saved(saved); !status) return status;

  for (size_t i = 0; i < count(); ++i) {
    Tensor& tensor = tensors_[i];
    const Shape before = tensor.shape;
    take_sizes(saved, tensor.shape);
    take(saved, tensor.buffer.data(), bytes_of(i, tensor.shape));
    if (tensor.shape != before) reshaped = true;
  }
  keep_all_rows();
  run.seed = header.seed;
  run.completed_runs = header.completed_runs;
  return {};
}

}  // namespace sennet::runtime
