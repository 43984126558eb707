#pragma once

#include <unordered_map>
#include <unordered_set>

#include "barracuda/nn_model.h"
#include "onnx/onnx_model.h"
#include "sennet/builder.h"

namespace sennet::importer {

/// A file that a Builder has read, as a graph of named values whatever its format.
class FilePart {
 public:
  /// It may take `most_memory`. Call one of the two read functions next, and drop the part if that fails.
  FilePart(const BuilderOptions& options, uint64_t most_memory);

  Status read(const char* path);
  /// `title` stands in for a path in errors.
  Status read(std::span<const std::byte> contents, std::string title);

  /// An input of a .nn file, and the value that it gets in the next run.
  struct Memory {
    std::string input;
    std::string next;
  };

  const std::string& title() const { return session_.source; }
  const OnnxModel& model() const { return model_; }
  const std::vector<Memory>& memories() const { return memories_; }
  const std::vector<std::string>& warnings() const { return session_.warnings; }
  uint64_t held_memory() const { return session_.heap.held(); }
  /// Of all values of the main graph.
  const std::unordered_set<std::string_view>& names() const { return names_; }

 private:
  Status read_contents(std::span<const std::byte> contents, const char* folder);
  /// Lives as long as the part. Empty after an error.
  std::span<const std::byte> copy_of(std::span<const std::byte> bytes);

  ExternalData host_files_;
  ImportOptions options_;
  /// It owns the tensors, and so ends after all that is below.
  Session session_;
  std::vector<SharedBytes> copies_;
  /// What the nodes of a .nn file point to.
  std::optional<NnModel> nn_;
  OnnxModel model_;
  std::vector<Memory> memories_;
  std::unordered_set<std::string_view> names_;
};

/// A node for each layer, which adds that layer and so points into `nn`. Errors go to the session.
OnnxModel nodes_of_nn(const NnModel& nn, Session& session, std::vector<FilePart::Memory>& memories);

}  // namespace sennet::importer
