#include <cstring>

#include "asset/asset.h"
#include "core/memory.h"
#include "core/message.h"
#include "platform/file.h"

// How a Model gets its bytes, and saves them. Each way of opening one first gives the bytes to a Model and then
// validates them, so that its destructor releases those that are refused.
namespace sennet {

using runtime::Asset;
using runtime::error;

namespace {

/// `owner.free` releases the bytes, also if they are refused.
Result<Model> open_asset(std::span<const std::byte> bytes, const Allocator& owner, const LoadOptions& options) {
  Model model = ModelAccess::adopt(bytes, owner);
  Status status = runtime::validate_asset(bytes);
  if (status && options.check_hash) status = model.check_hash();
  if (!status) return status;
  return model;
}

/// In the form of Allocator::free.
void unmap_asset(void* /*user*/, void* start, size_t size) {
  platform::unmap_file({static_cast<const std::byte*>(start), size});
}

}  // namespace

Result<Model> Model::load(const char* path, const LoadOptions& options) {
  if (!path) return error(ErrorCode::invalid_argument, "the path is null");
  std::span<const std::byte> bytes;
  const char* reason = platform::map_file(path, &bytes);
  if (reason) return error(ErrorCode::io, "{}: cannot read it: {}", path, reason);

  Result<Model> model = open_asset(bytes, {.free = unmap_asset}, options);
  if (!model) return error(model.status().code(), "{}: {}", path, model.status().message());
  return model;
}

Result<Model> Model::borrow(std::span<const std::byte> asset, const LoadOptions& options) {
  return open_asset(asset, {}, options);
}

Result<Model> Model::copy(std::span<const std::byte> asset, const LoadOptions& options) {
  // Validation says what another kind of file is, with no need for a copy of it.
  if (!is_asset(asset)) return runtime::validate_asset(asset);

  runtime::Heap heap(options.allocator, UINT64_MAX);
  std::byte* memory = heap.take(asset.size());
  if (!memory) return heap.failure();
  std::memcpy(memory, asset.data(), asset.size());
  return open_asset({memory, asset.size()}, heap.allocator(), options);
}

bool Model::is_asset(std::span<const std::byte> start) {
  return start.size() >= sizeof runtime::kMagic &&
         std::memcmp(start.data(), runtime::kMagic, sizeof runtime::kMagic) == 0;
}

Status Model::save(const char* path) const {
  if (bytes_.empty() || !path) return error(ErrorCode::invalid_argument, "there is no model to save, or no path");
  const char* reason = platform::replace_file(path, bytes_);
  if (reason) return error(ErrorCode::io, "{}: cannot write it: {}", path, reason);
  return {};
}

Status Model::check_hash() const {
  if (!bytes_.empty()) {
    // A pack file may pad its entries, so the header says where the asset ends.
    const auto size = static_cast<size_t>(Asset(bytes_).header().size);
    if (runtime::content_hash(bytes_.first(size)) == content_hash()) return {};
  }
  return error(ErrorCode::invalid_model,
               "the asset is damaged: its content does not match its hash; copy or import it again");
}

uint64_t Model::content_hash() const { return bytes_.empty() ? 0 : Asset(bytes_).header().hash; }

}  // namespace sennet
