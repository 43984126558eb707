#include "quantize/calibration.h"

#include <cmath>
#include <numeric>

#include "passes/shared/weights.h"

// A trial gets a probe in front of the first reader of each link: a Custom layer that adds the tensor to a histogram.
// Unlike a further output, it needs no tensor to outlive its readers, and it sees each pass of a loop.
namespace sennet::importer {
namespace {

using Records = std::vector<std::optional<LinkRecord>>;

/// Means are rounded to this many steps up to the tensor's extreme. That is a quarter of a level or less, and hides the
/// last bits, which depend on the CPU's family and on the order of the samples.
constexpr double kStepsOfMean = 1024;

constexpr char kProbeNames[] = "sennet.calibration\0Probe\0link";

const char* infer_probe(void*, const CustomCall&, std::span<CustomOutput> outputs) {
  outputs[0] = {.type = DataType::float32};
  return nullptr;
}

const char* run_probe(void* user, const CustomCall& call, std::span<const CustomOutput> outputs) {
  const int64_t link = call.attributes[0].tensor.as<int64_t>()[0];
  LinkRecord& record = *(*static_cast<Records*>(user))[link];
  const std::span<const float> values = call.inputs[0].as<float>();
  record.histogram.add(values);
  const size_t channels = record.sums.size();
  double* sums = record.sums.data();
  for (size_t first = 0; channels > 0 && first + channels <= values.size(); first += channels) {
    const float* row = &values[first];
    for (size_t channel = 0; channel < channels; ++channel) sums[channel] += row[channel];
    ++record.rows;
  }
  *static_cast<float*>(outputs[0].data) = 0;
  return nullptr;
}

void add_probes(Graph& graph, Interface& interface, const Survey& survey, const Records& records) {
  // Layers that nothing needs are dropped, so every probe writes to a variable that the graph must keep.
  const Expr kept = graph.variable(DataType::float32, std::nullopt);
  const CustomParams params = {.output_types = {static_cast<int64_t>(DataType::float32)}, .attribute_count = 1};
  std::vector<bool> has_probe(records.size());
  rewrite_steps(graph, survey, [&](const Node& node, size_t step) {
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const int link = survey.steps[step].inputs[input];
      if (link == kNone || !records[link] || has_probe[link]) continue;
      has_probe[link] = true;
      const Expr names = graph.constant({kProbeNames, DataType::uint8, {std::ssize(kProbeNames)}}, DataType::uint8);
      const Expr done =
          graph.add({LayerType::Custom, {names, graph.scalar_int(link), node.in(input)}, numbers(params)});
      graph.write(kept, {LayerType::Assign, {done}, numbers(AssignParams{AssignParams::copy})});
    }
    return graph.absent();
  });
  if (kept.value().writers.empty()) return;
  graph.roots.push_back(kept);
  interface.constant_names.emplace_back();
}

/// How many channels a Conv or a Dense takes, by its weights. 0 for any other layer.
int64_t input_channels_of(const Node& node) {
  const Node* pack = node.type == LayerType::ConvTranspose ? nullptr : constant_pack_of(node);
  if (!pack) return 0;
  const auto params = pack->as<PackParams>();
  return pack->in(PackInput::kWeights).size(params.inputs_first ? 0 : 1).factor * params.groups;
}

std::vector<float> means_of(const LinkRecord& record) {
  const double step = record.histogram.extreme() / kStepsOfMean;
  std::vector<float> means;
  for (const double sum : record.sums) {
    means.push_back(static_cast<float>(std::round(sum / static_cast<double>(record.rows) / step) * step));
  }
  return means;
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
    : graph_(graph), survey_(survey), records_(survey.links.size()) {
  for (size_t step = 0; step < survey.steps.size(); ++step) {
    nodes_.push_back(Expr(graph, survey.steps[step].output).producer());
    for (const int link : survey.steps[step].inputs) {
      if (!integers[step] || link == kNone || survey.links[link].is_inner) continue;
      const auto channels = static_cast<size_t>(input_channels_of(*nodes_[step]));
      const size_t bytes = (records_[link] ? 0 : Histogram::kBins * sizeof(uint64_t)) + channels * sizeof(double);
      if (!graph.session.hold(bytes)) return;
      if (!records_[link]) records_[link].emplace();
      if (channels > 0) records_[link]->sums.resize(channels);
    }
  }

  ImportOptions options = trials.options();
  std::vector<CustomLayer> custom_layers(options.custom_layers.begin(), options.custom_layers.end());
  custom_layers.push_back(
      {.domain = kProbeNames, .name = "Probe", .infer = infer_probe, .run = run_probe, .user = &records_});
  options.custom_layers = custom_layers;
  options.weights = WeightFormat::float32;
  // Winograd would turn true zeros into noise.
  options.prefer_size = true;
  const Model model = trials.import(
      options, [&](Graph& trial, Interface& interface) { add_probes(trial, interface, survey, records_); });
  trials.run(model, custom_layers, trials.all_samples, progress, [](const Worker&, size_t) {});
}

const char* Calibration::obstacle(const Step& step) const {
  for (const int link : step.inputs) {
    const char* found = link != kNone && records_[link] ? records_[link]->histogram.obstacle() : nullptr;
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

std::vector<LinkValues> Calibration::values(const StepSet& integers) const {
  const std::vector<int> groups = groups_of_links(survey_, integers);
  std::vector<std::vector<size_t>> rounded(groups.size());
  for (size_t link = 0; link < groups.size(); ++link) {
    if (survey_.is_rounded(survey_.links[link], integers)) rounded[groups[link]].push_back(link);
  }

  // A group's first link comes before its others.
  std::vector<LinkValues> result(groups.size());
  for (size_t link = 0; link < groups.size(); ++link) {
    result[link].range = result[groups[link]].range;
    if (records_[link] && !records_[link]->histogram.obstacle()) result[link].means = means_of(*records_[link]);
    const std::vector<size_t>& members = rounded[link];
    if (members.empty()) continue;
    Histogram all;
    for (const size_t member : members) all.add(records_[member]->histogram);
    const bool is_alone = members.size() == 1;
    result[link].range =
        all.best_range(is_alone ? response_of(survey_.links[members[0]], integers) : Histogram::edges());
  }
  return result;
}

}  // namespace sennet::importer
