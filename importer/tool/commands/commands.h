// The tool's commands. command_line.cpp parses the words into Arguments and calls one of them. They print only to the
// Console that they are given, so that tests can run them in their own process.
#pragma once

#include <string>
#include <vector>

#include "tool/arguments.h"

namespace sennet::tool {

inline constexpr int kExitDone = 0;
/// For bad input, and for results that do not match.
inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadUsage = 2;

/// Without `best` and `best_unfused`, which stand for one of these.
inline constexpr Isa kKernelSets[] = {Isa::sse4_2, Isa::avx2, Isa::avx512, Isa::neon, Isa::wasm, Isa::neon_unfused};

// Each returns the exit status, or throws one of the errors of failure.h.
int import_command(const Arguments& arguments, const Console& console);
int inspect_command(const Arguments& arguments, const Console& console);
int run_command(const Arguments& arguments, const Console& console);
int bench_command(const Arguments& arguments, const Console& console);
int verify_command(const Arguments& arguments, const Console& console);
int parts_command(const Arguments& arguments, const Console& console);
int selftest_command(const Arguments& arguments, const Console& console);

/// `flags` with the import flags in `words` added. Of two values for one flag, that in `words` wins. Throws a Failure.
ImportFlags with_import_flags(const ImportFlags& flags, std::vector<std::string> words);

/// Runs the command that `words` spell, which do not include the program's name, and returns the exit status.
int run_command_line(std::vector<std::string> words, const Console& console);

}  // namespace sennet::tool
