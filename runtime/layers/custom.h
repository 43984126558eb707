#pragma once

#include "layers/prepare.h"

// The layer for operators that the host implements. Its inputs are a text of names, the attributes, and then the
// operator's own inputs. An asset holds only the names, which are looked up among those that the host registered.
namespace sennet::runtime {

/// The most inputs, the most attributes and the most outputs. A call keeps them on the stack, so that it allocates
/// nothing.
inline constexpr int kMaxCustomTensors = 16;

/// The domain, the operator and the attributes' names in a Custom layer's first input.
class CustomNames {
 public:
  explicit CustomNames(const TensorView& names) : rest_(static_cast<const char*>(names.data), names.bytes()) {}
  /// Empty once there are no more.
  std::string_view next();

 private:
  std::string_view rest_;
};

/// Null if the host has not registered the operator that `names` starts with.
const CustomLayer* find_custom_layer(std::span<const CustomLayer> registered, const TensorView& names);

}  // namespace sennet::runtime
