#pragma once

#include <string>
#include <string_view>

namespace sennet::test {

/// Splits text into words (names and numbers), "strings" and single marks, and skips # comments.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next();
  std::string_view peek(int ahead = 0) const;
  /// Takes the next token if it is this one.
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string word();
  [[noreturn]] void fail(std::string_view expected) const;

  /// Calls `item` for each entry of a list with commas, and takes the token that closes it.
  template <class Item>
  void list_until(std::string_view close, Item item) {
    while (!accept(close)) {
      item();
      if (peek() != close) expect(",");
    }
  }

 private:
  std::string_view rest_;
};

}  // namespace sennet::test
