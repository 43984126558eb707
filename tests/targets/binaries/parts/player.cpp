// player ASSET: runs a policy of 243 observations as a game would, and prints its actions exactly.
#include <cstdio>

#include "sennet/worker.h"

namespace {

constexpr int kObservations = 243;

int fail(const sennet::Status& status) {
  std::puts(status.message());
  return 1;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const sennet::Result<sennet::Model> model = sennet::Model::load(arguments[1]);
  if (!model) return fail(model.status());
  sennet::Result<sennet::Worker> worker = sennet::Worker::create(*model);
  if (!worker) return fail(worker.status());

  float observations[kObservations];
  for (int i = 0; i < kObservations; ++i) observations[i] = static_cast<float>(i % 7 - 2) / 64;
  const sennet::TensorView input = {observations, sennet::DataType::float32, {1, kObservations}};
  if (const sennet::Status status = worker->set_input(0, input); !status) return fail(status);
  if (const sennet::Status status = worker->run(); !status) return fail(status);

  const sennet::TensorView actions = worker->output(0);
  for (int64_t i = 0; i < actions.shape.count(); ++i) std::printf("%a\n", static_cast<const float*>(actions.data)[i]);
}
