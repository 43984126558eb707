#pragma once

#include "tool/arguments.h"

namespace sennet::tool {

/// Starts the threads that the flags ask for, and must outlive the workers that it creates.
class WorkerFactory {
 public:
  explicit WorkerFactory(const WorkerFlags& flags);
  Worker create(const Model& model, const Profiler& profiler = {}) const;

 private:
  ThreadPool pool_;
  WorkerOptions options_;
};

}  // namespace sennet::tool
