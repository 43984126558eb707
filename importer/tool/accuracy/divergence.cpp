// Making every value an output would prevent the fusions that are under suspicion. So each probe imports the file with
// one value as its only output, and a bisection keeps the probes few.
#include "tool/accuracy/divergence.h"

#include <algorithm>
#include <optional>
#include <set>

#include "tool/accuracy/deviation.h"
#include "tool/failure.h"
#include "tool/onnx_outline.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// The computed values that `value` depends on, each after those that it is computed from.
std::vector<std::string> ancestors(const OnnxOutline& outline, const std::string& value) {
  // Depth first, with a stack of its own, since a chain of nodes can be longer than the call stack is deep.
  struct Visit {
    std::string value;
    size_t next_input = 0;
  };
  std::vector<Visit> path;
  if (outline.producers.contains(value)) path.push_back({value});
  std::set<std::string> seen = {value};
  std::vector<std::string> order;
  while (!path.empty()) {
    Visit& visit = path.back();
    const std::vector<std::string>& inputs = outline.producers.at(visit.value)->inputs;
    if (visit.next_input < inputs.size()) {
      const std::string& input = inputs[visit.next_input++];
      if (outline.producers.contains(input) && seen.insert(input).second) path.push_back({input});
    } else {
      if (path.size() > 1) order.push_back(visit.value);
      path.pop_back();
    }
  }
  return order;
}

/// Whether the node that computes `value` reads `input`.
bool is_read_for(const OnnxOutline& outline, const std::string& input, const std::string& value) {
  const std::vector<std::string>& reads = outline.producers.at(value)->inputs;
  return std::find(reads.begin(), reads.end(), input) != reads.end();
}

/// A value on which the two imports disagree.
struct Suspect {
  std::string value;
  std::string difference;
};

class DivergenceSearch {
 public:
  DivergenceSearch(const ModelSource& source, const Model& model, const Inputs& inputs, const WorkerFactory& factory,
                   double tolerance)
      : source_(source), model_(model), inputs_(inputs), factory_(factory), tolerance_(tolerance) {}

  std::optional<Suspect> differing_output() const {
    const Model plain = take(import_plainly(source_.options()));
    const Worker got = run(model_);
    const Worker reference = run(plain);
    for (int index = 0; index < model_.output_count(); ++index) {
      std::string text = difference(got.output(index), reference.output(index));
      if (!text.empty()) return Suspect{std::string(model_.output(index).name), std::move(text)};
    }
    return std::nullopt;
  }

  /// Moves the suspicion up the graph, until no value that the suspect depends on is left to probe.
  Suspect first_cause(const OnnxOutline& outline, Suspect suspect) const {
    std::set<std::string> probed;
    std::set<std::string> cleared;
    for (;;) {
      // A value that agrees clears its ancestors, but the suspect's own inputs are always probed.
      std::vector<std::string> open = ancestors(outline, suspect.value);
      std::erase_if(open, [&](const std::string& value) {
        return probed.contains(value) || (cleared.contains(value) && !is_read_for(outline, value, suspect.value));
      });
      if (open.empty()) return suspect;

      const std::string& middle = open[open.size() / 2];
      probed.insert(middle);
      const std::optional<std::string> found = probe(middle);
      if (!found) continue;
      if (found->empty()) {
        for (std::string& value : ancestors(outline, middle)) cleared.insert(std::move(value));
      } else {
        suspect = {.value = middle, .difference = *found};
      }
    }
  }

 private:
  Result<Model> import_plainly(ImportOptions options) const {
    options.optimize = false;
    options.weights = WeightFormat::float32;
    return source_.chain().import_all(options);
  }

  Worker run(const Model& model) const { return run_with(model, inputs_, factory_.create(model)); }

  /// Words that follow the name of the value, or nothing if the two agree.
  std::string difference(const TensorView& got, const TensorView& reference) const {
    if (got.type != reference.type || got.shape != reference.shape) {
      return "is " + tensor_text(got.type, got.shape) + " instead of " + tensor_text(reference.type, reference.shape);
    }
    const Deviation found = deviation(got, reference);
    const double allowed = is_float(got.type) ? tolerance_ * found.scale : 0;
    if (found.largest_error <= allowed) return "";
    return "differs by up to " + deviation_text(found);
  }

  /// The difference() at `value`, or no string at all for one that cannot be an output, such as a sequence.
  std::optional<std::string> probe(std::string_view value) const {
    ImportOptions options = source_.options();
    options.outputs = {&value, 1};
    const Result<Model> optimized = source_.chain().import_all(options);
    const Result<Model> plain = import_plainly(options);
    if (!optimized || !plain) return std::nullopt;
    return difference(run(*optimized).output(0), run(*plain).output(0));
  }

  const ModelSource& source_;
  const Model& model_;
  const Inputs& inputs_;
  const WorkerFactory& factory_;
  double tolerance_;
};

}  // namespace

bool can_compare(const ModelSource& source) {
  const ImportOptions& options = source.options();
  return !source.is_asset() && options.optimize && !options.channels_last_io && !options.auto_state &&
         options.states.empty() && options.renames.empty() && options.quantize.mode == QuantizeMode::none;
}

std::string find_divergence(const ModelSource& source, const Model& model, const Inputs& inputs,
                            const WorkerFactory& factory, double tolerance) {
  const DivergenceSearch search(source, model, inputs, factory, tolerance);
  const std::optional<Suspect> output = search.differing_output();
  if (!output) return "";
  // A chain may have given a file's values other names.
  const OnnxOutline outline = source.is_chain() ? OnnxOutline() : read_outline(source.path(), source.options().limits);
  const Suspect cause = search.first_cause(outline, *output);
  std::string text = "optimized and unoptimized imports part ways at " + in_quotes(cause.value);
  if (const auto producer = outline.producers.find(cause.value); producer != outline.producers.end()) {
    const std::string& node = producer->second->node;
    text += " (" + printable(producer->second->op_type) + (node.empty() ? "" : " node " + in_quotes(node)) + ")";
  }
  return text + ", which " + cause.difference;
}

}  // namespace sennet::tool
