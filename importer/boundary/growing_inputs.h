#pragma once

#include <unordered_set>

#include "boundary/input_builder.h"

// The inputs of a model whose state grows, as a front end declares them. All caches get one symbol for their length,
// and the inputs that only restate that length become formulas. Import then knows each size in the model as a sum of
// the length and the new tokens, which is what grow_in_place() needs. Errors go to the session.
namespace sennet::importer {

/// Without caches, it changes nothing. Call its functions in this order.
class GrowingInputs {
 public:
  GrowingInputs(Graph& graph, Interface& interface) : graph_(graph), session_(graph.session), interface_(interface) {}

  /// Finds the caches among the pairs that the options ask for, and adds their outputs to the `wanted` ones. `values`
  /// has every name of the model. `is_extension` tells whether a pair with names of its own grows.
  void choose(std::span<const DeclaredInput> inputs, const std::unordered_set<std::string_view>& values,
              const std::function<bool(const StatePair&)>& is_extension, std::vector<std::string_view>& wanted);

  bool is_cache(std::string_view input) const { return outputs_.contains(input); }
  /// Whether the input is to be left out, and to get implied() instead.
  bool implies(std::string_view input) const { return implied_.contains(input); }
  /// For each input, as it is added.
  void refine(const DeclaredInput& input, Dims& shape);
  /// Once all inputs are added. False without caches, and after an error.
  bool finish();
  Expr implied(std::string_view input, DataType type);

 private:
  void choose_tokens(std::span<const DeclaredInput> inputs);
  bool is_batch(const DeclaredInput& input, int axis) const;

  Graph& graph_;
  Session& session_;
  Interface& interface_;
  /// The index of each cache's output, by the name of its input.
  std::unordered_map<std::string_view, int> outputs_;
  std::unordered_set<std::string_view> implied_;
  /// The input whose first two axes are the batch and the new tokens.
  std::string_view token_input_;
  std::string batch_name_;
  int64_t batch_ = 1;
  std::optional<Dim> past_;
  std::optional<Dim> added_;
};

}  // namespace sennet::importer
