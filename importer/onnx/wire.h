#pragma once

#include <cstdint>
#include <functional>
#include <span>

// Protobuf's encoding, for what must be known about a file before it is parsed.
namespace sennet::importer {

/// Of messages inside each other. A subgraph takes three.
inline constexpr int kMostMessageLevels = 256;

struct WireField {
  uint32_t number;
  /// Whether it is a message, a string or a packed list.
  bool has_length;
  /// With its tag, and without.
  std::span<const std::byte> whole, contents;
};

/// Visits the fields of a message of less than 2 GB. False if it is malformed, or once `visit` returns false.
bool for_each_field(std::span<const std::byte> message, const std::function<bool(const WireField&)>& visit);

/// What parsing an ONNX file would take. Two bytes in the file can be hundreds in memory.
struct ParseCost {
  bool is_well_formed = false;
  int64_t nodes = 0;
  /// Of subgraphs inside each other.
  int depth = 0;
  /// Estimates: of what lasts as long as the import, and of the elements that are held only while the file is read.
  uint64_t lasting_bytes = 0, passing_bytes = 0;
};

/// Stops looking at a depth beyond `most_depth`.
ParseCost measure_onnx(std::span<const std::byte> contents, int most_depth);

}  // namespace sennet::importer
