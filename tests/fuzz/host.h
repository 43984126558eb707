#pragma once

#include <cstring>
#include <stdexcept>

#include "core/memory.h"
#include "sennet/worker.h"

// What the fuzzers give Sennet in a game's place.
namespace sennet::fuzz {

inline constexpr size_t kMostBytes = 4 << 20;
/// Of one import's baking, and of one run.
inline constexpr int64_t kMostWork = 50'000'000;

inline void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

/// Hands out dirty memory, and no more than a fuzzer can afford, whatever the limits in the options are.
struct SmallHeap {
  int dirt = 0;
  size_t held = 0;

  Allocator hooks() {
    const auto take = [](void* user, size_t size, size_t alignment) -> void* {
      SmallHeap& self = *static_cast<SmallHeap*>(user);
      if (size > kMostBytes - self.held) return nullptr;
      self.held += size;
      return std::memset(runtime::allocate({}, size, alignment), self.dirt, size);
    };
    const auto give_back = [](void* user, void* memory, size_t size) {
      static_cast<SmallHeap*>(user)->held -= size;
      runtime::release({}, memory, size);
    };
    return {take, give_back, this};
  }
};

/// Each output is a copy of the input in its place.
inline constexpr CustomLayer kCustomLayers[] = {{
    .domain = "test",
    .name = "Copy",
    .infer = [](void*, const CustomCall& call, std::span<CustomOutput> outputs) -> const char* {
      if (outputs.size() > call.inputs.size()) return "it has too few inputs";
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = {nullptr, call.inputs[i].type, call.inputs[i].shape};
      return nullptr;
    },
    .run = [](void*, const CustomCall& call, std::span<const CustomOutput> outputs) -> const char* {
      for (size_t i = 0; i < outputs.size(); ++i) {
        if (outputs[i].data && call.inputs[i].bytes())
          std::memcpy(outputs[i].data, call.inputs[i].data, call.inputs[i].bytes());
      }
      return nullptr;
    },
}};

inline WorkerOptions limited_worker() {
  return {.custom_layers = kCustomLayers,
          .max_memory = kMostBytes,
          .max_loop_iterations = 100,
          .max_work = kMostWork,
          .state_capacity = 12};
}

}  // namespace sennet::fuzz
