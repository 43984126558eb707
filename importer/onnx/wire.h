#pragma once

#include <cstdint>
#include <functional>
#include <span>

// Protobuf's encoding, one field at a time. Its parser copies all that it reads, so this is how the reader learns what
// a file would cost before it is parsed, and how it leaves weights where they are.
namespace sennet::importer {

using Bytes = std::span<const std::byte>;

/// Of messages inside each other, which bounds the parser's recursion. A subgraph takes three (node, attribute and
/// graph), so this leaves room for the 64 that max_depth can allow.
inline constexpr int kMostMessageLevels = 256;

struct WireField {
  uint32_t number;
  /// Whether it is a message, a string or a packed list.
  bool has_length;
  /// With its tag and length.
  Bytes whole;
  /// Without them. Empty for a varint.
  Bytes contents;
};

/// Visits the fields of a message of less than 2 GB. False if it is malformed, or once `visit` returns false.
bool for_each_field(Bytes message, const std::function<bool(const WireField&)>& visit);

}  // namespace sennet::importer
