// Compilers read string literals many times faster than lists of numbers, and not all of them have .incbin. But MSVC
// limits a literal to 64 KB, and C++ ends each with a zero. So an asset becomes a struct of arrays, cut after its own
// zero bytes.
#include "tool/commands/embedding.h"

#include <algorithm>
#include <string_view>

#include "sennet/model.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// In bytes, safely below MSVC's limit.
constexpr size_t kLongestPiece = 60'000;
/// MSVC also limits each quoted part of a literal, to about 16,000 characters.
constexpr size_t kBytesPerLine = 256;

/// Always three octal digits, so that a digit which follows cannot join them.
void append_escape(std::string& text, char character) {
  const auto byte = static_cast<unsigned char>(character);
  text += {'\\', static_cast<char>('0' + byte / 64), static_cast<char>('0' + byte / 8 % 8),
           static_cast<char>('0' + byte % 8)};
}

/// Leaves the last byte, a zero, to the compiler.
void append_literal(std::string& text, std::string_view piece) {
  text += '"';
  for (size_t i = 0; i + 1 < piece.size(); ++i) {
    if (i > 0 && i % kBytesPerLine == 0) text += "\"\n\"";
    const char byte = piece[i];
    if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '?') {  // Two '?' may start a trigraph.
      text += byte;
    } else {
      append_escape(text, byte);
    }
  }
  text += '"';
}

/// For a piece that has no zero to end in.
void append_list(std::string& text, std::string_view piece) {
  text += '{';
  for (size_t i = 0; i < piece.size(); ++i) {
    if (i % kBytesPerLine == 0) text += '\n';
    text += std::to_string(static_cast<unsigned char>(piece[i]));
    text += ',';
  }
  text += '}';
}

/// The longest pieces that end in a zero. A stretch that has none is cut where it must be.
std::vector<std::string_view> cut_after_zeros(std::string_view rest) {
  std::vector<std::string_view> pieces;
  while (!rest.empty()) {
    const size_t last_zero = rest.substr(0, kLongestPiece).rfind('\0');
    pieces.push_back(rest.substr(0, last_zero == rest.npos ? kLongestPiece : last_zero + 1));
    rest.remove_prefix(pieces.back().size());
  }
  return pieces;
}

bool starts_identifier(char character) {
  return character == '_' || (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

bool continues_identifier(char character) {
  return starts_identifier(character) || (character >= '0' && character <= '9');
}

}  // namespace

std::string embedding_symbol(const std::filesystem::path& source) {
  std::string symbol = to_utf8(source.stem());
  if (symbol.empty() || !starts_identifier(symbol[0]) ||
      !std::all_of(symbol.begin(), symbol.end(), continues_identifier)) {
    throw UsageError("--embed names the asset after the file, and " + in_quotes(symbol) + " is not a C identifier");
  }
  return symbol;
}

std::string embedding_source(const std::string& symbol, std::span<const std::byte> asset) {
  const std::vector<std::string_view> pieces =
      cut_after_zeros({reinterpret_cast<const char*>(asset.data()), asset.size()});
  const std::string alignment = std::to_string(kAssetAlignment);
  std::string text = "/* Written by sennet import. */\n#include <stddef.h>\n\n";
  // Without these declarations, C++ would keep the constants to this file.
  text += "#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
  text += "extern const void* const " + symbol + ";\nextern const size_t " + symbol + "_size;\n";
  text += "#ifdef __cplusplus\n}\n#endif\n\n";

  // Arrays of bytes need no padding, so the struct holds the asset as it is.
  text += "#if defined(__GNUC__) || defined(__clang__)\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n";
  text += "__attribute__((aligned(" + alignment + ")))\n#else\n__declspec(align(" + alignment + "))\n#endif\n";
  text += "static const struct " + symbol + "_pieces {\n";
  for (size_t i = 0; i < pieces.size(); ++i) {
    text += "  unsigned char piece" + std::to_string(i) + '[' + std::to_string(pieces[i].size()) + "];\n";
  }
  text += "} " + symbol + "_bytes = {\n";
  for (const std::string_view piece : pieces) {
    if (piece.back() == '\0') {
      append_literal(text, piece);
    } else {
      append_list(text, piece);
    }
    text += ",\n";
  }
  text += "};\n\nconst void* const " + symbol + " = &" + symbol + "_bytes;\n";
  text += "const size_t " + symbol + "_size = " + std::to_string(asset.size()) + ";\n";
  return text;
}

}  // namespace sennet::tool
