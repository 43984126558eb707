#pragma once

#include <sennet/import.h>
#include <sennet/worker.h>

#include <filesystem>
#include <future>
#include <memory>
#include <string>

/// A network with one input and one float output, which follows its .onnx file. Imports happen on another thread, and
/// a file that is broken or does not fit leaves the last good network running.
class LiveModel {
 public:
  struct Setup {
    std::filesystem::path path;
    /// Every network is bound to this memory.
    sennet::TensorView input;
    sennet::Shape output_shape;
    sennet::ImportOptions import_options;
    sennet::WorkerOptions worker_options;
  };

  /// Waits for the first import. If it fails, problem() says why, and the worker's calls fail too.
  explicit LiveModel(const Setup& setup);

  /// Call it between frames. It never waits, and returns whether an import has ended since the last call.
  bool poll();

  sennet::Worker& worker() { return network_->worker; }
  /// Counts the networks that were taken into use.
  int version() const { return version_; }
  /// Why the file, as it was last read, is not in use. Empty if it is.
  const std::string& problem() const { return problem_; }

 private:
  struct Network {
    sennet::Model model;
    sennet::Worker worker;  // Comes last, so that it ends before its model.
  };
  using Imported = sennet::Result<std::unique_ptr<Network>>;

  Imported import() const;
  void adopt(Imported imported);
  std::filesystem::file_time_type changed_at() const;

  const Setup setup_;
  std::filesystem::file_time_type read_at_;
  std::unique_ptr<Network> network_ = std::make_unique<Network>();
  int version_ = 0;
  std::string problem_;
  std::future<Imported> pending_;  // Comes last, since it waits for an import that reads the rest.
};
