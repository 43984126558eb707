#include "fiber.h"

#include <ucontext.h>

#include <algorithm>

#include "support/guarded_memory.h"

namespace sennet::test {

size_t run_on_small_stack(const std::function<void()>& job) {
  static thread_local const std::function<void()>* current = nullptr;  // makecontext passes only ints.
  current = &job;
  const GuardedMemory stack(32 << 10, Guard::before);
  const std::byte unused = *stack.data();
  ucontext_t caller;
  ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.bytes().size()};
  fiber.uc_link = &caller;
  makecontext(
      &fiber, [] { (*current)(); }, 0);
  swapcontext(&caller, &fiber);
  const std::span<std::byte> bytes = stack.bytes();
  return bytes.end() - std::ranges::find_if(bytes, [&](std::byte b) { return b != unused; });
}

}  // namespace sennet::test
