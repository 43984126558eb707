#include "fuzz/inputs.h"

#include <cstring>

namespace sennet::fuzz {
namespace {

using test::Tensor;

constexpr int64_t kMostInputElements = 1 << 15;

Tensor made_up(DataType type, const Shape& shape, bool is_wild, Choices& choices) {
  const bool is_real = test::holds_floats(type);
  Tensor tensor = test::random_tensor(shape, choices.below(256), is_real ? -2 : 0, 2);
  if (!is_real) tensor = tensor.cast(DataType::int64);
  for (int i = 0; is_wild && shape.count() > 0 && i < 4; ++i) {
    const int at = choices.below(shape.count());
    const float real = choices.wild_float();
    const int64_t whole = choices.wild_integer();
    if (is_real) {
      std::memcpy(&tensor.bytes[at * sizeof real], &real, sizeof real);
    } else {
      std::memcpy(&tensor.bytes[at * sizeof whole], &whole, sizeof whole);
    }
  }
  return tensor.cast(type);
}

int64_t choose_free_size(Choices& choices) {
  const int kind = choices.below(8);
  if (kind < 4) return kind ^ 2;
  if (kind < 7) return choices.small_size();
  return choices.wild_integer();
}

}  // namespace

Inputs::Inputs(const Model& model, Choices& choices) {
  const int64_t free_size = choose_free_size(choices);
  const int free_rank = choices.below(5) ^ 2;
  const bool is_wild = choices.one_in(3);
  int64_t elements = 0;
  for (int i = 0; i < model.input_count(); ++i) {
    Shape& shape = shapes.emplace_back();
    const TensorInfo info = model.input(i);
    for (const int64_t size : info.shape) shape.push_back(size == kDynamic ? free_size : size);
    while (!info.has_shape && shape.rank() < free_rank) shape.push_back(free_size);
    elements += shape.count() < 0 ? kMostInputElements + 1 : std::min(shape.count(), kMostInputElements + 1);
  }
  Choices values(uint64_t{1} * choices.below(256));
  for (int i = 0; i < model.input_count() && elements <= kMostInputElements; ++i)
    tensors.push_back(model.input(i).is_state ? Tensor() : made_up(model.input(i).type, shapes[i], is_wild, values));
}

}  // namespace sennet::fuzz
