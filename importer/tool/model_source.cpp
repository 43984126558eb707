#include "tool/model_source.h"

#include <optional>
#include <ostream>

#include "core/names.h"
#include "tool/accuracy/samples.h"
#include "tool/failure.h"
#include "tool/files.h"
#include "tool/import_log.h"
#include "tool/tensor_files/tensor_files.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// As many as Model::is_asset needs to tell an asset from an .onnx file.
constexpr uintmax_t kSignatureBytes = 8;

/// One number gives a scalar, and more a vector.
template <class T>
std::optional<Tensor> parse_numbers(const std::string& list) {
  std::vector<T> numbers;
  for (const std::string& piece : split(list, ',')) {
    const std::optional<T> number = parse_number<T>(piece);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  const Shape shape = numbers.size() == 1 ? Shape() : Shape{static_cast<int64_t>(numbers.size())};
  return cast(TensorView(numbers.data(), shape), data_type_of<T>());
}

}  // namespace

ModelSource::ModelSource(std::string path, const ImportFlags& flags)
    : path_(std::move(path)),
      is_asset_(Model::is_asset(bytes_of(read_file(path_, kSignatureBytes)))),
      verbose_(flags.verbose),
      options_(flags.options),
      calibration_path_(flags.calibrate),
      picture_flags_(flags.pictures) {
  if (is_asset_ && !flags.given.empty()) {
    throw UsageError(flags.given + " applies to an .onnx file, and " + path_ + " is already imported");
  }
  add_chain(flags);
  for (const std::string& word : flags.shapes) add_shape(word);
  for (const std::string& word : flags.constants) add_constant(word);
  for (const std::string& word : flags.outputs) {
    for (std::string& name : split(word, ',')) outputs_.push_back(keep(std::move(name)));
  }
  for (const std::string& word : flags.renames) {
    const auto [from, to] = parse_pair(word, "--rename expects OLD=NEW");
    renames_.push_back({from, to});
  }
  for (const std::string& word : flags.states) add_state(word);
  for (const std::string& name : flags.keep_inputs) keep_inputs_.push_back(keep(name));
  add_quantize_flags(flags);

  // The lists are complete, so views of them stay valid.
  options_.keep_inputs = keep_inputs_;
  options_.shapes = shapes_;
  options_.constants = constants_;
  options_.outputs = outputs_;
  options_.renames = renames_;
  options_.states = states_;
  options_.quantize.keep_float = keep_float_;
}

std::string ModelSource::renamed(std::string_view name) const {
  for (const Rename& rename : renames_) {
    if (runtime::is_named(name, rename.from)) return std::string(rename.to);
  }
  return std::string(name);
}

void ModelSource::refuse_to_replace(const std::string& written, const char* flag) const {
  for (const std::string& path : chain_.paths) {
    if (std::error_code absent; std::filesystem::equivalent(to_path(path), to_path(written), absent)) {
      throw UsageError("the result would replace " + path + ": give " + flag + " another file");
    }
  }
}

Model ModelSource::open(const Console& console) const {
  if (calibration_path_.empty()) return import_with(options_, console, verbose_);
  Samples samples(*this, console);
  samples.read_folder();
  ImportOptions options = options_;
  options.quantize.samples = samples.list();
  return import_with(options, console, verbose_);
}

Model ModelSource::import_with(ImportOptions options, const Console& console, bool verbose) const {
  // In a chain, each error names its own file.
  ImportLog log(is_chain() ? "" : path_, console, verbose);
  options.observer = log.observer();
  Result<Model> model = is_asset_ ? Model::load(path_.c_str()) : chain_.import_all(options);
  if (!model) log.fail(model.status());
  return *std::move(model);
}

std::string_view ModelSource::keep(std::string name) { return names_.emplace_back(std::move(name)); }

void ModelSource::add_chain(const ImportFlags& flags) {
  chain_.paths = flags.prepended;
  chain_.paths.push_back(path_);
  chain_.paths.insert(chain_.paths.end(), flags.appended.begin(), flags.appended.end());
  if (!flags.connections.empty() && !is_chain()) throw UsageError("--connect needs --prepend or --append");
  for (const std::string& word : flags.connections)
    chain_.connections.push_back(parse_pair(word, "--connect expects OUT=IN"));
}

void ModelSource::add_shape(const std::string& word) {
  const size_t cut = word.rfind('=');
  const std::string usage = "--shape expects NAME=1x3x224x224, with up to 8 sizes, and found " + in_quotes(word);
  if (cut == word.npos) throw UsageError(usage);
  Shape shape;
  for (const std::string& piece : split(word.substr(cut + 1), 'x')) {
    const std::optional<int64_t> size = piece == "?" ? kDynamic : parse_number<int64_t>(piece);
    if (!size || *size < kDynamic || shape.rank() == kMaxRank) throw UsageError(usage);
    shape.push_back(*size);
  }
  shapes_.push_back({keep(word.substr(0, cut)), shape});
}

void ModelSource::add_constant(const std::string& word) {
  const size_t cut = word.rfind('=');
  if (cut == word.npos) throw UsageError("--const expects NAME=VALUE, and found " + in_quotes(word));

  // The value is whole numbers if it can be, or else real ones, or else the name of a file.
  std::string name = word.substr(0, cut);
  std::optional<Tensor> tensor = parse_numbers<int64_t>(word.substr(cut + 1));
  if (!tensor) tensor = parse_numbers<double>(word.substr(cut + 1));
  if (!tensor) {
    const NamedFile file = split_named_file(word);
    name = file.name;
    tensor = read_tensor(file.path);
    constant_files_.push_back(file.path);
  }
  tensors_.push_back(std::move(*tensor));
  constants_.push_back({keep(std::move(name)), tensors_.back().view()});
}

void ModelSource::add_state(const std::string& word) {
  if (word == "auto") {
    options_.auto_state = true;
    return;
  }
  const auto [output, input] = parse_pair(word, "--state expects auto or OUT=IN");
  states_.push_back({output, input});
}

void ModelSource::add_quantize_flags(const ImportFlags& flags) {
  const QuantizeOptions& options = options_.quantize;
  const bool has_samples = !flags.calibrate.empty();
  if (options.mode == QuantizeMode::none && (has_samples || !flags.keep_float.empty() || options.max_error > 0)) {
    throw UsageError("--calibrate, --keep-float and --max-error need --quantize");
  }
  if (options.mode == QuantizeMode::int8 && !has_samples) {
    throw UsageError("--quantize int8 needs samples: give --calibrate DIR, or take --quantize dynamic");
  }
  if (options.max_error > 0 && !has_samples) throw UsageError("--max-error needs samples: give --calibrate DIR");

  // The report lists a layer's nodes as "conv, bn", and that may be given back as it stands.
  for (const std::string& word : flags.keep_float) {
    for (const std::string& name : split(word, ','))
      keep_float_.push_back(keep(name.substr(name.starts_with(' ') ? 1 : 0)));
  }
}

std::pair<std::string_view, std::string_view> ModelSource::parse_pair(const std::string& word, const char* usage) {
  const std::vector<std::string> names = split(word, '=');
  if (names.size() != 2 || names[0].empty() || names[1].empty()) {
    throw UsageError(usage + (", and found " + in_quotes(word)) + " (write \\= for an = in a name)");
  }
  return {keep(names[0]), keep(names[1])};
}

void print_warnings(const Model& model, const Console& console) {
  for (int i = 0; i < model.warning_count(); ++i) console.err << "warning: " << printable(model.warning(i)) << '\n';
}

}  // namespace sennet::tool
