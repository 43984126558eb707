#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/data_type.h"
#include "core/memory.h"
#include "core/message.h"
#include "sennet/import.h"

namespace sennet::importer {

using namespace runtime;

/// Read-only bytes. They keep their memory alive, unless it is the file's, which outlives the import.
using SharedBytes = std::shared_ptr<const std::byte>;

template <class... Parts>
std::string format(const char* pattern, const Parts&... parts) {
  return std::string(Message().add(pattern, {Message::Part(parts)...}).text());
}

/// What one import shares between its stages: options, memory, and all that it has to say.
class Session {
 public:
  explicit Session(const ImportOptions& settings)
      : options(settings), heap(options.allocator, options.limits.max_memory) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Null, with the import stopped, if there is no memory.
  std::shared_ptr<std::byte> allocate(uint64_t size);
  /// Keeps a mapped file until the import ends.
  void keep_mapped(std::span<const std::byte> file) { mapped_.push_back(file); }
  /// Says that these bytes have been copied into the asset.
  void done_with(std::span<const std::byte> bytes) const;

  /// Import goes on after an error in the model, to report all of them, and stops for any other.
  void report(const Status& error);
  void warn(const std::string& text);
  void detail(const std::string& text) const { tell(Severity::detail, text); }
  /// Stops the import if the host cancels. Returns whether it goes on.
  bool progress(float fraction);

  bool failed() const { return code_ != ErrorCode::ok; }
  bool stopped() const { return stopped_; }
  size_t error_count() const { return errors_.size(); }
  /// As many of the errors as fit.
  Status failure() const;

  const ImportOptions& options;
  Heap heap;
  /// Goes in front of each error.
  std::string source;
  std::vector<std::string> warnings;

 private:
  void tell(Severity severity, const std::string& text) const;

  std::vector<std::span<const std::byte>> mapped_;
  std::vector<std::string> errors_;
  ErrorCode code_ = ErrorCode::ok;
  bool stopped_ = false;
  float fraction_ = 0;
};

}  // namespace sennet::importer
