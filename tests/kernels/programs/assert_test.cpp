// Compiled with assertions on and off, whatever the build chose.
#undef SENNET_ASSERTS_ENABLED
#undef SENNET_ASSERT_HANDLER
#define SENNET_ASSERTS_ENABLED TEST_ENABLED
#define SENNET_ASSERT_HANDLER on_failed_assertion

#include "platform/assert.h"

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

int evaluations = 0;
int failing_line = 0;
volatile std::sig_atomic_t was_reported = 0;

constexpr int half_of(int even) {
  SENNET_ASSERT(even % 2 == 0);
  return even / 2;
}
static_assert(half_of(4) == 2);

void on_trap(int) { std::_Exit(was_reported ? EXIT_SUCCESS : EXIT_FAILURE); }

}  // namespace

extern "C" void on_failed_assertion(const char* condition, const char* file, int line) {
  was_reported = std::string_view(condition) == "++evaluations == 0" && std::string_view(file) == __FILE__ &&
                 line == failing_line && evaluations == 2;
#ifdef _WIN32
  on_trap(0);  // A trap raises no signal there.
#endif
}

int main() {
  std::signal(SIGILL, on_trap);
#ifdef SIGTRAP
  std::signal(SIGTRAP, on_trap);
#endif
  SENNET_ASSERT(++evaluations == 1);
  failing_line = __LINE__ + 1;
  SENNET_ASSERT(++evaluations == 0);
  return !SENNET_ASSERTS_ENABLED && evaluations == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
