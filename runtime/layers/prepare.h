#pragma once

#include <atomic>
#include <span>

#include "core/data_type.h"
#include "core/memory.h"
#include "core/work_limit.h"
#include "kernels/kernels.h"
#include "layers/infer.h"

namespace sennet::runtime {

/// Work is counted in multiply-adds at full speed. Reading and writing one element costs about this many.
inline constexpr int64_t kElementWork = 12;
/// And one step of a scalar loop.
inline constexpr int64_t kScalarWork = 48;

/// The work that one tile of a phase should hold: little enough for a frame budget, and for threads to share.
constexpr int64_t tile_work(int64_t total) { return std::clamp<int64_t>(total / 8, 1 << 17, 1 << 20); }

/// Cuts `count` items into tiles of nearly equal size.
struct Split {
  int64_t count = 0, size = 1, tiles = 0;

  /// Tiles hold at most `most` items, rounded up to a multiple of `step`.
  static Split at_most(int64_t count, int64_t most, int64_t step = 1);
  static Split by_work(int64_t count, int64_t item_work, int64_t step = 1);

  int64_t begin(int64_t tile) const { return tile * size; }
  int64_t length(int64_t tile) const { return std::min(size, count - tile * size); }
  int64_t end(int64_t tile) const { return begin(tile) + length(tile); }
};

/// What all tiles of a run share.
struct RunState {
  uint64_t seed = 0;
  uint64_t completed_runs = 0;
  int64_t loop_iterations = 0;
  /// Stands for the iteration numbers of the loops that the run is in. 0 outside them.
  uint64_t loop_place = 0;
  WorkLimit* work = nullptr;
  std::span<const uint64_t> streams;
  /// The first fault that a tile found in its data. The message has a "{}" for each detail that it uses.
  std::atomic<const char*> fault = nullptr;
  int64_t fault_details[2] = {};
};

/// Heads each thread's scratch, and names what the scratch still holds from the tile before.
struct alignas(kAlignment) LocalHeader {
  uint64_t phase_serial;
  int64_t key;
};

/// What a tile sees while it runs.
struct Tile {
  const kernels::Kernels* kernels;
  RunState* run;
  void* const* pointers;
  const ValueId* inputs;
  const ValueId* outputs;
  std::byte* layer_scratch;
  LocalHeader* header;
  uint64_t phase_serial;
  /// Counts the repeats of a phase, such as time steps.
  int64_t round;

  /// Null for an input that is listed as absent.
  template <class T = float>
  const T* in(int input) const {
    return static_cast<const T*>(pointers[inputs[input]]);
  }
  template <class T = float>
  T* out(int output = 0) const {
    return static_cast<T*>(pointers[outputs[output]]);
  }
  /// At an offset from Prepare::scratch.
  template <class T = float>
  T* scratch(size_t offset) const {
    return reinterpret_cast<T*>(layer_scratch + offset);
  }
  /// At an offset from Prepare::local.
  template <class T = float>
  T* local(size_t offset) const {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(header + 1) + offset);
  }

  /// Whether this thread's last tile was in this phase and asked with the same key, so its local scratch is reusable.
  bool still_holds(int64_t key) const {
    const bool holds = header->phase_serial == phase_serial && header->key == key;
    *header = {phase_serial, key};
    return holds;
  }
  /// Ends the run after this phase. `message` must outlive it.
  void fail(const char* message, int64_t first = 0, int64_t second = 0) const;
  /// Pays for work that depends on data, which the phase could not count. After false, the tile should return.
  bool spend(int64_t work) const;
};

/// `rounds` times `tiles` independent pieces of work. Each round waits for the one before.
struct Phase {
  void (*run)(const void* closure, const Tile& tile, int64_t begin, int64_t end);
  const void* closure;
  int64_t tiles, rounds;
  /// Of one tile.
  int64_t work;
  Phase* next;
};

/// A value at the shapes in force.
struct Operand {
  Shape shape;
  DataType type = DataType::undefined;
  /// Elements from one row to the next, or 0 where rows are dense.
  int64_t pitch = 0;
  /// The output of the Concat that this value is written straight into, and as which of its inputs.
  ValueId part_of = kAbsent;
  uint32_t part_index = 0;
};

/// What a layer's prepare function sees, and where it puts its phases.
class Prepare {
 public:
  Prepare(const Layer& subject, const Operand* operands, void* const* pointers, Pool& pool)
      : layer(subject), operands_(operands), pointers_(pointers), pool_(pool) {}

  const Layer& layer;
  std::span<const CustomLayer> custom_layers;
  /// Pays for filling the tables. May be null.
  WorkLimit* work_limit = nullptr;

