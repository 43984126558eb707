#include "support/nn.h"

#include <algorithm>

namespace sennet::test {
namespace {

struct NnWriter {
  int version;
  std::vector<size_t>* places;
  std::string bytes;

  template <class T>
  void raw(T value) {
    if (places) places->push_back(bytes.size());
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void number(int64_t value) { raw(static_cast<int32_t>(value)); }

  void numbers(const std::vector<int>& list) {
    number(std::ssize(list));
    for (const int entry : list) number(entry);
  }
  void shape(const Shape& sizes) {
    std::vector<int> list(sizes.begin(), sizes.end());
    if (version >= 18) list = {1, 1, list[0], 1, 1, list[1], list[2], list[3]};
    numbers(list);
  }
  void text(const std::string& words) {
    number(std::ranges::count_if(words, [](char byte) { return (byte & 0xc0) != 0x80; }));
    bytes += words;
  }
  void texts(const std::vector<std::string>& list) {
    number(std::ssize(list));
    for (const std::string& entry : list) text(entry);
  }

  /// Appends its tensors to `weights`.
  void layer(const Nn::Layer& layer, std::vector<float>& weights) {
    text(layer.name);
    number(layer.type);
    number(layer.activation);
    for (const std::vector<int>& list : {{}, {}, layer.pad, layer.stride, layer.pool}) numbers(list);
    number(layer.axis);
    raw(layer.alpha);
    raw(layer.beta);
    numbers({});
    texts(layer.inputs);
    number(std::ssize(layer.tensors));
    for (size_t i = 0; i < layer.tensors.size(); ++i) {
      text(i < layer.tensor_names.size() ? layer.tensor_names[i] : "w");
      shape(layer.tensors[i].shape);
      raw<int64_t>(std::ssize(weights));
      number(sizeof(float));
      number(layer.tensors[i].shape.count());
      for (const float weight : layer.tensors[i].values()) weights.push_back(weight);
    }
  }
};

}  // namespace

std::string Nn::bytes(std::vector<size_t>* places) const {
  NnWriter file = {version, places};
  file.raw<int64_t>(version);
  file.number(std::ssize(inputs));
  for (const Port& input : inputs) {
    file.text(input.name);
    file.shape(input.shape);
  }
  file.texts(outputs);
  file.number(std::ssize(memories));
  for (const Port& memory : memories) {
    file.shape(memory.shape);
    file.text(memory.name);
    file.text(memory.output);
  }
  file.number(std::ssize(layers));
  std::vector<float> weights;
  for (const Layer& layer : layers) file.layer(layer, weights);

  if (version >= 20) {
    file.number(has_half_weights);
    file.bytes.append(16 - file.bytes.size() % 16, '\0');
  }
  const Tensor stored =
      floats({std::ssize(weights)}, weights).cast(has_half_weights ? DataType::float16 : DataType::float32);
  for (const std::byte byte : stored.bytes) file.bytes += static_cast<char>(byte);
  if (!has_notes) return file.bytes;

  for (const char* note : {"Script", "NA", "trainer"}) file.text(note);
  const auto one_pair = [&](const char* first, const char* second) {
    file.number(1);
    file.text(first);
    file.text(second);
  };
  one_pair("y", "it was rounded");
  if (version >= 18) one_pair("task", "test");
  return file.bytes;
}

}  // namespace sennet::test
