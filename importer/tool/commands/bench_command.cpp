// `sennet bench`: times what a game would do, from opening the file to reading the outputs. Reading input files and
// starting threads stay off the clock. timing.h has the measurements, and this file their order and their report.
#include <cmath>
#include <numeric>
#include <optional>

#include "tool/commands/commands.h"
#include "tool/commands/json.h"
#include "tool/failure.h"
#include "tool/footprint.h"
#include "tool/model_source.h"
#include "tool/table.h"
#include "tool/text.h"
#include "tool/timing.h"

namespace sennet::tool {
namespace {

struct LayerTime {
  int index;
  LayerInfo layer;
  LayerStats stats;
  double microseconds;
  /// Of the time of all layers.
  double share;
};

struct BenchReport {
  double load_us = 0;
  RunTimes runs;
  Footprint footprint;
  std::optional<SlicedTimes> sliced;
  std::vector<LayerTime> profile;
};

/// Billions of operations a second.
double gflops(int64_t flops, double microseconds) {
  return microseconds > 0 ? static_cast<double>(flops) / microseconds / 1000 : 0;
}

/// To four decimals, which keeps the JSON short.
double rounded(double value) { return std::round(value * 1e4) / 1e4; }

std::vector<LayerTime> make_profile(const Model& model, const Footprint& footprint, const std::vector<double>& times) {
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  std::vector<LayerTime> profile;
  for (const int index : executed_layers(model)) {
    const double time = times[index];
    profile.push_back({.index = index,
                       .layer = model.layer(index),
                       .stats = footprint.layers[index],
                       .microseconds = time,
                       .share = total > 0 ? time / total : 0});
  }
  return profile;
}

Json report_json(const Arguments& arguments, const Worker& worker, const BenchReport& report) {
  Json json = {{"load_us", rounded(report.load_us)},
               {"median_us", rounded(report.runs.median_us)},
               {"p99_us", rounded(report.runs.p99_us)},
               {"min_us", rounded(report.runs.min_us)},
               {"first_us", rounded(report.runs.first_us)},
               {"runs", report.runs.runs},
               {"isa", isa_name(worker.isa())},
               {"threads", worker.threads()},
               {"arena_bytes", report.footprint.arena_bytes},
               {"peak_live_bytes", report.footprint.peak_live_bytes},
               {"memory_bytes", worker.memory_bytes()},
               {"data_sized_bytes", worker.data_sized_bytes()},
               {"flops", report.footprint.flops}};
  if (report.sliced) {
    json["steps"] = report.sliced->steps;
    json["step_p99_us"] = rounded(report.sliced->step_p99_us);
    json["step_max_us"] = rounded(report.sliced->step_max_us);
    json["first_step_max_us"] = rounded(report.sliced->first_run_max_us);
    json["sliced_total_us"] = rounded(report.sliced->total_us);
  }
  if (arguments.profile) json["profile"] = Json::array();
  for (const LayerTime& entry : report.profile) {
    json["profile"].push_back({{"type", entry.layer.type},
                               {"name", entry.layer.name},
                               {"time_us", rounded(entry.microseconds)},
                               {"share", rounded(entry.share)},
                               {"gflops", rounded(gflops(entry.stats.flops, entry.microseconds))}});
  }
  return json;
}

void print_profile(std::ostream& out, const std::vector<LayerTime>& profile) {
  Table table("rllrrrl");
  table.add({"#", "type", "output", "time", "share", "GFLOP/s", "from"});
  for (const auto& [index, layer, stats, microseconds, share] : profile) {
    const std::string output = stats.type == DataType::undefined ? "" : tensor_text(stats.type, stats.shape);
    const std::string rate = stats.flops > 0 ? fixed_text(gflops(stats.flops, microseconds), 1) : "";
    table.add({std::to_string(index), std::string(layer.type), output, time_text(microseconds),
               fixed_text(100 * share, 1) + '%', rate, std::string(layer.name)});
  }
  table.print(out, "Layers");
}

void print_report(std::ostream& out, const Arguments& arguments, const Worker& worker, const BenchReport& report) {
  const RunTimes& runs = report.runs;
  Table table("lrl");
  table.add({"load", time_text(report.load_us)});
  table.add({"first run", time_text(runs.first_us)});
  const double rate = gflops(report.footprint.flops, runs.median_us);
  table.add({"median run", time_text(runs.median_us), rate > 0 ? fixed_text(rate, 1) + " GFLOP/s" : ""});
  table.add({"99th percentile", time_text(runs.p99_us), "of " + std::to_string(runs.runs) + " runs"});
  if (const std::optional<SlicedTimes>& sliced = report.sliced) {
    table.add({"sliced run", time_text(sliced->total_us), "in " + count_text(sliced->steps, "step")});
    table.add({"99th percentile step", time_text(sliced->step_p99_us), "for " + time_text(arguments.budget_us)});
    table.add({"longest step", time_text(sliced->step_max_us)});
    table.add({"in a new worker", time_text(sliced->first_run_max_us), "with its prepare"});
  }
  table.add({"arena", bytes_text(report.footprint.arena_bytes),
             bytes_text(report.footprint.peak_live_bytes) + " alive at once"});
  if (worker.data_sized_bytes() > 0) table.add({"sized by data", bytes_text(worker.data_sized_bytes())});
  table.print(out, std::string("On ") + isa_name(worker.isa()) + " with " + count_text(worker.threads(), "thread"));
  if (arguments.profile) print_profile(out, report.profile);
}

void print_inputs(std::ostream& out, const Model& model, const Inputs& inputs) {
  for (int index = 0; index < model.input_count(); ++index) {
    const Tensor& input = inputs[index];
    if (input.type == DataType::undefined) continue;
    out << printable(model.input(index).name) << ": " << tensor_text(input.type, input.shape) << '\n';
  }
}

}  // namespace

int bench_command(const Arguments& arguments, const Console& console) {
  const ModelSource source(arguments.model, arguments.import_flags);
  std::vector<InputFile> files = read_input_files(arguments.inputs.files);
  const WorkerFactory factory(arguments.worker);
  BenchReport report;

  const Stopwatch opening;
  const Model model = source.open(console);
  report.load_us = opening.microseconds();

  // Off the clock: a game has its inputs already.
  if (!source.is_asset()) print_warnings(model, console);
  Inputs inputs(model, std::move(files), arguments.inputs, &source);
  const bool sizes_are_guesses = arguments.inputs.files.empty() && has_free_sizes(model);
  inputs.make_up_missing();

  const Stopwatch preparing;
  Worker worker = factory.create(model);
  inputs.bind(worker);
  const Status prepared = worker.prepare();
  report.load_us += preparing.microseconds();
  if (!prepared && sizes_are_guesses) {
    throw Failure(prepared.message() + std::string(kFreeSizesHint));
  }
  check(prepared);

  const Timer timer(model, inputs, arguments.seconds);
  report.runs = timer.time_runs(worker);
  report.footprint = footprint_of(model, worker);
  if (arguments.budget_us > 0) report.sliced = timer.time_steps(worker, factory, arguments.budget_us);
  if (arguments.profile) report.profile = make_profile(model, report.footprint, timer.time_layers(factory));

  if (arguments.json) {
    print_json(console.out, report_json(arguments, worker, report));
  } else {
    print_inputs(console.out, model, inputs);
    print_report(console.out, arguments, worker, report);
  }
  return kExitDone;
}

}  // namespace sennet::tool
