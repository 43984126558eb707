#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <map>

#include "onnx/decode_tensor.h"
#include "onnx/diagnose.h"
#include "onnx/wire.h"
#include "platform/file.h"

namespace sennet::importer {
namespace {

using Bytes = std::span<const std::byte>;
using google::protobuf::io::CodedInputStream;

/// Parses a message, but hands each occurrence of one length-delimited field to `take`. That is how weights stay in the
/// file instead of being copied into strings.
bool parse_except(Bytes bytes, uint32_t field, google::protobuf::MessageLite& message,
                  const std::function<bool(Bytes)>& take) {
  const std::byte* unparsed = bytes.data();
  const auto merge_up_to = [&](const std::byte* end) {
    CodedInputStream part(reinterpret_cast<const uint8_t*>(unparsed), static_cast<int>(end - unparsed));
    part.SetRecursionLimit(kMostMessageLevels);
    return unparsed == end || message.MergePartialFromCodedStream(&part);
  };
  const auto visit = [&](const WireField& found) {
    if (found.number != field || !found.has_length) return true;
    if (!merge_up_to(found.whole.data())) return false;
    unparsed = found.whole.data() + found.whole.size();
    return take(found.contents);
  };
  return for_each_field(bytes, std::cref(visit)) && merge_up_to(bytes.data() + bytes.size());
}

/// Of one name or entry in a graph, beside its text.
constexpr int64_t kItemSize = 64;
/// Of a node or a function. They are found by searching.
constexpr int kMostAttributes = 256;
constexpr size_t kMostWeightFiles = 10'000;

int64_t size_of_names(std::span<const std::string> names) {
  int64_t size = 0;
  for (const std::string& name : names) size += kItemSize + std::ssize(name);
  return size;
}

int64_t size_of_names(std::span<const OnnxAttribute> attributes) {
  int64_t size = 0;
  for (const OnnxAttribute& a : attributes)
    size += kItemSize + std::ssize(a.name) + std::ssize(a.reference) + (a.graph ? a.graph->size : 0);
  return size;
}

int64_t size_of(const OnnxGraph& graph) {
  int64_t size = kItemSize;
  for (const OnnxNode& node : graph.nodes) {
    size += kItemSize + std::ssize(node.op_type) + std::ssize(node.domain) + std::ssize(node.overload) +
            size_of_names(node.inputs) + size_of_names(node.outputs) + size_of_names(node.attributes);
  }
  for (const OnnxTensor& tensor : graph.initializers) size += kItemSize + std::ssize(tensor.name);
  for (const std::vector<OnnxValue>* values : {&graph.inputs, &graph.outputs}) {
    for (const OnnxValue& value : *values) size += kItemSize + std::ssize(value.name);
  }
  return size;
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

int64_t default_opset(const google::protobuf::RepeatedPtrField<proto::Opset>& imports) {
  int64_t version = 0;
  for (const proto::Opset& opset : imports)
    version = is_default_domain(opset.domain()) ? std::max(version, opset.version()) : version;
  return version;
}

OnnxType read_type(const proto::Type& type) {
  if (type.has_sequence_type() || type.has_optional_type()) {
    OnnxType inner = read_type((type.has_sequence_type() ? type.sequence_type() : type.optional_type()).elem_type());
    inner.kind = type.has_sequence_type()           ? OnnxType::sequence
                 : inner.kind == OnnxType::sequence ? OnnxType::optional_sequence
                                                    : OnnxType::optional_tensor;
    return inner;
  }
  if (!type.has_tensor_type()) return {};
  OnnxType result = {OnnxType::tensor, type.tensor_type().elem_type(), type.tensor_type().has_shape()};
  for (const proto::Type::Dimension& size : type.tensor_type().shape().dim()) {
    result.sizes.push_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : kDynamic);
    // Outputs get copies of these, however often one is listed.
    constexpr size_t kLongestName = 256;
    if (result.size_names.size() < kMaxRank) result.size_names.push_back(size.dim_param().substr(0, kLongestName));
  }
  return result;
}

bool stays_in_folder(std::string location) {
  std::replace(location.begin(), location.end(), '\\', '/');
  return !location.empty() && location[0] != '/' &&
         location.find_first_of(std::string_view(":\0", 2)) == std::string::npos &&
         ("/" + location + "/").find("/../") == std::string::npos;
}

class Reader {
 public:
  Reader(const char* folder, Session& session) : folder_(folder), session_(session) {}

