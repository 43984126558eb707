#include "tool/worker_factory.h"

#include "tool/failure.h"

namespace sennet::tool {

WorkerFactory::WorkerFactory(const WorkerFlags& flags) : options_(flags.options) {
  if (!isa_available(options_.isa)) {
    throw Failure(std::string("the kernel set ") + isa_name(options_.isa) + " is not available on this machine");
  }
  if (flags.threads > 1) pool_ = take(ThreadPool::create(flags.threads));
  options_.jobs = pool_.scheduler();
}

Worker WorkerFactory::create(const Model& model, const Profiler& profiler) const {
  WorkerOptions options = options_;
  options.profiler = profiler;
  return take(Worker::create(model, options));
}

}  // namespace sennet::tool
