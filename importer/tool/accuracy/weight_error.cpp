// Rounding drops the small weights beside a large one. That shows only on inputs that are large where the weights are
// small, so no single kind of input will do: several are tried, and each output reports its worst.
//
// Free sizes start at 1. A model may then not run, or give nothing, as one that cuts audio into frames does for a
// single sample. So they grow for as long as an output has shown nothing.
#include "tool/accuracy/weight_error.h"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <random>
#include <set>
#include <sstream>

#include "tool/accuracy/deviation.h"
#include "tool/accuracy/input_statistics.h"
#include "tool/accuracy/random_inputs.h"
#include "tool/failure.h"
#include "tool/footprint.h"
#include "tool/inputs.h"
#include "tool/table.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

struct Probe {
  Spread spread;
  const char* description;
};

constexpr Probe kProbes[] = {
    {Spread::unit, "floats from 0 to 1"},
    {Spread::centered, "floats of deviation 1 around 0"},
    {Spread::pixels, "pixels from 0 to 255"},
    {Spread::normalizer, "the mean and deviation that the model's first steps imply"},
    {Spread::balanced, "features scaled to count equally in the first layer"},
};

/// Of each probe. One row of a small model is too few numbers to judge by, and a large model is slow to run.
constexpr int kDrawsOfSmallModel = 8;
constexpr int kDrawsOfLargeModel = 2;
constexpr uint64_t kSmallModelBytes = 1 << 20;

/// Multiples of 8 suit strided convolutions, and the last is two seconds of speech at 16 kHz.
constexpr int64_t kFreeSizes[] = {1, 8, 64, 512, 4096, 32768};
/// An output that is always 0 leads through all those sizes, so trials beyond the first are kept short. These are the
/// elements of all inputs, enough for a picture of 512 by 512, and the multiply-adds of a run.
constexpr int64_t kMostTrialElements = 1 << 20;
constexpr int64_t kMostTrialWork = 2'000'000'000;

/// False for an output that is empty, or in both imports only 0 or not finite. That says nothing about the rounding.
bool shows_anything(const Deviation& found) { return found.scale > 0 || found.largest_error > 0; }

/// The worst that the probes found for one output.
struct Finding {
  Deviation deviation;
  /// Describes the inputs that gave it.
  std::string inputs;
};

WorkerFlags with_trial_limit(WorkerFlags flags) {
  flags.options.max_work = std::min(flags.options.max_work, kMostTrialWork);
  return flags;
}

/// The error relative to the output's size, by which probes are ranked.
double error_share(const Deviation& found) {
  if (found.largest_error == 0) return 0;
  return found.scale > 0 ? found.largest_error / found.scale : HUGE_VAL;
}

bool is_worse(const Deviation& found, const Deviation& before) {
  return !shows_anything(before) || error_share(found) > error_share(before);
}

/// Runs the import with rounded weights beside an exact one.
class ErrorMeter {
 public:
  ErrorMeter(const ModelSource& source, const Model& rounded, const WorkerFlags& flags)
      : source_(source), rounded_(rounded), factory_(flags), trial_factory_(with_trial_limit(flags)) {
    ImportOptions options = source.options();
    options.weights = WeightFormat::float32;
    options.quantize = {};
    exact_ = take(source.chain().import_all(options));
    for (int index = 0; index < rounded.constant_count(); ++index) constants_.insert(rounded.constant(index).name);
  }

  Table on_given(const InputFlags& flags) const {
    Inputs inputs(rounded_, read_input_files(flags.files), flags, &source_);
    inputs.make_up_missing();
    std::vector<std::string> texts;
    for (const Deviation& found : measure(inputs, factory_)) {
      texts.push_back(shows_anything(found) ? deviation_text(found) : "not known: these inputs leave it empty or 0");
    }
    return table_of(texts);
  }

  /// Fails only if no probe runs at any size, and then with the error at free sizes of 1.
  Table on_made_up() const {
    const StatisticsByInput statistics = infer_input_statistics(source_, factory_);
    std::vector<Finding> findings(static_cast<size_t>(rounded_.output_count()));
    bool ran = false;
    std::string problem;
    for (const int64_t free_size : kFreeSizes) {
      try {
        const std::vector<Finding> found = try_probes(free_size, statistics);
        ran = true;
        for (size_t i = 0; i < found.size(); ++i) {
          if (!shows_anything(findings[i].deviation)) findings[i] = found[i];
        }
      } catch (const Failure& failure) {
        if (problem.empty()) problem = failure.what();
      }
      if (!has_free_sizes(rounded_) || (ran && covers_all_outputs(findings))) break;
    }
    if (!ran) throw Failure(problem);

    std::vector<std::string> texts;
    for (const Finding& finding : findings) {
      if (shows_anything(finding.deviation)) {
        texts.push_back(deviation_text(finding.deviation) + ", on " + finding.inputs);
      } else {
        texts.emplace_back("not known: every made-up input leaves it empty or 0 (give -i)");
      }
    }
    return table_of(texts);
  }

