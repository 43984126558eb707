#include "sennet/import.h"

#include "boundary/boundary.h"
#include "core/kernel_choice.h"
#include "emit/emitter.h"
#include "legalize/legalize.h"
#include "legalize/operators.h"
#include "passes/passes.h"
#include "platform/file.h"
#include "platform/float_mode.h"

namespace sennet {
namespace {

using namespace importer;

Model convert_model(const OnnxModel& onnx, Session& session) {
  if (onnx.opset > kNewestOpset)
    session.warn(format("opset {} is newer than this Sennet, which reads it as opset {}", onnx.opset, kNewestOpset));
  Graph graph(session);
  graph.simplifies = session.options.optimize;
  Interface interface = legalize_model(graph, onnx);
  if (session.failed()) return {};
  session.detail(format("legalize: {} layers, after baking {}", graph.sweep().size(), graph.baked_nodes));

  if (session.options.optimize) recognize_patterns(graph);
  pair_states(graph, interface);
  if (session.options.channels_last_io) move_io_channels_last(graph, interface);
  if (session.options.optimize) {
    optimize(graph);
  } else {
    store_weights(graph);
  }
  if (const Status status = graph.take_error(); !status)
    session.report(error(status.code(), "node '{}': {}", graph.origin, status.message()));
  apply_renames(session, interface);
  if (session.failed()) return {};

  interface.metadata = onnx.metadata;
  interface.metadata.insert(interface.metadata.end(), {{"onnx.producer", onnx.producer},
                                                       {"onnx.opset", format("{}", onnx.opset)},
                                                       {"onnx.nodes", format("{}", onnx.graph.nodes.size())}});
  return emit_asset(graph, interface);
}

Result<Model> import_contents(std::span<const std::byte> contents, const char* folder, Session& session) {
  if (!choose_kernels(Isa::best).kernels)
    return Status(ErrorCode::unsupported, "this build has no kernels that this CPU runs");
  if (!up_to(session.options.weights, WeightFormat::int8))
    return error(ErrorCode::invalid_argument, "there is no weight format {}",
                 static_cast<int>(session.options.weights));
  // The asset must not depend on how the host rounds.
  const platform::ScopedFloatMode float_mode;
  Model model;
  if (session.progress(0)) {
    const std::optional<OnnxModel> onnx = read_onnx(contents, folder, session);
    if (onnx && !session.failed()) model = convert_model(*onnx, session);
  }
  if (!session.failed()) session.progress(1);
  if (session.failed()) return session.failure();
  return model;
}

}  // namespace

Result<Model> import_onnx(std::span<const std::byte> contents, const ImportOptions& options) {
  Session session(options);
  return import_contents(contents, nullptr, session);
}

Result<Model> import_onnx(const char* path, const ImportOptions& options) {
  if (!path) return Status(ErrorCode::invalid_argument, "the path is null");
  Session session(options);
  session.source = path;
  std::span<const std::byte> contents;
  if (const char* reason = platform::map_file(path, &contents)) {
    session.report(error(ErrorCode::io, "cannot read it: {}", reason));
    return session.failure();
  }
  session.keep_mapped(contents);
  const size_t slash = session.source.find_last_of(platform::kPathSeparators);
  return import_contents(contents, slash == std::string::npos ? "." : session.source.substr(0, slash + 1).c_str(),
                         session);
}

}  // namespace sennet
