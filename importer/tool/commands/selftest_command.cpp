// `sennet selftest`: checks the kernels as this program's compiler built them, on the machine that runs it.
#include <ostream>
#include <string>
#include <vector>

#include "platform/assert.h"
#include "sennet/selftest.h"
#include "tool/commands/commands.h"
#include "tool/commands/json.h"
#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {

int selftest_command(const Arguments& arguments, const Console& console) {
  const SelftestReport report = take(run_selftest());
  // The report only counts the sets. It covers each one that is available.
  std::vector<std::string> sets;
  for (const Isa isa : kKernelSets) {
    if (isa_available(isa)) sets.emplace_back(isa_name(isa));
  }
  SENNET_ASSERT(std::ssize(sets) == report.kernel_sets);

  if (arguments.json) {
    print_json(console.out, {{"kernel_sets", sets}, {"cases", report.cases}});
  } else {
    console.out << count_text(report.cases, "case") << " passed in " << count_text(report.kernel_sets, "kernel set")
                << ": " << join(sets) << '\n';
  }
  return kExitDone;
}

}  // namespace sennet::tool
