#pragma once

#include "asset/format.h"
#include "graph/graph.h"

// Emitting has two steps. The first lists an asset's records and gives each weight its place, and the second takes the
// memory and fills it. So the weights, which are nearly all of an asset, are copied once.
namespace sennet::importer {

/// Bytes to which tables, and constants that are too small for kAlignment, are aligned: the widest field or element.
inline constexpr uint64_t kRecordAlignment = 8;

/// A constant, or the result of a stored Pack.
struct PlacedWeight {
  Expr value;
  /// In bytes from the start of the weights.
  uint64_t offset;
};

struct PlacedDefault {
  TensorView tensor;
  /// In bytes from the start of the weights.
  uint64_t offset;
};

/// The tables of asset/format.h, and what goes into the weights.
struct AssetContents {
  /// The first is kAbsent.
  std::vector<ValueRecord> values = std::vector<ValueRecord>(1);
  std::vector<LayerRecord> layers;
  std::vector<ValueId> ids;
  std::vector<int64_t> numbers;
  std::vector<Instruction> instructions;
  /// It starts with the zero byte that ends every empty text.
  std::vector<char> text = {'\0'};
  std::vector<PortRecord> inputs;
  std::vector<PortRecord> outputs;
  std::vector<StateRecord> states;
  std::vector<NamedConstantRecord> named_constants;
  std::vector<MetadataRecord> metadata;
  std::vector<Range> warnings;
  std::vector<InputDefaultRecord> input_defaults;
  std::vector<GrowthRecord> growth;

  /// Both by rising offset. Defaults lie behind all other weights.
  std::vector<PlacedWeight> weights;
  std::vector<PlacedDefault> default_weights;
  uint64_t weight_bytes = 0;
};

/// The second step. It validates the asset as a load would. Errors go to the session, and give an empty model.
Model write_asset(Graph& graph, const AssetContents& contents);

}  // namespace sennet::importer
