#pragma once

#include <cstdint>
#include <iterator>
#include <span>
#include <string>

namespace sennet::fuzz {

/// A file's contents.
using Bytes = std::string;

inline std::span<const std::byte> span_of(std::string_view bytes) { return std::as_bytes(std::span(bytes)); }

/// The decisions of a generator or a mutator. They are the same with every standard library.
class Choices {
 public:
  /// Endless, and pseudo-random.
  explicit Choices(uint64_t seed) : state_(seed), is_endless_(true) {}
  /// Read from a fuzzer's bytes, so that a small change there is a small change here. Then all are 0.
  explicit Choices(std::string_view bytes) : rest_(bytes) {}

  bool has_more() const { return is_endless_ || !rest_.empty(); }

  /// From 0 up to `count`, or 0 if that is.
  int below(int64_t count);
  /// False once there are no more.
  bool one_in(int count) { return below(count) == count - 1; }

  template <class List>
  decltype(auto) among(List& list) {
    return list[below(static_cast<int64_t>(std::size(list)))];
  }

  /// A size at which vectors and tiles end.
  int64_t small_size();
  /// For a tensor without elements, whose other sizes cost a file nothing.
  int64_t huge_size() { return (int64_t{1} << (16 + below(16))) - 1; }
  /// Near `usual`, small, or at the edge of an integer type.
  int64_t wild_integer(int64_t usual = 0);
  float wild_float();

 private:
  uint8_t next_byte();

  std::string_view rest_;
  uint64_t state_ = 0;
  bool is_endless_ = false;
};

}  // namespace sennet::fuzz
