// Makes a libFuzzer program of the target FUZZ_TARGET. `--corpus=DIR` seeds that folder and fuzzes from it. Files in
// its place are run once each.

#include <sys/time.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "fuzz/input_heap.h"
#include "fuzz/targets.h"
#include "tool/files.h"

using namespace sennet::fuzz;

namespace {

const Target& target = target_named(FUZZ_TARGET);

/// Far beyond what the limits allow one input. It counts CPU time, so a busy machine raises no false alarm.
constexpr int kMostSeconds = 4;

void set_alarm(int seconds) {
  const itimerval timer = {{}, {seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

// Stack traces of allocations and frames that outlive their calls would each take a tenth of the time. A quarantine of
// several inputs' memory keeps it in the cache. ASAN_OPTIONS can change all three.
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=0:detect_stack_use_after_return=0:quarantine_size_mb=16";
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  std::signal(SIGPROF, [](int) { std::abort(); });
  static std::vector<std::string> words = {(*argv)[0],        "-timeout=0",           "-max_len=40000",
                                           "-mutate_depth=3", "-malloc_limit_mb=128", "-print_final_stats=1"};
  // Inputs that run quickly are mutated more often.
  words.emplace_back("-entropic_scale_per_exec_time=1");
  // How often the importer takes a branch mostly tells the size of the graph. Rewarding that fills the corpus with slow
  // inputs, and reaches less code in the same time.
  if (target.name == "onnx" || target.name == "graph") words.emplace_back("-use_counters=0");
  for (const std::string_view word : std::span(*argv + 1, *argv + *argc)) {
    constexpr std::string_view kCorpus = "--corpus=";
    words.emplace_back(word.starts_with(kCorpus) ? word.substr(kCorpus.size()) : word);
    if (!word.starts_with(kCorpus)) continue;
    std::filesystem::create_directories(words.back());
    int number = 0;
    for (const Bytes& seed : target.seeds())
      sennet::tool::write_file(words.back() + "/seed-" + std::to_string(number++), seed);
  }

  static std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  *argc = static_cast<int>(words.size());
  *argv = pointers.data();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  set_alarm(kMostSeconds);
  begin_input();
  (void)target.run({reinterpret_cast<const char*>(data), size});
  end_input();
  set_alarm(0);
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  Choices choices(uint64_t{seed});
  const bool has_little_structure = target.name == "graph" || target.name == "npy";
  if (choices.one_in(has_little_structure ? 2 : 16)) return LLVMFuzzerMutate(data, size, std::min(most, size + 16));
  Bytes input(reinterpret_cast<const char*>(data), size);
  target.mutate(input, choices);
  if (input.size() > most) return size;
  std::memcpy(data, input.data(), input.size());
  return input.size();
}
