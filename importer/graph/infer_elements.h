#pragma once

#include "graph/node.h"

namespace sennet::importer {

/// What is known of the first output's elements: a number or a symbol for each, or else nothing.
std::vector<Dim> infer_elements(const Node& node);

}  // namespace sennet::importer
