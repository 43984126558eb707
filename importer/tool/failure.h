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

inline void check(const Status& status) {
  if (!status) throw Failure(status.message());
}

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
