#pragma once

#include <map>

#include "onnx/wire.h"
#include "session/session.h"

// A tensor may name another file that holds its elements. That name comes from the model, so it must not be able to
// bring any other file of the user's into the asset.
namespace sennet::importer {

/// Opens each weight file once: through the host's callback if there is one, and otherwise in the model's folder.
class WeightFileCache {
 public:
  /// `folder` is null for a model that came from memory.
  WeightFileCache(const char* folder, Session& session) : folder_(folder), session_(session) {}

  /// The whole file, which lasts as long as the session. An error speaks of a tensor as "it".
  Result<Bytes> get(const std::string& location);

 private:
  Result<Bytes> ask_host(const std::string& location) const;
  Result<Bytes> map_from_folder(const std::string& location);

  const char* folder_;
  Session& session_;
  std::map<std::string, Bytes> opened_;
};

}  // namespace sennet::importer
