#include <set>

#include "boundary/boundary.h"
#include "core/names.h"

// The names of inputs and outputs. After renaming, as before, each input and each output has one of its own.
namespace sennet::importer {
namespace {

void check_unique_names(Session& session, const std::vector<Port>& ports) {
  std::set<std::string_view> names;
  for (const Port& port : ports) {
    if (!port.name.empty() && names.insert(port.name).second) continue;
    session.report(
        error(ErrorCode::invalid_argument, "after renaming, the name '{}' is empty or used twice", port.name));
  }
}

}  // namespace

int find_port(const std::vector<Port>& ports, std::string_view name) {
  return find_named(static_cast<int>(ports.size()), name,
                    [&](int index) { return std::string_view(ports[index].name); });
}

void apply_renames(Session& session, Interface& interface) {
  if (session.options.renames.empty()) return;
  // Each rename looks at the names from before all of them, so that two can swap.
  const Interface before = interface;
  for (const Rename& rename : session.options.renames) {
    const int input = find_port(before.inputs, rename.from);
    const int output = find_port(before.outputs, rename.from);
    if (input >= 0) interface.inputs[input].name = rename.to;
    if (output >= 0) interface.outputs[output].name = rename.to;
    if (input < 0 && output < 0) {
      session.report(
          error(ErrorCode::invalid_argument, "cannot rename '{}': the model has no such input or output", rename.from));
    }
  }
  check_unique_names(session, interface.inputs);
  check_unique_names(session, interface.outputs);
}

}  // namespace sennet::importer
