#pragma once

#include <cstddef>
#include <functional>

namespace sennet::test {

/// Runs `job` on a stack of 32 KB above a guard page, and returns how much of it was used.
size_t run_on_small_stack(const std::function<void()>& job);

}  // namespace sennet::test
