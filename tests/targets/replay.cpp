// sennet_replay FOLDER: repeats a recording with each kernel set, and fails unless every bit is the same.

#include <algorithm>
#include <cstdio>

#include "host.h"
#include "recording.h"
#ifdef SENNET_REPLAY_IMPORTS
#include "variants.h"
#endif

namespace sennet::test {
namespace {

class Replay {
 public:
  explicit Replay(std::string folder) : folder_(std::move(folder)), hashes_(read_hashes(folder_)) {}

  bool repeat_all() {
    for (const Hashes::Case& one : hashes_.cases) repeat(one);
    for (const Isa isa : sets_) std::printf("%s ", isa_name(isa));
    std::printf("on %zu cases: compared %d results and %d assets, %d failed\n", hashes_.cases.size(), results_, assets_,
                failures_);
    return failures_ == 0 && results_ > 0;
  }

 private:
  void fail(const Hashes::Case& one, const std::string& how, const char* reason) {
    std::printf("FAIL %s, %s: %s\n", one.name.c_str(), how.c_str(), reason);
    ++failures_;
  }

  void repeat(const Hashes::Case& one) {
    const std::string path = folder_ + "/" + one.name;
    const Result<Model> model = Model::copy(read_bytes(path + ".sennet"), {kHostAllocator, /*check_hash=*/true});
    if (!model) return fail(one, "loading", model.status().message());
    const std::vector<Input> inputs = inputs_of_case(path, *model);
    for (const Isa isa : sets_) {
      if (hashes_.versions[family_of(isa)] == 0) continue;
      if (isa == Isa::wasm && std::any_of(inputs.begin(), inputs.end(), holds_denormals)) {
        std::printf("%s has denormal inputs, for which WebAssembly is outside the promise\n", one.name.c_str());
        continue;
      }
      compare_results(one, *model, inputs, {.allocator = kHostAllocator, .isa = isa}, {});
      Scheduler* jobs = pool_ ? pool_->scheduler() : &immediate_jobs_;
      compare_results(one, *model, inputs, {.allocator = kHostAllocator, .jobs = jobs, .isa = isa, .clock = kHostClock},
                      std::chrono::milliseconds(1));
    }
#ifdef SENNET_REPLAY_IMPORTS
    const Bytes onnx = read_bytes(path + ".onnx");
    if (onnx.empty() || family_of(sets_.at(0)) != hashes_.family_of_imports) return;
    ImportOptions options = options_of_case(one.name);
    options.allocator = kHostAllocator;
    const Result<Model> imported = import_onnx(onnx, options);
    ++assets_;
    if (!imported) return fail(one, "importing", imported.status().message());
    if (!std::ranges::equal(imported->bytes(), model->bytes())) fail(one, "importing", "the asset has other bytes");
#endif
  }

  void compare_results(const Hashes::Case& one, const Model& model, const std::vector<Input>& inputs,
                       const WorkerOptions& options, const Budget& budget) {
    const std::string how = std::string(isa_name(options.isa)) + (options.jobs ? " with jobs, in steps" : "");
    const int family = family_of(options.isa);
    ++results_;
    Result<Worker> worker = Worker::create(model, options);
    if (!worker) return fail(one, how, worker.status().message());
    if (worker->arithmetic_version() != hashes_.versions[family])
      return fail(one, how, "it was recorded with another arithmetic version");
    const Result<uint64_t> hash = hash_of_results(*worker, model, inputs, budget);
    if (!hash) return fail(one, how, hash.status().message());
    if (*hash != one.results[family]) fail(one, how, "the results have other bits");
  }

  Scheduler immediate_jobs_{kImmediateJobs};
  Result<ThreadPool> pool_ = ThreadPool::create(3, kHostAllocator);
  std::string folder_;
  Hashes hashes_;
  std::vector<Isa> sets_ = available_sets();
  int results_ = 0, assets_ = 0, failures_ = 0;
};

}  // namespace
}  // namespace sennet::test

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: sennet_replay FOLDER\n", stderr);
    return 2;
  }
  if (sennet::test::Replay(arguments[1]).repeat_all()) return 0;
  std::puts("docs/equal-bits.md says what to do about it.");
  return 1;
}
