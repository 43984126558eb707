#include "builder/part.h"

#include "legalize/legalize.h"
#include "platform/float_mode.h"

namespace sennet::importer {
namespace {

ImportOptions options_for_reading(const BuilderOptions& builder, uint64_t most_memory) {
  ImportOptions options = {
      .allocator = builder.allocator, .limits = builder.limits, .follow_links = builder.follow_links};
  options.limits.max_memory = most_memory;
  return options;
}

}  // namespace

FilePart::FilePart(const BuilderOptions& options, uint64_t most_memory)
    : host_files_(options.external_data), options_(options_for_reading(options, most_memory)), session_(options_) {
  if (!host_files_.read) return;
  // The host's bytes last only for the call, and the import comes later.
  const auto read_and_copy = [](void* user, const char* location, std::span<const std::byte>* contents) {
    FilePart& part = *static_cast<FilePart*>(user);
    if (part.host_files_.read(part.host_files_.user, location, contents)) {
      *contents = part.copy_of(*contents);
    } else {
      part.session_.report(error(ErrorCode::io, "its weight file '{}' was not supplied", location));
    }
    return !part.session_.stopped();
  };
  options_.external_data = {read_and_copy, this};
}

Status FilePart::read(const char* path) {
  const std::span<const std::byte> contents = session_.map_source(path);
  return session_.failed() ? session_.failure() : read_contents(contents, session_.source_folder().c_str());
}

Status FilePart::read(std::span<const std::byte> contents, std::string title) {
  session_.source = std::move(title);
  const std::span<const std::byte> copy = copy_of(contents);
  return session_.failed() ? session_.failure() : read_contents(copy, nullptr);
}

std::span<const std::byte> FilePart::copy_of(std::span<const std::byte> bytes) {
  const std::shared_ptr<std::byte> copy = session_.allocate(bytes.size());
  if (!copy) return {};
  std::copy(bytes.begin(), bytes.end(), copy.get());
  copies_.push_back(copy);
  return {copy.get(), bytes.size()};
}

Status FilePart::read_contents(std::span<const std::byte> contents, const char* folder) {
  if (Status status = check_can_bake(); !status) return status;
  // As in an import, tensors must not depend on how the host rounds.
  const platform::ScopedFloatMode float_mode;
  if (is_nn_file(contents)) {
    nn_ = read_nn(contents, session_);
    if (nn_) model_ = nodes_of_nn(*nn_, session_, memories_);
  } else if (std::optional<OnnxModel> onnx = read_onnx(contents, folder, session_)) {
    model_ = *std::move(onnx);
    warn_of_newer_opset(model_, session_);
  }
  if (session_.failed()) return session_.failure();

  for (const OnnxValue& input : model_.graph.inputs) names_.insert(input.name);
  for (const OnnxTensor& tensor : model_.graph.initializers) names_.insert(tensor.name);
  for (const OnnxNode& node : model_.graph.nodes) names_.insert(node.outputs.begin(), node.outputs.end());
  names_.erase("");
  return {};
}

}  // namespace sennet::importer
