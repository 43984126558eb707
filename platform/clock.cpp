#include "platform/clock.h"

#include <chrono>

namespace sennet::platform {

int64_t now_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool has_clock() { return true; }

}  // namespace sennet::platform
