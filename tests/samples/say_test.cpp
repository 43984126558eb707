#include <doctest/doctest.h>

#include <fstream>

#include "samples/say/phonemes.h"
#include "samples/say/voice.h"
#include "support/files.h"
#include "support/models.h"

namespace sennet::test {
namespace {

TEST_CASE("say: a text becomes sentences of phonemes, with their punctuation") {
  // As `espeak-ng --ipa -q -v en-us` prints the words.
  CHECK(say::sentences_in_phonemes("Run, dog! No", "en-us") == std::vector<std::string>{"ɹˈʌn, dˈɑːɡ!", "nˈoʊ"});
  CHECK(say::sentences_in_phonemes("It is 3.5 miles.", "en-us").size() == 1);
  CHECK(say::sentences_in_phonemes(" ", "en-us").empty());
  CHECK_THROWS_WITH(say::sentences_in_phonemes("Run", "no-such"), "espeak-ng has no voice 'no-such'");
}

TEST_CASE("say: a voice gets Piper's ids, and gives as many samples as its data decides") {
  // It sounds each id but the gaps, times the scale of durations.
  const Onnx onnx(R"((int64[1,T] input, int64[1] input_lengths, float[3] scales) => (output) {
    ids = Slice(Reshape(input, [-1]), [0], input_lengths)
    output = Mul(Cast<to=1>(Compress(ids, Greater(ids, 0))), Gather(scales, 1))
  })");
  const TemporaryFolder folder;
  const std::string path = folder.path("voice.onnx");
  write_file(path, onnx.bytes());
  CHECK_THROWS_WITH(say::Voice{path}, (path + ".json: cannot read the file").c_str());
  std::ofstream(path + ".json") << R"({"audio": {"sample_rate": 8000}, "espeak": {"voice": "en-us"},
    "inference": {"noise_scale": 0.1, "length_scale": 2, "noise_w": 0.3},
    "phoneme_id_map": {"_": [0], "^": [1], "$": [2], "n": [5], "ʊ": [7, 8]}})";

  say::Voice voice(path);
  CHECK(voice.sample_rate() == 8000);
  voice.start("nˈoʊ");
  while (!voice.step(Budget::of_work(1))) continue;
  CHECK(std::vector(voice.samples().begin(), voice.samples().end()) == std::vector<float>{2, 10, 14, 16, 4});
}

}  // namespace
}  // namespace sennet::test
