#pragma once

#include <functional>
#include <optional>

#include "session/session.h"

// An ONNX file as plain data, so that no later stage sees protobuf's types. It holds what the file says and judges
// little: nodes are in the file's order, names are not resolved, and a tensor that cannot be read is no error yet.
namespace sennet::importer {

struct OnnxTensor {
  std::string name;
  DataType type = DataType::undefined;
  Shape shape;
  /// Null if there is a problem.
  SharedBytes data;
  /// Why it cannot be used, which matters only if a node reads it.
  std::string problem;
  ErrorCode problem_code = ErrorCode::invalid_model;
  /// The elements of a list of strings, which has a problem too, since only class labels can be strings.
  std::vector<std::string> strings;
};

struct OnnxType {
  enum Kind : uint8_t { unspecified, tensor, sequence, optional_tensor, optional_sequence };
  Kind kind = unspecified;
  // The rest describes the tensor, or those that a sequence or an optional holds.
  /// ONNX's number, which may be that of a type that Sennet lacks.
  int element = 0;
  bool has_shape = false;
  /// kDynamic for a free size.
  std::vector<int64_t> sizes;
  /// Of the first kMaxRank sizes, and empty where one has no name.
  std::vector<std::string> size_names;
};

struct OnnxValue {
  std::string name;
  OnnxType type;
};

struct OnnxGraph;

/// Old files leave out an attribute's type, so whichever field is set decides. A single value is a list of one.
struct OnnxAttribute {
  std::string name;
  /// In a function: the attribute of the call that gives its value.
  std::string reference;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  bool is_list = false;
  std::shared_ptr<const OnnxTensor> tensor;
  std::shared_ptr<const OnnxGraph> graph;
  std::shared_ptr<const OnnxType> type;
  /// Roughly the bytes of its numbers and strings.
  int64_t size = 0;
};

class Call;

/// What a model that a Builder has put together says of a node, and no file can.
struct NodeSource {
  /// The file that it comes from, or else the call that added it, for errors.
  std::string file;
  std::string call;
  /// In place of the model's, since each file has its own.
  int64_t opset = 1;
  /// If it is set, it takes the place of the operator.
  std::function<void(Call&)> legalize;
};

struct OnnxNode {
  std::string op_type;
  /// Empty for ONNX's own operators, however the file spells that.
  std::string domain;
  /// Chooses among functions of one name.
  std::string overload;
  std::string name;
  // An empty name is an optional one that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<OnnxAttribute> attributes;
  /// Null in a file.
  std::shared_ptr<const NodeSource> source;
};

struct OnnxGraph {
  std::vector<OnnxNode> nodes;
  std::vector<OnnxTensor> initializers;
  std::vector<OnnxValue> inputs;
  std::vector<OnnxValue> outputs;
  /// Roughly the bytes that a walk over it and its subgraphs reads.
  int64_t size = 0;
};

/// An operator that the file itself defines.
struct OnnxFunction {
  std::string name;
  std::string domain;
  std::string overload;
  /// Of the default domain, or 0 if it names none.
  int64_t opset = 0;
  OnnxGraph body;
  /// For attributes that a call leaves out.
  std::vector<OnnxAttribute> defaults;
};

struct OnnxModel {
  OnnxGraph graph;
  std::vector<OnnxFunction> functions;
  /// Of the default domain.
  int64_t opset = 1;
  std::string producer;
  std::vector<std::pair<std::string, std::string>> metadata;
};

/// Of a node or a function. They are found by searching, and no operator has nearly so many.
inline constexpr int kMostAttributes = 256;

/// ONNX's own domain has two spellings, and later stages know only the empty one.
std::string canonical_domain(const std::string& domain);
/// What OnnxAttribute::size is to be.
int64_t size_of_values(const OnnxAttribute& attribute);
/// What OnnxGraph::size is to be, once its subgraphs have theirs.
int64_t size_of_graph(const OnnxGraph& graph);

/// Tensors point into `contents`. Weight files come from the options' callback, or else from `folder`, which may be
/// null. Errors go to the session, which may have failed even if there is a result.
std::optional<OnnxModel> read_onnx(std::span<const std::byte> contents, const char* folder, Session& session);

/// The type with that ONNX number, or an error that names it.
Result<DataType> supported_type(int64_t onnx_type);

}  // namespace sennet::importer
