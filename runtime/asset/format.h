#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "layers/layer.h"

// The records of a .sennet file, which is little-endian. docs/asset-format.md describes how they may change.
namespace sennet::runtime {

inline constexpr unsigned char kMagic[8] = {0x89, 'S', 'E', 'N', 'N', 'E', 'T', '\n'};
/// The newest that this release reads. An asset carries the oldest version that has all it needs.
inline constexpr uint32_t kFormatVersion = 2;
/// Of branches and loops inside each other.
inline constexpr int kMaxNesting = 256;

/// Entries of another table. Text is followed by a zero byte, which `count` leaves out.
struct Range {
  uint32_t first = 0, count = 0;
};

enum Table : uint8_t {
  kValues,
  kLayers,
  kIds,
  kNumbers,
  kInstructions,
  kText,
  kInputs,
  kOutputs,
  kStates,
  kNamedConstants,
  kMetadata,
  kWarnings,
  kWeights,
  kInputDefaults,  ///< Since version 2.
  kTableCapacity = 16,
};

struct Header {
  unsigned char magic[8];
  uint32_t version;
  uint32_t reserved;
  uint64_t size;
  /// Of all bytes that follow this field.
  uint64_t hash;
  struct Section {
    uint64_t offset, bytes;
  } tables[kTableCapacity];
};

/// Value 0 is kAbsent.
struct ValueRecord {
  enum Kind : uint16_t { computed, constant, input, variable };
  Kind kind;
  uint16_t type;
  uint32_t reserved;
  /// Constants only: sizes in kNumbers, and bytes from the start of kWeights.
  Range shape;
  uint64_t offset;
};

struct LayerRecord {
  enum Flag : uint16_t { shapes_only = 1 };
  uint16_t type, flags;
  Range name, inputs, outputs, params, program;
};

/// An input or an output.
struct PortRecord {
  Range name;
  ValueId value;
  uint16_t has_shape, layout;
  Range shape;
  Range size_names[kMaxRank];
};

struct StateRecord {
  int32_t input, output, batch_axis;
  /// The ordinary input and axis whose size the batch axis follows, or -1.
  int32_t leader, leader_axis;
};

/// The constant that an input holds until the caller sets it. Records are in the order of their inputs.
struct InputDefaultRecord {
  uint32_t input;
  ValueId value;
};

struct NamedConstantRecord {
  Range name;
  ValueId value;
};

struct MetadataRecord {
  Range key, value;
};

static_assert(sizeof(Header) == 288 && sizeof(ValueRecord) == 24 && sizeof(LayerRecord) == 44 &&
              sizeof(PortRecord) == 88 && sizeof(Instruction) == 12);

/// Detects accidents, and is no defence against forgery.
uint64_t hash_bytes(std::span<const std::byte> bytes);
/// What Header::hash should be.
inline uint64_t content_hash(std::span<const std::byte> asset) {
  return hash_bytes(asset.subspan(offsetof(Header, tables)));
}

}  // namespace sennet::runtime
