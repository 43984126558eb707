#pragma once

#include "asset/asset.h"

// What the two halves of validate_asset share: validate.cpp checks the header and the tables that describe the model,
// and validate_layers.cpp its layers.
namespace sennet::runtime {

/// The error for bytes that no release of Sennet writes.
Status damaged_asset(const char* part);

/// Says whether a range or an id of an asset that is not trusted yet may be followed. The header must be sound.
class AssetBounds {
 public:
  explicit AssetBounds(const Asset& asset) : asset_(asset) {}

  template <class Record>
  bool holds(Table table, Range range) const {
    return uint64_t{range.first} + range.count <= asset_.table<Record>(table).size();
  }

  /// Also adds its length to text_bytes().
  bool holds_text(Range range) {
    text_bytes_ += range.count;
    const auto text = asset_.table<char>(kText);
    const uint64_t end = uint64_t{range.first} + range.count;
    return end < text.size() && text[static_cast<size_t>(end)] == '\0';
  }

  bool holds_value(ValueId value) const { return value != kAbsent && value < asset_.values().size(); }
  bool holds_value(ValueId value, ValueRecord::Kind kind) const {
    return holds_value(value) && asset_.values()[value].kind == kind;
  }

  /// Of all the text that was asked about, counting what is shared each time.
  uint64_t text_bytes() const { return text_bytes_; }

 private:
  const Asset& asset_;
  uint64_t text_bytes_ = 0;
};

/// Checks each layer, in an asset whose value table is sound. Sets `open_blocks` to the number of branches and loops
/// that have not ended after the last.
Status validate_layers(const Asset& asset, AssetBounds& bounds, int& open_blocks);

}  // namespace sennet::runtime
