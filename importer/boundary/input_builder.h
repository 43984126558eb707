#pragma once

#include "graph/interface.h"

// Makes a graph's inputs from what a file declares and what the options change: pinned shapes, pinned constants, kept
// inputs and the freed batch. It knows no file format. Errors go to the session.
namespace sennet::importer {

/// An input as its file declares it.
struct DeclaredInput {
  std::string_view name;
  DataType type = DataType::undefined;
  /// With kDynamic for a free size. Empty if the rank is unknown.
  std::optional<std::vector<int64_t>> sizes;
  std::vector<std::string> size_names;
  /// Whether choose_kept_inputs() chose it.
  bool is_kept = false;
};

class InputBuilder {
 public:
  InputBuilder(Graph& graph, Interface& interface) : graph_(graph), session_(graph.session), interface_(interface) {}

  /// Appends an input to the graph, and its port to the interface. `refine` may say more of its free sizes.
  Expr add_input(const DeclaredInput& input, const std::function<void(Dims&)>& refine = {});
  /// Gives the input that was added last its initializer as a default, if that fits.
  void set_default(const DeclaredInput& input, DataType type, const Shape& shape, SharedBytes elements);
  /// The constant that stands in for an input. Absent after an error.
  Expr pinned_constant(const DeclaredInput& input, const TensorView& given);

  /// The one symbol for the batch of all inputs that ImportOptions::any_batch has freed so far.
  std::optional<Dim> freed_batch() const { return freed_batch_; }

 private:
  /// Empty if the rank is unknown, and after an error.
  std::optional<Dims> shape_for(const DeclaredInput& input);
  bool is_shared_by_rows(const DeclaredInput& input) const;

  Graph& graph_;
  Session& session_;
  Interface& interface_;
  std::optional<Dim> freed_batch_;
};

}  // namespace sennet::importer