  std::optional<OnnxModel> read(Bytes contents) {
    proto::Model message;
    proto::Graph graph;
    OnnxModel model;
    const auto take_initializer = [&](Bytes bytes) {
      proto::Tensor tensor;
      std::optional<Bytes> raw;
      if (!parse_except(bytes, proto::Tensor::kRawDataFieldNumber, tensor,
                        [&](Bytes data) { return raw = data.empty() ? raw : data, true; }))
        return false;
      model.graph.initializers.push_back(decode_tensor(tensor, raw, files_, session_));
      return true;
    };
    bool has_graph = false;
    const auto take_graph = [&](Bytes bytes) {
      return has_graph = parse_except(bytes, proto::Graph::kInitializerFieldNumber, graph, take_initializer);
    };
    if (!parse_except(contents, proto::Model::kGraphFieldNumber, message, take_graph) || !has_graph) {
      session_.report(diagnose_unreadable(contents));
      return std::nullopt;
    }
    // The opset follows the graph in the file, and decides what the operators mean.
    if (message.opset_import().empty() && message.ir_version() >= 3)
      session_.report({ErrorCode::invalid_model,
                       "the file names no opset, so it is truncated or damaged; export or download it again"});

    read_graph(graph, model.graph);
    model.opset = std::max<int64_t>(default_opset(message.opset_import()), 1);
    model.producer =
        message.producer_name() + (message.producer_version().empty() ? "" : " " + message.producer_version());
    for (const proto::Entry& entry : message.metadata_props()) model.metadata.emplace_back(entry.key(), entry.value());
    for (const proto::Function& function : message.functions()) model.functions.push_back(read_function(function));
    return model;
  }

 private:
  const char* map_weight_file(const std::string& location, Bytes* contents) const {
    if (session_.options.follow_links) return platform::map_file((folder_ + ("/" + location)).c_str(), contents);
    return platform::map_file_within(folder_, location.c_str(), contents);
  }

  Result<Bytes> open_weight_file(const std::string& location) {
    if (!stays_in_folder(location))
      return error(ErrorCode::invalid_model, "its weight file '{}' lies outside the model's folder", location);
    if (opened_.size() == kMostWeightFiles)
      return error(ErrorCode::unsupported, "the model has more than {} weight files; export it with one",
                   kMostWeightFiles);
    Bytes contents;
    if (const ExternalData& host = session_.options.external_data; host.read) {
      if (!host.read(host.user, location.c_str(), &contents))
        return error(ErrorCode::io, "its weight file '{}' was not supplied", location);
    } else if (!folder_) {
      return error(ErrorCode::io,
                   "its data lies in the weight file '{}'; import from a path, or set ImportOptions::external_data",
                   location);
    } else if (const char* reason = map_weight_file(location, &contents)) {
      if (std::string_view(reason) == platform::kLeadsOutOfFolder) {
        return error(ErrorCode::io,
                     "a link leads its weight file '{}' out of the model's folder; if you trust the folder, allow that "
                     "with --follow-links or ImportOptions::follow_links",
                     location);
      }
      return error(ErrorCode::io, "cannot read its weight file '{}', which belongs beside the model: {}", location,
                   reason);
    } else {
      session_.keep_mapped(contents);
    }
    if (contents.size() <= session_.options.limits.max_file_bytes) return contents;
    return error(ErrorCode::limit_exceeded, "its weight file '{}' is past the max_file_bytes limit", location);
  }

  OnnxAttribute read_attribute(const proto::Attribute& a) {
    OnnxAttribute result = {a.name(),
                            a.ref_attr_name(),
                            {a.ints().begin(), a.ints().end()},
                            {a.floats().begin(), a.floats().end()},
                            {a.strings().begin(), a.strings().end()}};
    // Writers that follow proto3 leave out a value that is zero or empty, and only the type tells.
    enum : uint8_t { kFloat = 1, kInt, kString };
    if (a.has_f() || a.type() == kFloat) {
      result.floats = {a.f()};
    } else if (a.has_i() || a.type() == kInt) {
      result.ints = {a.i()};
    } else if (a.has_s() || a.type() == kString) {
      result.strings = {a.s()};
    } else if (a.has_t() || a.has_sparse_tensor()) {
      result.tensor =
          std::make_shared<OnnxTensor>(a.has_t() ? decode_tensor(a.t(), std::nullopt, files_, session_)
                                                 : decode_sparse_tensor(a.sparse_tensor(), files_, session_));
    } else if (a.has_g()) {
      const auto graph = std::make_shared<OnnxGraph>();
      read_graph(a.g(), *graph);
      result.graph = graph;
    } else if (a.has_tp()) {
      result.type = std::make_shared<OnnxType>(read_type(a.tp()));
    } else {
      result.is_list = true;
    }
    result.size = (std::ssize(result.ints) + std::ssize(result.floats)) * int64_t{sizeof(int64_t)} +
                  size_of_names(result.strings);
    return result;
  }

