// The MODEL of a command: an asset to load, or an .onnx file to import with the flags that were given.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "tool/arguments.h"
#include "tool/model_chain.h"
#include "tool/tensors.h"

namespace sennet::tool {

/// A model file with the import flags parsed, so that open() does only what a game would do.
class ModelSource {
 public:
  ModelSource(std::string path, const ImportFlags& flags);
  // The options point into this object.
  ModelSource(const ModelSource&) = delete;
  ModelSource& operator=(const ModelSource&) = delete;

  const std::string& path() const { return path_; }
  /// That, with the files of --prepend and --append around it.
  const ModelChain& chain() const { return chain_; }
  bool is_chain() const { return chain_.paths.size() > 1; }
  bool is_asset() const { return is_asset_; }
  const ImportOptions& options() const { return options_; }
  /// Those that --const read.
  const std::vector<std::string>& constant_files() const { return constant_files_; }
  /// What --calibrate names, or nothing. options() lacks its samples, which open() reads.
  const std::string& calibration_path() const { return calibration_path_; }
  const InputFlags& picture_flags() const { return picture_flags_; }
  /// What --rename makes of a name in the file.
  std::string renamed(std::string_view name) const;
  /// Throws a UsageError if the file that `flag` writes is one of the chain.
  void refuse_to_replace(const std::string& written, const char* flag) const;
  /// Loads or imports. A Failure has one line for each error. Progress and --verbose go to the console.
  Model open(const Console& console) const;
  /// The same with other options than options().
  Model import_with(ImportOptions options, const Console& console, bool verbose) const;

 private:
  /// A view that lives as long as this object.
  std::string_view keep(std::string name);
  void add_chain(const ImportFlags& flags);
  void add_shape(const std::string& word);
  void add_constant(const std::string& word);
  void add_state(const std::string& word);
  void add_quantize_flags(const ImportFlags& flags);
  std::pair<std::string_view, std::string_view> parse_pair(const std::string& word, const char* usage);

  std::string path_;
  ModelChain chain_;
  bool is_asset_;
  bool verbose_;
  ImportOptions options_;
  std::string calibration_path_;
  InputFlags picture_flags_;
  // What the lists below point to. A deque never moves its elements.
  std::deque<std::string> names_;
  std::deque<Tensor> tensors_;
  std::vector<std::string> constant_files_;
  // What the options point to.
  std::vector<InputShape> shapes_;
  std::vector<NamedTensor> constants_;
  std::vector<std::string_view> outputs_;
  std::vector<Rename> renames_;
  std::vector<StatePair> states_;
  std::vector<std::string_view> keep_inputs_;
  std::vector<std::string_view> keep_float_;
};

void print_warnings(const Model& model, const Console& console);

}  // namespace sennet::tool
