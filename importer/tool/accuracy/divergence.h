#pragma once

#include <string>

#include "tool/inputs.h"
#include "tool/model_source.h"
#include "tool/worker_factory.h"

namespace sennet::tool {

/// Whether it is an optimized import that leaves names and layouts as the file has them, as find_divergence needs.
bool can_compare(const ModelSource& source);

/// Compares `model`, which came from `source`, with an unoptimized import. Nothing if every output agrees, and
/// otherwise a sentence that names a value which differs although all that its node reads agrees. Floats agree within
/// `tolerance` times the tensor's largest magnitude, and integers when equal.
std::string find_divergence(const ModelSource& source, const Model& model, const Inputs& inputs,
                            const WorkerFactory& factory, double tolerance);

}  // namespace sennet::tool
