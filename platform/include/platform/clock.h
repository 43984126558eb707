#pragma once

#include <cstdint>

namespace sennet::platform {

/// Monotonic, from an arbitrary start.
int64_t now_nanoseconds();
/// False where that time stands still.
bool has_clock();

}  // namespace sennet::platform
