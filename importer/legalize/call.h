#pragma once

#include "legalize/binding.h"
#include "onnx/onnx_model.h"

// What the legalizer of an operator works with: it reads inputs and attributes from a Call, writes a formula in the
// vocabulary of graph/ops.h, and hands the results back. Nothing that a file says is ignored by accident.
namespace sennet::importer {

class Legalizer;

/// For an operator that has one input, or a list of like ones. The others name their inputs.
inline constexpr int kFirstInput = 0;
inline constexpr int kFirstOutput = 0;

/// Inside a function, the value may be that of an attribute of the call, which has another name.
struct NamedAttribute {
  std::string_view name;
  const OnnxAttribute* value;
};

/// One ONNX node, as its legalizer sees it. Reading an attribute consumes it, and one that is left over is an error, as
/// is an input behind the last that was asked for. After an error the accessors return absent or default values, so a
/// legalizer may carry on to its end.
class Call {
 public:
  Call(Legalizer& owner, const OnnxNode& source, std::vector<Binding> inputs, std::vector<NamedAttribute> attributes,
       int64_t version);

  Legalizer& legalizer;
  Graph& graph;
  const OnnxNode& node;
  /// Of the default domain.
  const int64_t opset;

  // Inputs.
  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has(int input);
  /// A tensor that must be there.
  Expr in(int input);
  /// Absent if it is left out.
  Expr optional(int input) { return has(input) ? in(input) : graph.absent(); }
  /// An input that must be there, of any kind.
  const Binding& binding(int input);
  /// See Binding::is_text. This does not count as asking for the input.
  bool is_text(int input) const { return inputs_[input].is_text; }
  DataType declared(int input) { return binding(input).declared; }
  /// The rank of a tensor, or an error and 0 where import cannot know it.
  int rank(Expr x);
  /// Made non-negative, or an error and 0.
  int axis(int64_t axis, int rank);

  // Outputs. The forms without a number set the first.
  int output_count() const { return static_cast<int>(node.outputs.size()); }
  bool wants(int output) const { return output < output_count() && !node.outputs[output].empty(); }
  /// Its declared type is that of the first input with the same compute type. Does nothing if the output is unwanted.
  void out(int output, Expr value);
  void out(Expr value) { out(kFirstOutput, value); }
  /// Casts to the compute type of `type`, without the rounding that a narrower type would add.
  void out_as(int output, Expr value, DataType type);
  void out_as(Expr value, DataType type) { out_as(kFirstOutput, value, type); }
  /// For a value of any kind, with all that is known of it.
  void bind(int output, Binding binding);
  void bind(Binding binding) { bind(kFirstOutput, std::move(binding)); }

  // Attributes.
  bool has_attribute(std::string_view name) const;
  /// Consumes it. Null if the node does not have it.
  const OnnxAttribute* attribute(std::string_view name);
  /// Without a fallback, the attribute must be there.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = std::nullopt);
  /// Only 0 or 1, since runtimes disagree on what other numbers mean.
  bool flag(std::string_view name, bool fallback = false);
  /// For the flags that the specification turns on with any other number than 0.
  bool is_nonzero(std::string_view name) { return integer(name, 0) != 0; }
  double real(std::string_view name, std::optional<double> fallback = std::nullopt);
  std::string text(std::string_view name, std::optional<std::string_view> fallback = std::nullopt);
  /// The index of a text attribute among `choices`. The first is the default, unless `fallback` says otherwise.
  int choice(std::string_view name, std::initializer_list<std::string_view> choices, int fallback = 0);
  /// An ONNX type number. With `fallback` for a missing attribute and for 0.
  DataType type(std::string_view name, DataType fallback = DataType::undefined);
  std::vector<int64_t> ints(std::string_view name, std::vector<int64_t> fallback = {});
  std::vector<float> reals(std::string_view name);
  /// A list that older opsets give as an attribute and newer ones as an input. Absent if it is neither.
  Expr ints_or_input(std::string_view name, int input);
  /// Null, after an error, if it is missing.
  const OnnxGraph* subgraph(std::string_view name);

  /// Legalizes a subgraph, which sees the names around this node, and returns its outputs. Errors inside it go to the
  /// session, and their results are empty bindings. With `may_not_run`, a shape error becomes a Fail layer instead and
  /// no outputs are returned, since it counts only if a run gets there.
  std::vector<Binding> run_subgraph(const OnnxGraph& body, const std::vector<Binding>& arguments, bool may_not_run);

  /// Fails for a node that is not valid ONNX, unless `holds`. Returns `holds`.
  template <class... Parts>
  bool require(bool holds, const char* pattern, const Parts&... parts) {
    if (!holds) graph.fail(error(ErrorCode::invalid_model, pattern, parts...));
    return holds;
  }
  /// For what is valid ONNX, and beyond Sennet.
  template <class... Parts>
  void refuse(const char* pattern, const Parts&... parts) {
    graph.fail(error(ErrorCode::unsupported, pattern, parts...));
  }
  bool failed() const { return graph.failed(); }

  /// Checks that no attribute or input is left over and that all outputs are set, and returns the outputs.
  std::vector<Binding> finish();

 private:
  /// Null, after an error unless it has a fallback, if the attribute is missing.
  const OnnxAttribute* expected(std::string_view name, bool has_fallback);

  std::vector<Binding> inputs_;
  std::vector<Binding> outputs_;
  std::vector<NamedAttribute> attributes_;
  /// For each attribute.
  std::vector<bool> consumed_;
  /// One more than the last input that the legalizer has asked for.
  int asked_inputs_ = 0;
  /// What binding() refers to after an error.
  Binding missing_;
  /// An input is missing because of an earlier error.
  bool is_broken_ = false;
};

}  // namespace sennet::importer
