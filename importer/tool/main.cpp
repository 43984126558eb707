// The program's entry, and all that it asks of the system beyond files. CMakeLists.txt says what each folder holds.
#include <cstdio>
#include <iostream>

#include "tool/commands/commands.h"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

int main(int argc, char** argv) {
  const bool interactive = isatty(fileno(stderr)) != 0;
  return sennet::tool::run_command_line({argv + 1, argv + argc}, {std::cout, std::cerr, interactive});
}
