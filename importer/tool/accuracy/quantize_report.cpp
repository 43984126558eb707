#include "tool/accuracy/quantize_report.h"

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "tool/accuracy/samples.h"
#include "tool/accuracy/weight_error.h"
#include "tool/table.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// Of the quantized layers, the report names this many.
constexpr int kNamedLayers = 5;

std::string share_text(double share) {
  char text[32];
  std::snprintf(text, sizeof text, "%.3g", share);
  return text;
}

struct ReportWriter {
  /// Follows "on".
  std::string inputs;
  std::ostringstream text;

  void write(const QuantizeReport& report) {
    const auto is_quantized = [](const QuantizeReport::Layer& layer) { return layer.is_quantized; };
    text << "Quantized " << std::count_if(report.layers.begin(), report.layers.end(), is_quantized) << " of "
         << count_text(std::ssize(report.layers), "layer") << " that can be (convolutions and matrix products)\n";

    Table outputs("lll");
    for (const QuantizeReport::Output& output : report.outputs) {
      outputs.add({std::string(output.name), "largest " + share_text(output.largest), "rms " + share_text(output.rms)});
    }
    outputs.print(text, "Error against float32, as a share of the output's size, on " + inputs);

    Table worst("ll");
    Table kept("ll");
    int named = 0;
    for (const QuantizeReport::Layer& layer : report.layers) {
      const std::string loss = layer.loss > 0 ? "rms " + share_text(layer.loss) : "";
      if (!layer.is_quantized) {
        kept.add({std::string(layer.name), loss});
      } else if (layer.loss > 0 && named < kNamedLayers) {
        worst.add({std::string(layer.name), loss});
        ++named;
      }
    }
    worst.print(text, "Layers that lose most, each quantized alone (--keep-float NAME leaves one out)");
    kept.print(text, "Layers that stay float32");
  }
};

}  // namespace

ReportedImport import_quantized(const ModelSource& source, const Arguments& arguments, const Console& console) {
  const bool has_folder = !source.calibration_path().empty();
  const bool has_given = !arguments.inputs.files.empty();
  Samples samples(source, console);
  ReportWriter writer;
  if (has_folder) {
    samples.read_folder();
    writer.inputs = count_text(std::ssize(samples.list()), "sample");
  } else if (has_given) {
    samples.add_given(arguments.inputs);
    writer.inputs = "the given inputs";
  } else {
    samples.make_up(arguments.worker);
    writer.inputs = "made-up inputs";
  }

  samples.check_limits(arguments.worker);

  ImportOptions options = source.options();
  options.quantize.samples = samples.list();
  options.quantize.user = &writer;
  options.quantize.report = [](void* user, const QuantizeReport& report) {
    static_cast<ReportWriter*>(user)->write(report);
  };
  Model model = source.import_with(options, console, arguments.import_flags.verbose);
  if (samples.list().empty()) {
    console.err << "warning: the error of quantizing is not known, since made-up inputs do not run (give -i)\n";
  }
  if (has_folder && has_given) writer.text << given_input_error_report(source, model, arguments);
  return {.model = std::move(model), .report = writer.text.str(), .sample_paths = samples.paths()};
}

}  // namespace sennet::tool