 private:
  /// For each output, the worst of all probes at one size. Fails only if none runs.
  std::vector<Finding> try_probes(int64_t free_size, StatisticsByInput statistics) const {
    const bool is_grown = free_size > 1;
    MadeUpSizes sizes = {.free_size = free_size};
    if (is_grown) {
      sizes.most_elements = kMostTrialElements;
      // What is known of single elements holds for free sizes at 1.
      for (auto& [name, input] : statistics) input.elements.clear();
    }
    Inputs inputs(rounded_);
    inputs.make_up_missing(sizes);
    const WorkerFactory& factory = is_grown ? trial_factory_ : factory_;

    std::vector<Finding> worst(static_cast<size_t>(rounded_.output_count()));
    bool ran = false;
    std::string problem;
    for (const Probe& probe : kProbes) {
      if (!adds_anything(probe.spread, rounded_, statistics)) continue;
      std::string description = has_floats(rounded_) ? probe.description : "random integers";
      if (is_grown) description += ", with free sizes at " + std::to_string(free_size);
      try {
        const std::vector<Deviation> found = measure_probe(probe.spread, inputs, statistics, factory);
        ran = true;
        for (size_t i = 0; i < found.size(); ++i) {
          if (is_worse(found[i], worst[i].deviation)) worst[i] = {.deviation = found[i], .inputs = description};
        }
      } catch (const Failure& failure) {
        problem = failure.what();
      }
    }
    if (!ran) throw Failure(problem);
    return worst;
  }

  bool covers_all_outputs(const std::vector<Finding>& findings) const {
    for (int index = 0; index < rounded_.output_count(); ++index) {
      const bool is_constant = constants_.contains(rounded_.output(index).name);
      if (!is_constant && !shows_anything(findings[static_cast<size_t>(index)].deviation)) return false;
    }
    return true;
  }

  /// For each output.
  std::vector<Deviation> measure(const Inputs& inputs, const WorkerFactory& factory) const {
    const Worker got = run_with(rounded_, inputs, factory.create(rounded_));
    const Worker reference = run_with(exact_, inputs, factory.create(exact_));
    std::vector<Deviation> found(static_cast<size_t>(rounded_.output_count()));
    for (int index = 0; index < rounded_.output_count(); ++index) {
      found[static_cast<size_t>(index)] = deviation(got.output(index), reference.output(index));
    }
    return found;
  }

  /// The largest error and the largest scale of each output, over several draws.
  std::vector<Deviation> measure_probe(Spread spread, Inputs& inputs, StatisticsByInput& statistics,
                                       const WorkerFactory& factory) const {
    std::mt19937 random;
    std::vector<Deviation> all(static_cast<size_t>(rounded_.output_count()));
    const int draws = rounded_.weight_bytes() <= kSmallModelBytes ? kDrawsOfSmallModel : kDrawsOfLargeModel;
    for (int draw = 0; draw < draws; ++draw) {
      for (int index = 0; index < rounded_.input_count(); ++index) {
        if (!is_drawn(rounded_, index)) continue;
        const TensorInfo input = rounded_.input(index);
        const InputStatistics& known = statistics[std::string(input.name)];
        inputs.replace(index, draw_tensor(inputs[index], input.layout, spread, known, random));
      }
      const std::vector<Deviation> found = measure(inputs, factory);
      for (size_t i = 0; i < all.size(); ++i) {
        all[i].largest_error = std::max(all[i].largest_error, found[i].largest_error);
        all[i].scale = std::max(all[i].scale, found[i].scale);
      }
    }
    return all;
  }

  /// `texts` has one for each output. Constant outputs are left out.
  Table table_of(const std::vector<std::string>& texts) const {
    Table table("ll");
    for (int index = 0; index < rounded_.output_count(); ++index) {
      const std::string_view name = rounded_.output(index).name;
      if (!constants_.contains(name)) table.add({std::string(name), texts[static_cast<size_t>(index)]});
    }
    return table;
  }

  const ModelSource& source_;
  const Model& rounded_;
  WorkerFactory factory_;
  /// For free sizes above 1.
  WorkerFactory trial_factory_;
  /// The names of the outputs that no input changes.
  std::set<std::string_view> constants_;
  Model exact_;
};

}  // namespace

std::string given_input_error_report(const ModelSource& source, const Model& model, const Arguments& arguments) {
  std::ostringstream report;
  const ErrorMeter meter(source, model, arguments.worker);
  meter.on_given(arguments.inputs).print(report, "Largest error against float32, on the given inputs");
  return report.str();
}

std::string weight_error_report(const ModelSource& source, const Model& model, const Arguments& arguments,
                                const Console& console) {
  const InputFlags& flags = arguments.inputs;
  const std::string title = "Largest error against float32 weights, on ";
  std::ostringstream report;
  // Inputs that the user gave must run. Made-up ones need not.
  bool owes_given = !flags.files.empty();
  try {
    const ErrorMeter meter(source, model, arguments.worker);
    if (owes_given) {
      meter.on_given(flags).print(report, title + "the given inputs");
      owes_given = false;
    }
    meter.on_made_up().print(report, title + "made-up inputs");
  } catch (const Failure& failure) {
    if (owes_given) throw;
    if (flags.files.empty()) {
      console.err
          << "warning: the error of the rounded weights is not known, since made-up inputs do not run (give -i): "
          << printable(failure.what()) << '\n';
    }
  }
  return report.str();
}

}  // namespace sennet::tool
