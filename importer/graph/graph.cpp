#include "graph/graph.h"

#include "asset/format.h"
#include "core/kernel_choice.h"
#include "layers/needs.h"

// The values that no node computes: inputs, variables and constants. Equal constants are one value, so the asset stores
// them once, and nodes that read them compare equal.
namespace sennet::importer {
namespace {

/// Bytes that are hashed at each of a constant's start, middle and end. Weights are not read in full for a hash, since
/// equal hashes are compared in full anyway.
constexpr size_t kSampleBytes = 256;

/// Constants with one hash that a new one is compared with. Many different ones may share their samples.
constexpr int kMostComparisons = 32;

/// What a symbol counts against max_memory. A formula has its parts and its entry in the table beside it.
constexpr size_t kBytesPerSymbol = 4 * sizeof(Formula);

uint64_t hash_of_constant(const Shape& shape, const std::byte* data, size_t size) {
  const size_t sample = std::min(size, kSampleBytes);
  uint64_t hash = hash_bytes(std::as_bytes(std::span(shape.begin(), shape.end())));
  for (const size_t start : {size_t{0}, (size - sample) / 2, size - sample}) {
    hash = hash * 31 + hash_bytes({data + start, sample});
  }
  return hash;
}

/// Whether `other` holds this tensor. One whose elements have been dropped holds none.
bool holds_tensor(const Value& other, DataType type, const Shape& shape, const SharedBytes& data, Session& session) {
  if (!other.data || other.type != type || other.shape != Dims(shape)) return false;
  if (other.data == data) return true;
  const size_t size = byte_size(type, shape.count());
  return session.spend(static_cast<int64_t>(size)) && std::memcmp(other.data.get(), data.get(), size) == 0;
}

}  // namespace

Status check_can_bake() {
  if (!links_all_parts()) {
    return Status(
        ErrorCode::unsupported,
        "the importer needs every layer, and this program was linked with ONLY_NEEDED_LAYERS or `sennet parts`");
  }
  if (!choose_kernels(Isa::best).kernels) {
    return Status(ErrorCode::unsupported, "this build has no kernels that this CPU runs");
  }
  return {};
}

Graph::Graph(Session& owner)
    : session(owner),
      origin(owner.origin),
      blocks_(1),
      block_(outermost_block()),
      evaluator_(owner.heap, owner.work, *choose_kernels(Isa::best).kernels) {
  // The first value has the id kAbsent.
  new_value({});
}

void Graph::fail(const Status& status) {
  if (!failed()) error_ = status;
}

Expr Graph::new_value(Value value) {
  // Whatever is a tensor's size is not negative in any run that gets here.
  for (const Dim size : value.shape) {
    if (!size.known() && size.factor > 0) size.symbol->non_negative = true;
  }
  const size_t new_symbols = symbols.count() - counted_symbols_;
  counted_symbols_ = symbols.count();
  session.hold(sizeof value + new_symbols * kBytesPerSymbol);

  const auto id = static_cast<ValueId>(values_.size());
  value.id = id;
  value.graph = this;
  values_.push_back(std::make_unique<Value>(std::move(value)));
  is_swept_ = false;
  return {*this, id};
}

Expr Graph::new_value(Value::Kind kind, DataType type, const std::optional<Dims>& shape) {
  return new_value({.kind = kind, .type = type, .has_rank = shape.has_value(), .shape = shape.value_or(Dims())});
}

Expr Graph::input(DataType type, const std::optional<Dims>& shape) { return new_value(Value::input, type, shape); }

Expr Graph::variable(DataType type, const std::optional<Dims>& shape) {
  return failed() ? absent() : new_value(Value::variable, type, shape);
}

void Graph::set_variable_shape(Expr variable, const std::optional<Dims>& shape) {
  if (!variable) return;
  Value& value = at(variable);
  SENNET_ASSERT(value.kind == Value::variable);
  value.has_rank = shape.has_value();
  value.shape = shape.value_or(Dims());
}

Expr Graph::constant(DataType type, const Shape& shape, SharedBytes data) {
  if (!data || failed()) return absent();
  const uint64_t hash = hash_of_constant(shape, data.get(), byte_size(type, shape.count()));
  auto [candidate, end] = constants_.equal_range(hash);
  for (int compared = 0; candidate != end && compared < kMostComparisons; ++compared) {
    if (holds_tensor(*values_[candidate->second], type, shape, data, session)) return {*this, candidate->second};
    ++candidate;
  }

  const Expr result = new_value(Value::constant, type, Dims(shape));
  at(result).data = std::move(data);
  // Behind the last that is compared, no search would find it.
  if (candidate == end) constants_.emplace(hash, result.id());

  // Small integer tensors may be sizes. A Dim cannot hold every uint64.
  if (!is_float(type) && type != DataType::uint64 && shape.count() <= kMostElements) {
    session.hold(shape.count() * sizeof(Dim));
    const std::vector<int64_t> elements = result.ints().value_or(std::vector<int64_t>());
    at(result).elements.assign(elements.begin(), elements.end());
  }
  return result;
}

Expr Graph::constant(const TensorView& elements, DataType type) {
  const int64_t count = elements.shape.count();
  if (type_bits(type) == 0 || count < 0) fail({ErrorCode::invalid_model, "a constant has no type or a bad shape"});
  if (failed()) return absent();
  const std::shared_ptr<std::byte> data = session.allocate(byte_size(type, count));
  if (data) convert(elements.data, elements.type, data.get(), type, count);
  return constant(type, elements.shape, data);
}

}  // namespace sennet::importer
