#pragma once

#include <chrono>
#include <new>

#include "sennet/worker.h"

// What a game supplies where Sennet knows nothing of the system.
namespace sennet::test {

inline constexpr Allocator kHostAllocator = {
    .allocate = [](void*, size_t size, size_t) { return operator new(size, std::align_val_t{64}, std::nothrow); },
    .free = [](void*, void* memory, size_t) { operator delete(memory, std::align_val_t{64}); }};

inline constexpr Clock kHostClock = {.nanoseconds = [](void*) -> int64_t {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}};

/// For targets without threads. Work is still cut and claimed as for three.
inline constexpr JobHooks kImmediateJobs = {.submit = [](void*, void (*job)(void*), void* argument) { job(argument); },
                                            .threads = 3};

}  // namespace sennet::test
