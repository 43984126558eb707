#include <doctest/doctest.h>

#include <cstring>
#include <list>
#include <set>
#include <utility>

#include "pause_cases.h"
#include "run/executor.h"
#include "support/models.h"

// A run can pause only between tiles, so no tile of any layer may be long. Time would make a flaky test, so this one
// runs each case a tile at a time, and bounds the work that each states. That it states enough is judged by the memory
// that it changes, and for a whole run by the inputs that it must read.
namespace sennet::test {
namespace {

using runtime::LayerType;

/// Tiles are rounded up to whole rows and panels, so they may pass the limit that they aim for.
constexpr int64_t kMostTileWork = 2 * runtime::TileWork::kMost;
/// Even a plain copy takes longer for this many bytes than a multiply-add does.
constexpr int64_t kMostBytesPerWork = 2;
/// A step may also clear a few small values, or prepare a layer.
constexpr int64_t kBytesForFree = 32 << 10;

/// An allocator that tells how much of its memory has changed.
class WatchedMemory {
 public:
  Allocator allocator() { return {allocate, free, this}; }

  /// Since the last call, in whole words. 0 after an allocation: a buffer that grows is cleared, and no budget cuts
  /// that.
  int64_t take_changed_bytes() {
    constexpr size_t kPiece = 4096;
    int64_t changed = 0;
    for (Block& block : blocks_) {
      for (size_t first = 0; first < block.seen.size(); first += kPiece) {
        const size_t size = std::min(kPiece, block.seen.size() - first);
        const uint32_t* now = block.words + first;
        uint32_t* seen = block.seen.data() + first;
        if (std::memcmp(now, seen, size * sizeof *now) == 0) continue;
        for (size_t i = 0; i < size; ++i) changed += now[i] != seen[i];
        std::memcpy(seen, now, size * sizeof *now);
      }
    }
    return std::exchange(has_allocated_, false) ? 0 : changed * int64_t{sizeof(uint32_t)};
  }

 private:
  struct Block {
    uint32_t* words;
    std::vector<uint32_t> seen;
  };

  static void* allocate(void* user, size_t size, size_t alignment) {
    constexpr int kUnlikelyByte = 0xa5;
    void* memory = runtime::allocate({}, size, alignment);
    std::memset(memory, kUnlikelyByte, size);
    auto* words = static_cast<uint32_t*>(memory);
    static_cast<WatchedMemory*>(user)->blocks_.push_back({words, {words, words + size / sizeof *words}});
    static_cast<WatchedMemory*>(user)->has_allocated_ = true;
    return memory;
  }

  static void free(void* user, void* memory, size_t size) {
    static_cast<WatchedMemory*>(user)->blocks_.remove_if([&](const Block& block) { return block.words == memory; });
    runtime::release({}, memory, size);
  }

  std::list<Block> blocks_;
  bool has_allocated_ = false;
};

/// As random_inputs, but repeated from a short stretch, which is much faster.
Tensor large_input(const TensorInfo& info, uint64_t seed) {
  constexpr int64_t kPeriod = 4099;
  const Tensor stretch = holds_floats(info.type) ? random_tensor({kPeriod}, seed)
                                                 : random_tensor({kPeriod}, seed, 0, 2).cast(DataType::int32);
  const std::vector<std::byte> bytes = stretch.cast(info.type).bytes;
  Shape shape;
  for (const int64_t size : info.shape) shape.push_back(size == kDynamic ? 1 : size);
  Tensor tensor(info.type, shape);
  if (info.is_state) return tensor;
  for (size_t first = 0; first < tensor.bytes.size(); first += bytes.size()) {
    std::memcpy(&tensor.bytes[first], bytes.data(), std::min(bytes.size(), tensor.bytes.size() - first));
  }
  return tensor;
}

void check_pauses(const Model& model) {
  WatchedMemory memory;
  runtime::Heap heap(memory.allocator(), UINT64_MAX);
  const runtime::KernelChoice choice = runtime::choose_kernels(Isa::best);
  runtime::Plan plan(runtime::Asset(model.bytes()), heap, *choice.kernels, 1, INT64_MAX / 4);
  REQUIRE(plan.initialize({}));
  Tensors inputs(model.input_count());
  int64_t input_bytes = 0;
  for (int i = 0; i < model.input_count(); ++i) {
    inputs[i] = large_input(model.input(i), i);
    input_bytes += std::ssize(inputs[i].bytes);
    plan.frame.operands[model.input_value(i)].shape = inputs[i].shape;
    plan.frame.pointers[model.input_value(i)] = inputs[i].bytes.data();
  }
  must(plan.make(false));
  memory.take_changed_bytes();

  const WorkerOptions options;
  runtime::Executor executor(plan, choice, options);
  runtime::Pace pace;
  int64_t total_work = 0;
  int64_t most_tile_work = 0;
  int64_t most_bytes_unpaid = 0;
  for (executor.rewind(); !executor.done();) {
    runtime::Pacer pacer(Budget::of_work(1), options.clock, pace);
    must(executor.advance(&pacer));
    total_work += pacer.work_done();
    most_tile_work = std::max(most_tile_work, pacer.work_done());
    const int64_t bytes_unpaid = memory.take_changed_bytes() - pacer.work_done() * kMostBytesPerWork;
    most_bytes_unpaid = std::max(most_bytes_unpaid, bytes_unpaid);
  }
  CHECK(most_tile_work <= kMostTileWork);
  CHECK(most_bytes_unpaid <= kBytesForFree);
  CHECK(input_bytes <= total_work * kMostBytesPerWork);
  CHECK_MESSAGE(total_work > kMostTileWork, "the case is too small to need a pause");
}

TEST_CASE("pause: no tile is long, also on one long row or one large matrix") {
  for (const PauseCase& one : pause_cases()) {
    const std::string text = "(" + one.inputs + ") => (y) { " + one.nodes + " }";
    INFO(text);
    const Model model = imported(Onnx(text, one.opset), one.options);
    CHECK_MESSAGE(count_layers(model, layer_name(one.type)) > 0, layer_types(model));
    check_pauses(model);
  }
}

TEST_CASE("pause: every layer type that has work has a case") {
  // Markers, Fail and Shape do next to nothing, and a custom layer's work is the host's.
  std::set<LayerType> types = {LayerType::Fail, LayerType::Shape, LayerType::Custom};
  for (const PauseCase& one : pause_cases()) types.insert(one.type);
  for (int number = 0; number < static_cast<int>(LayerType::count); ++number) {
    const auto type = static_cast<LayerType>(number);
    const bool is_covered = types.contains(type) || definition(type).has(runtime::kControl);
    CHECK_MESSAGE(is_covered, "pause_cases.cpp has no case for ", std::string(layer_name(type)));
  }
}

}  // namespace
}  // namespace sennet::test
