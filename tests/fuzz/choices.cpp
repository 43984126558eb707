#include "fuzz/choices.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace sennet::fuzz {

uint8_t Choices::next_byte() {
  if (is_endless_) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<uint8_t>((state_ ^ state_ >> 29) * 0xbf58476d1ce4e5b9 >> 56);
  }
  if (rest_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(rest_.front());
  rest_.remove_prefix(1);
  return byte;
}

int Choices::below(int64_t count) {
  int64_t number = 0;
  for (int64_t range = 1; range < count; range *= 256) number += range * next_byte();
  return count > 0 ? static_cast<int>(number % count) : 0;
}

int64_t Choices::small_size() {
  constexpr int64_t kSizes[] = {1,  2,  3,  0,  1,  2,  4,  5,  6,   7,   8,    9,
                                13, 15, 16, 17, 24, 33, 49, 65, 130, 257, 1025, 2050};
  return among(kSizes);
}

int64_t Choices::wild_integer(int64_t usual) {
  constexpr int kPowers[] = {8, 12, 15, 16, 20, 24, 28, 30, 31, 32, 40, 48, 62, 63};
  const int kind = below(8);
  auto number = static_cast<uint64_t>(usual);
  if (kind < 2) {
    number += static_cast<uint64_t>(below(5) - 2);
  } else if (kind < 4) {
    number = static_cast<uint64_t>(below(14) - 5);
  } else if (kind == 4) {
    number = static_cast<uint64_t>(small_size());
  } else {
    number = uint64_t{1} << among(kPowers);
    number += static_cast<uint64_t>(below(3) - 1);
  }
  return static_cast<int64_t>(kind == 7 ? 0 - number : number);
}

float Choices::wild_float() {
  constexpr float kSizes[] = {0,     1,     0.5f,   2,    3,    0.3f,  1.7f,    100,      1e4f,
                              1e-3f, 1e-9f, 1e-40f, 9e8f, 3e9f, 1e19f, FLT_MAX, INFINITY, NAN};
  const float size = among(kSizes);
  return one_in(4) ? -size : size;
}

}  // namespace sennet::fuzz
