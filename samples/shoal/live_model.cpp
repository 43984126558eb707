#include "live_model.h"

#include <fstream>
#include <iterator>

LiveModel::LiveModel(const Setup& setup) : setup_(setup), read_at_(changed_at()) { adopt(import()); }

bool LiveModel::poll() {
  if (pending_.valid()) {
    if (pending_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    adopt(pending_.get());
    return true;
  }
  if (const auto time = changed_at(); time != read_at_) {
    read_at_ = time;
    pending_ = std::async(std::launch::async, [this] { return import(); });
  }
  return false;
}

LiveModel::Imported LiveModel::import() const {
  // Importing from a path would map the file, which an exporter may be writing over just now.
  std::ifstream file(setup_.path, std::ios::binary);
  if (!file) return sennet::Status(sennet::ErrorCode::io, "cannot open the file");
  const std::string contents(std::istreambuf_iterator<char>(file), {});
  auto model = sennet::import_onnx(std::as_bytes(std::span(contents)), setup_.import_options);
  if (!model) return model.status();
  auto worker = sennet::Worker::create(*model, setup_.worker_options);
  if (!worker) return worker.status();

  // Preparing here leaves the frames nothing to allocate.
  sennet::Status status = worker->set_input(0, setup_.input);
  if (status) status = worker->prepare();
  if (!status) return status;
  const sennet::TensorView output = worker->output(0);
  if (output.type != sennet::DataType::float32 || output.shape != setup_.output_shape) {
    return sennet::Status(sennet::ErrorCode::invalid_model, "its output is not what the game expects");
  }
  return std::make_unique<Network>(Network{*std::move(model), *std::move(worker)});
}

void LiveModel::adopt(Imported imported) {
  problem_ = imported ? "" : setup_.path.filename().string() + ": " + imported.status().message();
  if (!imported) return;
  network_ = *std::move(imported);
  ++version_;
}

std::filesystem::file_time_type LiveModel::changed_at() const {
  std::error_code absent;
  return std::filesystem::last_write_time(setup_.path, absent);
}
