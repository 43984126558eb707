#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "sennet/export.h"

// X11 defines Status as a macro. Each header that uses the name sets the macro aside, and puts it back at its end.
#pragma push_macro("Status")
#undef Status

namespace sennet {

/// Later releases may append codes.
enum class ErrorCode : int32_t {
  ok = 0,
  invalid_argument = 1,  ///< A call or an option that makes no sense, or comes at the wrong time.
  io = 2,                ///< A file cannot be read or written.
  invalid_model = 3,     ///< The bytes are not a well-formed model.
  unsupported = 4,       ///< A well-formed model, or an option, that this build cannot serve.
  invalid_input = 5,     ///< An input's name, type, shape or values do not suit the model.
  out_of_memory = 6,     ///< The allocator returned null.
  limit_exceeded = 7,    ///< A limit in the options was reached.
  cancelled = 8,
};

/// Success, or an error with a message for people. Holds its text inline, so it never allocates.
class [[nodiscard]] SENNET_API Status {
 public:
  static constexpr int kMessageCapacity = 508;

  Status() { message_[0] = '\0'; }
  /// Cuts a message that is too long, and replaces control characters other than newline with '?'.
  Status(ErrorCode code, std::string_view message);

  bool ok() const { return code_ == ErrorCode::ok; }
  explicit operator bool() const { return ok(); }
  ErrorCode code() const { return code_; }
  /// Zero-terminated, and empty on success. Its wording may change between releases.
  const char* message() const SENNET_POINTS_INSIDE { return message_; }

 private:
  ErrorCode code_ = ErrorCode::ok;
  char message_[kMessageCapacity];
};

/// The same type, for code in which X11 has made `Status` a macro.
using Outcome = Status;

/// A value, or the reason why there is none. After an error the value is a default-constructed T.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(const Status& error) : status_(error) {}

  bool ok() const { return status_.ok(); }
  explicit operator bool() const { return ok(); }
  const Status& status() const SENNET_POINTS_INSIDE { return status_; }

  T& operator*() & { return value_; }
  const T& operator*() const& { return value_; }
  /// By value, so that `const Model& model = *Model::load(path)` keeps the model alive.
  T operator*() && { return std::move(value_); }
  T* operator->() SENNET_POINTS_INSIDE { return &value_; }
  const T* operator->() const SENNET_POINTS_INSIDE { return &value_; }

 private:
  T value_{};
  Status status_;
};

}  // namespace sennet

#pragma pop_macro("Status")
