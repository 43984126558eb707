#include "tool/import_log.h"

#include <ostream>
#include <vector>

#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// A shorter import draws nothing, instead of flickering.
constexpr std::chrono::milliseconds kWaitBeforeProgress(500);
/// Often enough to look alive, and seldom enough that the terminal does not slow the import.
constexpr std::chrono::milliseconds kWaitBetweenProgress(100);

}  // namespace

ImportObserver ImportLog::observer() {
  const auto on_message = [](void* log, Severity severity, const char* text) {
    static_cast<ImportLog*>(log)->add(severity, text);
  };
  const auto on_progress = [](void* log, float fraction) {
    static_cast<ImportLog*>(log)->show_progress(fraction);
    return true;  // The tool never cancels.
  };
  return {on_message, on_progress, this};
}

void ImportLog::fail(const Status& status) {
  // The status repeats the first errors, so it is used only if there were none.
  if (errors_.lines().empty()) add(Severity::error, status.message());
  std::vector<std::string> lines;
  for (const std::string& line : errors_.lines())
    lines.push_back(printable(path_.empty() ? line : path_ + ": " + line));
  throw Failure(join(lines, "\n"));
}

void ImportLog::add(Severity severity, const std::string& text) {
  if (severity == Severity::error) {
    // fail() puts the path before every line, and some errors have it already.
    const std::string prefix = path_ + ": ";
    errors_.add(text.starts_with(prefix) ? text.substr(prefix.size()) : text);
  } else if (severity == Severity::detail && verbose_) {
    clear_progress();
    console_.err << printable(text) << '\n';
  }
}

void ImportLog::show_progress(float fraction) {
  const std::chrono::milliseconds wait = drawn_ ? kWaitBetweenProgress : kWaitBeforeProgress;
  if (!console_.interactive || Clock::now() - last_drawn_ <= wait) return;
  console_.err << "\rimporting " << fixed_text(100 * fraction, 0) << '%' << std::flush;
  last_drawn_ = Clock::now();
  drawn_ = true;
}

void ImportLog::clear_progress() {
  if (drawn_) console_.err << "\r              \r";
  drawn_ = false;
}

}  // namespace sennet::tool
