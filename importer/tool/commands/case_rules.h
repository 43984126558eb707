#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sennet/model.h"

namespace sennet::tool {

/// How a case is run and judged: its case.json, or the defaults. The checks throw a Failure that describes the
/// mismatch.
class CaseRules {
 public:
  explicit CaseRules(const std::filesystem::path& folder);

  /// Types and shapes must be equal, integers too, and floats within the tolerances.
  void check_output(const std::string& name, const TensorView& got, const TensorView& expected) const;
  /// Holds the layers that a run executes against the limits of --structure.
  void check_layers(const Model& model) const;

  std::string model_file;
  std::vector<std::string> import_flags;
  /// Whether a refusal at import is a right answer.
  bool may_refuse = false;
  /// The names of the stored tensors, in order. Without them, the order is the model's.
  std::optional<std::vector<std::string>> input_names;
  std::optional<std::vector<std::string>> output_names;

 private:
  void parse(const std::string& text, const std::filesystem::path& folder);
  double absolute_tolerance(const std::string& name, const std::vector<double>& expected) const;

  // The keys of the same names.
  double rtol_ = 1e-3;
  std::optional<double> atol_;
  std::map<std::string, double> atol_per_output_;
  std::set<std::string> random_outputs_;
  std::optional<int> max_layers_;
  std::optional<int> max_transposes_;
  std::vector<std::string> has_layers_;
};

}  // namespace sennet::tool
