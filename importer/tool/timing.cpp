#include "tool/timing.h"

#include <algorithm>
#include <cmath>

#include "platform/assert.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// A median needs a few samples, however slow the model is.
constexpr int kFewestRuns = 5;
/// Bounds the memory for samples, when a tiny model is timed for long.
constexpr int kMostRuns = 20'000'000;

/// Adds up the microseconds that a worker spends in each layer.
struct LayerClock {
  std::vector<double> totals;
  Stopwatch current;

  Profiler profiler() {
    const auto begin = [](void* clock, int) { static_cast<LayerClock*>(clock)->current = {}; };
    const auto end = [](void* user, int layer) {
      auto& clock = *static_cast<LayerClock*>(user);
      clock.totals[static_cast<size_t>(layer)] += clock.current.microseconds();
    };
    return {begin, end, this};
  }
};

/// Takes state that grows back to that length, so that each run is timed at the same one and none passes the capacity.
void cut_back(Worker& worker, int64_t length) {
  if (worker.state_length() > length && !worker.truncate_state(length)) check(worker.reset_state());
}

}  // namespace

double percentile(std::vector<double> samples, double share) {
  SENNET_ASSERT(!samples.empty());
  const auto rank = static_cast<ptrdiff_t>(std::ceil(share * static_cast<double>(samples.size())));
  const auto chosen = samples.begin() + std::max<ptrdiff_t>(rank - 1, 0);
  std::nth_element(samples.begin(), chosen, samples.end());
  return *chosen;
}

Timer::Timer(const Model& model, const Inputs& inputs, double seconds)
    : model_(model), inputs_(inputs), output_count_(model.output_count()), seconds_(seconds) {
  for (int index = 0; index < model.input_count(); ++index) {
    if (!model.input(index).is_state) views_.emplace_back(index, inputs[index].view());
  }
}

template <class Run>
void Timer::repeat(Run run) const {
  const Stopwatch all;
  for (int runs = 0; runs < kMostRuns; ++runs) {
    if (runs >= kFewestRuns && all.microseconds() >= seconds_ * 1e6) break;
    run();
  }
}

void Timer::set_inputs(Worker& worker) const {
  for (const auto& [index, view] : views_) check(worker.set_input(index, view));
}

void Timer::reach_outputs(const Worker& worker) const {
  for (int index = 0; index < output_count_; ++index) {
    if (!worker.output(index)) throw Failure("the run left no output " + in_quotes(model_.output(index).name));
  }
}

RunTimes Timer::time_runs(Worker& worker) const {
  const int64_t length = worker.state_length();
  const auto time_one = [&] {
    const Stopwatch watch;
    set_inputs(worker);
    check(worker.run());
    reach_outputs(worker);
    cut_back(worker, length);
    return watch.microseconds();
  };
  const double first = time_one();
  std::vector<double> times;
  repeat([&] { times.push_back(time_one()); });
  return {.runs = times.size(),
          .first_us = first,
          .min_us = percentile(times, 0),
          .median_us = percentile(times, 0.5),
          .p99_us = percentile(times, 0.99)};
}

double Timer::longest_first_call(const WorkerFactory& factory, const Budget& budget) const {
  Worker worker = factory.create(model_);
  inputs_.bind(worker);
  const Stopwatch starting;
  check(worker.start());
  double longest = starting.microseconds();
  while (worker.running()) {
    const Stopwatch watch;
    take(worker.step(budget));
    longest = std::max(longest, watch.microseconds());
  }
  return longest;
}

SlicedTimes Timer::time_steps(Worker& worker, const WorkerFactory& factory, double budget_us) const {
  const Budget budget = std::chrono::duration<double, std::micro>(budget_us);
  std::vector<double> step_times;
  std::vector<double> step_counts;
  std::vector<double> totals;
  const int64_t length = worker.state_length();
  repeat([&] {
    set_inputs(worker);
    check(worker.start());
    int64_t steps = 0;
    double total = 0;
    bool done = false;
    while (!done) {
      const Stopwatch watch;
      done = take(worker.step(budget)).done;
      step_times.push_back(watch.microseconds());
      total += step_times.back();
      ++steps;
    }
    step_counts.push_back(static_cast<double>(steps));
    totals.push_back(total);
    reach_outputs(worker);
    cut_back(worker, length);
  });
  return {.steps = static_cast<int64_t>(percentile(step_counts, 0.5)),
          .step_p99_us = percentile(step_times, 0.99),
          .step_max_us = percentile(step_times, 1),
          .first_run_max_us = longest_first_call(factory, budget),
          .total_us = percentile(totals, 0.5)};
}

std::vector<double> Timer::time_layers(const WorkerFactory& factory) const {
  LayerClock clock{std::vector<double>(static_cast<size_t>(model_.layer_count())), {}};
  Worker worker = factory.create(model_, clock.profiler());
  inputs_.bind(worker);
  const int64_t length = worker.state_length();
  // The first run warms the caches, and does not count.
  check(worker.run());
  std::fill(clock.totals.begin(), clock.totals.end(), 0.0);
  double runs = 0;
  repeat([&] {
    cut_back(worker, length);
    check(worker.run());
    ++runs;
  });
  for (double& total : clock.totals) total /= runs;
  return clock.totals;
}

}  // namespace sennet::tool
