// `sennet inspect`: prints an Inspection as a table or as JSON, or writes it as a page.
#include <ostream>

#include "tool/commands/commands.h"
#include "tool/commands/inspect_json.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/inspection/inspect_html.h"
#include "tool/model_source.h"
#include "tool/table.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

void print_sections(std::ostream& out, const std::vector<Section>& sections) {
  for (const Section& section : sections) {
    Table table("llll");
    for (const std::vector<std::string>& row : section.rows) table.add(row);
    table.print(out, section.title);
  }
}

void print_layers(std::ostream& out, const Model& model, const Inspection& inspection) {
  const auto time = [&](double microseconds) { return inspection.microseconds ? time_text(microseconds) : ""; };
  Table table("rllllrrrl");
  table.add({"#", "type", "computes in", "inputs", "output", "weights", "FLOPs", inspection.microseconds ? "time" : "",
             "from"});
  for (const InspectedLayer& layer : inspection.layers) {
    const std::string indented_type = std::string(2 * layer.depth, ' ').append(layer.info.type) + form_text(layer);
    table.add({std::to_string(layer.index), indented_type, layer.arithmetic, layer.input_shapes, output_text(layer),
               weights_text(layer.info.weight_bytes), flops_text(layer.stats.flops), time(layer.microseconds),
               std::string(layer.info.name)});
  }
  table.add({"", "total", "", "", "", bytes_text(model.weight_bytes()),
             flops_text(inspection.footprint ? inspection.footprint->flops : 0),
             time(inspection.microseconds.value_or(0))});
  table.print(out, "Layers");
}

}  // namespace

int inspect_command(const Arguments& arguments, const Console& console) {
  const ModelSource source(arguments.model, arguments.import_flags);
  source.refuse_to_replace(arguments.html, "--html");
  const Model model = source.open(console);
  concerning(arguments.model, [&] { check(model.check_hash()); });
  const Inspection inspection = inspect(model, arguments, console);

  if (!arguments.html.empty()) {
    write_file(arguments.html, model_page(to_utf8(to_path(arguments.model).filename()), model, inspection));
  }
  if (arguments.json) {
    print_model_json(console.out, model, inspection);
    return kExitDone;
  }
  console.out << printable(arguments.model) << ": " << inspection.summary << '\n';
  if (arguments.html.empty()) {
    print_sections(console.out, inspection.sections);
    print_layers(console.out, model, inspection);
  }
  return kExitDone;
}

}  // namespace sennet::tool
