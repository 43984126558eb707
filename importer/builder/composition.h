#pragma once

#include <deque>
#include <map>

#include "builder/part.h"

// What a Builder has been told so far. Both the C++ and the C API forward to it. It checks only the calls themselves:
// compose.h makes one ONNX model of it, and the usual import judges that.
namespace sennet::importer {

/// Values, parts and subgraphs go by numbers from 1.
using BuilderId = int32_t;
/// An optional input that is left out, and the main graph.
inline constexpr BuilderId kNoId = 0;
/// What a call that fails gives.
inline constexpr BuilderId kFailedId = -1;

/// Each call that fails changes nothing, and its error names it.
class Composition {
 public:
  struct NamedValue {
    /// In its part, or else the one that it would like to have.
    std::string name;
    /// kNoId for the builder's own values.
    BuilderId part = kNoId;
    /// The subgraph inside which it is seen.
    BuilderId subgraph = kNoId;
    bool is_input = false;
    /// As it is declared, of inputs and of the outputs of parts.
    OnnxType type;
    /// What an input of a part is connected to.
    BuilderId connection = kNoId;
  };
  struct Part {
    std::unique_ptr<FilePart> file;
    std::vector<BuilderId> inputs;
    std::vector<BuilderId> outputs;
    /// Those that have been asked for.
    std::map<std::string_view, BuilderId> values;
  };
  struct Output {
    BuilderId value;
    /// Empty for the value's own.
    std::string name;
  };

  explicit Composition(const BuilderOptions& options);

  Result<BuilderId> add_model(const char* path);
  Result<BuilderId> add_model(std::span<const std::byte> contents);
  /// Null if there is none.
  const Part* part(BuilderId id) const;
  Result<BuilderId> part_input(BuilderId part_id, int index) const;
  Result<BuilderId> part_output(BuilderId part_id, int index) const;
  Result<BuilderId> find_in_part(BuilderId part_id, std::string_view name);
  Status connect(BuilderId value_id, BuilderId input_id);

  Result<BuilderId> add_input(std::string_view name, DataType type, const Shape& shape);
  Result<BuilderId> add_constant(const TensorView& elements);
  /// Returns the first output. The others have the next numbers.
  Result<BuilderId> add_node(std::string_view op, std::span<const BuilderId> inputs,
                             std::span<const NodeAttribute> attributes, size_t output_count);
  /// A scalar of the type of `other`, from one of int64 or float64.
  Result<BuilderId> add_plain_number(const TensorView& number, BuilderId other);
  Status add_output(BuilderId value_id, std::string_view name);
  Status begin_subgraph();
  Result<BuilderId> end_subgraph();

  /// Null if there is none.
  const NamedValue* value(BuilderId id) const;
  BuilderId last_value() const { return static_cast<BuilderId>(values_.size()); }
  std::span<const Part> parts() const { return parts_; }
  std::span<const Output> outputs() const { return outputs_; }
  bool has_open_subgraph() const { return open_.size() > 1; }
  /// The builder's own nodes and constants. Its names, and those of its subgraphs, are the numbers of values.
  const OnnxGraph& own_graph() const { return open_.front().graph; }
  static std::string own_name(BuilderId id) { return id == kNoId ? "" : std::to_string(id); }

 private:
  struct OpenGraph {
    BuilderId id = kNoId;
    OnnxGraph graph;
  };
  struct EndedGraph {
    BuilderId parent = kNoId;
    /// Null while it is open.
    std::shared_ptr<const OnnxGraph> graph;
  };

  Result<BuilderId> add_part(const std::function<Status(FilePart&)>& read);
  Result<BuilderId> port_of_part(const char* call, BuilderId part_id, std::vector<BuilderId> Part::*list,
                                 int index) const;
  BuilderId value_in_part(BuilderId part_id, std::string_view name);
  BuilderId new_value(NamedValue value);
  /// Why it cannot be read here, or null.
  const char* obstacle_to_reading(BuilderId id) const;
  /// The next of "Softmax_1", "Softmax_2" and so on.
  std::string next_name(std::string_view kind);
  Result<OnnxTensor> copy_tensor(const TensorView& elements);
  Result<OnnxAttribute> copy_attribute(const NodeAttribute& given);
  BuilderId append_node(OnnxNode node, size_t output_count);

  BuilderOptions options_;
  /// Holds the constants, and counts what the parts hold. It ends after them.
  Heap heap_;
  std::vector<Part> parts_;
  /// They never move, since the API hands out their names.
  std::deque<NamedValue> values_;
  /// From the main graph to the innermost.
  std::vector<OpenGraph> open_;
  std::vector<EndedGraph> subgraphs_;
  std::vector<Output> outputs_;
  /// Those given to the main graph's inputs and outputs, with their values.
  std::map<std::string, BuilderId> given_names_;
  std::map<std::string, int> name_counts_;
};

}  // namespace sennet::importer
