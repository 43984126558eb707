#pragma once

#include <cstdint>

namespace sennet::platform {

/// Monotonic, from an arbitrary start.
int64_t now_nanoseconds();

}  // namespace sennet::platform
