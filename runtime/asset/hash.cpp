#include <bit>
#include <cstring>

#include "asset/format.h"

// The hash in an asset's header. Released assets hold its results, so no number here may change.
namespace sennet::runtime {
namespace {

/// One-to-one in each argument, so a change to a single word always changes the hash.
uint64_t absorbed(uint64_t state, uint64_t word) {
  // 2^64 over the golden ratio. It is odd, so multiplying by it loses nothing.
  constexpr uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  // In bits. A product carries changes only upwards, and this brings its well-mixed top back down.
  constexpr int kRotation = 29;
  return std::rotl((state ^ word) * kMultiplier, kRotation);
}

/// Four hashes that take words in turn, so that no multiplication waits for the one before.
struct HashLanes {
  using Block = uint64_t[4];

  void absorb(const Block& words) {
    states[0] = absorbed(states[0], words[0]);
    states[1] = absorbed(states[1], words[1]);
    states[2] = absorbed(states[2], words[2]);
    states[3] = absorbed(states[3], words[3]);
  }

  uint64_t combined() const {
    return absorbed(absorbed(absorbed(absorbed(0, states[0]), states[1]), states[2]), states[3]);
  }

  Block states;
};

}  // namespace

uint64_t hash_bytes(std::span<const std::byte> bytes) {
  // The length goes in too, or zeros at the end could not be told from the padding of the last block.
  HashLanes lanes = {{1, 2, 3, bytes.size()}};
  while (bytes.size() >= sizeof(HashLanes::Block)) {
    HashLanes::Block words;
    std::memcpy(words, bytes.data(), sizeof words);
    lanes.absorb(words);
    bytes = bytes.subspan(sizeof words);
  }

  HashLanes::Block rest = {};
  if (!bytes.empty()) std::memcpy(rest, bytes.data(), bytes.size());
  lanes.absorb(rest);
  return lanes.combined();
}

}  // namespace sennet::runtime
