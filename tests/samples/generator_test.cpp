#include "samples/generate/generator.h"

#include <doctest/doctest.h>

#include "support/language_model.h"
#include "support/models.h"

namespace sennet::test {
namespace {

int64_t next_token(Generator& generator) {
  while (true) {
    if (const std::optional<int64_t> token = must(generator.step(Budget::of_work(3000)))) return *token;
  }
}

int64_t likeliest_after(const std::vector<int64_t>& tokens) {
  const std::vector<float> logits = LanguageModel().logits(tokens, 1).values();
  return std::ranges::max_element(logits) - logits.begin();
}

TEST_CASE("generator: at temperature 0 it follows the reference, through a reply and a rewind") {
  const Onnx onnx = LanguageModel().onnx();
  const Model model = must(import_onnx(onnx.bytes(), {.auto_state = true, .last_logits = true}));
  Worker worker = must(Worker::create(model, {.state_capacity = 512}));
  Generator generator(worker, {.temperature = 0});
  CHECK(mentions(generator.step({}).status(), "no prompt"));

  std::vector<int64_t> all;
  for (const std::vector<int64_t>& words : {random_tokens(5, 1), random_tokens(3, 2)}) {
    generator.say(words);
    all.insert(all.end(), words.begin(), words.end());
    for (int i = 0; i < 4; ++i) {
      all.push_back(likeliest_after(all));
      CHECK(next_token(generator) == all.back());
    }
    must(generator.step(Budget::of_work(1)));
  }
  must(generator.rewind(5));
  all.resize(5);
  all.push_back(7);
  generator.say(std::span(all).last(1));
  CHECK(next_token(generator) == likeliest_after(all));
}

TEST_CASE("generator: draws follow the softmax of the top k at the temperature") {
  // At a temperature of 2, the three likeliest weigh 4, 2 and 1.
  const float step = 2 * std::log(2.0f);
  const float logits[] = {-0.1f, step, NAN, 2 * step, -INFINITY, 0, -5};
  const double shares[] = {0, 2.0 / 7, 0, 4.0 / 7, 0, 1.0 / 7, 0};
  constexpr int kDraws = 7000;
  TokenPicker picker({.temperature = 2, .top_k = 3});
  int counts[std::size(logits)] = {};
  for (int i = 0; i < kDraws; ++i) ++counts[picker.pick(logits).value_or(0)];
  for (size_t i = 0; i < std::size(logits); ++i) {
    const double deviation = std::sqrt(kDraws * shares[i] * (1 - shares[i]));
    CHECK(std::abs(counts[i] - kDraws * shares[i]) <= 4 * deviation);
  }
  CHECK(!picker.pick(std::span(logits).subspan(2, 1)));
}

}  // namespace
}  // namespace sennet::test
