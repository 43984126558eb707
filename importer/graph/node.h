#pragma once

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "graph/value.h"

// A node is one layer with handles for its tensors. Branches and loops are marker nodes in the same flat list, and the
// stretch between two markers is a block. A computed value is seen only in its block and those inside it, so results
// leave a block through variables.
namespace sennet::importer {

/// What a node computes. layers/inputs.h names each layer's inputs, and layers/params.h its parameters.
struct Operation {
  LayerType type = LayerType::Reshape;
  std::vector<Expr> inputs;
  std::vector<int64_t> params;
  std::vector<Instruction> program;

  /// Absent if there is no such input. The operation must have at least one.
  Expr in(size_t index) const {
    SENNET_ASSERT(!inputs.empty());
    return index < inputs.size() ? inputs[index] : Expr(inputs.front().graph(), kAbsent);
  }
  template <class Params>
  Params as() const {
    return Layer{.params = params}.as<Params>();
  }
  /// Whether all it does is to compute its outputs from its inputs, so that it may be merged or replaced.
  bool is_plain() const { return !definition(type).has(kControl | kAssigns | kImpure); }
};

/// A parameter struct as a layer stores it.
template <class Params>
std::vector<int64_t> numbers(const Params& params) {
  static_assert(sizeof params % sizeof(int64_t) == 0);
  std::vector<int64_t> result(sizeof params / sizeof(int64_t));
  std::memcpy(result.data(), &params, sizeof params);
  return result;
}

/// The whole graph, a branch, or a loop's body.
struct Block {
  /// Null for the whole graph.
  Block* parent = nullptr;
  /// The control and Fail nodes that must stay while anything inside does. The one that opens it is the first.
  std::vector<Node*> markers;
  /// Whether a node that is added now can read its values.
  bool is_open = true;
};

struct Node : Operation {
  std::vector<Expr> outputs;
  /// The ONNX nodes that it came from.
  std::string name;
  /// Of the name that it was made with.
  uint64_t origin_hash = 0;
  /// A marker belongs to the block around those that it closes and opens.
  Block* block = nullptr;
  /// The blocks that a marker closes and opens.
  std::array<Block*, 2> partners = {};
  /// Whether an output of the model depends on it.
  bool live = false;

  Expr out(size_t index = 0) const {
    SENNET_ASSERT(index < outputs.size());
    return outputs[index];
  }
  Block* closed_block() const { return partners[0]; }
  Block* opened_block() const { return partners[1]; }
  /// Whether it packs constant weights. The asset stores its result, and no run executes it.
  bool is_stored_pack() const { return type == LayerType::Pack && out().is_constant(); }
};

/// Whether `name` is among those that a Node's name lists.
bool lists_name(const std::string& names, const std::string& name);

}  // namespace sennet::importer
