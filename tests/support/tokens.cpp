#include "support/tokens.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace sennet::test {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) ||
         std::string_view("_.:/+-").find(letter) != std::string::npos;
}

}  // namespace

std::string_view Tokens::next() {
  const auto skip_to = [&](size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); };
  skip_to(rest_.find_first_not_of(" \n"));
  while (rest_.starts_with('#')) {
    skip_to(rest_.find('\n'));
    skip_to(rest_.find_first_not_of(" \n"));
  }
  size_t length = std::find_if_not(rest_.begin(), rest_.end(), is_word_letter) - rest_.begin();
  if (rest_.starts_with('"')) length = rest_.find('"', 1) + 1;
  const std::string_view token = rest_.substr(0, std::max<size_t>(length, 1));
  skip_to(token.size());
  return token;
}

std::string_view Tokens::peek(int ahead) const {
  Tokens copy = *this;
  while (ahead-- > 0) copy.next();
  return copy.next();
}

bool Tokens::accept(std::string_view token) {
  if (peek() != token) return false;
  next();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) fail(token.empty() ? "the end" : "'" + std::string(token) + "'");
}

std::string Tokens::word() {
  if (peek().empty() || !is_word_letter(peek()[0])) fail("a name or a number");
  return std::string(next());
}

void Tokens::fail(std::string_view expected) const {
  throw std::invalid_argument("expected " + std::string(expected) + " before: " + std::string(rest_.substr(0, 60)));
}

}  // namespace sennet::test
