#pragma once

#include "layers/prepare.h"

namespace sennet::runtime {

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
