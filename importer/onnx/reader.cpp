#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "onnx/diagnose.h"
#include "onnx/parse_cost.h"
#include "onnx/read_graph.h"
#include "onnx/weight_files.h"

// Reads an ONNX file in three steps: measure it against the limits, parse it, and copy the parse into plain structs.
// Nearly all of a file is the raw data of the main graph's initializers. The parse goes round those bytes, so they are
// neither copied nor read until something needs them.
namespace sennet::importer {
namespace {

/// Files from before it have no list of opsets, and mean opset 1.
constexpr int64_t kFirstIrVersionWithOpsets = 3;
/// Exporters of classic models may list only ai.onnx.ml, and still add a Cast or a Reshape. Those mean today's form.
constexpr int64_t kOpsetIfUnlisted = 21;

/// Adds a run of whole fields to a message.
bool merge_fields(Bytes fields, google::protobuf::MessageLite& message) {
  if (fields.empty()) return true;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(fields.data()),
                                                static_cast<int>(fields.size()));
  stream.SetRecursionLimit(kMostMessageLevels);
  return message.MergePartialFromCodedStream(&stream);
}

/// Parses a message, but hands the contents of each field with that number and a length to `take` instead.
bool parse_except(Bytes bytes, uint32_t number, google::protobuf::MessageLite& message,
                  const std::function<bool(Bytes)>& take) {
  const std::byte* unparsed = bytes.data();
  const auto visit = [&](const WireField& field) {
    if (field.number != number || !field.has_length) return true;
    if (!merge_fields({unparsed, field.whole.data()}, message)) return false;
    unparsed = field.whole.data() + field.whole.size();
    return take(field.contents);
  };
  return for_each_field(bytes, std::cref(visit)) && merge_fields({unparsed, bytes.data() + bytes.size()}, message);
}

/// Reads one file that has passed check_limits.
class ModelReader {
 public:
  ModelReader(const char* folder, Session& session) : session_(session), cache_(folder, session) {}

  std::optional<OnnxModel> read(Bytes contents) {
    proto::Model message;
    const auto take_graph = [this](Bytes bytes) { return parse_main_graph(bytes); };
    if (!parse_except(contents, proto::Model::kGraphFieldNumber, message, take_graph) || !has_graph_) {
      session_.report(diagnose_unreadable(contents, session_.source));
      return std::nullopt;
    }
    // The opset follows the graph in the file, and decides what the operators mean.
    if (message.opset_import().empty() && message.ir_version() >= kFirstIrVersionWithOpsets) {
      session_.report({ErrorCode::invalid_model,
                       "the file names no opset, so it is truncated or damaged; export or download it again"});
    }

    GraphReader reader(files_, session_);
    reader.read_graph(main_graph_, model_.graph);
    for (const proto::Function& function : message.functions()) {
      model_.functions.push_back(reader.read_function(function));
    }
    model_.opset = default_opset(message.opset_import());
    if (model_.opset == 0) model_.opset = message.opset_import().empty() ? 1 : kOpsetIfUnlisted;
    model_.producer = message.producer_name();
    if (!message.producer_version().empty()) model_.producer += " " + message.producer_version();
    for (const proto::Entry& entry : message.metadata_props()) model_.metadata.emplace_back(entry.key(), entry.value());
    return std::move(model_);
  }

 private:
  /// Protobuf lets a message come in several pieces, so this may be called again.
  bool parse_main_graph(Bytes bytes) {
    has_graph_ = true;
    const auto take_initializer = [this](Bytes tensor) { return read_initializer(tensor); };
    return parse_except(bytes, proto::Graph::kInitializerFieldNumber, main_graph_, take_initializer);
  }

  bool read_initializer(Bytes bytes) {
    std::optional<Bytes> raw_data;
    const auto take_raw_data = [&](Bytes data) {
      // An empty field leaves the elements to the typed lists.
      if (!data.empty()) raw_data = data;
      return true;
    };
    proto::Tensor message;
    if (!parse_except(bytes, proto::Tensor::kRawDataFieldNumber, message, take_raw_data)) return false;
    model_.graph.initializers.push_back(decode_tensor(message, raw_data, files_, session_));
    return true;
  }

  Session& session_;
  WeightFileCache cache_;
  const WeightFiles files_ = [this](const std::string& location) { return cache_.get(location); };
  /// Without its initializers, which go straight to `model_`.
  proto::Graph main_graph_;
  bool has_graph_ = false;
  OnnxModel model_;
};

Status check_file_size(Bytes contents, const ImportLimits& limits) {
  if (contents.size() > limits.max_file_bytes) {
    return error(ErrorCode::limit_exceeded, "its {} bytes are past the max_file_bytes limit of {}", contents.size(),
                 limits.max_file_bytes);
  }
  if (contents.size() > INT32_MAX) {
    return {ErrorCode::invalid_model, "an ONNX file holds at most 2 GB; export it with external weights"};
  }
  return {};
}

/// Fails the session, before the file is parsed, if it is malformed or would be past the limits.
void check_limits(Bytes contents, Session& session) {
  if (const Status status = check_file_size(contents, session.options.limits); !status) {
    session.report(status);
    return;
  }

  const ParseCost cost = measure_onnx(contents, session.most_depth());
  const int64_t most_nodes = session.options.limits.max_nodes;
  // Depth comes first, since a file that is too deep is not measured to its end.
  if (cost.depth > session.most_depth()) {
    session.report(
        error(ErrorCode::limit_exceeded, "subgraphs nest past the max_depth limit of {}", session.most_depth()));
  } else if (!cost.is_well_formed) {
    session.report(diagnose_unreadable(contents, session.source));
  } else if (cost.nodes > most_nodes) {
    session.report(
        error(ErrorCode::limit_exceeded, "its {} nodes are past the max_nodes limit of {}", cost.nodes, most_nodes));
  } else if (session.hold(cost.lasting_bytes)) {
    session.has_room(cost.passing_bytes);
  }
}

}  // namespace

std::optional<OnnxModel> read_onnx(Bytes contents, const char* folder, Session& session) {
  check_limits(contents, session);
  if (session.failed()) return std::nullopt;
  return ModelReader(folder, session).read(contents);
}

}  // namespace sennet::importer
