#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "legalize/operators.h"

namespace sennet::test {

/// Sorted by domain and name.
inline std::vector<const importer::OperatorDef*> all_operators() {
  using importer::OperatorDef;
  std::vector<const OperatorDef*> all;
#define SENNET_ADD_FAMILY(family) \
  for (const OperatorDef& def : importer::family##_operators()) all.push_back(&def);
  SENNET_OPERATOR_FAMILIES(SENNET_ADD_FAMILY)
#undef SENNET_ADD_FAMILY
  std::sort(all.begin(), all.end(), [](const OperatorDef* a, const OperatorDef* b) {
    return std::pair(a->domain, a->name) < std::pair(b->domain, b->name);
  });
  return all;
}

}  // namespace sennet::test
