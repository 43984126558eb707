#include "boundary/input_builder.h"

#include "boundary/port_options.h"
#include "graph/ops.h"
#include "platform/assert.h"

namespace sennet::importer {
namespace {

bool can_be_pinned(int64_t declared, int64_t pinned) {
  return pinned >= kDynamic && (declared == pinned || declared == kDynamic || pinned == kDynamic);
}

/// Whether `shape` has all of `sizes` that are not free.
template <class Sizes>
bool has_sizes(const Shape& shape, const Sizes& sizes) {
  return std::equal(sizes.begin(), sizes.end(), shape.begin(), shape.end(),
                    [](int64_t wanted, int64_t size) { return wanted <= kDynamic || wanted == size; });
}

/// Whether a tensor can have that shape, at least where its free sizes are 1.
bool is_possible_shape(const Dims& shape) {
  Shape least;
  for (const Dim size : shape) {
    if (size.known() && size.factor > kMaxSize) return false;
    least.push_back(size.known() ? size.factor : 1);
  }
  return least.count() >= 0;
}

}  // namespace

Expr InputBuilder::add_input(const DeclaredInput& input, const std::function<void(Dims&)>& refine) {
  graph_.origin = input.name;
  std::optional<Dims> shape = shape_for(input);
  if (shape && refine) refine(*shape);
  const Expr value = graph_.input(input.type, shape);
  graph_.inputs.push_back(value);
  graph_.declared_inputs.push_back(value);
  interface_.inputs.push_back({.name = std::string(input.name), .size_names = input.size_names});
  return value;
}

void InputBuilder::set_default(const DeclaredInput& input, DataType type, const Shape& shape, SharedBytes elements) {
  SENNET_ASSERT(!interface_.inputs.empty() && interface_.inputs.back().name == input.name);
  const InputShape* pinned = option_for(session_.options.shapes, input.name);
  if (type != input.type || (input.sizes && !has_sizes(shape, *input.sizes))) {
    refuse_input(session_, ErrorCode::invalid_model, input.name,
                 format("its initializer is {}{}, which is not the declared type and shape", type, shape));
  } else if (pinned && !has_sizes(shape, pinned->shape)) {
    session_.warn(format("input '{}' has no default, since its initializer of shape {} does not fit the pinned {}",
                         input.name, shape, pinned->shape));
  } else {
    Port& port = interface_.inputs.back();
    port.default_elements = std::move(elements);
    port.default_shape = shape;
  }
}

Expr InputBuilder::pinned_constant(const DeclaredInput& input, const TensorView& given) {
  // A free size is that of the given tensor, or 1 where the ranks differ.
  const std::optional<Dims> shape = shape_for(input);
  Shape sizes = shape ? shape->to_shape() : given.shape;
  const bool has_same_rank = given.shape.rank() == sizes.rank();
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (sizes[axis] == kDynamic) sizes[axis] = has_same_rank ? given.shape[axis] : 1;
  }

  const bool fills = given.shape.count() == 1;
  if (!given || (!given.data && given.shape.count() > 0) || (!fills && given.shape.count() != sizes.count())) {
    refuse_input(session_, ErrorCode::invalid_argument, input.name,
                 format("found a constant of shape {}, expected {} or a single number", given.shape, sizes));
    return graph_.absent();
  }
  const Expr value = graph_.constant({given.data, given.type, fills ? Shape() : sizes}, input.type);
  return fills ? expand(value, graph_.ints({sizes.begin(), sizes.end()})) : value;
}

/// A constant is the same for all rows, and so is a kept input that is no state, whose default would otherwise suit
/// only one batch.
bool InputBuilder::is_shared_by_rows(const DeclaredInput& input) const {
  if (option_for(session_.options.constants, input.name)) return true;
  const auto is_its_pair = [&](const StatePair& pair) { return is_named(input.name, pair.input); };
  return input.is_kept && std::ranges::none_of(session_.options.states, is_its_pair);
}

std::optional<Dims> InputBuilder::shape_for(const DeclaredInput& input) {
  const InputShape* pinned = option_for(session_.options.shapes, input.name);
  if (!input.sizes && !pinned) return std::nullopt;

  // The batch is freed first, so that any size may be pinned on it.
  Shape sizes = input.sizes ? Shape(*input.sizes) : pinned->shape;
  const bool frees_batch = session_.options.any_batch && sizes.rank() > 0 && sizes[0] == 1 && !is_shared_by_rows(input);
  if (frees_batch) sizes[0] = kDynamic;
  if (pinned && !std::equal(sizes.begin(), sizes.end(), pinned->shape.begin(), pinned->shape.end(), can_be_pinned)) {
    refuse_input(session_, ErrorCode::invalid_argument, input.name,
                 format("cannot pin shape {}, since the model has {}", pinned->shape, sizes));
    return std::nullopt;
  }

  // Each free size gets a symbol, and all freed batches share the first one's.
  const auto index = static_cast<int>(graph_.inputs.size());
  Dims shape;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    shape.push_back(sizes[axis] == kDynamic ? graph_.symbols.input_size(index, axis) : Dim(sizes[axis]));
  }
  if (frees_batch) {
    if (!freed_batch_) freed_batch_ = shape[0];
    shape[0] = *freed_batch_;
  }

  // A batch that was freed is pinned only at run time, so that the graph is rewritten for it.
  for (int axis = frees_batch ? 1 : 0; pinned && axis < shape.rank(); ++axis) {
    if (pinned->shape[axis] != kDynamic) shape[axis] = pinned->shape[axis];
  }
  if (is_possible_shape(shape)) return shape;
  refuse_input(session_, ErrorCode::invalid_model, input.name,
               format("its shape must have at most {} axes, of sizes up to {}", kMaxRank, kMaxSize));
  return std::nullopt;
}

}  // namespace sennet::importer
