#pragma once

#include "onnx/decode_tensor.h"

namespace sennet::importer {

template <class Entry>
using ProtoList = google::protobuf::RepeatedPtrField<Entry>;

/// Copies parsed graphs and functions into the plain structs of onnx_model.h. It recurses into subgraphs, whose depth
/// must have been checked.
class GraphReader {
 public:
  GraphReader(const WeightFiles& files, Session& session) : files_(files), session_(session) {}

  /// Adds to the initializers that `graph` has already.
  void read_graph(const proto::Graph& message, OnnxGraph& graph);
  OnnxFunction read_function(const proto::Function& message);

 private:
  void read_nodes(const ProtoList<proto::Node>& messages, OnnxGraph& graph);
  /// An error names `owner`.
  std::vector<OnnxAttribute> read_attributes(const ProtoList<proto::Attribute>& messages, const std::string& owner);
  OnnxAttribute read_attribute(const proto::Attribute& message);

  const WeightFiles& files_;
  Session& session_;
};

/// The highest version of ONNX's own operators that the list names, or 0.
int64_t default_opset(const ProtoList<proto::Opset>& imports);

}  // namespace sennet::importer
