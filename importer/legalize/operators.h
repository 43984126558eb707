#pragma once

#include "legalize/call.h"

namespace sennet::importer {

/// The newest opset of the default domain whose operators are all known.
inline constexpr int64_t kNewestOpset = 26;
inline constexpr std::string_view kMicrosoft = "com.microsoft";

struct OperatorDef {
  std::string_view name;
  /// The opset that introduced it, or 0 for an operator outside the standard. Files that use it earlier are read too.
  int since;
  void (*legalize)(Call&);
  /// What a user should know, for docs/operators.md.
  std::string_view limits = {};
  std::string_view domain = {};
};

/// Each family lives in the file of its name.
// clang-format off
#define SENNET_OPERATOR_FAMILIES(X)                                                                       \
  X(activation) X(arithmetic) X(constant) X(shape) X(convolution) X(resize) X(linear) X(normalization)    \
  X(reduction) X(recurrent) X(control) X(sequence) X(indexing) X(vision) X(random) X(einsum) X(quantized) \
  X(quantized_linear) X(quantized_microsoft) X(signal) X(attention) X(loss)
// clang-format on

#define SENNET_DECLARE_FAMILY(family) std::span<const OperatorDef> family##_operators();
SENNET_OPERATOR_FAMILIES(SENNET_DECLARE_FAMILY)
#undef SENNET_DECLARE_FAMILY

/// Sorted by domain and name.
std::vector<const OperatorDef*> all_operators();
/// Why a standard operator is out of scope, or empty.
std::string_view refusal_of(std::string_view domain, std::string_view name);

}  // namespace sennet::importer
