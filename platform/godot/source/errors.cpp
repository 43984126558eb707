#include "source/errors.h"

namespace sennet::godot {
namespace {

Error error_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::ok: return Error::ok;
    case ErrorCode::invalid_argument: return Error::invalid_parameter;
    case ErrorCode::io: return Error::file_cant_open;
    case ErrorCode::invalid_model: return Error::file_corrupt;
    case ErrorCode::unsupported: return Error::unavailable;
    case ErrorCode::invalid_input: return Error::invalid_data;
    case ErrorCode::out_of_memory: return Error::out_of_memory;
    case ErrorCode::limit_exceeded: return Error::parameter_range_error;
    case ErrorCode::cancelled: return Error::skip;
    default: return Error::failed;
  }
}

}  // namespace

Status about(const std::string& subject, const Status& error) {
  return {error.code(), subject + ": " + error.message()};
}

bool log_failure(const Status& status) {
  if (!status && status.code() != ErrorCode::cancelled) log_error(status.message());
  return !status;
}

Error Fallible::report(const Status& status) {
  error_ = error_of(status.code());
  message_ = status.message();
  log_failure(status);
  return error_;
}

}  // namespace sennet::godot
