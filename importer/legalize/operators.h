#pragma once

#include "legalize/call.h"

// The table of all operators. Each family keeps its own rows, and docs/operators.md is generated from them.
namespace sennet::importer {

/// The newest opset of the default domain whose operators are all known.
inline constexpr int64_t kNewestOpset = 26;
inline constexpr std::string_view kMicrosoft = "com.microsoft";
inline constexpr std::string_view kClassic = "ai.onnx.ml";

struct OperatorDef {
  std::string_view name;
  /// The opset that introduced it, or 0 for an operator outside the standard. Files that use it earlier are read too.
  int since;
  void (*legalize)(Call&);
  /// What a user should know, for docs/operators.md.
  std::string_view limits = {};
  /// Empty for ONNX's default domain.
  std::string_view domain = {};
};

/// Each family lives in the file of its name in operators/, and defines FAMILY_operators() there.
// clang-format off
#define SENNET_OPERATOR_FAMILIES(X)                                                                                 \
  X(activation) X(arithmetic) X(attention) X(attention_microsoft) X(block_quantized) X(constant) X(control)         \
  X(convolution) X(detection) X(einsum) X(group_query) X(indexing) X(linear) X(loss) X(microsoft) X(normalization)  \
  X(optional) X(pad) X(quantized) X(quantized_linear) X(quantized_microsoft) X(random) X(recurrent) X(reduction)    \
  X(resize) X(scan) X(scatter) X(sequence) X(sequence_split) X(shape) X(signal) X(unpool) X(vision)             \
  X(classic_features) X(classic_linear) X(classic_trees)
// clang-format on

#define SENNET_DECLARE_FAMILY(family) std::span<const OperatorDef> family##_operators();
SENNET_OPERATOR_FAMILIES(SENNET_DECLARE_FAMILY)
#undef SENNET_DECLARE_FAMILY

/// Null if there is none. It searches the tables, since sorting them would take longer than a small import.
const OperatorDef* find_operator(std::string_view domain, std::string_view name);
/// Why a standard operator is out of scope, or empty.
std::string_view refusal_of(std::string_view domain, std::string_view name);

}  // namespace sennet::importer
