// A model's inputs: from the -i files, from its own defaults, or made up. They are matched to a worker by name, so that
// one set serves two imports of the same file.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tool/arguments.h"
#include "tool/files.h"
#include "tool/model_source.h"
#include "tool/tensor_files/images.h"
#include "tool/tensors.h"

namespace sennet::tool {

/// An -i argument, read before there is a model to hold it against.
struct InputFile {
  NamedFile source;
  std::variant<Tensor, Picture> contents;
};

InputFile read_input_file(const NamedFile& source);
std::vector<InputFile> read_input_files(const std::vector<std::string>& words);

struct MadeUpSizes {
  /// For free sizes. First axes are most often a batch, and stay at 1 if the model has free sizes on other axes.
  int64_t free_size = 1;
  /// Of all made-up inputs together. A small file can declare huge ones.
  int64_t most_elements = int64_t{1} << 26;
};

/// One tensor for each input of a model. An input that has none yet has no type.
class Inputs {
 public:
  /// Named files go to their inputs, and the others fill the remaining inputs in order. Those still left
  /// take their defaults. With `source`, the error for a file that has no input can say why.
  explicit Inputs(const Model& model, std::vector<InputFile> files = {}, const InputFlags& flags = {},
                  const ModelSource* source = nullptr);

  /// Invents the inputs that are missing, other than state: floats from 0 to 1, and ones for other types. A free size
  /// is that of a given input's size of the same name, or else as `sizes` says.
  void make_up_missing(const MadeUpSizes& sizes = {});
  /// Fails if an input other than state is missing.
  void bind(Worker& worker) const { bind(worker, model_); }
  /// For a worker of another import of the same file, which may have fewer inputs.
  void bind(Worker& worker, const Model& model) const;
  void replace(int index, Tensor tensor) { tensors_[static_cast<size_t>(index)] = std::move(tensor); }

  const Tensor& operator[](int index) const { return tensors_[static_cast<size_t>(index)]; }

 private:
  bool has(int index) const { return (*this)[index].type != DataType::undefined; }
  void assign(int index, InputFile& file, const InputFlags& flags);
  void assign_named(std::vector<InputFile>& files, const InputFlags& flags, const ModelSource* source);
  void assign_in_order(std::vector<InputFile>& files, const InputFlags& flags, const ModelSource* source);
  void take_defaults();
  /// Those that given inputs settle, and `first_size` for the names of first axes.
  std::map<std::string_view, int64_t> sizes_by_name(int64_t first_size) const;
  /// Of all inputs, for an error.
  std::string names() const;

  const Model& model_;
  std::vector<Tensor> tensors_;
  /// The file that each tensor came from, or nothing.
  std::vector<std::string> paths_;
};

/// Runs `model` on inputs that were gathered for it, or for another import of the same file.
Worker run_with(const Model& model, const Inputs& inputs, Worker worker);

}  // namespace sennet::tool
