#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/data_type.h"
#include "core/memory.h"
#include "core/message.h"
#include "core/work_limit.h"
#include "sennet/import.h"
#include "session/message_groups.h"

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
  // Ahead of `warnings`, which refers to it.
  MessageGroups warning_groups_;

 public:
  explicit Session(const ImportOptions& settings)
      : options(settings),
        heap(options.allocator, options.limits.max_memory),
        work(options.limits.max_bake_work, "max_bake_work") {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Null, with the import stopped, if there is no memory.
  std::shared_ptr<std::byte> allocate(uint64_t size);
  // These three stop the import, and return false, if that is past its limits.
  /// Before memory of the global heap is taken for a moment.
  bool has_room(uint64_t size) { return heap.has_room(size) || give_up(heap.failure()); }
  /// Before it is taken for good.
  bool hold(uint64_t size) { return heap.count(size) || give_up(heap.failure()); }
  /// Before work whose amount the model decides.
  bool spend(int64_t amount) { return work.spend(amount) || give_up(work.failure()); }
  /// The max_depth in force.
  int most_depth() const;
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
  size_t error_count() const { return error_count_; }
  /// As many of the errors as fit, with equal ones grouped.
  Status failure() const;

  const ImportOptions& options;
  Heap heap;
  WorkLimit work;
  /// The ONNX node that is being worked on.
  std::string origin;
  /// Goes in front of each error.
  std::string source;
  /// With equal ones grouped.
  const std::vector<std::string>& warnings = warning_groups_.lines();

 private:
  /// Returns false.
  bool give_up(const Status& limit);
  std::string with_source(const std::string& text) const { return source.empty() ? text : source + ": " + text; }
  void tell(Severity severity, const std::string& text) const;

  std::vector<std::span<const std::byte>> mapped_;
  MessageGroups errors_;
  size_t error_count_ = 0;
  ErrorCode code_ = ErrorCode::ok;
  bool stopped_ = false;
  float fraction_ = 0;
};

}  // namespace sennet::importer
