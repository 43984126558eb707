#include <cstring>

#include "fuzz/mutate.h"
#include "support/nn.h"

// A .nn file has no tags to find its numbers by. Most changes leave them in place, so the mutator takes their places
// from the example of the same length.
namespace sennet::fuzz {
namespace {

using test::Nn;

struct NnExample {
  Bytes file;
  std::vector<size_t> places;
};

std::vector<NnExample> write_nn_examples() {
  const auto weights = [](const Shape& shape) {
    return test::Tensors{test::random_tensor(shape, 1), test::random_tensor({1, 1, 1, shape[3]}, 2)};
  };
  const Nn::Layer layers[] = {
      {.type = 1, .activation = 9, .tensors = weights({24, 1, 1, 3})},
      {.type = 20, .activation = 1, .pad = {1, 0, 0, 1}, .stride = {2, 1}, .tensors = weights({2, 3, 2, 4})},
      {.type = 21, .activation = 6, .pad = {-2}, .stride = {1, 1}, .tensors = weights({3, 3, 1, 2})},
      {.type = 25, .pad = {-1, -1, -1, -1}, .stride = {2, 2}, .pool = {2, 3}},
      {.type = 26, .pad = {1, 1, 0, 0}, .stride = {1, 2}, .pool = {2, 2}},
      {.type = 28, .activation = 2},
      {.type = 51, .activation = 5, .tensors = weights({1, 1, 1, 2})},
      {.type = 64, .activation = 7, .alpha = 0.5f},
      {.type = 65, .pool = {1, 1, 2, 3}},
      {.type = 67, .inputs = {"k"}, .pool = {3}},
      {.type = 104, .inputs = {"x", "k"}},
      {.type = 112, .inputs = {"x", "m", "k"}},
      {.type = 128, .inputs = {"x", "k"}, .axis = -2},
      {.type = 200, .activation = 113},
      {.type = 201, .pool = {0, 1, -1, 2}},
      {.type = 210, .inputs = {"x", "m"}},
      {.type = 211, .pad = {0, 1, 0, -1}, .stride = {1, 2, 1, 0}, .pool = {0, 4, 2, 0}},
  };
  std::vector<NnExample> examples;
  for (Nn::Layer layer : layers) {
    // Names of different lengths tell the examples apart.
    layer.name = std::string(examples.size() + 1, 'y');
    if (layer.inputs.empty()) layer.inputs = {"x"};
    const int version = 16 + 2 * static_cast<int>(examples.size() % 3);
    const Nn nn = {
        .inputs = {{"x", {-1, 4, 3, 2}}},
        .outputs = {layer.name},
        .layers = {{.name = "k", .type = 255, .tensors = weights({1, 1, 1, 1}), .tensor_names = {"k", "setting"}},
                   layer,
                   {.name = "n", .type = 100, .inputs = {"m", "x"}}},
        .memories = {{"m", {1, 4, 3, 2}, "n"}},
        .version = version,
        .has_half_weights = version == 20 && examples.size() % 2 == 0,
        .has_notes = version > 16};
    NnExample& example = examples.emplace_back();
    example.file = nn.bytes(&example.places);
  }
  return examples;
}

const std::vector<NnExample>& written_nn_examples() {
  static const std::vector<NnExample> examples = write_nn_examples();
  return examples;
}

}  // namespace

std::vector<Bytes> nn_examples() {
  std::vector<Bytes> files;
  for (const NnExample& example : written_nn_examples()) files.push_back(example.file);
  return files;
}

void mutate_nn(Bytes& file, Choices& choices) {
  int32_t number = 0;
  if (file.size() < sizeof number) return;
  size_t at = choices.below(std::ssize(file) - 3);
  for (const NnExample& example : written_nn_examples()) {
    if (example.file.size() == file.size()) at = choices.among(example.places);
  }
  std::memcpy(&number, &file[at], sizeof number);
  // Types and activations are spread over the values of a byte.
  number = static_cast<int32_t>(choices.one_in(4) ? choices.below(256) : choices.wild_integer(number));
  std::memcpy(&file[at], &number, sizeof number);
}

}  // namespace sennet::fuzz
