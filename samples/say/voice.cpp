#include "voice.h"

#include <sennet/import.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace say {
namespace {

// Piper's marks, among the phonemes.
constexpr const char* kStart = "^";
constexpr const char* kGap = "_";
constexpr const char* kEnd = "$";

void must(const sennet::Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

template <class T>
T must(sennet::Result<T> result) {
  must(result.status());
  return *std::move(result);
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

}  // namespace

Voice::Voice(const std::string& path)
    : model_(must(sennet::import_onnx(path.c_str()))), worker_(must(sennet::Worker::create(model_))) {
  const std::string settings_path = path + ".json";
  std::ifstream file(settings_path);
  if (!file) throw std::runtime_error(settings_path + ": cannot read the file");
  try {
    const auto settings = nlohmann::json::parse(file);
    settings.at("audio").at("sample_rate").get_to(sample_rate_);
    settings.at("espeak").at("voice").get_to(language_);
    settings.at("phoneme_id_map").get_to(ids_of_phonemes_);
    const auto& scales = settings.at("inference");
    scales_ = {scales.at("noise_scale"), scales.at("length_scale"), scales.at("noise_w")};
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(settings_path + ": " + error.what());
  }
}

void Voice::append_ids(const std::string& phoneme) {
  const auto found = ids_of_phonemes_.find(phoneme);
  if (found == ids_of_phonemes_.end()) return;
  ids_.insert(ids_.end(), found->second.begin(), found->second.end());
  if (phoneme != kGap && phoneme != kEnd) append_ids(kGap);
}

void Voice::start(const std::string& phonemes) {
  worker_.cancel();
  ids_.clear();
  append_ids(kStart);
  for (size_t first = 0, end = 0; first < phonemes.size(); first = end) {
    for (end = first + 1; end < phonemes.size() && continues_character(phonemes[end]);) ++end;
    append_ids(phonemes.substr(first, end - first));
  }
  append_ids(kEnd);
  id_count_ = std::ssize(ids_);

  must(worker_.set_input("input", {ids_.data(), {1, id_count_}}));
  must(worker_.set_input("input_lengths", {&id_count_, {1}}));
  must(worker_.set_input("scales", {scales_.data(), {std::ssize(scales_)}}));
  // Only a voice of several speakers has this input.
  if (model_.find_input("sid") >= 0) must(worker_.set_input("sid", {&speaker_, {1}}));
  must(worker_.start());
}

bool Voice::step(const sennet::Budget& budget) { return must(worker_.step(budget)).done; }

std::span<const float> Voice::samples() const {
  const sennet::TensorView sound = worker_.output(0);
  if (sound.type != sennet::DataType::float32) throw std::runtime_error("the voice gave no float32 samples");
  return {static_cast<const float*>(sound.data), static_cast<size_t>(sound.shape.count())};
}

}  // namespace say
