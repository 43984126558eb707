// Cases as ONNX's test suite lays them out:
//
//   CASE/model.onnx
//   CASE/case.json                       optional: see case_rules.h
//   CASE/test_data_set_N/input_N.pb
//   CASE/test_data_set_N/output_N.pb
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tool/commands/case_rules.h"
#include "tool/inputs.h"
#include "tool/model_source.h"

namespace sennet::tool {

/// The case folders in and below `roots`, and those of `roots` that are files.
std::vector<std::filesystem::path> find_cases(const std::vector<std::string>& roots);
/// In the order of their numbers.
std::vector<std::filesystem::path> find_data_sets(const std::filesystem::path& folder);

Inputs stored_inputs(const std::filesystem::path& data_set, const ModelSource& source, const Model& model,
                     const CaseRules& rules);
/// Throws a Failure unless the results of `worker`, which has run, match the stored ones.
void check_outputs(const std::filesystem::path& data_set, const ModelSource& source, const Model& model,
                   const CaseRules& rules, const Worker& worker);

}  // namespace sennet::tool
