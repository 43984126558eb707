// Sennet's errors as Godot's.
#pragma once

#include <sennet/status.h>

#include <string>

#include "glue/classes.h"

namespace sennet::godot {

/// Those of Godot's Error that we return.
enum class Error : int64_t {
  ok = 0,
  failed = 1,
  unavailable = 2,
  parameter_range_error = 5,
  out_of_memory = 6,
  file_cant_open = 12,
  file_corrupt = 16,
  invalid_data = 30,
  invalid_parameter = 31,
  skip = 45,
};

inline constexpr Type kError = enum_of("Error");

/// The same error, with `subject` and a colon before its message.
Status about(const std::string& subject, const Status& error);

/// Whether it is an error, which it then logs unless it is a cancellation.
bool log_failure(const Status& status);

/// An object that logs its errors, and keeps the last for a script to show.
class Fallible : public Instance {
 public:
  Error error() const { return error_; }
  std::string error_message() const { return message_; }

 protected:
  /// Also takes success, which clears the last error.
  Error report(const Status& status);

 private:
  Error error_ = Error::ok;
  std::string message_;
};

}  // namespace sennet::godot
