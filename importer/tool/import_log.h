#pragma once

#include <chrono>
#include <string>

#include "session/message_groups.h"
#include "tool/arguments.h"

namespace sennet::tool {

/// Collects an import's errors, so that all are reported at once, and shows what the import is doing.
class ImportLog {
 public:
  /// `path` goes in front of each error, unless it is empty. `console` must outlive the log.
  ImportLog(std::string path, const Console& console, bool verbose)
      : path_(std::move(path)), console_(console), verbose_(verbose) {}
  ~ImportLog() { clear_progress(); }

  /// Points to this log.
  ImportObserver observer();
  /// Throws a Failure with a line for each error.
  [[noreturn]] void fail(const Status& status);

 private:
  using Clock = std::chrono::steady_clock;

  void add(Severity severity, const std::string& text);
  void show_progress(float fraction);
  void clear_progress();

  std::string path_;
  const Console& console_;
  bool verbose_;
  importer::MessageGroups errors_;
  Clock::time_point last_drawn_ = Clock::now();
  /// Whether the terminal's last line shows the progress.
  bool drawn_ = false;
};

}  // namespace sennet::tool
