#include "onnx/parse_cost.h"

#include <algorithm>

#include "sennet_onnx.pb.h"

// Walks the file's encoding with a table of which field holds what, and adds up generous estimates. A message or a list
// that is added to proto/sennet_onnx.proto needs a line in that table, or it is counted as text.
namespace sennet::importer {
namespace {

// Estimates in bytes, for protobuf's form and the reader's together.
/// Of a message's own fields.
constexpr uint64_t kMessageBytes = 400;
/// Of a string or a list, beside its contents.
constexpr uint64_t kTextBytes = 128;
/// Of a number in a list: 8 in each form, and as much again for a list that grows by doubling.
constexpr uint64_t kNumberBytes = 24;
/// Each form has a string's characters.
constexpr uint64_t kCopiesOfText = 2;

/// Model, graph, tensor: how many messages lie around an initializer of the main graph.
constexpr int kLevelOfWeights = 2;

/// What a field holds.
enum class FieldKind : uint8_t {
  text,
  /// Sizes or an attribute's integers. Packed, each may take a single byte.
  numbers,
  // A tensor's elements.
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
  /// A message of only text and single numbers.
  leaf,
};

bool is_message(FieldKind kind) { return kind >= FieldKind::model; }

FieldKind kind_of_field(FieldKind parent, uint32_t number) {
  using enum FieldKind;
  struct KnownField {
    FieldKind parent;
    uint8_t number;
    FieldKind kind;
  };
  static constexpr KnownField kFields[] = {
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
  for (const KnownField& known : kFields) {
    if (known.parent == parent && known.number == number) return known.kind;
  }
  return text;
}

class CostMeter {
 public:
  explicit CostMeter(int most_depth) : most_depth_(most_depth) {}

  ParseCost measure(Bytes contents) {
    cost_.is_well_formed = add_message(contents, {.kind = FieldKind::model, .level = 0, .depth = 0});
    cost_.passing_bytes += largest_weights_;
    return cost_;
  }

 private:
  /// A message that is being measured.
  struct OpenMessage {
    FieldKind kind;
    /// How many messages lie around it.
    int level;
    /// How many subgraphs.
    int depth;
    /// What protobuf's copy of its elements takes, if it is a tensor.
    uint64_t element_bytes = 0;

    /// The main graph's initializers are parsed one at a time, and their raw data stays in the file.
    bool is_weights() const { return kind == FieldKind::tensor && level == kLevelOfWeights; }
  };

  /// False if it is malformed or nests too deeply.
  bool add_message(Bytes bytes, OpenMessage message) {
    cost_.lasting_bytes += kMessageBytes;
    if (message.kind == FieldKind::node) ++cost_.nodes;
    cost_.depth = std::max(cost_.depth, message.depth);
    if (message.depth > most_depth_ || message.level > kMostMessageLevels) return false;

    const auto visit = [&](const WireField& field) { return add_field(field, message); };
    const bool is_well_formed = for_each_field(bytes, std::cref(visit));
    if (message.is_weights()) {
      largest_weights_ = std::max(largest_weights_, message.element_bytes);
    } else {
      cost_.passing_bytes += message.element_bytes;
    }
    return is_well_formed;
  }

  bool add_field(const WireField& field, OpenMessage& parent) {
    const FieldKind kind = kind_of_field(parent.kind, field.number);
    if (!field.has_length) {
      // A single number, which may be one of a list that is not packed.
      if (kind == FieldKind::float_data || kind == FieldKind::integer_data) {
        parent.element_bytes += kNumberBytes;
      } else {
        cost_.lasting_bytes += kNumberBytes;
      }
      return true;
    }
    if (is_message(kind)) {
      const bool is_subgraph = kind == FieldKind::graph && parent.level > 0;
      const int depth = is_subgraph ? parent.depth + 1 : parent.depth;
      return add_message(field.contents, {.kind = kind, .level = parent.level + 1, .depth = depth});
    }

    const uint64_t size = field.contents.size();
    switch (kind) {
      case FieldKind::raw_data: parent.element_bytes += parent.is_weights() ? 0 : size; break;
      case FieldKind::float_data: parent.element_bytes += size; break;
      case FieldKind::integer_data: parent.element_bytes += size * sizeof(int64_t); break;
      case FieldKind::numbers: cost_.lasting_bytes += kTextBytes + size * kNumberBytes; break;
      default: cost_.lasting_bytes += kTextBytes + size * kCopiesOfText; break;
    }
    return true;
  }

  int most_depth_;
  ParseCost cost_;
  /// The element_bytes of the main graph's largest initializer.
  uint64_t largest_weights_ = 0;
};

}  // namespace

ParseCost measure_onnx(Bytes contents, int most_depth) { return CostMeter(most_depth).measure(contents); }

}  // namespace sennet::importer
