#include <cstring>

#include "asset/format.h"

namespace sennet::runtime {
namespace {

/// One-to-one in each argument, so a change to a single word always changes the hash.
uint64_t absorbed(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9e3779b97f4a7c15;
  return state << 29 | state >> 35;
}

}  // namespace

uint64_t hash_bytes(std::span<const std::byte> bytes) {
  uint64_t a = 1, b = 2, c = 3, d = bytes.size();
  uint64_t words[4];
  const auto absorb_words = [&] {
    a = absorbed(a, words[0]);
    b = absorbed(b, words[1]);
    c = absorbed(c, words[2]);
    d = absorbed(d, words[3]);
  };
  for (; bytes.size() >= sizeof words; bytes = bytes.subspan(sizeof words)) {
    std::memcpy(words, bytes.data(), sizeof words);
    absorb_words();
  }
  std::memset(words, 0, sizeof words);
  if (!bytes.empty()) std::memcpy(words, bytes.data(), bytes.size());
  absorb_words();
  return absorbed(absorbed(absorbed(absorbed(0, a), b), c), d);
}

}  // namespace sennet::runtime
