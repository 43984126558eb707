#include "tool/weight_error.h"

#include <ostream>
#include <set>

#include "tool/deviation.h"
#include "tool/failure.h"
#include "tool/text.h"
#include "tool/worker_factory.h"

namespace sennet::tool {

Table weight_errors(const ModelSource& source, const Model& model, const Arguments& arguments, const Console& console) {
  const InputFlags& flags = arguments.inputs;
  const WorkerFactory factory(arguments.worker);
  Table table("ll");
  try {
    Inputs inputs(model, read_input_files(flags.files), flags);
    inputs.make_up_missing();
    Worker rounded = factory.create(model);
    inputs.bind(rounded);
    check(rounded.run());

    ImportOptions options = source.options();
    options.weights = WeightFormat::float32;
    const Model original = take(import_onnx(source.path().c_str(), options));
    const Worker exact = run_with(original, model, inputs, factory.create(original));
    std::set<std::string_view> constants;
    for (int index = 0; index < model.constant_count(); ++index) constants.insert(model.constant(index).name);
    for (int index = 0; index < model.output_count(); ++index) {
      const std::string_view name = model.output(index).name;
      if (constants.contains(name)) continue;
      table.add({std::string(name), deviation_text(deviation(rounded.output(index), exact.output(index)))});
    }
  } catch (const Failure& failure) {
    if (!flags.files.empty()) throw;
    console.err << "warning: the error of the rounded weights is not known, since made-up inputs do not run (give -i): "
                << printable(failure.what()) << '\n';
  }
  return table;
}

}  // namespace sennet::tool