  std::vector<OnnxAttribute> read_attributes(const google::protobuf::RepeatedPtrField<proto::Attribute>& given,
                                             const std::string& owner) {
    std::vector<OnnxAttribute> attributes;
    if (given.size() > kMostAttributes) {
      session_.report(error(ErrorCode::unsupported, "'{}' has {} attributes, and at most {} are supported", owner,
                            given.size(), kMostAttributes));
      return attributes;
    }
    attributes.reserve(given.size());
    for (const proto::Attribute& attribute : given) attributes.push_back(read_attribute(attribute));
    return attributes;
  }

  void read_nodes(const google::protobuf::RepeatedPtrField<proto::Node>& nodes, OnnxGraph& graph) {
    graph.nodes.reserve(nodes.size());
    for (const proto::Node& n : nodes) {
      OnnxNode& node = graph.nodes.emplace_back(OnnxNode{n.op_type(),
                                                         is_default_domain(n.domain()) ? "" : n.domain(),
                                                         n.overload(),
                                                         n.name(),
                                                         {n.input().begin(), n.input().end()},
                                                         {n.output().begin(), n.output().end()}});
      node.attributes = read_attributes(n.attribute(), n.op_type());
    }
  }

  void read_graph(const proto::Graph& message, OnnxGraph& graph) {
    read_nodes(message.node(), graph);
    for (const proto::Tensor& tensor : message.initializer())
      graph.initializers.push_back(decode_tensor(tensor, std::nullopt, files_, session_));
    for (const proto::SparseTensor& tensor : message.sparse_initializer())
      graph.initializers.push_back(decode_sparse_tensor(tensor, files_, session_));
    for (const proto::ValueInfo& value : message.input())
      graph.inputs.push_back({value.name(), read_type(value.type())});
    for (const proto::ValueInfo& value : message.output())
      graph.outputs.push_back({value.name(), read_type(value.type())});
    graph.size = size_of(graph);
  }

  OnnxFunction read_function(const proto::Function& message) {
    OnnxFunction function = {message.name(), is_default_domain(message.domain()) ? "" : message.domain(),
                             message.overload(), default_opset(message.opset_import())};
    read_nodes(message.node(), function.body);
    for (const std::string& name : message.input()) function.body.inputs.push_back({name});
    for (const std::string& name : message.output()) function.body.outputs.push_back({name});
    function.defaults = read_attributes(message.attribute_defaults(), message.name());
    function.body.size = size_of(function.body) + size_of_names(function.defaults);
    return function;
  }

  const char* folder_;
  Session& session_;
  std::map<std::string, Bytes> opened_;
  const WeightFiles files_ = [this](const std::string& location) -> Result<Bytes> {
    if (const auto found = opened_.find(location); found != opened_.end()) return found->second;
    Result<Bytes> contents = open_weight_file(location);
    if (contents) opened_.emplace(location, *contents);
    return contents;
  };
};

/// Refuses, before it is parsed, a file that would be past the limits.
void check_cost(Bytes contents, Session& session) {
  const ParseCost cost = measure_onnx(contents, session.most_depth());
  const int64_t most_nodes = session.options.limits.max_nodes;
  if (cost.depth > session.most_depth()) {
    session.report(
        error(ErrorCode::limit_exceeded, "subgraphs nest past the max_depth limit of {}", session.most_depth()));
  } else if (!cost.is_well_formed) {
    session.report(diagnose_unreadable(contents));
  } else if (cost.nodes > most_nodes) {
    session.report(
        error(ErrorCode::limit_exceeded, "its {} nodes are past the max_nodes limit of {}", cost.nodes, most_nodes));
  } else if (session.hold(cost.lasting_bytes)) {
    session.has_room(cost.passing_bytes);
  }
}

}  // namespace

std::optional<OnnxModel> read_onnx(Bytes contents, const char* folder, Session& session) {
  if (contents.size() > session.options.limits.max_file_bytes) {
    session.report(error(ErrorCode::limit_exceeded, "its {} bytes are past the max_file_bytes limit of {}",
                         contents.size(), session.options.limits.max_file_bytes));
  } else if (contents.size() > INT32_MAX) {
    session.report({ErrorCode::invalid_model, "an ONNX file holds at most 2 GB; export it with external weights"});
  } else {
    check_cost(contents, session);
  }
  return session.failed() ? std::nullopt : Reader(folder, session).read(contents);
}

}  // namespace sennet::importer
