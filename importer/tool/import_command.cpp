#include <filesystem>
#include <ostream>

#include "tool/commands.h"
#include "tool/failure.h"
#include "tool/footprint.h"
#include "tool/model_source.h"
#include "tool/text.h"

namespace sennet::tool {

int import_command(const Arguments& arguments, const Console& console) {
  const ModelSource source(arguments.model, arguments.import_flags);
  if (source.is_asset()) throw Failure(arguments.model + ": found a Sennet asset, expected an .onnx file");
  std::error_code absent;
  if (std::filesystem::equivalent(arguments.model, arguments.output, absent)) {
    throw UsageError("the asset would replace " + arguments.model + ": give -o another file");
  }
  const Model model = source.open(console);
  print_warnings(model, console);
  check(model.save(arguments.output.c_str()));
  console.out << printable(arguments.output) << ": " << summary_text(model, trial_footprint(model)) << '\n';
  return 0;
}

}  // namespace sennet::tool
