#pragma once

#include <cstdint>
#include <cstdlib>

namespace sennet::test {

/// For tests that are quick by default and thorough on request.
inline int64_t number_from_environment(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::strtoll(text, nullptr, 10) : otherwise;
}

}  // namespace sennet::test
