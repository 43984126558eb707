#include "session/session.h"

#include <algorithm>

#include "asset/format.h"
#include "platform/file.h"

namespace sennet::importer {
namespace {

// Of errors, and of warnings. They bound the memory that a broken file can fill with text.
constexpr size_t kMostMessageLines = 1000;
constexpr size_t kMostMessages = 10'000;

}  // namespace

Session::~Session() {
  for (const std::span<const std::byte> file : mapped_) platform::unmap_file(file);
}

std::shared_ptr<std::byte> Session::allocate(uint64_t size) {
  size = std::max<uint64_t>(size, 1);
  std::byte* memory = stopped_ ? nullptr : heap.take(size);
  if (memory) return {memory, [this, size](std::byte* bytes) { heap.give_back(bytes, static_cast<size_t>(size)); }};
  give_up(heap.failure());
  return nullptr;
}

bool Session::give_up(const Status& limit) {
  report(origin.empty() ? limit : error(limit.code(), "node '{}': {}", origin, limit.message()));
  return false;
}

// One level of ONNX can be several of the asset.
int Session::most_depth() const { return std::min(options.limits.max_depth, kMaxNesting / 4); }

void Session::done_with(std::span<const std::byte> bytes) const {
  for (const std::span<const std::byte> file : mapped_) {
    if (reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(file.data()) < file.size())
      platform::evict_mapped(bytes);
  }
}

void Session::tell(Severity severity, const std::string& text) const {
  // Status removes the control characters that names from a model may hold.
  if (options.observer.message)
    options.observer.message(options.observer.user, severity, Status(ErrorCode::ok, text).message());
}

void Session::report(const Status& error) {
  if (stopped_) return;
  const ErrorCode code = error.code() == ErrorCode::invalid_input ? ErrorCode::invalid_model : error.code();
  stopped_ = code != ErrorCode::invalid_model && code != ErrorCode::unsupported && code != ErrorCode::invalid_argument;
  if (!failed() || stopped_) code_ = code;
  errors_.add(error.message());
  ++error_count_;
  tell(Severity::error, with_source(error.message()));
  stopped_ |= errors_.lines().size() == kMostMessageLines || error_count_ == kMostMessages;
}

void Session::warn(const std::string& text) {
  if (warnings.size() == kMostMessageLines || warning_groups_.message_count() == kMostMessages) return;
  if (warning_groups_.add(text)) tell(Severity::warning, text);
}

bool Session::progress(float fraction) {
  fraction_ = std::max(fraction_, fraction);
  if (!stopped_ && options.observer.progress && !options.observer.progress(options.observer.user, fraction_)) {
    report({ErrorCode::cancelled, "the import was cancelled"});
  }
  return !stopped_;
}

Status Session::failure() const {
  constexpr size_t kRoom = Status::kMessageCapacity - 32;
  const std::vector<std::string>& lines = errors_.lines();
  std::string text = with_source(lines[0]);
  size_t shown = 1;
  for (; shown < lines.size() && text.size() + with_source(lines[shown]).size() < kRoom; ++shown)
    text += "\n" + with_source(lines[shown]);
  if (shown < lines.size()) text += format("\nand {} more", lines.size() - shown);
  return {code_, text};
}

}  // namespace sennet::importer
