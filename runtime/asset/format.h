#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "layers/layer.h"

// The records of a .sennet file. It is a header and flat tables, little-endian and free of pointers, so a Model uses
// the bytes where they lie. Every later release must open what these records describe: docs/asset-format.md says how
// they may change.
namespace sennet::runtime {

/// As in PNG, the first byte shows a transfer that drops the high bit, and the last one that converts line endings.
inline constexpr unsigned char kMagic[8] = {0x89, 'S', 'E', 'N', 'N', 'E', 'T', '\n'};
/// The newest that this release reads. An asset carries the oldest version that has all it needs.
inline constexpr uint32_t kFormatVersion = 3;
/// Of branches and loops inside each other. It lets a walk over the layers keep the open blocks on the stack.
inline constexpr int kMaxNesting = 256;

/// Entries of another table. Text is followed by a zero byte, which `count` leaves out.
struct Range {
  uint32_t first = 0;
  uint32_t count = 0;
};

/// Places in Header::tables, and what each is an array of.
enum Table : uint8_t {
  kValueRecords,    ///< ValueRecord, by ValueId.
  kLayers,          ///< LayerRecord, in the order in which they run.
  kIds,             ///< ValueId: the inputs and outputs of layers.
  kNumbers,         ///< int64_t: sizes, and the parameters of layers.
  kInstructions,    ///< Instruction: the programs of layers.
  kText,            ///< char.
  kInputs,          ///< PortRecord.
  kOutputs,         ///< PortRecord.
  kStates,          ///< StateRecord.
  kNamedConstants,  ///< NamedConstantRecord.
  kMetadata,        ///< MetadataRecord.
  kWarnings,        ///< Range, in kText.
  kWeights,         ///< std::byte: the elements of all constants.
  kInputDefaults,   ///< InputDefaultRecord. Since version 2.
  kGrowth,          ///< One GrowthRecord, or none. Since version 3.
  kTableCapacity = 16,
};

struct Header {
  struct Section {
    /// From the start of the asset.
    uint64_t offset;
    uint64_t bytes;
  };

  unsigned char magic[8];
  uint32_t version;
  uint32_t reserved;
  /// Of the whole asset. A pack file may put padding after it.
  uint64_t size;
  /// Of all bytes that follow this field.
  uint64_t hash;
  Section tables[kTableCapacity];
};

/// Value 0 is kAbsent.
struct ValueRecord {
  enum Kind : uint16_t {
    computed,  ///< Written by one layer.
    constant,
    input,
    variable,  ///< Written by layers that assign, to carry results out of a branch or round a loop.
    cache,     ///< An input that the worker keeps and Append writes. Its one free size is the capacity.
  };

  Kind kind;
  /// A DataType.
  uint16_t type;
  uint32_t reserved;
  /// Constants only: sizes in kNumbers, and bytes from the start of kWeights.
  Range shape;
  uint64_t offset;
};

struct LayerRecord {
  enum Flag : uint16_t { shapes_only = 1 };

  /// A LayerType.
  uint16_t type;
  uint16_t flags;
  Range name;     ///< In kText.
  Range inputs;   ///< In kIds.
  Range outputs;  ///< In kIds.
  Range params;   ///< In kNumbers.
  Range program;  ///< In kInstructions.
};

/// An input or an output.
struct PortRecord {
  Range name;
  ValueId value;
  uint16_t has_shape;
  /// A Layout.
  uint16_t layout;
  /// In kNumbers, with kDynamic for a free size.
  Range shape;
  Range size_names[kMaxRank];
};

/// An output that the next run gets as an input.
struct StateRecord {
  int32_t input;
  int32_t output;
  /// The axis that counts agents, or -1.
  int32_t batch_axis;
  /// The ordinary input and axis whose size the batch axis follows, or -1.
  int32_t leader;
  int32_t leader_axis;
};

/// What the caches of a model share.
struct GrowthRecord {
  /// The state, an int64 scalar, that counts the entries of each cache.
  int32_t length_state;
  /// The ordinary input and axis whose size is the number of entries that a run adds.
  int32_t token_input;
  int32_t token_axis;
  /// The model is right only up to this length, for instance since its table of positions ends there.
  int32_t most_length;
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
  Range key;
  Range value;
};

// The file has these sizes on every platform.
static_assert(sizeof(Header) == 288);
static_assert(sizeof(ValueRecord) == 24);
static_assert(sizeof(LayerRecord) == 44);
static_assert(sizeof(PortRecord) == 88);
static_assert(sizeof(StateRecord) == 20);
static_assert(sizeof(GrowthRecord) == 16);
static_assert(sizeof(InputDefaultRecord) == 8);
static_assert(sizeof(NamedConstantRecord) == 12);
static_assert(sizeof(MetadataRecord) == 16);
static_assert(sizeof(Instruction) == 12);

/// Detects accidents, and is no defence against forgery.
uint64_t hash_bytes(std::span<const std::byte> bytes);

/// What Header::hash should be.
inline uint64_t content_hash(std::span<const std::byte> asset) {
  SENNET_ASSERT(asset.size() >= sizeof(Header));
  return hash_bytes(asset.subspan(offsetof(Header, tables)));
}

}  // namespace sennet::runtime
