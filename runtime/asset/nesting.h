#pragma once

#include <cstdint>
#include <string_view>

#include "asset/format.h"
#include "platform/assert.h"

// An asset's layers are a flat list, in which marker layers bound the blocks of branches and loops:
//
//   If ... Else ... EndIf        two blocks: Else closes the first and opens the second
//   Loop ... EndLoop             one block
//
// Whoever walks the list and needs to know where it stands does so with what is here. Nothing allocates.
namespace sennet::runtime {

constexpr bool opens_block(LayerType type) {
  return type == LayerType::If || type == LayerType::Else || type == LayerType::Loop;
}

constexpr bool closes_block(LayerType type) {
  return type == LayerType::Else || type == LayerType::EndIf || type == LayerType::EndLoop;
}

/// The marker that must close the block which `opener` opened.
constexpr LayerType closer_of(LayerType opener) {
  SENNET_ASSERT(opens_block(opener));
  switch (opener) {
    case LayerType::If: return LayerType::Else;
    case LayerType::Else: return LayerType::EndIf;
    default: return LayerType::EndLoop;
  }
}

/// The type that LayerInfo::type names, for code that sees layers through a Model. LayerType::count if there is none.
inline LayerType layer_type_named(std::string_view name) {
  for (int index = 0; index < static_cast<int>(LayerType::count); ++index) {
    const auto type = static_cast<LayerType>(index);
    if (name == layer_name(type)) return type;
  }
  return LayerType::count;
}

/// The blocks that are open, and what a walk remembers about each. A walk that jumps over layers, or leaves blocks
/// early, opens and closes them itself. One that visits every marker uses NestingWalk.
template <class Block>
class OpenBlocks {
 public:
  int depth() const { return depth_; }
  bool empty() const { return depth_ == 0; }

  Block& innermost() {
    SENNET_ASSERT(!empty());
    return blocks_[depth_ - 1];
  }
  const Block& innermost() const {
    SENNET_ASSERT(!empty());
    return blocks_[depth_ - 1];
  }

  void open(const Block& block) {
    SENNET_ASSERT(depth_ < kMaxNesting);
    blocks_[depth_++] = block;
  }
  /// Returns the block that was innermost.
  Block close() {
    SENNET_ASSERT(!empty());
    return blocks_[--depth_];
  }

 private:
  Block blocks_[kMaxNesting] = {};
  int depth_ = 0;
};

/// Where one layer stands among the blocks.
struct NestingPlace {
  /// How many blocks lie around it. A marker stands outside those that it opens or closes.
  int depth = 0;
  /// If it closes a block: the index of the layer that opened it.
  uint32_t opener = 0;
};

/// Visits layers in their order, and pairs the markers. Layers that are not markers may be left out.
class NestingWalk {
 public:
  /// Whether a layer of this type may come next. In an asset that passed validate_asset, each may.
  bool accepts(LayerType type) const {
    if (closes_block(type)) return !open_.empty() && open_.innermost().closer == type;
    return !opens_block(type) || open_.depth() < kMaxNesting;
  }

  NestingPlace visit(uint32_t index, LayerType type) {
    SENNET_ASSERT(accepts(type));
    NestingPlace place;
    if (closes_block(type)) place.opener = open_.close().opener;
    place.depth = open_.depth();
    if (opens_block(type)) open_.open({.opener = index, .closer = closer_of(type)});
    return place;
  }

  /// How many blocks are open after the last visit.
  int depth() const { return open_.depth(); }

 private:
  struct Block {
    uint32_t opener;
    LayerType closer;
  };

  OpenBlocks<Block> open_;
};

}  // namespace sennet::runtime
