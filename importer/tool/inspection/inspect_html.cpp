// The page of `inspect --html`: the sections, a chart for each measure, and a table of layers with the graph drawn
// beside it as SVG. Rows have a fixed height, so the two line up without a script. Every text that comes from the model
// passes through escaped().
#include "tool/inspection/inspect_html.h"

#include <algorithm>
#include <sstream>

#include "asset/nesting.h"
#include "tool/inspection/layer_graph.h"
#include "tool/inspection/page_style.h"
#include "tool/text.h"

namespace sennet::tool {

using Node = LayerGraph::Node;

namespace {

/// In pixels: the distance between two lanes of the graph, and the side of the square that marks an input or an output.
constexpr int kLaneWidth = 16;
constexpr int kPortSize = 12;

/// All text goes through here, for an element or a quoted attribute.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char character : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(character) != std::string_view::npos;
    if (is_markup) {
      result += "&#" + std::to_string(character) + ';';
    } else {
      result += character;
    }
  }
  return result;
}

/// The class that gives a layer its colour.
const char* family(const InspectedLayer& layer) {
  using runtime::LayerType;
  const LayerType type = runtime::layer_type_named(layer.info.type);
  if (runtime::opens_block(type) || runtime::closes_block(type)) return "control";
  switch (type) {
    case LayerType::Conv:
    case LayerType::ConvTranspose:
    case LayerType::Dense:
    case LayerType::BlockDense:
    case LayerType::MatMul:
    case LayerType::IntegerMatMul:
    case LayerType::Attention:
    case LayerType::Recurrent: return "product";
    case LayerType::Assign:
    case LayerType::Stack:
    case LayerType::Fail: return "control";
    case LayerType::Reshape:
    case LayerType::Transpose:
    case LayerType::DepthToSpace:
    case LayerType::Slice:
    case LayerType::Concat:
    case LayerType::Expand:
    case LayerType::Pad:
    case LayerType::Shape:
    case LayerType::BitCast:
    case LayerType::Pack:
    case LayerType::Gather:
    case LayerType::GatherBlocks:
    case LayerType::GatherElements:
    case LayerType::ScatterInto:
    case LayerType::Scatter: return "move";
    default: return "math";
  }
}

/// A figure that each layer has, shown as a chart and as a column of bars.
struct Measure {
  const char* column;
  const char* title;
  std::string caption;
  double (*of)(const InspectedLayer&);
  std::string (*text)(double);
  double largest = 0;

  double share(const InspectedLayer& layer) const { return largest > 0 ? of(layer) / largest : 0; }
};

std::vector<Measure> measures_of(const Inspection& inspection) {
  std::vector<Measure> measures;
  if (const std::optional<Footprint>& footprint = inspection.footprint) {
    measures.push_back(
        {.column = "alive",
         .title = "Arena use over the run",
         .caption = "tensors alive at each layer; with scratch, the arena is " + bytes_text(footprint->arena_bytes),
         .of = [](const InspectedLayer& layer) { return static_cast<double>(layer.stats.live_bytes); },
         .text = [](double bytes) { return bytes_text(static_cast<uint64_t>(bytes)); }});
  }
  if (inspection.microseconds) {
    measures.push_back({.column = "time",
                        .title = "Time per layer",
                        .caption = time_text(*inspection.microseconds) + " in all",
                        .of = [](const InspectedLayer& layer) { return layer.microseconds; },
                        .text = time_text});
  }
  for (Measure& measure : measures) {
    for (const InspectedLayer& layer : inspection.layers) {
      measure.largest = std::max(measure.largest, measure.of(layer));
    }
  }
  return measures;
}

void write_sections(std::ostream& out, const std::vector<Section>& sections) {
  out << "<div class='sections'>\n";
  for (const Section& section : sections) {
    if (section.rows.empty()) continue;
    out << "<section><h2>" << section.title << "</h2><div><table>\n";
    for (const std::vector<std::string>& row : section.rows) {
      out << "<tr>";
      for (const std::string& cell : row) out << "<td>" << escaped(cell);
      out << '\n';
    }
    out << "</table></div></section>\n";
  }
  out << "</div>\n";
}

void write_chart(std::ostream& out, const std::vector<InspectedLayer>& layers, const Measure& measure) {
  out << "<h2>" << measure.title << " <small>up to " << measure.text(measure.largest) << "; " << measure.caption
      << "</small></h2>\n<div class='chart'>\n";
  for (const InspectedLayer& layer : layers) {
    out << "<a class='" << family(layer) << "' href='#layer" << layer.index << "' title='" << layer.index << ' '
        << escaped(layer.info.type) << ": " << measure.text(measure.of(layer))
        << "'><i style='height:" << fixed_text(100 * measure.share(layer), 1) << "%'></i></a>\n";
  }
  out << "</div>\n";
}

