// The inputs on which the quantizer calibrates and measures, in memory and as the importer takes them.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "tool/inputs.h"

namespace sennet::tool {

class Samples {
 public:
  /// Imports the model in float32, to learn what its inputs are.
  Samples(const ModelSource& source, const Console& console);
  // The list points into this object.
  Samples(const Samples&) = delete;
  Samples& operator=(const Samples&) = delete;

  /// Adds what --calibrate names.
  void read_folder();
  /// Adds one sample of the -i files.
  void add_given(const InputFlags& flags);
  /// Adds random ones, or none if the model does not run on them.
  void make_up(const WorkerFlags& flags);

  /// Fails if a sample takes more than the limits of a run allow. The importer's own workers have the default ones.
  void check_limits(const WorkerFlags& flags) const;

  std::span<const CalibrationSample> list() const { return list_; }
  /// The files and folders that read_folder() has read.
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

 private:
  struct Stored {
    std::string name;
    std::vector<Tensor> tensors;
    std::vector<NamedTensor> inputs;
  };

  /// `tensors` has one for each input of the model, without a type where the sample has none.
  void add(std::string name, std::vector<Tensor> tensors);
  void add_rows(const std::string& name, int input, const Tensor& tensor);
  std::vector<Tensor> tensors_of(const Inputs& inputs) const;

  const ModelSource& source_;
  Model model_;
  /// A deque never moves its elements.
  std::deque<Stored> stored_;
  std::vector<CalibrationSample> list_;
  std::vector<std::filesystem::path> paths_;
};

}  // namespace sennet::tool
