// Imports an .onnx file at start-up and runs it: the angle at which a catapult hits a target.
#include <sennet/import.h>
#include <sennet/worker.h>

#include <cstdio>

static int fail(const sennet::Status& status) {
  std::fprintf(stderr, "error: %s\n", status.message());
  return 1;
}

int main(int argc, char** argv) {
  const auto model = sennet::import_onnx(argc > 1 ? argv[1] : "catapult.onnx");
  if (!model) return fail(model.status());
  auto worker = sennet::Worker::create(*model);
  if (!worker) return fail(worker.status());

  const float target[] = {60, 5};  // metres away, metres up
  sennet::Status status = worker->set_input("target", {target, {1, 2}});
  if (status) status = worker->run();  // Or start(), then step(500us) once a frame.
  if (!status) return fail(status);
  std::printf("Aim at %.1f degrees\n", worker->output("angle").as<float>()[0]);
}
