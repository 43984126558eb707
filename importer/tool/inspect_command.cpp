#include <ostream>

#include "tool/commands.h"
#include "tool/failure.h"
#include "tool/footprint.h"
#include "tool/inspect_json.h"
#include "tool/model_source.h"
#include "tool/table.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

template <class Row>
void print_section(std::ostream& out, std::string_view title, int count, Row row) {
  Table table("llll");
  for (int index = 0; index < count; ++index) table.add(row(index));
  table.print(out, title);
}

std::vector<std::string> tensor_row(const TensorInfo& info) {
  return {std::string(info.name), tensor_text(info),
          info.layout == Layout::channels_last ? "channels-last" : "as exported", info.is_state ? "state" : ""};
}

std::vector<std::string> state_row(const Model& model, const StateInfo& state) {
  return {std::string(model.output(state.output).name), "->", std::string(model.input(state.input).name),
          state.batch_axis < 0 ? "no batch axis" : "batch axis " + std::to_string(state.batch_axis)};
}

std::vector<std::string> constant_row(const NamedTensor& constant) {
  const TensorView& tensor = constant.tensor;
  return {std::string(constant.name), tensor_text(tensor.type, tensor.shape), values_text(tensor)};
}

std::vector<std::string> metadata_row(const MetadataEntry& entry) {
  constexpr size_t kShown = 100;  // Some exporters store whole configuration files.
  return {std::string(entry.key),
          std::string(entry.value.substr(0, kShown)) + (entry.value.size() > kShown ? "..." : "")};
}

std::string flops_text(int64_t flops) {
  if (flops < 1000) return flops == 0 ? "" : std::to_string(flops);
  const auto amount = static_cast<double>(flops);
  if (amount < 1e6) return fixed_text(amount / 1e3, 1) + " K";
  return amount < 1e9 ? fixed_text(amount / 1e6, 1) + " M" : fixed_text(amount / 1e9, 1) + " G";
}

void print_layers(std::ostream& out, const Model& model, const std::optional<Footprint>& trial) {
  Table table("rllrrl");
  table.add({"#", "type", "output", "weights", "FLOPs", "from"});
  for (const int index : executed_layers(model)) {
    const LayerInfo layer = model.layer(index);
    const LayerStats stats = trial ? trial->layers[index] : LayerStats();
    table.add({std::to_string(index), std::string(layer.type),
               stats.type == DataType::undefined ? "" : tensor_text(stats.type, stats.shape),
               layer.weight_bytes == 0 ? "" : bytes_text(layer.weight_bytes), flops_text(stats.flops),
               std::string(layer.name)});
  }
  table.add({"", "total", "", bytes_text(model.weight_bytes()), flops_text(trial ? trial->flops : 0)});
  table.print(out, "Layers");
}

}  // namespace

int inspect_command(const Arguments& arguments, const Console& console) {
  const Model model = ModelSource(arguments.model, arguments.import_flags).open(console);
  concerning(arguments.model, [&] { check(model.check_hash()); });
  const std::optional<Footprint> trial = trial_footprint(model);
  std::ostream& out = console.out;
  if (arguments.json) {
    print_model_json(out, model, trial);
    return 0;
  }

  out << printable(arguments.model) << ": " << summary_text(model, trial) << '\n';
  print_section(out, "Inputs", model.input_count(), [&](int i) { return tensor_row(model.input(i)); });
  print_section(out, "Outputs", model.output_count(), [&](int i) { return tensor_row(model.output(i)); });
  print_section(out, "State", model.state_count(), [&](int i) { return state_row(model, model.state(i)); });
  print_section(out, "Constants", model.constant_count(), [&](int i) { return constant_row(model.constant(i)); });
  print_section(out, "Metadata", model.metadata_count(), [&](int i) { return metadata_row(model.metadata(i)); });
  print_section(out, "Warnings", model.warning_count(),
                [&](int i) { return std::vector{std::string(model.warning(i))}; });
  print_layers(out, model, trial);
  return 0;
}

}  // namespace sennet::tool
