// The measurements of `bench` and `inspect --profile`. They report percentiles instead of means, since a game minds its
// worst frames, and one interruption would spoil a mean.
#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include "tool/inputs.h"
#include "tool/worker_factory.h"

namespace sennet::tool {

class Stopwatch {
 public:
  double microseconds() const { return std::chrono::duration<double, std::micro>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// The smallest sample that at least `share` of the samples do not exceed. There must be one.
double percentile(std::vector<double> samples, double share);

struct RunTimes {
  size_t runs = 0;
  /// Of the run that warms the caches, which the other figures leave out.
  double first_us = 0;
  double min_us = 0;
  double median_us = 0;
  double p99_us = 0;
};

struct SlicedTimes {
  /// The median of the runs.
  int64_t steps = 0;
  double step_p99_us = 0;
  /// The longest step of all runs. A percentile hides a layer that takes one long step among many short ones.
  double step_max_us = 0;
  /// The longest call of a new worker's first run, which also has to prepare and to take its memory.
  double first_run_max_us = 0;
  /// The median sum of one run's steps.
  double total_us = 0;
};

/// Measures a model on fixed inputs. Each measurement goes on for `seconds`, and for at least five runs.
class Timer {
 public:
  Timer(const Model& model, const Inputs& inputs, double seconds);

  /// Each run covers setting the inputs, running and reaching every output.
  RunTimes time_runs(Worker& worker) const;
  /// Cuts each run into steps of that budget, as a game spreads it over frames.
  SlicedTimes time_steps(Worker& worker, const WorkerFactory& factory, double budget_us) const;
  /// The mean microseconds a run, for every layer of the model. Uses a worker of its own.
  std::vector<double> time_layers(const WorkerFactory& factory) const;

 private:
  template <class Run>
  void repeat(Run run) const;
  void set_inputs(Worker& worker) const;
  double longest_first_call(const WorkerFactory& factory, const Budget& budget) const;
  void reach_outputs(const Worker& worker) const;

  const Model& model_;
  const Inputs& inputs_;
  /// Without state, which the worker carries from run to run.
  std::vector<std::pair<int, TensorView>> views_;
  int output_count_;
  double seconds_;
};

}  // namespace sennet::tool
