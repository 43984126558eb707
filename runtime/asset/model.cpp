#include <cstring>

#include "asset/asset.h"
#include "core/memory.h"
#include "core/message.h"
#include "platform/file.h"

// How a Model gets its bytes, and saves them.
namespace sennet {

using runtime::Asset;
using runtime::error;

namespace {

Result<Model> checked(Model model, std::span<const std::byte> bytes, const LoadOptions& options) {
  Status status = runtime::validate_asset(bytes);
  if (status && options.check_hash) status = model.check_hash();
  if (!status) return status;
  return model;
}

}  // namespace

Result<Model> Model::load(const char* path, const LoadOptions& options) {
  if (!path) return error(ErrorCode::invalid_argument, "the path is null");
  std::span<const std::byte> bytes;
  if (const char* reason = platform::map_file(path, &bytes))
    return error(ErrorCode::io, "{}: cannot read it: {}", path, reason);
  const auto unmap = [](void*, void* start, size_t size) {
    platform::unmap_file({static_cast<const std::byte*>(start), size});
  };
  Result<Model> model = checked(ModelAccess::adopt(bytes, {.free = unmap}), bytes, options);
  if (!model) return error(model.status().code(), "{}: {}", path, model.status().message());
  return model;
}

Result<Model> Model::borrow(std::span<const std::byte> asset, const LoadOptions& options) {
  return checked(ModelAccess::adopt(asset, {}), asset, options);
}

Result<Model> Model::copy(std::span<const std::byte> asset, const LoadOptions& options) {
  if (!is_asset(asset)) return runtime::validate_asset(asset);
  runtime::Heap heap(options.allocator, UINT64_MAX);
  std::byte* memory = heap.take(asset.size());
  if (!memory) return heap.failure();
  std::memcpy(memory, asset.data(), asset.size());
  return checked(ModelAccess::adopt({memory, asset.size()}, heap.allocator()), {memory, asset.size()}, options);
}

bool Model::is_asset(std::span<const std::byte> start) {
  return start.size() >= sizeof runtime::kMagic &&
         std::memcmp(start.data(), runtime::kMagic, sizeof runtime::kMagic) == 0;
}

Status Model::save(const char* path) const {
  if (bytes_.empty() || !path) return error(ErrorCode::invalid_argument, "there is no model to save, or no path");
  const char* reason = platform::replace_file(path, bytes_);
  return reason ? error(ErrorCode::io, "{}: cannot write it: {}", path, reason) : Status();
}

Status Model::check_hash() const {
  // A pack file may pad its entries, so the header says where the asset ends.
  if (!bytes_.empty() &&
      runtime::content_hash(bytes_.first(static_cast<size_t>(Asset(bytes_).header().size))) == content_hash())
    return {};
  return error(ErrorCode::invalid_model,
               "the asset is damaged: its content does not match its hash; copy or import it again");
}

uint64_t Model::content_hash() const { return bytes_.empty() ? 0 : Asset(bytes_).header().hash; }

}  // namespace sennet
