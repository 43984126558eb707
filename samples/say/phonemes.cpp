#include "phonemes.h"

#include <espeak-ng/speak_lib.h>

#include <cctype>
#include <stdexcept>
#include <string_view>

namespace say {
namespace {

constexpr std::string_view kSentenceEnds = ".!?";
constexpr std::string_view kClauseEnds = ".!?,;:";

/// Where the clause that starts at `first` ends. A mark inside a word or a number, as in 3.5, ends none.
size_t end_of_clause(const std::string& text, size_t first) {
  for (size_t at = first; (at = text.find_first_of(kClauseEnds, at)) != std::string::npos; ++at) {
    const size_t next = text.find_first_not_of("\"')", at + 1);
    if (next == std::string::npos || std::isspace(static_cast<unsigned char>(text[next]))) return at;
  }
  return text.size();
}

std::string phonemes_of(const std::string& clause) {
  std::string phonemes;
  for (const void* rest = clause.c_str(); rest;) {
    const char* part = espeak_TextToPhonemes(&rest, espeakCHARS_UTF8, espeakPHONEMES_IPA);
    if (!part || !*part) continue;
    if (!phonemes.empty()) phonemes += ' ';
    phonemes += part;
  }
  // Around a foreign word, espeak-ng names the language in brackets.
  for (size_t open = 0; (open = phonemes.find('(', open)) != std::string::npos;) {
    const size_t close = phonemes.find(')', open);
    phonemes.erase(open, close == std::string::npos ? close : close + 1 - open);
  }
  return phonemes;
}

}  // namespace

std::vector<std::string> sentences_in_phonemes(const std::string& text, const std::string& language) {
  static const bool is_ready = espeak_Initialize(AUDIO_OUTPUT_SYNCHRONOUS, 0, nullptr, espeakINITIALIZE_DONT_EXIT) > 0;
  if (!is_ready || espeak_SetVoiceByName(language.c_str()) != EE_OK) {
    throw std::runtime_error("espeak-ng has no voice '" + language + "'");
  }
  std::vector<std::string> sentences;
  bool starts_sentence = true;
  // espeak-ng drops punctuation, so it gets one clause at a time.
  for (size_t first = 0; first < text.size();) {
    const size_t end = end_of_clause(text, first);
    const std::string mark = text.substr(end, 1);
    const std::string phonemes = phonemes_of(text.substr(first, end + 1 - first));
    first = end + 1;
    if (phonemes.empty()) continue;
    if (starts_sentence) sentences.emplace_back();
    sentences.back().append(starts_sentence ? "" : " ").append(phonemes).append(mark);
    starts_sentence = mark.find_first_of(kSentenceEnds) != std::string::npos;
  }
  return sentences;
}

}  // namespace say
