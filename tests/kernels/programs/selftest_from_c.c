/* Runs the self-test as a closed platform would: from C, in memory of its own. */
#include <stdio.h>

#include "sennet/selftest.h"

static unsigned char memory[(1 << 20) + 64];

static void* allocate(void* blocks, size_t size, size_t alignment) {
  if (*(int*)blocks != 0 || size + alignment > sizeof memory) return NULL;
  ++*(int*)blocks;
  return memory + (alignment - (uintptr_t)memory % alignment);
}

static void release(void* blocks, void* block, size_t size) {
  (void)block;
  (void)size;
  --*(int*)blocks;
}

int main(void) {
  int blocks = 0;
  const sennet_allocator allocator = {allocate, release, &blocks};
  sennet_selftest_report report = {sizeof report, 0, 0};
  sennet_error error;
  if (sennet_run_selftest(&allocator, &report, &error) != SENNET_OK) {
    puts(error.message);
    return 1;
  }
  printf("%d cases pass on %d kernel sets\n", (int)report.cases, (int)report.kernel_sets);
  return blocks == 0 && report.kernel_sets > 0 && report.cases > 0 ? 0 : 1;
}
