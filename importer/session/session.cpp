#include "session/session.h"

#include <algorithm>
#include <cmath>

#include "asset/format.h"
#include "platform/file.h"

namespace sennet::importer {
namespace {

// Of errors, and of warnings: after grouping, and before. They bound the memory that a broken file can fill with text.
constexpr size_t kMostMessageLines = 1000;
constexpr size_t kMostMessages = 10'000;

/// One branch, loop or call in a file can become several blocks inside each other in the asset. This allows for them.
constexpr int kBlocksPerLevel = 4;

/// Whether the rest of the model is still worth checking after such an error.
bool can_go_on_after(ErrorCode code) {
  return code == ErrorCode::invalid_model || code == ErrorCode::unsupported || code == ErrorCode::invalid_argument;
}

}  // namespace

std::string formatted(const char* pattern, std::initializer_list<Message::Part> parts) {
  return std::string(Message().add(pattern, parts).text());
}

int most_depth_of(const ImportLimits& limits) { return std::min(limits.max_depth, kMaxNesting / kBlocksPerLevel); }

ImportOptions silent_options(Session& session) {
  ImportOptions options = session.options;
  options.external_data = {};
  const auto goes_on = [](void* user, float) { return static_cast<Session*>(user)->progress(0); };
  options.observer = {.progress = goes_on, .user = &session};
  options.limits.max_memory = session.heap.limit() - session.heap.held();
  return options;
}

Session::~Session() {
  for (const std::span<const std::byte> file : mapped_) platform::unmap_file(file);
}

std::shared_ptr<std::byte> Session::allocate(uint64_t size) {
  // An empty tensor needs an address too, since null means failure.
  size = std::max<uint64_t>(size, 1);
  std::byte* memory = stopped_ ? nullptr : heap.take(size);
  if (!memory) {
    give_up(heap.failure());
    return nullptr;
  }
  return {memory, [this, size](std::byte* bytes) { heap.give_back(bytes, static_cast<size_t>(size)); }};
}

bool Session::give_up(const Status& limit) {
  report(origin.empty() ? limit : error(limit.code(), "node '{}': {}", origin, limit.message()));
  return false;
}

std::span<const std::byte> Session::map_source(const char* path) {
  source = path;
  std::span<const std::byte> contents;
  if (const char* reason = platform::map_file(path, &contents)) {
    report(error(ErrorCode::io, "cannot read it: {}", reason));
    return {};
  }
  keep_mapped(contents);
  return contents;
}

std::string Session::source_folder() const {
  const size_t separator = source.find_last_of(platform::kPathSeparators);
  return separator == std::string::npos ? "." : source.substr(0, separator + 1);
}

void Session::done_with(std::span<const std::byte> bytes) const {
  for (const std::span<const std::byte> file : mapped_) {
    const bool starts_in_file = overlap(file.data(), file.size(), bytes.data(), 1);
    if (starts_in_file) platform::evict_mapped(bytes);
  }
}

void Session::tell(Severity severity, const std::string& text) const {
  if (!options.observer.message) return;
  // Status removes the control characters that names from a model may hold.
  const Status printable(ErrorCode::ok, text);
  options.observer.message(options.observer.user, severity, printable.message());
}

void Session::report(const Status& error) {
  if (stopped_) return;
  // A layer blames its inputs for shapes that do not fit. During import, those come from the model.
  const ErrorCode code = error.code() == ErrorCode::invalid_input ? ErrorCode::invalid_model : error.code();
  stopped_ = !can_go_on_after(code);
  if (!failed() || stopped_) code_ = code;

  errors_.add(error.message());
  ++error_count_;
  tell(Severity::error, with_source(error.message()));
  if (errors_.lines().size() == kMostMessageLines || error_count_ == kMostMessages) stopped_ = true;
}

void Session::warn(const std::string& text) {
  if (warnings.size() == kMostMessageLines || warning_groups_.message_count() == kMostMessages) return;
  const bool is_new = warning_groups_.add(text);
  if (is_new) tell(Severity::warning, text);
}

bool Session::progress(float fraction) {
  fraction_ = std::max(fraction_, std::lerp(progress_span_.first, progress_span_.second, fraction));
  if (!stopped_ && options.observer.progress) {
    const bool goes_on = options.observer.progress(options.observer.user, fraction_);
    if (!goes_on) report({ErrorCode::cancelled, "the import was cancelled"});
  }
  return !stopped_;
}

Status Session::failure() const {
  SENNET_ASSERT(failed());
  // In bytes. It leaves enough for the last line, which counts the errors that did not fit.
  constexpr size_t kRoom = Status::kMessageCapacity - 32;

  const std::vector<std::string>& lines = errors_.lines();
  std::string text = with_source(lines[0]);
  for (size_t shown = 1; shown < lines.size(); ++shown) {
    const std::string line = with_source(lines[shown]);
    if (text.size() + line.size() >= kRoom) {
      text += format("\nand {} more", lines.size() - shown);
      break;
    }
    text += "\n" + line;
  }
  return {code_, text};
}

}  // namespace sennet::importer
