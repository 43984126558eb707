#pragma once

#include <cstdint>

namespace sennet::platform {

/// While it lives, this thread rounds to nearest, flushes denormals to zero and traps nothing. It then restores the
/// host's mode.
class ScopedFloatMode {
 public:
  ScopedFloatMode();
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode();

 private:
  uint64_t host_mode_;
};

}  // namespace sennet::platform
