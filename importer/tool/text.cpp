#include "tool/text.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace sennet::tool {
namespace {

bool is_control(uint32_t code) {
  const bool is_ascii_control = code < 0x20 || code == 0x7f;
  const bool is_latin_control = code >= 0x80 && code < 0xa0;
  // With these, a name could break its line, or reverse the direction of the text to disguise the rest of it.
  const bool steers_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return is_ascii_control || is_latin_control || steers_text;
}

/// The bytes of the UTF-8 sequence that starts with `lead`, which is not ASCII. 0 if none starts so.
size_t sequence_length(uint8_t lead) {
  if (lead < 0xc0 || lead > 0xf4) return 0;
  if (lead < 0xe0) return 2;
  if (lead < 0xf0) return 3;
  return 4;
}

/// The bytes of the first character, or 0 if it is a control character or not well-formed UTF-8.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  const size_t length = sequence_length(lead);
  if (length == 0 || length > text.size()) return 0;

  uint32_t code = lead & (0x7fu >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (!continues_character(next)) return 0;
    code = (code << 6) | static_cast<uint32_t>(next & 0x3f);
  }

  constexpr uint32_t kSmallestOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_overlong = code < kSmallestOfLength[length];
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (is_overlong || is_surrogate || code > 0x10ffff || is_control(code)) return 0;
  return length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (const size_t length = printable_length(text)) {
      result += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      constexpr char kDigits[] = "0123456789abcdef";
      const auto byte = static_cast<uint8_t>(text[0]);
      result += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string in_quotes(std::string_view name) { return '\'' + printable(name) + '\''; }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == separator) {
      pieces.emplace_back();
      continue;
    }
    if (text[i] == '\\' && i + 1 < text.size() && text[i + 1] == separator) ++i;
    pieces.back() += text[i];
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) result += separator;
    result += pieces[i];
  }
  return result;
}

// libc++ 16 has no from_chars for doubles.
template <>
std::optional<double> parse_number(std::string_view text) {
  const std::string terminated(text);
  char* stop = nullptr;
  errno = 0;
  const double value = std::strtod(terminated.c_str(), &stop);
  const bool is_whole = !text.empty() && stop == terminated.c_str() + terminated.size();
  if (!is_whole || errno != 0) return std::nullopt;
  return value;
}

std::string fixed_text(double value, int decimals) {
  char text[64];
  std::snprintf(text, sizeof text, "%.*f", decimals, value);
  return text;
}

std::string number_text(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%.7g", value);
  return text;
}

std::string count_text(int64_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string bytes_text(uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  auto amount = static_cast<double>(bytes) / 1024;
  for (const char* unit : {" KB", " MB"}) {
    if (amount < 1024) return fixed_text(amount, 1) + unit;
    amount /= 1024;
  }
  return fixed_text(amount, 1) + " GB";
}

std::string time_text(double microseconds) {
  if (microseconds >= 1000) return fixed_text(microseconds / 1000, 2) + " ms";
  return fixed_text(microseconds, microseconds < 10 ? 2 : 1) + " us";
}

std::string tensor_text(DataType type, const Shape& shape) {
  TensorInfo info;
  info.type = type;
  info.has_shape = true;
  info.shape = shape;
  return tensor_text(info);
}

std::string tensor_text(const TensorInfo& info) {
  std::vector<std::string> sizes;
  for (int axis = 0; axis < info.shape.rank(); ++axis) {
    const std::string_view name = info.size_names[axis].empty() ? "?" : info.size_names[axis];
    sizes.push_back(info.shape[axis] == kDynamic ? printable(name) : std::to_string(info.shape[axis]));
  }
  return std::string(type_name(info.type)) + '[' + (info.has_shape ? join(sizes, ",") : "...") + ']';
}

}  // namespace sennet::tool
