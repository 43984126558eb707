#pragma once

#include <span>

#include "core/data_type.h"
#include "layers/infer.h"
#include "layers/needs.h"
#include "layers/split.h"
#include "layers/tile.h"

// A layer's prepare function turns shapes into phases of tiles. It does all the arithmetic on shapes and asks for all
// the memory, so that a run does neither. It sees the elements of no input but those that are read by_value.
namespace sennet::runtime {

/// A value at the shapes in force.
struct Operand {
  /// Says that the shape holds only some rows of an image. See rows.h.
  struct Band {
    int axis = 0;
    int64_t whole_rows = 0;
    /// Rows of padding, in place of those that the layer's window has.
    int64_t before = 0;
    int64_t after = 0;
  };

  Shape shape;
  DataType type = DataType::undefined;
  /// Elements from one row to the next, or 0 where rows are dense.
  int64_t pitch = 0;
  /// The output of the Concat that this value is written straight into, and as which of its inputs.
  ValueId part_of = kAbsent;
  uint32_t part_index = 0;
  /// Null for a whole tensor. It lasts only while the layer is being prepared.
  const Band* band = nullptr;
};

/// A layer's inputs and outputs at the shapes in force.
class LayerOperands {
 public:
  LayerOperands(const Layer& subject, const Operand* operands, void* const* pointers)
      : layer(subject), operands_(operands), pointers_(pointers) {}

  const Layer& layer;

  const Operand& input(int i) const {
    SENNET_ASSERT(i >= 0 && i < std::ssize(layer.inputs));
    return operands_[layer.inputs[i]];
  }
  const Operand& output(int i = 0) const {
    SENNET_ASSERT(i >= 0 && i < std::ssize(layer.outputs));
    return operands_[layer.outputs[i]];
  }
  const Shape& in(int i) const { return input(i).shape; }
  const Shape& out(int i = 0) const { return output(i).shape; }

  /// The elements of an input that is read by_value. They may be misaligned.
  const void* data(int i) const {
    SENNET_ASSERT(is_known_before_run(layer, i));
    return pointers_[layer.inputs[i]];
  }
  /// One of those elements.
  template <class T = int64_t>
  T value(int i, int64_t index = 0) const {
    SENNET_ASSERT(index >= 0 && index < in(i).count());
    SENNET_ASSERT(element_size(input(i).type) == int64_t{sizeof(T)});
    T element;
    std::memcpy(&element, static_cast<const std::byte*>(data(i)) + index * sizeof(T), sizeof(T));
    return element;
  }
  /// Entry `index` of a list of axes, made non-negative. An absent list counts up from 0.
  int listed_axis(int i, int index, int rank) const {
    return layer.has_input(i) ? wrapped(value(i, index), rank) : index;
  }
  static int wrapped(int64_t axis, int rank) { return static_cast<int>(axis < 0 ? axis + rank : axis); }

 private:
  const Operand* operands_;
  void* const* pointers_;
};

/// What a layer's prepare function sees, and where it puts its phases.
class Prepare : public LayerOperands {
 public:
  Prepare(const Layer& subject, const Operand* operands, void* const* pointers, Pool& pool)
      : LayerOperands(subject, operands, pointers), pool_(pool) {}

  std::span<const CustomLayer> custom_layers;
  /// Pays for filling the tables.
  WorkLimit* work_limit = nullptr;

  /// Memory that lasts as long as the phases. After null, the prepare function should return.
  template <class T>
  T* table(int64_t count) {
    return static_cast<T*>(take_table(count, sizeof(T)));  // NOLINT(bugprone-sizeof-expression): T may point
  }
  /// Memory that the layer's phases share while it runs. Returns an offset for Tile::scratch.
  template <class T = float>
  size_t scratch(int64_t count) {
    return grow(scratch_bytes, count, sizeof(T));
  }
  /// Memory of the thread that runs a tile. Returns an offset for Tile::local.
  template <class T = float>
  size_t local(int64_t count) {
    return grow(local_bytes, count, sizeof(T));
  }

