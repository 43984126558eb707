#pragma once

#include <sennet/worker.h>

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace say {

/// A voice of Piper, which speaks one sentence at a time, a frame's budget at a time. Errors throw.
class Voice {
 public:
  /// Imports VOICE.onnx, and reads VOICE.onnx.json beside it.
  explicit Voice(const std::string& path);

  int sample_rate() const { return sample_rate_; }
  /// The voice of espeak-ng whose phonemes it takes.
  const std::string& language() const { return language_; }
  const sennet::Worker& worker() const { return worker_; }

  /// Phonemes that the voice does not know are left out.
  void start(const std::string& phonemes);
  /// Whether the sentence is done.
  bool step(const sennet::Budget& budget);
  /// Of a sentence that is done, from -1 to 1. They last until the next one starts.
  std::span<const float> samples() const;

 private:
  void append_ids(const std::string& phoneme);

  int sample_rate_ = 0;
  std::string language_;
  std::map<std::string, std::vector<int64_t>> ids_of_phonemes_;
  sennet::Model model_;
  sennet::Worker worker_;

  // The inputs, which the worker reads until the run is done.
  std::vector<int64_t> ids_;
  int64_t id_count_ = 0;
  /// Of the sound's noise, of durations, and of the durations' noise.
  std::array<float, 3> scales_ = {};
  int64_t speaker_ = 0;
};

}  // namespace say
