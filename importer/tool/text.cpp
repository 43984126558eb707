#include "tool/text.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace sennet::tool {
namespace {

/// Also the marks that reverse the direction of text, with which a name could disguise the rest of its line.
bool is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// The bytes of the first character, or 0 if it is a control character or not well-formed UTF-8.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  const size_t length = lead >= 0xf0 ? 4 : (lead >= 0xe0 ? 3 : 2);
  if (lead < 0xc0 || lead > 0xf4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7fu >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = (code << 6) | static_cast<uint32_t>(next & 0x3f);
  }
  constexpr uint32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool valid = code >= kSmallest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  return valid && !is_control(code) ? length : 0;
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
  for (size_t i = 0; i < pieces.size(); ++i) result.append(i > 0 ? separator : "").append(pieces[i]);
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
  return is_whole && errno == 0 ? std::optional(value) : std::nullopt;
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
