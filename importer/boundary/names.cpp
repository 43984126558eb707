#include <set>

#include "boundary/boundary.h"
#include "core/names.h"

namespace sennet::importer {

int find_port(const std::vector<Port>& ports, std::string_view name) {
  return find_named(static_cast<int>(ports.size()), name,
                    [&](int index) { return std::string_view(ports[index].name); });
}

void apply_renames(Session& session, Interface& interface) {
  if (session.options.renames.empty()) return;
  const Interface before = interface;
  for (const Rename& rename : session.options.renames) {
    const int input = find_port(before.inputs, rename.from), output = find_port(before.outputs, rename.from);
    if (input >= 0) interface.inputs[input].name = rename.to;
    if (output >= 0) interface.outputs[output].name = rename.to;
    if (input < 0 && output < 0)
      session.report(
          error(ErrorCode::invalid_argument, "cannot rename '{}': the model has no such input or output", rename.from));
  }
  for (const std::vector<Port>* ports : {&interface.inputs, &interface.outputs}) {
    std::set<std::string_view> names;
    for (const Port& port : *ports) {
      if (port.name.empty() || !names.insert(port.name).second)
        session.report(
            error(ErrorCode::invalid_argument, "after renaming, the name '{}' is empty or used twice", port.name));
    }
  }
}

}  // namespace sennet::importer
