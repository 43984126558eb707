// Reads case.json, whose keys docs/command-line.md lists, and judges results by it. A key of the wrong kind fails the
// case, since a rule that is silently dropped would let it pass.
#include "tool/commands/case_rules.h"

#include <algorithm>
#include <cmath>

#include "tool/commands/json.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/footprint.h"
#include "tool/tensors.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// Floats of 16 bits keep few digits, so their relative tolerance is this many times the case's.
constexpr double kShortFloatFactor = 8;
/// The default absolute tolerance, as a share of the largest expected magnitude or of 1: about 16 roundings of float32.
constexpr double kDefaultAbsoluteShare = 2e-6;

/// As numpy.isclose with equal_nan.
bool is_close(double got, double expected, double rtol, double atol) {
  if (is_same_number(got, expected)) return true;
  return std::isfinite(expected) && std::abs(got - expected) <= atol + rtol * std::abs(expected);
}

template <class Matches>
void check_elements(const std::string& name, const TensorView& got, const TensorView& expected, Matches matches) {
  int64_t wrong = 0;
  int64_t first = 0;
  const int64_t count = got.shape.count();
  for (int64_t i = 0; i < count; ++i) {
    if (matches(static_cast<size_t>(i))) continue;
    if (wrong == 0) first = i;
    ++wrong;
  }
  if (wrong == 0) return;
  throw Failure(printable(name) + ": " + std::to_string(wrong) + " of " + std::to_string(count) + " differ, first " +
                element_text(got, first) + " for " + element_text(expected, first) + " at " + std::to_string(first));
}

/// What the value of a key must be.
struct ValueKind {
  const char* description;
  bool (*accepts)(const Json&);
};

bool is_tolerance(const Json& value) { return value.is_number() && value.get<double>() >= 0; }

bool is_tolerance_by_name(const Json& value) {
  return value.is_object() && std::all_of(value.begin(), value.end(), is_tolerance);
}

bool is_layer_count(const Json& value) {
  return is_tolerance(value) && value.get<double>() <= INT32_MAX && std::fmod(value.get<double>(), 1) == 0;
}

bool is_truth(const Json& value) { return value.is_boolean(); }

bool is_word_list(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [](const Json& word) { return word.is_string(); });
}

bool is_file_in_folder(const Json& value) {
  if (!value.is_string()) return false;
  const std::filesystem::path name = to_path(value.get<std::string>());
  return !name.empty() && !name.has_root_path() && std::find(name.begin(), name.end(), u8"..") == name.end();
}

constexpr ValueKind kTolerance = {"a number of 0 or more", is_tolerance};
constexpr ValueKind kTolerances = {"an object with a number of 0 or more for each name", is_tolerance_by_name};
constexpr ValueKind kLayerCount = {"a whole number of 0 or more", is_layer_count};
constexpr ValueKind kTruth = {"true or false", is_truth};
constexpr ValueKind kWords = {"a list of strings", is_word_list};
constexpr ValueKind kFileName = {"the name of a file in the case's folder", is_file_in_folder};

/// Nothing if the key is absent.
template <class T>
std::optional<T> read_key(const Json& json, const char* key, const ValueKind& kind) {
  if (!json.contains(key)) return std::nullopt;
  const Json& value = json[key];
  if (kind.accepts(value)) return value.get<T>();
  const std::string found = value.is_structured() ? "" : ", and found " + value.dump();
  throw Failure(in_quotes(key) + " must be " + kind.description + found);
}

Json parse_object(const std::string& text) {
  try {
    Json json = Json::parse(text);
    if (!json.is_object()) throw Failure(std::string("expected a JSON object, and found ") + json.type_name());
    return json;
  } catch (const Json::exception& error) {
    throw Failure(error.what());
  }
}

}  // namespace

CaseRules::CaseRules(const std::filesystem::path& folder) : model_file(to_utf8(folder / u8"model.onnx")) {
  const std::filesystem::path path = folder / u8"case.json";
  if (!std::filesystem::exists(path)) return;
  const std::string text = read_file(to_utf8(path));
  concerning(to_utf8(path), [&] { parse(text, folder); });
}

void CaseRules::parse(const std::string& text, const std::filesystem::path& folder) {
  using Words = std::vector<std::string>;
  const Json json = parse_object(text);
  if (const auto name = read_key<std::string>(json, "model", kFileName)) {
    model_file = to_utf8(folder / to_path(*name));
  }
  import_flags = read_key<Words>(json, "import_flags", kWords).value_or(Words());
  may_refuse = read_key<bool>(json, "may_refuse", kTruth).value_or(false);
  input_names = read_key<Words>(json, "inputs", kWords);
  output_names = read_key<Words>(json, "outputs", kWords);
  rtol_ = read_key<double>(json, "rtol", kTolerance).value_or(rtol_);
  atol_ = read_key<double>(json, "atol", kTolerance);
  atol_per_output_ =
      read_key<std::map<std::string, double>>(json, "atol_per_output", kTolerances).value_or(atol_per_output_);
  random_outputs_ = read_key<std::set<std::string>>(json, "random_outputs", kWords).value_or(random_outputs_);
  max_layers_ = read_key<int>(json, "max_layers", kLayerCount);
  max_transposes_ = read_key<int>(json, "max_transposes", kLayerCount);
  has_layers_ = read_key<Words>(json, "has_layers", kWords).value_or(Words());
}

void CaseRules::check_output(const std::string& name, const TensorView& got, const TensorView& expected) const {
  if (got.type != expected.type || got.shape != expected.shape) {
    throw Failure(printable(name) + ": " + tensor_text(got.type, got.shape) + ", expected " +
                  tensor_text(expected.type, expected.shape));
  }
  if (random_outputs_.contains(name)) return;
  if (is_wide_integer(got.type)) {
    check_elements(name, got, expected, [&](size_t i) { return is_same_wide_integer(got, expected, i); });
    return;
  }

  const std::vector<double> got_values = to_doubles(got);
  const std::vector<double> expected_values = to_doubles(expected);
  double rtol = 0;
  double atol = 0;
  if (is_float(got.type)) {
    rtol = type_bits(got.type) < 32 ? rtol_ * kShortFloatFactor : rtol_;
    atol = absolute_tolerance(name, expected_values);
  }
  check_elements(name, got, expected,
                 [&](size_t i) { return is_close(got_values[i], expected_values[i], rtol, atol); });
}

double CaseRules::absolute_tolerance(const std::string& name, const std::vector<double>& expected) const {
  if (atol_per_output_.contains(name)) return atol_per_output_.at(name);
  return atol_.value_or(kDefaultAbsoluteShare * std::max(1.0, largest_magnitude(expected)));
}

void CaseRules::check_layers(const Model& model) const {
  std::map<std::string, int> counts;
  int transposes = 0;
  int work = 0;
  for (const int index : executed_layers(model)) {
    const std::string type(model.layer(index).type);
    ++counts[type];
    if (type == "Transpose") {
      ++transposes;
    } else if (type != "Reshape") {  // Reshape is a view.
      ++work;
    }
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
