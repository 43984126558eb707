#include "tool/case_rules.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tool/failure.h"
#include "tool/files.h"
#include "tool/footprint.h"
#include "tool/json.h"
#include "tool/tensors.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// As numpy.isclose with equal_nan.
bool is_close(double got, double expected, double rtol, double atol) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return true;
  return std::isfinite(expected) && std::abs(got - expected) <= atol + rtol * std::abs(expected);
}

template <class Matches>
void check_elements(const std::string& name, const TensorView& got, const TensorView& expected, Matches matches) {
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = 0, count = got.shape.count(); i < count; ++i) {
    if (!matches(static_cast<size_t>(i)) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return;
  throw Failure(printable(name) + ": " + std::to_string(wrong) + " of " + std::to_string(got.shape.count()) +
                " differ, first " + element_text(got, first) + " for " + element_text(expected, first) + " at " +
                std::to_string(first));
}

}  // namespace

CaseRules::CaseRules(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "case.json";
  if (!std::filesystem::exists(path)) return;
  try {
    const Json json = Json::parse(read_file(path));
    rtol_ = json.value("rtol", rtol_);
    if (json.contains("atol")) atol_ = json["atol"].get<double>();
    atol_per_output_ = json.value("atol_per_output", atol_per_output_);
    random_outputs_ = json.value("random_outputs", random_outputs_);
    if (json.contains("max_layers")) max_layers_ = json["max_layers"].get<int>();
    if (json.contains("max_transposes")) max_transposes_ = json["max_transposes"].get<int>();
    has_layers_ = json.value("has_layers", has_layers_);
  } catch (const Json::exception& error) {
    throw Failure(path.string() + ": " + error.what());
  }
}

void CaseRules::check_output(const std::string& name, const TensorView& got, const TensorView& expected) const {
  if (got.type != expected.type || got.shape != expected.shape) {
    throw Failure(printable(name) + ": " + tensor_text(got.type, got.shape) + ", expected " +
                  tensor_text(expected.type, expected.shape));
  }
  if (random_outputs_.contains(name)) return;
  if (type_bits(got.type) == 64 && !is_float(got.type)) {
    const auto* a = static_cast<const std::byte*>(got.data);
    const auto* b = static_cast<const std::byte*>(expected.data);
    return check_elements(name, got, expected, [&](size_t i) { return std::memcmp(a + 8 * i, b + 8 * i, 8) == 0; });
  }
  const std::vector<double> a = to_doubles(got);
  const std::vector<double> b = to_doubles(expected);
  const double rtol = is_float(got.type) ? rtol_ * (type_bits(got.type) < 32 ? 8 : 1) : 0;
  const double atol = is_float(got.type) ? absolute_tolerance(name, b) : 0;
  check_elements(name, got, expected, [&](size_t i) { return is_close(a[i], b[i], rtol, atol); });
}

double CaseRules::absolute_tolerance(const std::string& name, const std::vector<double>& expected) const {
  if (const auto own = atol_per_output_.find(name); own != atol_per_output_.end()) return own->second;
  double scale = 1;
  for (const double value : expected) {
    if (std::abs(value) < 1e30) scale = std::max(scale, std::abs(value));  // Larger ones are masks, not results.
  }
  return atol_.value_or(2e-6 * scale);
}

void CaseRules::check_layers(const Model& model) const {
  std::map<std::string, int> counts;
  int transposes = 0;
  int work = 0;
  for (const int index : executed_layers(model)) {
    const std::string type(model.layer(index).type);
    ++counts[type];
    transposes += type == "Transpose";
    work += type != "Transpose" && type != "Reshape";  // Reshape is a view.
  }

  std::vector<std::string> unmet;
  if (max_layers_ && work > *max_layers_) {
    unmet.push_back("at most " + std::to_string(*max_layers_) + " besides Reshape and Transpose");
  }
  if (max_transposes_ && transposes > *max_transposes_) {
    unmet.push_back("at most " + std::to_string(*max_transposes_) + " Transpose");
  }
  for (const std::string& type : has_layers_) {
    if (!counts.contains(type)) unmet.push_back("at least 1 " + type);
  }
  if (unmet.empty()) return;
  std::vector<std::string> found;
  found.reserve(counts.size());
  for (const auto& [type, count] : counts) found.push_back(std::to_string(count) + ' ' + type);
  throw Failure("layers are " + (found.empty() ? "none" : join(found)) + ", expected " + join(unmet, " and "));
}

}  // namespace sennet::tool
