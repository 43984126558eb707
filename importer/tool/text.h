// Numbers, sizes and names as the tool prints and parses them. A model's names are untrusted, and reach a terminal only
// through printable().
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sennet/model.h"

namespace sennet::tool {

/// `text` made safe for a terminal: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);
/// Printable, and in single quotes.
std::string in_quotes(std::string_view name);

/// Whether a byte of UTF-8 is other than the first of its character.
inline bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

/// A backslash before a separator makes it part of the piece.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");

/// Nothing unless the whole text is one number that fits T.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}
template <>
std::optional<double> parse_number(std::string_view text);

/// With that many digits behind the point.
std::string fixed_text(double value, int decimals);
/// Up to seven significant digits.
std::string number_text(double value);
/// "1 layer" or "2 layers".
std::string count_text(int64_t count, std::string_view noun);
/// "12.5 KB", in powers of 1024.
std::string bytes_text(uint64_t bytes);
/// "12.5 us" or "1.25 ms".
std::string time_text(double microseconds);
/// "float32[1,3,224,224]".
std::string tensor_text(DataType type, const Shape& shape);
/// "float32[batch,3,?,?]", or "float32[...]" where the rank is not known.
std::string tensor_text(const TensorInfo& info);

}  // namespace sennet::tool
