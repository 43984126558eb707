#include "onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "sennet_onnx.pb.h"

namespace sennet::importer {
namespace {

using Bytes = std::span<const std::byte>;

/// What a field with a length holds.
enum class Kind : uint8_t {
  text,
  /// Packed numbers, of which a byte may become eight.
  numbers,
  raw_data,
  float_data,
  integer_data,
  // Messages from here on.
  model,
  graph,
  function,
  node,
  attribute,
  sparse,
  tensor,
  value,
  type,
  container,
  tensor_type,
  shape,
  leaf,
};

Kind kind_of(Kind parent, uint32_t field) {
  using enum Kind;
  constexpr struct {
    Kind parent;
    uint8_t field;
    Kind kind;
  } kFields[] = {
      {node, proto::Node::kAttributeFieldNumber, attribute},
      {graph, proto::Graph::kNodeFieldNumber, node},
      {graph, proto::Graph::kInitializerFieldNumber, tensor},
      {graph, proto::Graph::kInputFieldNumber, value},
      {graph, proto::Graph::kOutputFieldNumber, value},
      {graph, proto::Graph::kSparseInitializerFieldNumber, sparse},
      {attribute, proto::Attribute::kIntsFieldNumber, numbers},
      {attribute, proto::Attribute::kTFieldNumber, tensor},
      {attribute, proto::Attribute::kGFieldNumber, graph},
      {attribute, proto::Attribute::kTpFieldNumber, type},
      {attribute, proto::Attribute::kSparseTensorFieldNumber, sparse},
      {tensor, proto::Tensor::kDimsFieldNumber, numbers},
      {tensor, proto::Tensor::kRawDataFieldNumber, raw_data},
      {tensor, proto::Tensor::kFloatDataFieldNumber, float_data},
      {tensor, proto::Tensor::kDoubleDataFieldNumber, float_data},
      {tensor, proto::Tensor::kInt32DataFieldNumber, integer_data},
      {tensor, proto::Tensor::kInt64DataFieldNumber, integer_data},
      {tensor, proto::Tensor::kUint64DataFieldNumber, integer_data},
      {tensor, proto::Tensor::kExternalDataFieldNumber, leaf},
      {sparse, proto::SparseTensor::kValuesFieldNumber, tensor},
      {sparse, proto::SparseTensor::kIndicesFieldNumber, tensor},
      {sparse, proto::SparseTensor::kDimsFieldNumber, numbers},
      {value, proto::ValueInfo::kTypeFieldNumber, type},
      {type, proto::Type::kTensorTypeFieldNumber, tensor_type},
      {type, proto::Type::kSequenceTypeFieldNumber, container},
      {type, proto::Type::kOptionalTypeFieldNumber, container},
      {container, proto::Type::Container::kElemTypeFieldNumber, type},
      {tensor_type, proto::Type::TensorType::kShapeFieldNumber, shape},
      {shape, proto::Type::Shape::kDimFieldNumber, leaf},
      {model, proto::Model::kGraphFieldNumber, graph},
      {model, proto::Model::kOpsetImportFieldNumber, leaf},
      {model, proto::Model::kMetadataPropsFieldNumber, leaf},
      {model, proto::Model::kFunctionsFieldNumber, function},
      {function, proto::Function::kNodeFieldNumber, node},
      {function, proto::Function::kOpsetImportFieldNumber, leaf},
      {function, proto::Function::kAttributeDefaultsFieldNumber, attribute},
  };
  for (const auto& known : kFields) {
    if (known.parent == parent && known.field == field) return known.kind;
  }
  return text;
}

class Meter {
 public:
  explicit Meter(int most_depth) : most_depth_(most_depth) {}

  ParseCost measure(Bytes contents) {
    cost_.is_well_formed = add_message(contents, Kind::model, 0, 0);
    cost_.passing_bytes += largest_weights_;
    return cost_;
  }

 private:
  /// `level` counts the messages around it, and `depth` the subgraphs.
  bool add_message(Bytes bytes, Kind kind, int level, int depth) {
    // With protobuf's form and the reader's together.
    constexpr uint64_t kMessageBytes = 400, kTextBytes = 128, kNumberBytes = 24;
    cost_.lasting_bytes += kMessageBytes;
    cost_.nodes += kind == Kind::node;
    cost_.depth = std::max(cost_.depth, depth);
    if (depth > most_depth_ || level > kMostMessageLevels) return false;

    // The main graph's initializers are parsed one at a time, and their raw data stays in the file.
    const bool is_weights = kind == Kind::tensor && level == 2;
    uint64_t elements = 0;
    const auto add_field = [&](const WireField& field) {
      const uint64_t size = field.contents.size();
      const Kind inner = kind_of(kind, field.number);
      if (!field.has_length) {
        (inner == Kind::float_data || inner == Kind::integer_data ? elements : cost_.lasting_bytes) += kNumberBytes;
      } else if (inner >= Kind::model) {
        return add_message(field.contents, inner, level + 1, depth + (inner == Kind::graph && level > 0));
      } else if (inner >= Kind::raw_data) {
        elements += size * (inner == Kind::integer_data ? sizeof(int64_t) : inner != Kind::raw_data || !is_weights);
      } else {
        cost_.lasting_bytes += kTextBytes + size * (inner == Kind::numbers ? kNumberBytes : 2);
      }
      return true;
    };
    const bool is_well_formed = for_each_field(bytes, std::cref(add_field));
    is_weights ? largest_weights_ = std::max(largest_weights_, elements) : cost_.passing_bytes += elements;
    return is_well_formed;
  }

  int most_depth_;
  ParseCost cost_;
  uint64_t largest_weights_ = 0;
};

}  // namespace

bool for_each_field(Bytes message, const std::function<bool(const WireField&)>& visit) {
  const auto end = static_cast<int>(message.size());
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()), end);
  for (int at = 0; at < end; at = in.CurrentPosition()) {
    const uint32_t tag = in.ReadTag(), wire_type = tag & 7;
    uint64_t length = wire_type == 1 ? 8 : 4;
    if (tag < 8 || (wire_type > 2 && wire_type != 5) || (wire_type % 2 == 0 && !in.ReadVarint64(&length))) return false;
    if (wire_type == 0) length = 0;
    if (length > message.size() || !in.Skip(static_cast<int>(length))) return false;
    const Bytes whole = message.subspan(at, in.CurrentPosition() - at);
    if (!visit({tag >> 3, wire_type == 2, whole, whole.last(static_cast<size_t>(length))})) return false;
  }
  return true;
}

ParseCost measure_onnx(Bytes contents, int most_depth) { return Meter(most_depth).measure(contents); }

}  // namespace sennet::importer
