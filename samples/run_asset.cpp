// Runs a baked .sennet asset on zeros, with the runtime alone: no importer and no protobuf.
#include <sennet/worker.h>

#include <cstdio>
#include <vector>

namespace {

sennet::Status run_on_zeros(const char* path) {
  const auto model = sennet::Model::load(path);
  if (!model) return model.status();
  auto worker = sennet::Worker::create(*model);
  if (!worker) return worker.status();

  // The worker reads the caller's memory, so the buffers must live until the run is done.
  std::vector<std::vector<std::byte>> buffers;
  for (int index = 0; index < model->input_count(); ++index) {
    sennet::TensorInfo input = model->input(index);
    if (input.is_state) continue;
    for (int axis = 0; axis < input.shape.rank(); ++axis) {
      if (input.shape[axis] == sennet::kDynamic) input.shape[axis] = 1;
    }
    const auto& zeros = buffers.emplace_back(sennet::byte_size(input.type, input.shape.count()));
    if (sennet::Status status = worker->set_input(index, {zeros.data(), input.type, input.shape}); !status)
      return status;
  }
  if (sennet::Status status = worker->run(); !status) return status;

  for (int index = 0; index < model->output_count(); ++index) {
    const sennet::TensorView output = worker->output(index);
    std::printf("%s: %lld %s values\n", model->output(index).name.data(), static_cast<long long>(output.shape.count()),
                sennet::type_name(output.type));
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: sennet_run_asset MODEL.sennet\n");
    return 2;
  }
  const sennet::Status status = run_on_zeros(argv[1]);
  if (!status) std::fprintf(stderr, "error: %s\n", status.message());
  return status ? 0 : 1;
}
