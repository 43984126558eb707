#pragma once

#include <vector>

#include "sennet_onnx.pb.h"

namespace sennet::fuzz {

/// Small valid models without inputs, which between them use every operator and nearly every attribute.
const std::vector<proto::Model>& examples();

}  // namespace sennet::fuzz
