/* Uses the C API as a C99 program does. */
#include <stdio.h>
#include <stdlib.h>

#include "tests.h"

sennet_error error;

void fail(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, condition, error.message);
  exit(EXIT_FAILURE);
}

int main(void) {
  test_models();
  test_layers();
  test_import_options();
  test_builders();
  test_workers();
  test_hooks();
  return EXIT_SUCCESS;
}
