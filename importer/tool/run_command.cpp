#include <algorithm>
#include <cmath>
#include <filesystem>

#include <ostream>

#include "tool/commands.h"
#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/model_source.h"
#include "tool/npy.h"
#include "tool/text.h"
#include "tool/worker_factory.h"

namespace sennet::tool {
namespace {

std::string statistics_text(const TensorView& tensor) {
  // A block at a time, since an output may fill most of the memory.
  constexpr int64_t kBlock = 4096;
  const int64_t count = tensor.shape.count();
  int64_t nans = 0;
  double low = INFINITY, high = -INFINITY, sum = 0;
  for (int64_t first = 0; first < count; first += kBlock) {
    const std::byte* block = static_cast<const std::byte*>(tensor.data) + byte_size(tensor.type, first);
    for (const double value : to_doubles({block, tensor.type, {std::min(kBlock, count - first)}})) {
      nans += std::isnan(value);
      if (std::isnan(value)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
      sum += value;
    }
  }
  std::string text;
  if (count - nans > 1) {
    text = ", min " + number_text(low) + ", max " + number_text(high) + ", mean " +
           number_text(sum / static_cast<double>(count - nans));
  }
  return nans > 0 ? text + ", " + std::to_string(nans) + " NaN" : text;
}

void print_summary(std::ostream& out, std::string_view name, const TensorView& tensor) {
  out << printable(name) << ": " << tensor_text(tensor.type, tensor.shape) << statistics_text(tensor) << '\n';
  if (tensor.shape.count() > 0) out << "  " << values_text(tensor) << '\n';
}

/// Files are named by index, since a name from the model must never become part of a path.
void write_output(const Arguments& arguments, int index, const TensorInfo& info, const TensorView& tensor) {
  const std::string stem = (std::filesystem::path(arguments.output) / "output_").string() + std::to_string(index);
  if (arguments.format == "pb") return write_file(stem + ".pb", importer::serialize_tensor_proto(info.name, tensor));
  std::vector<std::string> pngs;
  if (arguments.format == "png") pngs = encode_pngs(tensor, info.layout, arguments);
  for (size_t row = 0; row < pngs.size(); ++row) {
    write_file(pngs.size() == 1 ? stem + ".png" : stem + '_' + std::to_string(row) + ".png", pngs[row]);
  }
  if (pngs.empty()) write_file(stem + ".npy", serialize_npy(tensor));
}

}  // namespace

int run_command(const Arguments& arguments, const Console& console) {
  const std::vector<float>& range = arguments.png_range;
  if (!range.empty() && (range.size() != 2 || range[0] == range[1])) {
    throw UsageError("--png-range expects two different numbers, such as -1,1");
  }
  const ModelSource source(arguments.model, arguments.import_flags);
  const Model model = source.open(console);
  if (!source.is_asset()) print_warnings(model, console);
  const Inputs inputs(model, read_input_files(arguments.inputs.files), arguments.inputs, &source);
  const WorkerFactory factory(arguments.worker);
  Worker worker = factory.create(model);
  inputs.bind(worker);
  check(worker.run());

  if (!arguments.output.empty()) {
    std::error_code error;
    std::filesystem::create_directories(arguments.output, error);
    if (error) throw Failure(arguments.output + ": cannot create the folder: " + error.message());
  }
  for (int index = 0; index < model.output_count(); ++index) {
    if (arguments.output.empty()) {
      print_summary(console.out, model.output(index).name, worker.output(index));
    } else {
      write_output(arguments, index, model.output(index), worker.output(index));
    }
  }
  return 0;
}

}  // namespace sennet::tool
