#pragma once

#include <string>
#include <vector>

namespace say {

/// Each sentence of UTF-8 text in the International Phonetic Alphabet, with its punctuation, as Piper's voices were
/// trained on. `language` names a voice of espeak-ng, such as "en-us". Throws if espeak-ng lacks it. Not thread-safe.
std::vector<std::string> sentences_in_phonemes(const std::string& text, const std::string& language);

}  // namespace say
