#pragma once

#include <unordered_set>

#include "onnx/onnx_model.h"

// Which of a graph's nodes to import, and in what order. ONNX asks for sorted nodes, but not every file has them so.
// The order reaches the asset, so it must depend on nothing but the file.
namespace sennet::importer {

using NameSet = std::unordered_set<std::string_view>;

/// Adds the names that a node reads, with those that its subgraphs take from outside themselves.
void collect_reads(const OnnxNode& node, std::vector<std::string_view>& names);

/// The nodes that the values in `wanted` depend on, each after its inputs and otherwise in the file's order. Fails
/// if a value has two producers, or if those nodes form a cycle.
Result<std::vector<const OnnxNode*>> needed_nodes(const OnnxGraph& graph, std::span<const std::string_view> wanted);

/// How an error names a node.
std::string label_of(const OnnxNode& node);

}  // namespace sennet::importer
