// The libraries return errors, and the tool throws them: a command stops at its first one, and run_command_line prints
// it and picks the exit status.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "sennet/status.h"

namespace sennet::tool {

/// Bad input: exit status 1. Each line of the message is one error.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Bad usage: exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws a Failure for an error.
inline void check(const Status& status) {
  if (!status) throw Failure(status.message());
}

/// The value, or a Failure for an error.
template <class T>
T take(Result<T> result) {
  check(result.status());
  return *std::move(result);
}

/// Calls `action`, and puts `subject` in front of the message of a Failure.
template <class Action>
auto concerning(const std::string& subject, Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Failure& failure) {
    throw Failure(subject + ": " + failure.what());
  }
}

}  // namespace sennet::tool
