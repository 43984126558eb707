#pragma once

#include <unordered_set>

#include "legalize/operators.h"

// The walk over an ONNX model. It visits only the nodes that the outputs need, expands functions in place, and gives
// each subgraph a scope of names. A node that fails is reported and the walk goes on, so that one import lists all that
// is wrong, and nothing that merely follows from it.
namespace sennet::importer {

/// A recurrent layer's state that the file does not expose, and that import has made an input and an output.
struct HiddenState {
  std::string name;
  Expr input;
  Expr output;
};

/// Turns ONNX graphs into layers, node by node.
class Legalizer {
 public:
  Legalizer(Graph& target, const OnnxModel& model);

  /// Legalizes what the `wanted` values of the main graph depend on, and returns them.
  std::vector<Binding> run_main(const std::vector<std::pair<std::string_view, Binding>>& inputs,
                                std::span<const std::string_view> wanted);
  /// See Call::run_subgraph.
  std::vector<Binding> run_subgraph(const OnnxGraph& body, const std::vector<Binding>& arguments, bool may_not_run);

  /// The binding of a tensor in the file, or an error.
  Binding constant(const OnnxTensor& tensor);
  /// Differs for each random node.
  int64_t next_random_salt() { return ++random_nodes_; }
  /// Whether the node being legalized runs exactly once in each run.
  bool is_unconditional() const { return !graph.current_block()->parent; }

  Graph& graph;
  /// The symbol of a batch that ImportOptions::any_batch has freed.
  std::optional<Dim> freed_batch;
  std::vector<HiddenState> hidden_states;

 private:
  /// The names of a graph or a function's body.
  struct Scope {
    Scope* outer = nullptr;
    std::unordered_map<std::string_view, Binding> values;
    std::unordered_map<std::string_view, const OnnxTensor*> initializers;
    /// Those of the call, inside a function.
    std::map<std::string_view, const OnnxAttribute*> call_attributes;
    int64_t opset = 1;
    /// Optional inputs that a function's call leaves out.
    std::unordered_set<std::string_view> omitted;
  };

  /// Legalizes the nodes that `wanted` depends on, in a scope that has the body's inputs already.
  std::vector<Binding> run(const OnnxGraph& body, Scope& scope, std::span<const std::string_view> wanted);
  /// The same for all outputs of a subgraph or function, from its arguments.
  std::vector<Binding> run_body(const OnnxGraph& body, Scope& scope, const std::vector<Binding>& arguments);
  void legalize(const OnnxNode& node);
  /// A custom layer comes before a function of the model, and that before a built-in operator.
  void dispatch(Call& call);
  void define_outputs(const OnnxNode& node, const std::vector<Binding>& outputs);
  void call_function(Call& call, const OnnxFunction& function);
  /// Empty, without an error, if the value's own node has failed.
  Binding look_up(std::string_view name);
  /// That of the function or the main graph around the current node.
  const Scope& outermost_scope() const;
  bool is_omitted(std::string_view name) const;
  /// With references to the attributes of a function's call resolved.
  std::vector<NamedAttribute> attributes_of(const OnnxNode& node) const;
  void declare_initializers(const OnnxGraph& body, Scope& scope);
  const OnnxFunction* function_for(const OnnxNode& node) const;
  /// With each function expanded, up to the first past the limit. Fails for one that calls itself.
  int64_t count_nodes(const OnnxGraph& body, int depth);
  /// Fails past the limit.
  bool check_depth(int depth);
  Status too_many_nodes() const;
  bool has_deferred_error() const { return deferred_error_ && !deferred_error_->empty(); }
  /// Passes on the error of a node, and replaces its outputs.
  void report(const OnnxNode& node, const Status& status, const std::vector<Binding>& inputs,
              std::vector<Binding>& outputs);

  const OnnxModel& model_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const OnnxFunction*> functions_;
  /// -1 while a function is being counted.
  std::map<const OnnxFunction*, int64_t> node_counts_;
  /// Whether the model uses ai.onnx.ml, and so may store its class labels as a list of strings.
  bool is_classic_ = false;
  Scope* scope_ = nullptr;
  int depth_ = 0;
  int64_t visited_nodes_ = 0;
  int64_t random_nodes_ = 0;
  /// Inside a branch or loop that may not run: where its first shape error goes.
  std::string* deferred_error_ = nullptr;
};

/// For an operator that the host has registered.
void legalize_custom(Call& call, const CustomLayer& custom);

}  // namespace sennet::importer
