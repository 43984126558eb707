// The program's entry, and all that it asks of the system beyond files. CMakeLists.txt says what each folder holds.
#include <cstdio>
#include <iostream>

#include "tool/commands/commands.h"

#ifdef _WIN32

#include <io.h>
#include <windows.h>

namespace {

std::string utf8_of(std::wstring_view word) {
  const auto length = static_cast<int>(word.size());
  const int bytes = WideCharToMultiByte(CP_UTF8, 0, word.data(), length, nullptr, 0, nullptr, nullptr);
  std::string utf8(static_cast<size_t>(bytes), '\0');
  WideCharToMultiByte(CP_UTF8, 0, word.data(), length, utf8.data(), bytes, nullptr, nullptr);
  return utf8;
}

}  // namespace

// main() would get its arguments in the user's code page, which cannot spell every name.
int wmain(int argc, wchar_t** argv) {
  std::vector<std::string> words;
  for (int index = 1; index < argc; ++index) words.push_back(utf8_of(argv[index]));
  const bool interactive = _isatty(_fileno(stderr)) != 0;

  // The console outlives the program, so it gets its own code page back.
  const UINT code_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  const int status = sennet::tool::run_command_line(std::move(words), {std::cout, std::cerr, interactive});
  std::cout.flush();
  SetConsoleOutputCP(code_page);
  return status;
}

#else

#include <unistd.h>

int main(int argc, char** argv) {
  const bool interactive = isatty(fileno(stderr)) != 0;
  return sennet::tool::run_command_line({argv + 1, argv + argc}, {std::cout, std::cerr, interactive});
}

#endif
