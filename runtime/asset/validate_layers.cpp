#include "asset/nesting.h"
#include "asset/validation.h"
#include "core/message.h"
#include "layers/needs.h"
#include "layers/params.h"

// Checks all that can be known about an asset's layers without shapes, in one walk. Afterwards each computed value has
// at most one writer, which comes before its readers, blocks nest properly, and each layer has the types and parameters
// that its definition asks for. The program holds all the code that it needs. Shapes are checked when a worker
// prepares.
namespace sennet::runtime {
namespace {

/// Layers may share a table, and each has it checked. This bounds the work on an asset by its size.
constexpr uint64_t kMostReadsOfTables = 256;

DataType type_in_asset(const void* asset, ValueId value) { return static_cast<const Asset*>(asset)->type(value); }

/// How many of its first inputs must be constants, since they hold names, attributes or a message.
int64_t leading_constants(const Layer& layer) {
  if (layer.type == LayerType::Custom) return 1 + layer.as<CustomParams>().attribute_count;
  return layer.type == LayerType::Fail ? 1 : 0;
}

/// Whether a layer before `reader` writes it, which prepare always evaluates. Such a writer is mostly close by.
bool follows_from_shapes(const Asset& asset, ValueId value, size_t reader) {
  while (reader-- > 0) {
    const std::span<const ValueId> outputs = asset.layer(reader).outputs;
    if (std::find(outputs.begin(), outputs.end(), value) == outputs.end()) continue;
    return (asset.layers()[reader].flags & LayerRecord::shapes_only) != 0;
  }
  return false;
}

/// Whether the layer may give a size that depends on data. A variable may get several shapes.
bool may_size_by_data(const Asset& asset, size_t index) {
  const Layer layer = asset.layer(index);
  for (size_t i = 0; i < layer.inputs.size(); ++i) {
    if (!layer.has_input(i) || !definition(layer.type).reads_value(i)) continue;
    const ValueId input = layer.inputs[i];
    if (asset.values()[input].kind != ValueRecord::constant && !follows_from_shapes(asset, input, index)) return true;
  }
  return definition(layer.type).has(kAssigns);
}

class LayerValidator {
 public:
  LayerValidator(const Asset& asset, AssetBounds& bounds) : asset_(asset), bounds_(bounds) {}

  /// Layers must come in their order.
  Status validate(uint32_t index) {
    const LayerRecord& record = asset_.layers()[index];
    if (record.type >= static_cast<int>(LayerType::count)) {
      return error(ErrorCode::unsupported, "the asset has a layer of type {}, which only a newer Sennet knows",
                   record.type);
    }
    if (!ranges_are_sound(record)) return damaged_asset("layer table");

    // Now the layer can be read, and named in an error.
    if (Status status = validate_contents(index, asset_.layer(index)); !status) return asset_.blame(index, status);
    return {};
  }

  int open_blocks() const { return nesting_.depth(); }

 private:
  bool ranges_are_sound(const LayerRecord& record) {
    const bool fit = bounds_.holds_text(record.name) && bounds_.holds<ValueId>(kIds, record.inputs) &&
                     bounds_.holds<ValueId>(kIds, record.outputs) && bounds_.holds<int64_t>(kNumbers, record.params) &&
                     bounds_.holds<Instruction>(kInstructions, record.program);
    // Lists of inputs may be long. They follow each other, so that the work on an asset is bounded by its size.
    if (!fit || record.inputs.first < next_id_) return false;
    next_id_ = record.inputs.first + record.inputs.count;
    return true;
  }

  bool inputs_are_sound(const Layer& layer) const {
    for (const ValueId input : layer.inputs) {
      if (input == kAbsent) continue;
      if (!bounds_.holds_value(input)) return false;
      if (bounds_.holds_value(input, ValueRecord::computed) && input > last_written_) return false;
    }
    return true;
  }

  bool outputs_are_sound(const Layer& layer) {
    if (layer.outputs.size() > kMaxOperands) return false;
    for (const ValueId output : layer.outputs) {
      if (definition(layer.type).has(kAssigns)) {
        // ScatterInto reads the variable that it writes, as its first input. No other layer may.
        const int own_reads = layer.type == LayerType::ScatterInto ? 1 : 0;
        if (std::count(layer.inputs.begin(), layer.inputs.end(), output) != own_reads) return false;
        if (own_reads > 0 && layer.inputs.front() != output) return false;
        if (!bounds_.holds_value(output, ValueRecord::variable)) return false;
      } else if (output != kAbsent) {
        // Computed values get rising ids, which shows without a table that each is written once.
        if (!bounds_.holds_value(output, ValueRecord::computed) || output <= last_written_) return false;
        last_written_ = output;
      }
    }
    return true;
  }

  Status validate_contents(uint32_t index, const Layer& layer) {
    if (Status status = check_linked(slot_of(layer.type)); !status) return status;
    if (!inputs_are_sound(layer) || !outputs_are_sound(layer) || !nesting_.accepts(layer.type)) {
      return damaged_asset("order of layers");
    }
    nesting_.visit(index, layer.type);

    const TypeLookup types = {.type_of = type_in_asset, .context = &asset_};
    if (Status status = check_layer(layer, types); !status) return status;
    for (size_t i = 0; i < layer.outputs.size(); ++i) {
      if (!layer.has_output(i)) continue;
      if (output_type(layer, i, types) != asset_.type(layer.outputs[i])) return damaged_asset("output type");
    }

    const int64_t constants = leading_constants(layer);
    for (int64_t i = 0; i < constants; ++i) {
      if (!bounds_.holds_value(layer.inputs[i], ValueRecord::constant)) return damaged_asset("attribute");
    }
    if (layer.type == LayerType::Append && !bounds_.holds_value(layer.inputs.front(), ValueRecord::cache)) {
      return damaged_asset("state");
    }
    if (!table_is_sound(layer)) return damaged_asset("table");
    return check_needs_are_linked(layer, types);
  }

  bool table_is_sound(const Layer& layer) {
    const auto check_table = definition(layer.type).check_table;
    if (!check_table) return true;
    if (!bounds_.holds_value(layer.inputs.back(), ValueRecord::constant)) return false;
    const TensorView table = asset_.constant(layer.inputs.back());
    table_bytes_ += table.bytes();
    return table_bytes_ / kMostReadsOfTables <= asset_.header().size &&
           check_table(layer, {static_cast<const std::byte*>(table.data), table.bytes()});
  }

  const Asset& asset_;
  AssetBounds& bounds_;
  NestingWalk nesting_;
  /// The highest id of a computed value so far.
  ValueId last_written_ = kAbsent;
  /// Where the inputs of the last layer end in kIds.
  uint32_t next_id_ = 0;
  /// Of the tables that have been checked.
  uint64_t table_bytes_ = 0;
};

}  // namespace

void add_needs(const Asset& asset, NeededParts& parts) {
  const TypeLookup types = {.type_of = type_in_asset, .context = &asset};
  for (size_t index = 0; index < asset.layers().size(); ++index) {
    add_needs(asset.layer(index), types, parts);
    if (may_size_by_data(asset, index)) parts.slots[kernels::kStagePlannerSlot] = true;
  }
}

Status validate_layers(const Asset& asset, AssetBounds& bounds, int& open_blocks) {
  LayerValidator validator(asset, bounds);
  for (uint32_t index = 0; index < asset.layers().size(); ++index) {
    if (Status status = validator.validate(index); !status) return status;
  }
  open_blocks = validator.open_blocks();
  return {};
}

}  // namespace sennet::runtime
