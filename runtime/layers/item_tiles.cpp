#include "layers/item_tiles.h"

namespace sennet::runtime {
namespace {

/// Half of a tile's limit, since a window ends only behind a step, and a large item outgrows the caches.
constexpr int64_t kWindowWork = TileWork::kMost / 2;

/// Large items advance side by side, so that threads can share a round. Together they should stay in a second-level
/// cache of this many bytes, but a few threads are always worth more.
constexpr int64_t kBytesSideBySide = 1 << 20;
constexpr int64_t kFewestSideBySide = 4;
constexpr int64_t kMostSideBySide = 16;

}  // namespace

StepRange WorkWindow::part_of(int64_t count, int64_t step_work) const {
  if (end_ <= 0) return {0, 0};
  if (begin_ >= count * step_work) return {count, count};
  return {divide_up(std::max<int64_t>(begin_, 0), step_work), std::min(divide_up(end_, step_work), count)};
}

ItemTiles::ItemTiles(Prepare& prepare, int64_t items, int64_t item_work, int64_t item_bytes)
    : item_bytes_(round_up<int64_t>(item_bytes, kAlignment)) {
  SENNET_ASSERT(items > 0 && item_work > 0);
  windows_ = Split::at_most(item_work, item_work <= TileWork::kMost ? item_work : kWindowWork);
  if (windows_.tiles == 1) {
    items_ = Split::by_work(items, item_work);
    memory_offset_ = prepare.local<std::byte>(item_bytes_);
    tiles_ = items_.tiles;
    tile_work_ = items_.size * item_work;
    return;
  }
  items_ = Split::at_most(items, std::clamp(kBytesSideBySide / (item_bytes_ + 1), kFewestSideBySide, kMostSideBySide));
  memory_offset_ = prepare.scratch<std::byte>(capped_product({items_.size, item_bytes_}));
  tiles_ = items_.size;
  tile_work_ = windows_.size;
  rounds_ = capped_product({items_.tiles, windows_.tiles});
}

ItemTiles::Share ItemTiles::share_of(const Tile& tile, int64_t index) const {
  if (windows_.tiles == 1) {
    return {{items_.begin(index), items_.end(index)}, {0, windows_.count}, tile.local<std::byte>(memory_offset_)};
  }
  const int64_t window = tile.round % windows_.tiles;
  const int64_t item = items_.begin(tile.round / windows_.tiles) + index;
  // The last rounds may have more tiles than there are items left.
  return {{item, std::min(item + 1, items_.count)},
          {windows_.begin(window), windows_.end(window)},
          tile.scratch<std::byte>(memory_offset_) + index * item_bytes_};
}

}  // namespace sennet::runtime
