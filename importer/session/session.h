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

// What one import shares between its stages, whatever the format of the file: the options, the limits on memory and
// work, and all that it has to say.
//
// Stages report errors here instead of returning them. After a fault in the model the import has *failed* but goes on,
// so that one attempt lists all that is wrong. After anything else, such as a limit or a cancellation, it has also
// *stopped*: it gives out no more memory, takes no more errors, and stages should return soon.
namespace sennet::importer {

using namespace runtime;

/// Read-only bytes. They keep their memory alive, unless it is the file's, which outlives the import.
using SharedBytes = std::shared_ptr<const std::byte>;

/// Puts each part in place of a "{}". The result is cut to the length of a Status's message.
std::string formatted(const char* pattern, std::initializer_list<Message::Part> parts);
/// The same. It is no function, since a part that is a string would then make the call find std::format too.
inline constexpr auto format = [](const char* pattern, const auto&... parts) {
  return formatted(pattern, {Message::Part(parts)...});
};

/// The max_depth in force.
int most_depth_of(const ImportLimits& limits);

class Session {
  // Ahead of `warnings`, which refers to it.
  MessageGroups warning_groups_;

 public:
  /// `settings` must outlive the session.
  explicit Session(const ImportOptions& settings)
      : options(settings),
        heap(options.allocator, options.limits.max_memory),
        work(options.limits.max_bake_work, "max_bake_work") {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Limits. A call that would pass one stops the import, and returns null or false.

  /// Memory from the host's allocator, which must be let go before the session ends.
  std::shared_ptr<std::byte> allocate(uint64_t size);
  /// Ask before memory of the global heap is taken for a moment.
  bool has_room(uint64_t size) { return heap.has_room(size) || give_up(heap.failure()); }
  /// Ask before it is taken for good.
  bool hold(uint64_t size) { return heap.count(size) || give_up(heap.failure()); }
  /// Ask before work whose amount the model decides.
  bool spend(int64_t amount) { return work.spend(amount) || give_up(work.failure()); }
  int most_depth() const { return most_depth_of(options.limits); }

  // Files.

  /// Makes it the `source`, and maps it until the import ends. Empty after an error.
  std::span<const std::byte> map_source(const char* path);
  /// Where the files lie that the `source` refers to.
  std::string source_folder() const;
  /// Keeps a mapped file until the import ends.
  void keep_mapped(std::span<const std::byte> file) { mapped_.push_back(file); }
  /// Says that these bytes have been copied into the asset. If they are a mapped file's, they may leave memory.
  void done_with(std::span<const std::byte> bytes) const;

  // Messages. The host's observer gets each at once.

  /// Fails the import, and stops it unless the error is in the model or the options.
  void report(const Status& error);
  /// The asset keeps it too. A repeated text is dropped.
  void warn(const std::string& text);
  void detail(const std::string& text) const { tell(Severity::detail, text); }
  /// Stops the import if the host cancels. Returns whether it goes on.
  bool progress(float fraction);
  /// Makes the fractions from 0 to 1 that stages give stand for this part of the whole import.
  void set_progress_span(float first, float last) { progress_span_ = {first, last}; }

  bool failed() const { return code_ != ErrorCode::ok; }
  bool stopped() const { return stopped_; }
  size_t error_count() const { return error_count_; }
  /// Of an import that failed: as many of the errors as fit, with equal ones grouped.
  Status failure() const;

  const ImportOptions& options;
  Heap heap;
  WorkLimit work;
  /// The name of the file's node that is being worked on, for the error if a limit is reached.
  std::string origin;
  /// The file's path, if it has one. Goes in front of each error.
  std::string source;
  /// With equal ones grouped.
  const std::vector<std::string>& warnings = warning_groups_.lines();

 private:
  /// Reports a limit. Returns false, which is then the caller's answer.
  bool give_up(const Status& limit);
  std::string with_source(const std::string& text) const { return source.empty() ? text : source + ": " + text; }
  void tell(Severity severity, const std::string& text) const;

  std::vector<std::span<const std::byte>> mapped_;
  MessageGroups errors_;
  size_t error_count_ = 0;
  /// That of the error which stopped the import, or else of the first.
  ErrorCode code_ = ErrorCode::ok;
  bool stopped_ = false;
  /// The highest progress so far, since the host's bar must never move back.
  float fraction_ = 0;
  std::pair<float, float> progress_span_ = {0.0f, 1.0f};
};

/// For a trial import inside that one. It says nothing and has only the memory that is left, but the host can cancel
/// it.
ImportOptions silent_options(Session& session);

}  // namespace sennet::importer