  const Operand& input(int i) const { return operands_[layer.inputs[i]]; }
  const Operand& output(int i = 0) const { return operands_[layer.outputs[i]]; }
  const Shape& in(int i) const { return input(i).shape; }
  const Shape& out(int i = 0) const { return output(i).shape; }
  /// The elements of an input that is read by_value. They may be misaligned.
  template <class T = int64_t>
  T value(int i, int64_t index = 0) const {
    T element;
    std::memcpy(&element, static_cast<const std::byte*>(data(i)) + index * sizeof(T), sizeof(T));
    return element;
  }
  const void* data(int i) const { return pointers_[layer.inputs[i]]; }
  /// Entry `index` of a list of axes, made non-negative. An absent list counts up from 0.
  int listed_axis(int i, int index, int rank) const {
    return layer.has_input(i) ? wrapped(value(i, index), rank) : index;
  }
  static int wrapped(int64_t axis, int rank) { return static_cast<int>(axis < 0 ? axis + rank : axis); }

  /// Memory that lasts as long as the phases. After null, the prepare function should return.
  template <class T>
  T* table(int64_t count) {
    return static_cast<T*>(take_table(count, sizeof(T)));
  }
  /// Memory that the layer's phases share while it runs.
  template <class T = float>
  size_t scratch(int64_t count) {
    return grow(scratch_bytes, count, sizeof(T));
  }
  /// Memory of the thread that runs a tile.
  template <class T = float>
  size_t local(int64_t count) {
    return grow(local_bytes, count, sizeof(T));
  }

  /// Adds a phase that calls body(tile, index). `body` holds copies of what it needs, and no pointers to tensors.
  template <class Body>
  void phase(int64_t tiles, int64_t work, const Body& body, int64_t rounds = 1) {
    static_assert(std::is_trivially_copyable_v<Body>);
    const auto run = [](const void* closure, const Tile& tile, int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) (*static_cast<const Body*>(closure))(tile, index);
    };
    add_phase({run, &body, tiles, rounds, work, nullptr}, sizeof body);
  }
  /// Adds a phase that calls body(tile, begin, end) over `count` items.
  template <class Body>
  void ranges(int64_t count, int64_t item_work, const Body& body, int64_t step = 1) {
    const Split split = Split::by_work(count, item_work, step);
    phase(split.tiles, split.size * item_work,
          [split, body](const Tile& t, int64_t index) { body(t, split.begin(index), split.end(index)); });
  }
  /// For shapes that pass the shape rule and still cannot run.
  void refuse(const char* reason) { refusal = reason; }

  Phase* first_phase = nullptr;
  uint64_t scratch_bytes = 0, local_bytes = 0;
  int64_t multiply_adds = 0;
  bool out_of_memory = false;
  const char* refusal = nullptr;

 private:
  void* take_table(int64_t count, size_t element_size);
  void add_phase(Phase phase, size_t closure_size);
  static size_t grow(uint64_t& total, int64_t count, size_t element_size);

  const Operand* operands_;
  void* const* pointers_;
  Pool& pool_;
  Phase** next_phase_ = &first_phase;
};

/// Elements from one index to the next on each axis, with the pitch taken into account.
Shape strides_of(const Operand& operand);
Shape dense_strides(const Shape& shape);
/// Elements from one row to the next.
inline int64_t row_stride(const Operand& operand) {
  return operand.pitch ? operand.pitch : operand.shape.rank() ? operand.shape[operand.shape.rank() - 1] : 1;
}
/// A product of work or sizes that stays far from overflow.
int64_t capped_product(std::initializer_list<int64_t> factors);

/// A tensor seen as [outer, length, inner] around some of its axes.
struct Lines {
  int64_t outer, length, inner;

  Lines(const Shape& shape, int first, int last)
      : outer(product(shape, 0, first)), length(product(shape, first, last + 1)), inner(product(shape, last + 1)) {}
  Lines(const Shape& shape, int64_t axis)
      : Lines(shape, Prepare::wrapped(axis, shape.rank()), Prepare::wrapped(axis, shape.rank())) {}

  int64_t count() const { return outer * inner; }
  /// Where a line starts, in a tensor with lines of that length.
  int64_t start(int64_t line, int64_t of_length) const { return line / inner * of_length * inner + line % inner; }
};

/// Calls visit(float{}) or visit(int64_t{}), for the layers that take either.
template <class Visitor>
void with_number_type(DataType type, Visitor visit) {
  type == DataType::float32 ? visit(float{}) : visit(int64_t{});
}

/// Calls `visit` with an unsigned integer of that many bytes, for layers that only move elements.
template <class Visitor>
void with_element_size(int64_t size, Visitor visit) {
  size == 4 ? visit(uint32_t{}) : size == 8 ? visit(uint64_t{}) : size == 2 ? visit(uint16_t{}) : visit(uint8_t{});
}

/// Arithmetic on int64 wraps instead of overflowing.
template <class T>
T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  else
    return a + b;
}
template <class T>
T times(T a, T b) {
  if constexpr (std::is_integral_v<T>)
    return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  else
    return a * b;
}

}  // namespace sennet::runtime