  /// Adds a phase that calls body(tile, index), where `work` is that of one tile. `body` holds copies of what it needs,
  /// and no pointers to tensors. Ask for the scratch that it uses first.
  template <class Body>
  void phase(int64_t tiles, int64_t work, const Body& body, int64_t rounds = 1) {
    static_assert(std::is_trivially_copyable_v<Body>);
    if constexpr (SENNET_ASSERTS_ENABLED) {
      const Bounded<Body> bounded = {body, bounds()};
      add_phase({.run = run_tiles<Bounded<Body>>, .closure = &bounded, .tiles = tiles, .rounds = rounds, .work = work},
                sizeof bounded);
    } else {
      add_phase({.run = run_tiles<Body>, .closure = &body, .tiles = tiles, .rounds = rounds, .work = work},
                sizeof body);
    }
  }
  /// Adds a phase that calls body(tile, begin, end) over `count` items. Each `begin` is a multiple of `step`.
  template <class Body>
  void ranges(int64_t count, int64_t item_work, const Body& body, int64_t step = 1) {
    const Split split = Split::by_work(count, item_work, step);
    phase(split.tiles, split.size * item_work,
          [split, body](const Tile& tile, int64_t index) { body(tile, split.begin(index), split.end(index)); });
  }
  /// For shapes that pass the shape rule and still cannot run.
  void refuse(const char* reason) { refusal = reason; }

  // The results.
  Phase* first_phase = nullptr;
  uint64_t scratch_bytes = 0;
  uint64_t local_bytes = 0;
  /// Set by the layer, for reports.
  int64_t multiply_adds = 0;
  bool out_of_memory = false;
  const char* refusal = nullptr;

 private:
  /// A body whose tile asserts that it asks only for what the layer has.
  template <class Body>
  struct Bounded {
    Body body;
    Tile::Bounds bounds;

    void operator()(Tile tile, int64_t index) const {
      tile.bounds = &bounds;
      body(tile, index);
    }
  };

  template <class Body>
  static void run_tiles(const void* closure, const Tile& tile, int64_t begin, int64_t end) {
    const Body& body = *static_cast<const Body*>(closure);
    for (int64_t index = begin; index < end; ++index) body(tile, index);
  }

  Tile::Bounds bounds() const {
    return {.inputs = static_cast<int>(layer.inputs.size()),
            .outputs = static_cast<int>(layer.outputs.size()),
            .scratch_bytes = scratch_bytes,
            .local_bytes = local_bytes};
  }
  SENNET_COLD void* take_table(int64_t count, size_t element_size);
  SENNET_COLD void add_phase(Phase phase, size_t closure_size);
  static size_t grow(uint64_t& total, int64_t count, size_t element_size);

  Pool& pool_;
  Phase** next_phase_ = &first_phase;
};

/// Elements from one index to the next on each axis, with the pitch and the band taken into account.
Shape strides_of(const Operand& operand);
Shape dense_strides(const Shape& shape);

/// Elements from one row to the next.
inline int64_t row_stride(const Operand& operand) {
  if (operand.pitch != 0) return operand.pitch;
  const int rank = operand.shape.rank();
  return rank > 0 ? operand.shape[rank - 1] : 1;
}

/// A tensor seen as [outer, length, inner] around some of its axes.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;

  /// Along the axes from `first` to `last`, both included.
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
  SENNET_ASSERT(type == DataType::float32 || type == DataType::int64);
  if (type == DataType::float32) {
    visit(float{});
  } else {
    visit(int64_t{});
  }
}

/// Calls `visit` with an unsigned integer of that many bytes, for layers that only move elements.
template <class Visitor>
void with_element_size(int64_t size, Visitor visit) {
  if (size == 4) {
    visit(uint32_t{});
  } else if (size == 8) {
    visit(uint64_t{});
  } else if (size == 2) {
    visit(uint16_t{});
  } else {
    SENNET_ASSERT(size == 1);
    visit(uint8_t{});
  }
}

/// Arithmetic on int64 wraps instead of overflowing.
template <class T>
T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}
template <class T>
T times(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  } else {
    return a * b;
  }
}

}  // namespace sennet::runtime
