// `sennet run`: runs a model once, and writes its outputs to files or prints a summary of each.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <ostream>

#include "tool/commands/commands.h"
#include "tool/failure.h"
#include "tool/inputs.h"
#include "tool/model_source.h"
#include "tool/tensor_files/npy.h"
#include "tool/text.h"
#include "tool/worker_factory.h"

namespace sennet::tool {
namespace {

/// Of the elements that are not NaN.
struct ValueRange {
  int64_t count = 0;
  double low = INFINITY;
  double high = -INFINITY;
  double sum = 0;
};

ValueRange range_of(const TensorView& tensor) {
  // This many are widened at a time, since an output may fill most of the memory. Even, for 4-bit types.
  constexpr int64_t kBlockElements = 4096;
  const int64_t count = tensor.shape.count();
  ValueRange range;
  for (int64_t first = 0; first < count; first += kBlockElements) {
    const std::byte* block = static_cast<const std::byte*>(tensor.data) + byte_size(tensor.type, first);
    for (const double value : to_doubles({block, tensor.type, {std::min(kBlockElements, count - first)}})) {
      if (std::isnan(value)) continue;
      ++range.count;
      range.low = std::min(range.low, value);
      range.high = std::max(range.high, value);
      range.sum += value;
    }
  }
  return range;
}

/// ", min 1, max 3, mean 2, 5 NaN", or as much of it as says anything.
std::string statistics_text(const TensorView& tensor) {
  const ValueRange range = range_of(tensor);
  std::string text;
  if (range.count > 1) {
    const double mean = range.sum / static_cast<double>(range.count);
    text = ", min " + number_text(range.low) + ", max " + number_text(range.high) + ", mean " + number_text(mean);
  }
  const int64_t nans = tensor.shape.count() - range.count;
  if (nans > 0) text += ", " + std::to_string(nans) + " NaN";
  return text;
}

void print_summary(std::ostream& out, std::string_view name, const TensorView& tensor) {
  out << printable(name) << ": " << tensor_text(tensor.type, tensor.shape) << statistics_text(tensor) << '\n';
  if (tensor.shape.count() > 0) out << "  " << values_text(tensor) << '\n';
}

/// Files are named by index, since a name from the model must never become part of a path.
void write_output(const Arguments& arguments, int index, const TensorInfo& info, const TensorView& tensor) {
  const std::string stem = to_utf8(to_path(arguments.output) / u8"output_") + std::to_string(index);
  if (arguments.format == "pb") {
    write_file(stem + ".pb", importer::serialize_tensor_proto(info.name, tensor));
    return;
  }
  std::vector<std::string> pngs;
  if (arguments.format == "png") pngs = encode_pngs(tensor, info.layout, arguments);
  if (pngs.empty()) {
    write_file(stem + ".npy", serialize_npy(tensor));
  } else if (pngs.size() == 1) {
    write_file(stem + ".png", pngs[0]);
  } else {
    for (size_t row = 0; row < pngs.size(); ++row) write_file(stem + '_' + std::to_string(row) + ".png", pngs[row]);
  }
}

void create_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(to_path(path), error);
  if (error) throw Failure(path + ": cannot create the folder: " + error.message());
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
  const Worker worker = run_with(model, inputs, factory.create(model));

  if (!arguments.output.empty()) create_folder(arguments.output);
  for (int index = 0; index < model.output_count(); ++index) {
    if (arguments.output.empty()) {
      print_summary(console.out, model.output(index).name, worker.output(index));
    } else {
      write_output(arguments, index, model.output(index), worker.output(index));
    }
  }
  return kExitDone;
}

}  // namespace sennet::tool
