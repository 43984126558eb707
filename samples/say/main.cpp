// Speaks a text with a voice of Piper into a .wav file, in steps of 2 ms, as a game would between its frames.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <sndfile.hh>
#include <stdexcept>

#include "phonemes.h"
#include "voice.h"

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kBudget(2);
constexpr double kSecondsBetweenSentences = 0.2;

/// Times what a game would do in each frame.
struct Frames {
  int count = 0;
  double total_ms = 0;
  double longest_ms = 0;

  template <class Work>
  void play(Work work) {
    const Clock::time_point start = Clock::now();
    work();
    const double ms = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    ++count;
    total_ms += ms;
    longest_ms = std::max(longest_ms, ms);
  }
};

void write_wav(const char* path, const std::vector<float>& samples, int rate) {
  SndfileHandle file(path, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, rate);
  if (file.error() != 0 || file.write(samples.data(), std::ssize(samples)) != std::ssize(samples)) {
    throw std::runtime_error(std::string(path) + ": " + file.strError());
  }
}

void speak(const char* voice_path, const char* text, const char* wav_path) {
  say::Voice voice(voice_path);
  const std::vector<std::string> sentences = say::sentences_in_phonemes(text, voice.language());
  if (sentences.empty()) throw std::runtime_error("the text has nothing to speak");

  std::vector<float> sound;
  Frames frames;
  for (const std::string& sentence : sentences) {
    std::puts(sentence.c_str());
    frames.play([&] { voice.start(sentence); });
    for (bool is_done = false; !is_done;) frames.play([&] { is_done = voice.step(kBudget); });
    if (!sound.empty())
      sound.resize(sound.size() + static_cast<size_t>(kSecondsBetweenSentences * voice.sample_rate()));
    const std::span<const float> samples = voice.samples();
    sound.insert(sound.end(), samples.begin(), samples.end());
  }
  write_wav(wav_path, sound, voice.sample_rate());

  std::printf("Wrote %.2f s of speech to %s. It took %.0f ms and %.1f MB beside the weights.\n",
              static_cast<double>(sound.size()) / voice.sample_rate(), wav_path, frames.total_ms,
              static_cast<double>(voice.worker().memory_bytes()) / 1e6);
  std::printf("The longest of %d steps took %.2f ms.\n", frames.count, frames.longest_ms);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fprintf(stderr, "usage: sennet_say VOICE.onnx TEXT OUT.wav\n");
    return 2;
  }
  try {
    speak(argv[1], argv[2], argv[3]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
  return 0;
}
