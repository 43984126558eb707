// Continues a list of token ids with a language model, in steps that would fit a frame. docs/speech-and-language.md
// says where to get a model, and how text becomes ids.
#include <sennet/import.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include "generator.h"

namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

struct Settings {
  std::string model;
  std::vector<int64_t> prompt;
  std::vector<int64_t> stops;
  int count = 48;
  int64_t capacity = 0;
  int threads = 1;
  double budget_ms = 2;
  Sampling sampling;
};

/// A folder is searched as exporters and model hubs lay it out.
sennet::Result<sennet::Model> open_model(std::string path) {
  for (const char* name : {"/model.sennet", "/model.onnx", "/onnx/model.onnx"}) {
    if (std::error_code absent; std::filesystem::is_regular_file(path + name, absent)) path += name;
  }
  if (path.ends_with(".sennet")) return sennet::Model::load(path.c_str());
  return sennet::import_onnx(path.c_str(), {.auto_state = true, .last_logits = true});
}

struct Times {
  /// Of each token. The first includes the prompt.
  std::vector<double> tokens_ms;
  /// Of the tokens behind the first two, which prepare for the prompt and for single tokens.
  double longest_step_ms = 0;
};

sennet::Result<int64_t> next_token(Generator& generator, const Settings& settings, Times& times) {
  const sennet::Budget budget = settings.budget_ms > 0 ? Milliseconds(settings.budget_ms) : sennet::Budget();
  double total = 0;
  // A game would take one step in each frame.
  while (true) {
    const Clock::time_point start = Clock::now();
    const sennet::Result<std::optional<int64_t>> step = generator.step(budget);
    const double spent = Milliseconds(Clock::now() - start).count();
    if (!step) return step.status();
    total += spent;
    if (times.tokens_ms.size() >= 2) times.longest_step_ms = std::max(times.longest_step_ms, spent);
    if (const std::optional<int64_t> token = *step) {
      times.tokens_ms.push_back(total);
      return *token;
    }
  }
}

void report(Times times, const sennet::Worker& worker) {
  std::fprintf(stderr, "prompt: %.2f ms\n", times.tokens_ms.front());
  if (times.tokens_ms.size() > 2) {
    std::sort(times.tokens_ms.begin() + 1, times.tokens_ms.end());
    std::fprintf(stderr, "median token: %.3f ms\nlongest step: %.2f ms\n", times.tokens_ms[times.tokens_ms.size() / 2],
                 times.longest_step_ms);
  }
  std::fprintf(stderr, "worker: %.1f MB\n", static_cast<double>(worker.memory_bytes()) / 1e6);
}

sennet::Status generate(const Settings& settings) {
  const sennet::Result<sennet::Model> model = open_model(settings.model);
  if (!model) return model.status();
  sennet::Result<sennet::ThreadPool> pool = sennet::ThreadPool::create(settings.threads);
  if (!pool) return pool.status();
  auto worker = sennet::Worker::create(*model, {.jobs = pool->scheduler(), .state_capacity = settings.capacity});
  if (!worker) return worker.status();
  if (worker->state_capacity() == 0) {
    return {sennet::ErrorCode::invalid_model,
            "the model keeps no past: export it with one, and import with --state auto"};
  }
  // Single tokens need less than the prompt, so nothing allocates from here on.
  const sennet::Shape largest[] = {{1, std::ssize(settings.prompt)}};
  if (const sennet::Status status = worker->reserve(largest); !status) return status;

  Generator generator(*worker, settings.sampling);
  generator.say(settings.prompt);
  Times times;
  for (int i = 0; i < settings.count; ++i) {
    const sennet::Result<int64_t> token = next_token(generator, settings, times);
    if (!token) return token.status();
    std::printf(i == 0 ? "%lld" : " %lld", static_cast<long long>(*token));
    std::fflush(stdout);
    if (std::ranges::count(settings.stops, *token) > 0) break;
  }
  std::puts("");
  std::fflush(stdout);
  report(times, *worker);
  return {};
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr int kMostTokens = 1 << 20;
  Settings settings;
  CLI::App app("Continues a list of token ids with a language model, and prints the new ids.");
  app.allow_windows_style_options(false);
  app.option_defaults()->always_capture_default();
  app.add_option("MODEL", settings.model, "An .onnx or .sennet file, or a folder that has one")->required();
  app.add_option("ID", settings.prompt, "The prompt")->required();
  app.add_option("-n,--count", settings.count, "The most tokens to generate")->check(CLI::Range(1, kMostTokens));
  app.add_option("--stop", settings.stops, "A token that ends the text")->allow_extra_args(false);
  app.add_option("--temperature", settings.sampling.temperature, "0 always takes the likeliest token")
      ->check(CLI::Range(0.0f, 100.0f));
  app.add_option("--top-k", settings.sampling.top_k, "Draw only among this many")->check(CLI::Range(1, kMostTokens));
  app.add_option("--seed", settings.sampling.seed, "For the draws");
  app.add_option("--budget-ms", settings.budget_ms, "Of one step, or 0 for whole tokens")->check(CLI::Range(0.0, 1e6));
  app.add_option("--capacity", settings.capacity, "Of the state, in tokens; 0 is 2048 or the model's limit");
  app.add_option("--threads", settings.threads, "Counting this one")->check(CLI::Range(1, sennet::kMaxThreads));
  CLI11_PARSE(app, argc, argv);

  const sennet::Status status = generate(settings);
  if (!status) std::fprintf(stderr, "error: %s\n", status.message());
  return status ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
