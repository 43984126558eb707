#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// A call of memcpy costs several times as much as moving a short block. So a loop over blocks of one size is compiled
// for each class of sizes, with moves of a constant size.
namespace sennet::runtime {

template <int64_t kBytes>
struct ExactMove {
  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, kBytes); }
};

/// Moves the first and the last kBytes of a block of up to twice that.
template <int64_t kBytes>
struct EndsMove {
  int64_t bytes;

  void operator()(std::byte* to, const std::byte* from) const {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + (bytes - kBytes), from + (bytes - kBytes), kBytes);
  }
};

struct LongMove {
  int64_t bytes;

  void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, static_cast<size_t>(bytes)); }
};

/// Calls visit(move), where move(to, from) copies a block of at least one byte.
template <class Visitor>
void with_block_move(int64_t bytes, Visitor visit) {
  if (bytes > 64) return visit(LongMove{bytes});
  if (bytes > 32) return visit(EndsMove<32>{bytes});
  if (bytes > 16) return visit(EndsMove<16>{bytes});
  if (bytes > 8) return visit(EndsMove<8>{bytes});
  if (bytes == 8) return visit(ExactMove<8>{});
  if (bytes > 4) return visit(EndsMove<4>{bytes});
  if (bytes == 4) return visit(ExactMove<4>{});
  if (bytes > 1) return visit(EndsMove<2>{bytes});
  return visit(ExactMove<1>{});
}

}  // namespace sennet::runtime
