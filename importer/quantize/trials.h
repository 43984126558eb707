#pragma once

#include <functional>

#include "graph/interface.h"
#include "sennet/worker.h"

// The quantizer learns by importing the model again with a change, and running that on the samples. Each such trial has
// a session of its own, within what the import has left of its memory.
namespace sennet::importer {

/// What is done to a graph between its folds and the passes that follow them.
using GraphChange = std::function<void(Graph&, Interface&)>;
/// Takes the model that is being imported from its front end to an asset. Given a session with the same options, but
/// for `weights`, `prefer_size` and further custom layers, the change always meets the same graph.
using Importer = std::function<Model(Session&, const GraphChange&)>;

/// Errors go to the import's own session. After one, every call does nothing.
class Trials {
 public:
  Trials(Session& owner, const Importer& importer);

  /// The import's own, without its observer and its files.
  const ImportOptions& options() const { return options_; }
  /// Empty after an error.
  Model import(ImportOptions options, const GraphChange& change) const;

  /// Gets the worker after each run, and the index of the sample.
  using Visit = std::function<void(const Worker&, size_t)>;
  /// Runs the samples that `chosen` lists on one worker, which carries the state from each to the next. The import's
  /// progress rises to `progress` meanwhile.
  void run(const Model& model, std::span<const CustomLayer> custom_layers, std::span<const size_t> chosen,
           float progress, const Visit& visit);

  Session& session;
  /// The index of each sample.
  std::vector<size_t> all_samples;

 private:
  uint64_t memory_left() const { return session.heap.limit() - session.heap.held(); }

  const Importer& importer_;
  ImportOptions options_;
  float progress_ = 0;
};

}  // namespace sennet::importer
