#pragma once

#include <unordered_set>

#include "onnx/onnx_model.h"

namespace sennet::importer {

using NameSet = std::unordered_set<std::string_view>;

/// Adds the names that a node reads, those in its subgraphs included.
void collect_reads(const OnnxNode& node, std::vector<std::string_view>& names);

/// The nodes that the values in `wanted` depend on, each after its inputs and otherwise in the file's order.
Result<std::vector<const OnnxNode*>> needed_nodes(const OnnxGraph& graph, std::span<const std::string_view> wanted);

/// How an error names a node.
std::string label_of(const OnnxNode& node);

}  // namespace sennet::importer
