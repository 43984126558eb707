#include <doctest/doctest.h>

#include "support/language_model.h"
#include "support/models.h"

// What import makes of a language model's past. tests/runtime/growing_state_test.cpp has the worker's calls.
namespace sennet::test {
namespace {

using Style = LanguageModel::Style;
using Angles = LanguageModel::Angles;

constexpr Tolerance kOfLogits = {.relative = 0, .absolute = 2e-4};
/// A prompt, single tokens, and a second prompt that passes the end of the first block of keys.
constexpr int64_t kRuns[] = {5, 1, 1, 55, 9, 1};
constexpr int64_t kTokens = 72;

Tensor logits_of(Worker& worker, std::span<const int64_t> tokens, int64_t batch = 1) {
  must(worker.set_input("input_ids", {tokens.data(), {batch, std::ssize(tokens) / batch}}));
  must(worker.run());
  return Tensor(worker.output("logits"));
}

void check_generation(const LanguageModel& source, const Model& model, int64_t capacity) {
  const std::vector<int64_t> tokens = random_tokens(kTokens);
  Tensor expected = source.logits(tokens, kTokens);
  expected.shape = {kTokens, LanguageModel::kWords};
  Worker worker = must(Worker::create(model, {.state_capacity = capacity}));
  for (const int64_t count : kRuns) {
    const int64_t length = worker.state_length();
    INFO(count, " tokens behind ", length);
    Tensor logits = logits_of(worker, std::span(tokens).subspan(length, count));
    logits.shape = {count, LanguageModel::kWords};
    CHECK(difference(logits, expected.rows(length, count), kOfLogits) == "");
    // A layer whose size depends on data has no type here, and would be prepared again for each token.
    for (int i = 0; i < model.layer_count(); ++i) {
      if (worker.layer_stats(i).type == DataType::undefined) FAIL_CHECK(std::string(model.layer(i).name));
    }
  }
  CHECK(worker.state_length() == kTokens);
}

TEST_CASE("growing state: each exporter's masks and positions stay right") {
  const LanguageModel sources[] = {
      {Style::compared, Angles::computed},
      {Style::compared, Angles::gathered, 7},
      {Style::compared, Angles::summed, 0, "float16"},
      {Style::assigned, Angles::computed},
      {Style::joined, Angles::gathered},
      {Style::table, Angles::sliced},
      {Style::group_query},
      {Style::multi_head, Angles::gathered},
      {Style::onnx, Angles::sliced},
  };
  for (const LanguageModel& source : sources) {
    INFO("model ", &source - sources);
    const Model model = imported(source.onnx(), {.auto_state = true});
    CHECK(count_layers(model, "Append") == 2 * LanguageModel::kBlocks);
    CHECK(count_layers(model, "Attention") == LanguageModel::kBlocks);
    CHECK(count_layers(model, "Normalize") == LanguageModel::kBlocks + 1);
    CHECK(model.warning_count() == 0);
    check_generation(source, model, kTokens);
    check_generation(source, model, 0);
    // Nothing is recognized then, so products and a softmax read the caches.
    check_generation(source, imported(source.onnx(), {.optimize = false, .auto_state = true}), kTokens + 9);
  }
}

TEST_CASE("growing state: the model takes only tokens, and says when attention is slow") {
  const Model model = imported(LanguageModel().onnx(), {.auto_state = true});
  CHECK(model.input(0).name == "input_ids");
  CHECK(model.input(0).shape == Shape{1, kDynamic});
  for (int i = 1; i < model.input_count(); ++i) CHECK(model.input(i).is_state);
  CHECK(model.input(model.find_input("past_key_values.1.key")).shape == Shape{1, 2, kDynamic, 8});
  REQUIRE(model.output_count() == 2);
  CHECK(model.output(model.state(0).output).name == "present_length");

  const Model plain = imported(LanguageModel().onnx(), {.optimize = false, .auto_state = true});
  CHECK(plain.warning(0).find("costs as much") != std::string_view::npos);
  CHECK(imported(LanguageModel().onnx()).state_count() == 0);
}

TEST_CASE("growing state: a table of positions limits the capacity") {
  for (const LanguageModel& source :
       {LanguageModel{Style::table}, {Style::compared, Angles::gathered}, {Style::group_query}}) {
    const Model model = imported(source.onnx(), {.auto_state = true});
    Worker worker = must(Worker::create(model));
    CHECK(worker.state_capacity() == LanguageModel::kPositions);
    CHECK(mentions(Worker::create(model, {.state_capacity = LanguageModel::kPositions + 1}).status(), "160 tokens"));
    const std::vector<int64_t> tokens = random_tokens(LanguageModel::kPositions);
    logits_of(worker, std::span(tokens).first(tokens.size() - 1));
    CHECK(difference(logits_of(worker, std::span(tokens).last(1)), source.logits(tokens, 1), kOfLogits) == "");
  }
  CHECK(must(Worker::create(imported(LanguageModel().onnx(), {.auto_state = true}))).state_capacity() == 2048);
}

TEST_CASE("growing state: a pinned batch shares one length") {
  const InputShape shapes[] = {{"input_ids", {2, kDynamic}}};
  for (const LanguageModel& source : {LanguageModel{Style::compared}, {Style::assigned}, {Style::group_query}}) {
    Worker worker = must(Worker::create(imported(source.onnx(), {.auto_state = true, .shapes = shapes})));
    logits_of(worker, std::vector<int64_t>{1, 2, 3, 11, 12, 13}, 2);
    const Tensor logits = logits_of(worker, std::vector<int64_t>{4, 14}, 2);
    CHECK(difference(logits.rows(0, 1), source.logits({1, 2, 3, 4}, 1), kOfLogits) == "");
    CHECK(difference(logits.rows(1, 1), source.logits({11, 12, 13, 14}, 1), kOfLogits) == "");
  }
}

TEST_CASE("growing state: one token at a time, with chosen outputs and new names") {
  const InputShape shapes[] = {{"input_ids", {1, 1}}};
  const std::string_view outputs[] = {"logits"};
  const Rename renames[] = {{"past_length", "held"}};
  const LanguageModel source = {Style::joined, Angles::sliced};
  const Model model =
      imported(source.onnx(), {.auto_state = true, .shapes = shapes, .outputs = outputs, .renames = renames});
  Worker worker = must(Worker::create(model));
  CHECK(worker.state_capacity() == LanguageModel::kPositions);
  std::vector<int64_t> tokens;
  for (const int64_t token : random_tokens(4)) {
    tokens.push_back(token);
    CHECK(difference(logits_of(worker, {&token, 1}), source.logits(tokens, 1), kOfLogits) == "");
  }
}

TEST_CASE("growing state: the keys and values of an encoder stay ordinary inputs") {
  const Onnx onnx(R"((float[B,T,2] inputs_embeds, float[B,P,2] past_key_values.0.decoder.value,
                     float[B,E,2] past_key_values.0.encoder.value)
                     => (y, present.0.decoder.value, present.0.encoder.value) {
    present.0.decoder.value = Concat<axis=1>(past_key_values.0.decoder.value, inputs_embeds)
    present.0.encoder.value = Identity(past_key_values.0.encoder.value)
    y = Add(ReduceSum(present.0.decoder.value, [1]), ReduceSum(past_key_values.0.encoder.value, [1]))
  })");
  const Model model = imported(onnx, {.auto_state = true});
  CHECK(!model.input(2).is_state);
  CHECK(model.find_output("present.0.encoder.value") == -1);
  Worker worker = must(Worker::create(model));
  const Tensor heard = floats({1, 2, 2}, {100, 200, 300, 400});
  CHECK(run(worker, model, {floats({1, 1, 2}, {1, 2}), {}, heard})[0] == floats({1, 1, 2}, {401, 602}));
  CHECK(run(worker, model, {floats({1, 2, 2}, {1, 2, 3, 4}), {}, heard})[0] == floats({1, 1, 2}, {405, 608}));
}

/// A model whose output `y` is this formula of `all`, the numbers that it has been given so far.
Result<Model> import_history(const std::string& formula) {
  static constexpr StatePair kPair[] = {{"all", "history"}};
  return try_import(
      Onnx("(float[1,T] x, float[1,P] history) => (y, all) { all = Concat<axis=1>(history, x) y = " + formula + " }",
           18),
      {.states = kPair});
}

TEST_CASE("growing state: a pair with names of its own grows, and the rest of the room counts nowhere") {
  // Of -1, -2, -3, -4 and -5, in a room that has held larger numbers.
  const std::pair<const char*, std::vector<float>> cases[] = {
      {"ReduceSum(all, [1])", {-15}},
      {"ReduceMax(all, [1])", {-1}},
      {"ReduceMin(Neg(all), [1])", {1}},
      {"ReduceProd(all, [1])", {-120}},
      {"Cast<to=1>(ReduceMax(Cast<to=7>(all), [1]))", {-1}},
      {"Cast<to=1>(ReduceMin(Cast<to=6>(Neg(all)), [1]))", {1}},
      {"Gather<axis=1>(all, [-1, 0, -2])", {-5, -1, -4}},
      {"Slice(all, [-1], [1000000000000], [1])", {-5}},
      {"Slice(all, Neg(Slice(Shape(x), [1], [2])), [1000000000000], [1])", {-4, -5}},
      {"Gather<axis=1>(CumSum(all, 1), [-1])", {-15}},
      {"Gather<axis=1>(Concat<axis=1>(all, x, Neg(all)), [4, 5, 6, 7, -1])", {-5, -4, -5, 1, 5}},
      {"MatMul(all, Transpose(all))", {55}},
      {"Cast<to=1>(Reshape(Shape(all), [1,2]))", {1, 5}},
      {"Unsqueeze(Range(0.0, 2.0, Div(5.0, Cast<to=1>(Size(all)))), [0])", {0, 1}},
  };
  for (const auto& [formula, expected] : cases) {
    const std::string text = formula;
    INFO(text);
    const Model model = must(import_history(text));
    Worker worker = must(Worker::create(model, {.state_capacity = 9}));
    run(worker, model, {floats({1, 9}, {77})});
    must(worker.reset_state());
    run(worker, model, {floats({1, 3}, {-1, -2, -3})});
    CHECK(run(worker, model, {floats({1, 2}, {-4, -5})})[0] == floats({1, std::ssize(expected)}, expected));
  }
}

TEST_CASE("growing state: what cannot be shown to stay right is refused, with advice") {
  const std::pair<const char*, const char*> cases[] = {
      {"ReduceMean(all, [1])", "through node 'y' (Reduce)"},
      {"ReduceSum(CumSum<reverse=1>(all, 1), [1])", "(Cumulate)"},
      {"ReduceSum(Pad(all, [0,1,0,0]), [1])", "(Pad)"},
      {"ReduceSum(Slice(all, [-1], [-1000000000000], [1], [-1]), [1])", "(Slice)"},
      {"ReduceSum(Reshape(Concat<axis=0>(all, all), [-1]))", "(Reshape)"},
      {"ReduceSum(history, [1])", "reads the past without the new tokens"},
      {"Neg(all)", "the size of output 'y' grows too"},
      {"ReduceSum(Add(all, RandomUniformLike(all)))", "random"},
  };
  for (const auto& [formula, reason] : cases) {
    const Status status = import_history(formula).status();
    INFO(std::string(status.message()));
    CHECK(status.code() == ErrorCode::unsupported);
    CHECK(mentions(status, reason));
    CHECK(mentions(status, "Without state"));
  }
  const auto refusal = [](const char* text, ImportOptions options = {}) {
    options.auto_state = true;
    return try_import(Onnx(text), options).status();
  };
  const char* reversed = "(float[1,T] x, float[1,P] past) => (present) { present = Concat<axis=1>(x, past) }";
  CHECK(mentions(refusal(reversed), "output 'present' is not input 'past' with an entry for each new token"));
  CHECK(mentions(refusal(reversed, {.any_batch = true}), "fixed batch"));
  CHECK(mentions(refusal("(float[B,T,D] x, float[B,P,D] past) => (present) { present = Concat<axis=1>(past, x) }"),
                 "pin the others"));
}

TEST_CASE("last logits: the last product sees only the last token") {
  const std::vector<int64_t> tokens = random_tokens(6);
  const Model model = imported(LanguageModel().onnx(), {.auto_state = true, .last_logits = true});
  CHECK(model.output(0).shape == Shape{1, 1, LanguageModel::kWords});
  Worker worker = must(Worker::create(model));
  CHECK(difference(logits_of(worker, tokens), LanguageModel().logits(tokens, 1), kOfLogits) == "");

  const Onnx capped(R"((float[B,T,2] x, float[B,T,1] gain) => (scores) {
    scores = Mul(Relu(Add(MatMul(x, float[2,3]{1,2,3,4,5,6}), float[3]{0,1,-99})), gain) })");
  const Model head = imported(capped, {.last_logits = true});
  Worker own = must(Worker::create(head));
  const Tensors inputs = {floats({2, 2, 2}, {9, 9, 1, 0, 9, 9, 0, 1}), floats({2, 2, 1}, {9, 2, 9, 3})};
  CHECK(run(own, head, inputs)[0] == floats({2, 1, 3}, {2, 6, 0, 12, 18, 0}));
  int64_t flops = 0;
  for (int i = 0; i < head.layer_count(); ++i) flops += own.layer_stats(i).flops;
  CHECK(flops == 2 * (2 * 2 * 3));

  CHECK(mentions(try_import(Onnx("(float[2,3] x) => (y) { y = Neg(x) }"), {.last_logits = true}).status(),
                 "[batch, tokens, vocabulary]"));
}

}  // namespace
}  // namespace sennet::test
