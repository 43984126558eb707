// Rounding drops the small weights beside a large one. That shows only on inputs that are large where the weights are
// small, so no single kind of input will do: several are tried, and each output reports its worst.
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

/// The error relative to the output's size, by which probes are ranked.
double error_share(const Deviation& found) {
  if (found.largest_error == 0) return 0;
  return found.scale > 0 ? found.largest_error / found.scale : HUGE_VAL;
}

/// Runs the import with rounded weights beside an exact one.
class ErrorMeter {
 public:
  ErrorMeter(const ModelSource& source, const Model& rounded, const WorkerFlags& flags)
      : source_(source), rounded_(rounded), factory_(flags) {
    ImportOptions options = source.options();
    options.weights = WeightFormat::float32;
    exact_ = take(import_onnx(source.path().c_str(), options));
  }

  Table on_given(const Inputs& inputs) const {
    std::vector<std::string> texts;
    for (const Deviation& found : measure(inputs)) texts.push_back(deviation_text(found));
    return table_of(texts);
  }

  /// Fails only if no probe runs.
  Table on_made_up() const {
    Inputs inputs(rounded_);
    inputs.make_up_missing();
    StatisticsByInput statistics = infer_input_statistics(source_, factory_);
    std::vector<std::string> texts(static_cast<size_t>(rounded_.output_count()));
    std::vector<double> worst(texts.size(), -1);
    std::string problem;
    for (const Probe& probe : kProbes) {
      if (!adds_anything(probe.spread, statistics)) continue;
      try {
        const std::vector<Deviation> found = measure_probe(probe.spread, inputs, statistics);
        for (size_t i = 0; i < found.size(); ++i) {
          if (error_share(found[i]) <= worst[i]) continue;
          worst[i] = error_share(found[i]);
          texts[i] = deviation_text(found[i]) + ", on " + (has_floats() ? probe.description : "random integers");
        }
      } catch (const Failure& failure) {
        problem = failure.what();
      }
    }
    if (worst[0] < 0) throw Failure(problem);
    return table_of(texts);
  }

 private:
  /// State and defaults keep the values that a game starts with.
  bool is_drawn(int input) const { return !rounded_.input(input).is_state && !rounded_.input_default(input); }

  /// Whether a float input is drawn, of at least that rank.
  bool has_floats(int least_rank = 0) const {
    for (int index = 0; index < rounded_.input_count(); ++index) {
      const TensorInfo input = rounded_.input(index);
      if (is_drawn(index) && is_float(input.type) && input.shape.rank() >= least_rank) return true;
    }
    return false;
  }

  /// Whether the spread differs from those before it, for this model.
  bool adds_anything(Spread spread, const StatisticsByInput& statistics) const {
    if (spread == Spread::unit) return true;
    if (spread == Spread::centered) return has_floats();
    if (spread == Spread::pixels) return has_floats(kPictureRank);
    for (const auto& input : statistics) {
      for (const ElementStatistics& element : input.second.elements) {
        if (spread == Spread::normalizer && (element.mean != 0 || element.deviation != 1)) return true;
        if (spread == Spread::balanced && element.balanced_deviation != element.deviation) return true;
      }
    }
    return false;
  }

  /// For each output.
  std::vector<Deviation> measure(const Inputs& inputs) const {
    const Worker got = run_with(rounded_, inputs, factory_.create(rounded_));
    const Worker reference = run_with(exact_, inputs, factory_.create(exact_));
    std::vector<Deviation> found(static_cast<size_t>(rounded_.output_count()));
    for (int index = 0; index < rounded_.output_count(); ++index) {
      found[static_cast<size_t>(index)] = deviation(got.output(index), reference.output(index));
    }
    return found;
  }

  /// The largest error and the largest scale of each output, over several draws.
  std::vector<Deviation> measure_probe(Spread spread, Inputs& inputs, StatisticsByInput& statistics) const {
    std::mt19937 random;
    std::vector<Deviation> all(static_cast<size_t>(rounded_.output_count()));
    const int draws = rounded_.weight_bytes() <= kSmallModelBytes ? kDrawsOfSmallModel : kDrawsOfLargeModel;
    for (int draw = 0; draw < draws; ++draw) {
      for (int index = 0; index < rounded_.input_count(); ++index) {
        if (!is_drawn(index)) continue;
        const TensorInfo input = rounded_.input(index);
        const InputStatistics& known = statistics[std::string(input.name)];
        inputs.replace(index, draw_tensor(inputs[index], input.layout, spread, known, random));
      }
      const std::vector<Deviation> found = measure(inputs);
      for (size_t i = 0; i < all.size(); ++i) {
        all[i].largest_error = std::max(all[i].largest_error, found[i].largest_error);
        all[i].scale = std::max(all[i].scale, found[i].scale);
      }
    }
    return all;
  }

  /// `texts` has one for each output. Constant outputs are left out.
  Table table_of(const std::vector<std::string>& texts) const {
    std::set<std::string_view> constants;
    for (int index = 0; index < rounded_.constant_count(); ++index) constants.insert(rounded_.constant(index).name);
    Table table("ll");
    for (int index = 0; index < rounded_.output_count(); ++index) {
      const std::string_view name = rounded_.output(index).name;
      if (!constants.contains(name)) table.add({std::string(name), texts[static_cast<size_t>(index)]});
    }
    return table;
  }

  const ModelSource& source_;
  const Model& rounded_;
  WorkerFactory factory_;
  Model exact_;
};

}  // namespace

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
      Inputs inputs(model, read_input_files(flags.files), flags, &source);
      inputs.make_up_missing();
      meter.on_given(inputs).print(report, title + "the given inputs");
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
