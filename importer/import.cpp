#include "sennet/import.h"

#include "barracuda/build_graph.h"
#include "boundary/boundary.h"
#include "core/kernel_choice.h"
#include "emit/emitter.h"
#include "layers/needs.h"
#include "legalize/legalize.h"
#include "legalize/operators.h"
#include "passes/passes.h"
#include "platform/file.h"
#include "platform/float_mode.h"
#include "quantize/quantize.h"

// An import from start to end, and the only file that sees all of its stages. A front end turns a file into a Graph of
// layers and its Interface. All that comes before and after is the same for any format.
namespace sennet {
namespace {

using namespace importer;

/// Turns a file's contents into an asset, or reports to the session why not. `folder` is where the files that it refers
/// to lie, and is null if the contents came from memory.
using FrontEnd = Model (*)(std::span<const std::byte> contents, const char* folder, Session& session);

// The quantizer takes nearly all of an import's time, and so this part of its progress.
constexpr float kProgressBeforeQuantizer = 0.05f;
constexpr float kProgressAfterQuantizer = 0.9f;

/// Takes what a front end has built to an asset. `change` may be empty. With `lists_all_states`, none is guessed from
/// names.
Model finish_graph(Graph& graph, Interface& interface, Session& session, const GraphChange& change,
                   bool lists_all_states = false) {
  const ImportOptions& options = session.options;
  session.detail(format("legalize: {} layers, after baking {}", graph.sweep().size(), graph.baked_nodes));

  if (options.last_logits) keep_last_logits(graph, interface);
  if (options.optimize) recognize_patterns(graph);
  if (!interface.caches.empty() && !graph.failed()) grow_in_place(graph, interface);
  if (session.failed()) return {};
  // The guessed ones come last.
  const size_t certain_states = interface.states.size() + options.states.size();
  pair_states(graph, interface);
  if (lists_all_states && interface.states.size() > certain_states) interface.states.resize(certain_states);
  if (options.channels_last_io) move_io_channels_last(graph, interface);
  std::function<void()> quantize;
  if (change) quantize = [&] { change(graph, interface); };
  if (options.optimize) {
    optimize(graph, quantize);
  } else {
    if (quantize) quantize();
    store_weights(graph);
  }
  if (const Status status = graph.take_error(); !status) {
    session.report(error(status.code(), "node '{}': {}", graph.origin, status.message()));
  }

  // Last, since all other options use the file's names.
  apply_renames(session, interface);
  if (session.failed()) return {};
  return emit_asset(graph, interface);
}

/// `import_model` takes a file that has been read to an asset. The quantizer calls it again for each of its trials.
Model import_as_asked(const Importer& import_model, Session& session) {
  if (session.options.quantize.mode == QuantizeMode::none) return import_model(session, {});
  session.set_progress_span(0, kProgressBeforeQuantizer);
  return import_model(session, [&](Graph& graph, Interface&) {
    session.set_progress_span(kProgressBeforeQuantizer, kProgressAfterQuantizer);
    if (!session.failed() && !graph.failed()) quantize_graph(graph, import_model);
    session.set_progress_span(kProgressAfterQuantizer, 1);
  });
}

Model import_read_onnx(const OnnxModel& onnx, Session& session, const GraphChange& change) {
  Graph graph(session);
  graph.simplifies = session.options.optimize;
  Interface interface = legalize_model(graph, onnx);
  if (session.failed()) return {};

  interface.metadata.insert(interface.metadata.begin(), onnx.metadata.begin(), onnx.metadata.end());
  interface.metadata.insert(interface.metadata.end(), {{"onnx.producer", onnx.producer},
                                                       {"onnx.opset", format("{}", onnx.opset)},
                                                       {"onnx.nodes", format("{}", onnx.graph.nodes.size())}});
  return finish_graph(graph, interface, session, change);
}

Model convert_onnx(std::span<const std::byte> contents, const char* folder, Session& session) {
  const std::optional<OnnxModel> onnx = read_onnx(contents, folder, session);
  if (!onnx || session.failed()) return {};
  if (onnx->opset > kNewestOpset) {
    session.warn(format("opset {} is newer than this Sennet, which reads it as opset {}", onnx->opset, kNewestOpset));
  }
  const auto import_model = [&](Session& own, const GraphChange& change) {
    return import_read_onnx(*onnx, own, change);
  };
  return import_as_asked(import_model, session);
}

Model convert_nn(std::span<const std::byte> contents, Session& session) {
  const std::optional<NnModel> nn = read_nn(contents, session);
  if (!nn) return {};
  // Beside its memories, ML-Agents leaves a recurrent_in and a recurrent_out that do not even have one size.
  const bool lists_all_states = !nn->memories.empty();
  const auto import_model = [&](Session& own, const GraphChange& change) {
    Graph graph(own);
    graph.simplifies = own.options.optimize;
    Interface interface = build_nn_graph(graph, *nn);
    return own.failed() ? Model() : finish_graph(graph, interface, own, change, lists_all_states);
  };
  return import_as_asked(import_model, session);
}

Model convert_any(std::span<const std::byte> contents, const char* folder, Session& session) {
  return is_nn_file(contents) ? convert_nn(contents, session) : convert_onnx(contents, folder, session);
}

Result<Model> import_contents(FrontEnd front_end, std::span<const std::byte> contents, const char* folder,
                              Session& session) {
  // Baking runs the runtime's layers.
  if (!links_all_parts()) {
    return Status(
        ErrorCode::unsupported,
        "the importer needs every layer, and this program was linked with ONLY_NEEDED_LAYERS or `sennet parts`");
  }
  if (!choose_kernels(Isa::best).kernels) {
    return Status(ErrorCode::unsupported, "this build has no kernels that this CPU runs");
  }
  const WeightFormat weights = session.options.weights;
  if (!up_to(weights, WeightFormat::int4)) {
    return error(ErrorCode::invalid_argument, "there is no weight format {}", static_cast<int>(weights));
  }
  if (Status status = check_quantize_options(session.options.quantize); !status) return status;

  // The asset must not depend on how the host rounds.
  const platform::ScopedFloatMode float_mode;
  Model model;
  if (session.progress(0)) model = front_end(contents, folder, session);
  // The host may still cancel at the last report.
  if (!session.failed()) session.progress(1);
  if (session.failed()) return session.failure();
  return model;
}

std::string folder_of(const std::string& path) {
  const size_t separator = path.find_last_of(platform::kPathSeparators);
  if (separator == std::string::npos) return ".";
  return path.substr(0, separator + 1);
}

Result<Model> import_file(FrontEnd front_end, const char* path, const ImportOptions& options) {
  if (!path) return Status(ErrorCode::invalid_argument, "the path is null");
  Session session(options);
  session.source = path;

  std::span<const std::byte> contents;
  const char* reason = platform::map_file(path, &contents);
  if (reason) {
    session.report(error(ErrorCode::io, "cannot read it: {}", reason));
    return session.failure();
  }
  session.keep_mapped(contents);
  return import_contents(front_end, contents, folder_of(session.source).c_str(), session);
}

}  // namespace

Result<Model> import_onnx(std::span<const std::byte> contents, const ImportOptions& options) {
  Session session(options);
  return import_contents(convert_any, contents, nullptr, session);
}

Result<Model> import_onnx(const char* path, const ImportOptions& options) {
  return import_file(convert_any, path, options);
}

}  // namespace sennet
