#pragma once

#include "asset/format.h"
#include "sennet/model.h"

// How Sennet's own code reads an asset. validate_asset checks the bytes once, when a Model is made. From then on every
// range and id in them is trusted, so Asset only asserts.
namespace sennet {

/// What Sennet may do with a Model and a host may not.
struct ModelAccess {
  /// Makes a Model of bytes that `owner.free` releases. They must pass validate_asset before anything reads them.
  static Model adopt(std::span<const std::byte> bytes, const Allocator& owner);
  /// A Model of the same bytes, which last until both have ended. Allocates nothing.
  static Model share(const Model& model);
  /// Makes the empty `model` another owner of the bytes of `other`.
  static void join(Model& model, const Model& other);
  /// Leaves `model` empty, and frees its bytes if it was their last owner.
  static void leave(Model& model);
};

}  // namespace sennet

namespace sennet::runtime {

/// Of a model's pairs of a state input and output. They are found by searching, so the work grows with their square.
inline constexpr size_t kMaxStates = 1024;

/// Checks every table, offset, id and layer. Of the weights it reads only the tables of Trees.
Status validate_asset(std::span<const std::byte> bytes);

/// Typed access to an asset that validate_asset has passed, or to no bytes at all.
class Asset {
 public:
  explicit Asset(std::span<const std::byte> bytes) : bytes_(bytes) {}

  const Header& header() const {
    SENNET_ASSERT(bytes_.size() >= sizeof(Header));
    return *reinterpret_cast<const Header*>(bytes_.data());
  }

  template <class Record>
  std::span<const Record> table(Table which) const {
    if (bytes_.empty()) return {};
    const Header::Section& section = header().tables[which];
    return {reinterpret_cast<const Record*>(bytes_.data() + section.offset),
            static_cast<size_t>(section.bytes / sizeof(Record))};
  }
  template <class Record>
  std::span<const Record> entries(Table which, Range range) const {
    SENNET_ASSERT(uint64_t{range.first} + range.count <= table<Record>(which).size());
    return table<Record>(which).subspan(range.first, range.count);
  }

  std::span<const ValueRecord> values() const { return table<ValueRecord>(kValueRecords); }
  std::span<const LayerRecord> layers() const { return table<LayerRecord>(kLayers); }
  std::span<const PortRecord> inputs() const { return table<PortRecord>(kInputs); }
  std::span<const PortRecord> outputs() const { return table<PortRecord>(kOutputs); }
  std::span<const StateRecord> states() const { return table<StateRecord>(kStates); }
  /// Null without state that grows.
  const GrowthRecord* growth() const {
    const std::span<const GrowthRecord> records = table<GrowthRecord>(kGrowth);
    return records.empty() ? nullptr : records.data();
  }
  bool is_cache(size_t input) const { return values()[inputs()[input].value].kind == ValueRecord::cache; }

  /// A zero follows it.
  std::string_view text(Range range) const { return {table<char>(kText).data() + range.first, range.count}; }
  Shape shape(Range range) const { return Shape(entries<int64_t>(kNumbers, range)); }
  DataType type(ValueId value) const {
    SENNET_ASSERT(value < values().size());
    return static_cast<DataType>(values()[value].type);
  }
  TensorView constant(ValueId value) const {
    const ValueRecord& record = values()[value];
    SENNET_ASSERT(record.kind == ValueRecord::constant);
    return {table<std::byte>(kWeights).data() + record.offset, type(value), shape(record.shape)};
  }
  Layer layer(size_t index) const {
    SENNET_ASSERT(index < layers().size());
    const LayerRecord& record = layers()[index];
    return {.type = static_cast<LayerType>(record.type),
            .inputs = entries<ValueId>(kIds, record.inputs),
            .outputs = entries<ValueId>(kIds, record.outputs),
            .params = entries<int64_t>(kNumbers, record.params),
            .program = entries<Instruction>(kInstructions, record.program)};
  }

  /// An empty view if the input has none.
  TensorView input_default(size_t input) const;
  /// -1 if there is none of that name.
  int find_port(std::span<const PortRecord> ports, std::string_view name) const;
  /// Puts the layer's type and name in front of a message about it.
  Status blame(size_t layer_index, const Status& status) const;

 private:
  std::span<const std::byte> bytes_;
};

struct NeededParts;
/// Adds what each of its layers needs of the library.
void add_needs(const Asset& asset, NeededParts& parts);

/// Whether a tensor of that shape can be given to the port.
bool fits_port(const Asset& asset, const PortRecord& port, const Shape& shape);

}  // namespace sennet::runtime