void write_graph(std::ostream& out, const LayerGraph& graph, const std::vector<InspectedLayer>& layers) {
  const auto x = [&](size_t row) { return graph.rows[row].lane * kLaneWidth + kLaneWidth / 2; };
  const auto y = [](size_t row) { return row * kRowHeight + kRowHeight / 2; };
  const auto tint = [&](const Node& node) { return node.kind == Node::layer ? family(layers[node.index]) : "port"; };
  out << "<svg width='" << graph.lanes * kLaneWidth << "' height='" << graph.rows.size() * kRowHeight << "'>\n";
  // Edges first, so that the nodes cover their ends. Each runs down its source's lane and bends in the last row.
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    for (const size_t source : graph.rows[row].sources) {
      out << "<path class='" << tint(graph.rows[source]) << "' d='M" << x(source) << ' ' << y(source) << 'V'
          << y(row - 1) << 'Q' << x(source) << ' ' << y(row) << ' ' << x(row) << ' ' << y(row) << "'/>\n";
    }
  }
  for (size_t row = 0; row < graph.rows.size(); ++row) {
    if (graph.rows[row].kind == Node::layer) {
      out << "<circle class='" << tint(graph.rows[row]) << "' cx='" << x(row) << "' cy='" << y(row) << "' r='5.5'/>\n";
    } else {
      out << "<rect class='port' x='" << x(row) - kPortSize / 2 << "' y='" << y(row) - kPortSize / 2 << "' width='"
          << kPortSize << "' height='" << kPortSize << "'/>\n";
    }
  }
  out << "</svg>\n";
}

/// A cell whose text may be cut short, and then shows in full under the pointer.
void write_long_cell(std::ostream& out, const char* style, std::string_view text) {
  out << "<td class='" << style << "' title='" << escaped(text) << "'>" << escaped(text);
}

void write_layer(std::ostream& out, const InspectedLayer& layer, const std::vector<Measure>& measures) {
  out << "<tr class='" << family(layer) << "' id='layer" << layer.index << "'><td class='number'>" << layer.index
      << "<td style='padding-left:" << layer.depth << "em'><b>" << escaped(layer.info.type) << "</b>"
      << form_text(layer);
  write_long_cell(out, "", layer.input_shapes);
  out << "<td>" << escaped(output_text(layer)) << "<td class='number'>" << weights_text(layer.info.weight_bytes)
      << "<td class='number'>" << flops_text(layer.stats.flops);
  for (const Measure& measure : measures) {
    out << "<td class='bar' style='--share:" << fixed_text(measure.share(layer), 3) << "'>"
        << measure.text(measure.of(layer));
  }
  write_long_cell(out, "from", layer.info.name);
}

void write_port(std::ostream& out, const char* kind, const TensorInfo& port, size_t measures) {
  out << "<tr class='port'><td><td><b>" << kind << "</b>";
  write_long_cell(out, "", port.name);
  write_long_cell(out, "", tensor_text(port));
  constexpr size_t kEmptyColumns = 3;  // Weights, FLOPs and ONNX nodes.
  out << "<td colspan='" << kEmptyColumns + measures << "'>";
}

/// The legend, and the graph beside a table with a row for each of its nodes.
void write_layers(std::ostream& out, const Model& model, const Inspection& inspection,
                  const std::vector<Measure>& measures) {
  out << "<h2>Layers</h2>\n<p><b class='port'>Inputs and outputs</b> <b class='product'>Products</b> "
         "<b class='math'>Other arithmetic</b> <b class='move'>Data movement</b> <b class='control'>Control "
         "flow</b></p>\n"
         "<div class='layers'>\n";
  const LayerGraph graph = lay_out(model, inspection);
  write_graph(out, graph, inspection.layers);
  out << "<table><thead><tr><th class='number'>#<th>type<th>inputs<th>output<th class='number'>weights"
         "<th class='number'>FLOPs";
  for (const Measure& measure : measures) out << "<th class='number'>" << measure.column;
  out << "<th>from ONNX nodes<tbody>\n";
  for (const Node& node : graph.rows) {
    switch (node.kind) {
      case Node::input: write_port(out, "input", model.input(node.index), measures.size()); break;
      case Node::layer: write_layer(out, inspection.layers[node.index], measures); break;
      case Node::output: write_port(out, "output", model.output(node.index), measures.size()); break;
    }
    out << '\n';
  }
  out << "</table></div>\n";
}

}  // namespace

std::string model_page(std::string_view title, const Model& model, const Inspection& inspection) {
  std::ostringstream out;
  out << "<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
      << "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      << "<title>" << escaped(title) << "</title>\n<style>" << kPageStyle << "</style>\n"
      << "<h1>" << escaped(title) << "</h1>\n<p>" << escaped(inspection.summary) << "</p>\n";
  write_sections(out, inspection.sections);
  const std::vector<Measure> measures = measures_of(inspection);
  for (const Measure& measure : measures) write_chart(out, inspection.layers, measure);
  write_layers(out, model, inspection, measures);
  out << "</html>\n";
  return out.str();
}

}  // namespace sennet::tool
