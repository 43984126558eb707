#include "quantize/calibration.h"

#include <numeric>

// A trial gets a probe in front of the first reader of each link: a Custom layer that adds the tensor to a histogram.
// Unlike a further output, it needs no tensor to outlive its readers, and it sees each pass of a loop.
namespace sennet::importer {
namespace {

using Histograms = std::vector<std::optional<Histogram>>;

constexpr char kProbeNames[] = "sennet.calibration\0Probe\0link";

const char* infer_probe(void*, const CustomCall&, std::span<CustomOutput> outputs) {
  outputs[0] = {.type = DataType::float32};
  return nullptr;
}

const char* run_probe(void* user, const CustomCall& call, std::span<const CustomOutput> outputs) {
  const int64_t link = call.attributes[0].tensor.as<int64_t>()[0];
  (*static_cast<Histograms*>(user))[link]->add(call.inputs[0].as<float>());
  *static_cast<float*>(outputs[0].data) = 0;
  return nullptr;
}

void add_probes(Graph& graph, Interface& interface, const Survey& survey, const Histograms& histograms) {
  // Layers that nothing needs are dropped, so every probe writes to a variable that the graph must keep.
  const Expr kept = graph.variable(DataType::float32, std::nullopt);
  const CustomParams params = {.output_types = {static_cast<int64_t>(DataType::float32)}, .attribute_count = 1};
  std::vector<bool> has_probe(histograms.size());
  rewrite_steps(graph, survey, [&](const Node& node, size_t step) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const int link = survey.steps[step].inputs[input];
      if (link == kNone || !histograms[link] || has_probe[link]) continue;
      has_probe[link] = true;
      const Expr names = graph.constant({kProbeNames, DataType::uint8, {std::ssize(kProbeNames)}}, DataType::uint8);
      const Expr done =
          graph.add({LayerType::Custom, {names, graph.scalar_int(link), node.in(input)}, numbers(params)});
      graph.write(kept, {LayerType::Assign, {done}, numbers(AssignParams{AssignParams::copy})});
    }
    return graph.absent();
  });
  graph.roots.push_back(kept);
  interface.constant_names.emplace_back();
}

/// For each link, the first of those that movement joins it with.
std::vector<int> groups_of_links(const Survey& survey, const StepSet& integers) {
  std::vector<int> parents(survey.links.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](int link) {
    while (parents[link] != link) link = parents[link] = parents[parents[link]];
    return link;
  };
  for (size_t index = 0; index < survey.steps.size(); ++index) {
    const Step& step = survey.steps[index];
    if (!integers[index] || step.kind != StepKind::movement) continue;
    for (const int input : step.inputs) {
      if (input == kNone) continue;
      const int a = root_of(input);
      const int b = root_of(step.result);
      parents[std::max(a, b)] = std::min(a, b);
    }
  }
  for (int link = 0; link < std::ssize(parents); ++link) parents[link] = root_of(link);
  return parents;
}

}  // namespace

Calibration::Calibration(Graph& graph, const Survey& survey, const StepSet& integers, Trials& trials, float progress)
    : graph_(graph), survey_(survey), histograms_(survey.links.size()) {
  const std::vector<Node*>& nodes = graph.sweep();
  for (size_t step = 0; step < survey.steps.size(); ++step) {
    nodes_.push_back(nodes[survey.steps[step].place]);
    for (const int link : survey.steps[step].inputs) {
      if (!integers[step] || link == kNone || survey.links[link].is_inner || histograms_[link]) continue;
      if (graph.session.hold(Histogram::kBins * sizeof(uint64_t))) histograms_[link].emplace();
    }
  }

  ImportOptions options = trials.options();
  std::vector<CustomLayer> custom_layers(options.custom_layers.begin(), options.custom_layers.end());
  custom_layers.push_back(
      {.domain = kProbeNames, .name = "Probe", .infer = infer_probe, .run = run_probe, .user = &histograms_});
  options.custom_layers = custom_layers;
  options.weights = WeightFormat::float32;
  // Winograd would turn true zeros into noise.
  options.prefer_size = true;
  const Model model = trials.import(
      options, [&](Graph& trial, Interface& interface) { add_probes(trial, interface, survey, histograms_); });
  trials.run(model, custom_layers, trials.all_samples, progress, [](const Worker&, size_t) {});
}

const char* Calibration::obstacle(const Step& step) const {
  for (const int link : step.inputs) {
    const char* found = link != kNone && histograms_[link] ? histograms_[link]->obstacle() : nullptr;
    if (found) return found;
  }
  return nullptr;
}

std::vector<float> Calibration::response_of(const Link& link, const StepSet& integers) const {
  std::vector<float> values = Histogram::edges();
  const auto is_integer = [&](int reader) -> bool { return integers[reader]; };
  if (std::count_if(link.readers.begin(), link.readers.end(), is_integer) != 1) return values;
  int reader = *std::find_if(link.readers.begin(), link.readers.end(), is_integer);

  // With a constant in the tensor's place, the graph bakes each function.
  while (reader != kNone && survey_.steps[reader].kind == StepKind::function) {
    Operation function = *nodes_[reader];
    for (Expr& input : function.inputs) {
      if (!input.is_constant()) input = graph_.constant({values.data(), {std::ssize(values)}}, DataType::float32);
    }
    const TensorView response = graph_.add(function).constant();
    if (response) std::memcpy(values.data(), response.data, response.bytes());
    const int result = survey_.steps[reader].result;
    reader = result != kNone && survey_.links[result].is_inner ? survey_.links[result].readers[0] : kNone;
  }
  return values;
}

std::vector<RealRange> Calibration::ranges(const StepSet& integers) const {
  const std::vector<int> groups = groups_of_links(survey_, integers);
  std::vector<std::vector<size_t>> rounded(groups.size());
  for (size_t link = 0; link < groups.size(); ++link) {
    if (survey_.is_rounded(survey_.links[link], integers)) rounded[groups[link]].push_back(link);
  }

  // A group's first link comes before its others.
  std::vector<RealRange> result(groups.size());
  for (size_t link = 0; link < groups.size(); ++link) {
    result[link] = result[groups[link]];
    if (rounded[link].empty()) continue;
    Histogram all;
    for (const size_t member : rounded[link]) all.add(*histograms_[member]);
    const bool is_alone = rounded[link].size() == 1;
    result[link] =
        all.best_range(is_alone ? response_of(survey_.links[rounded[link][0]], integers) : Histogram::edges());
  }
  return result;
}

}  // namespace sennet::importer
