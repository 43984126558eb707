// What page.js calls. Each function that can fail returns its message, or null.
#include <emscripten/emscripten.h>
#include <sennet/import.h>
#include <sennet/worker.h>

#include <chrono>
#include <string>
#include <vector>

namespace {

sennet::Model model;
sennet::Worker worker;
/// The worker reads them until its run is done.
std::vector<std::vector<std::byte>> inputs;
sennet::Progress progress;

const char* message_of(const sennet::Status& status) {
  static std::string message;
  message = status.message();
  return status ? nullptr : message.c_str();
}

/// Fills the input with the numbers, again and again.
sennet::Status fill_input(int index, std::span<const double> numbers, int free_size) {
  sennet::TensorInfo input = model.input(index);
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    if (input.shape[axis] == sennet::kDynamic) input.shape[axis] = free_size;
  }
  constexpr int64_t kMostElements = 1 << 25;  // Their doubles take 256 MB.
  const int64_t count = input.shape.count();
  if (count < 0 || count > kMostElements) return {sennet::ErrorCode::limit_exceeded, "an input is too large"};
  std::vector<double> elements(static_cast<size_t>(count));
  for (size_t place = 0; place < elements.size(); ++place) elements[place] = numbers[place % numbers.size()];
  std::vector<std::byte>& bytes = inputs.emplace_back(sennet::byte_size(input.type, count));
  sennet::convert(elements.data(), sennet::DataType::float64, bytes.data(), input.type, count);
  return worker.set_input(index, {bytes.data(), input.type, input.shape});
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* load_model(const std::byte* file, size_t size) {
  sennet::Result<sennet::Model> imported = sennet::import_onnx({file, size});
  if (!imported) return message_of(imported.status());
  sennet::Result<sennet::Worker> created = sennet::Worker::create(*imported);
  if (!created) return message_of(created.status());
  worker = *std::move(created);
  model = *std::move(imported);
  return nullptr;
}

/// `count` is at least 1.
EMSCRIPTEN_KEEPALIVE const char* start_run(const double* numbers, size_t count, int free_size) {
  worker.cancel();
  inputs.clear();
  for (int index = 0; index < model.input_count(); ++index) {
    if (model.input(index).is_state) continue;
    if (const sennet::Status status = fill_input(index, {numbers, count}, free_size); !status)
      return message_of(status);
  }
  progress = {};
  return message_of(worker.start());
}

EMSCRIPTEN_KEEPALIVE const char* step_run(int microseconds) {
  const sennet::Result<sennet::Progress> result = worker.step(std::chrono::microseconds(microseconds));
  if (result) progress = *result;
  return message_of(result.status());
}

EMSCRIPTEN_KEEPALIVE bool run_is_done() { return progress.done; }

EMSCRIPTEN_KEEPALIVE float run_fraction() { return progress.fraction; }

EMSCRIPTEN_KEEPALIVE int output_count() { return model.output_count(); }

EMSCRIPTEN_KEEPALIVE const char* output_name(int index) { return model.output(index).name.data(); }

/// Writes the last elements, at most `most`, and returns how many.
EMSCRIPTEN_KEEPALIVE int read_output(int index, double* elements, int most) {
  const sennet::TensorView output = worker.output(index);
  std::vector<double> all(static_cast<size_t>(output.shape.count()));
  sennet::convert(output.data, output.type, all.data(), sennet::DataType::float64, output.shape.count());
  const int count = std::min(most, static_cast<int>(all.size()));
  std::copy(all.end() - count, all.end(), elements);
  return count;
}
}
