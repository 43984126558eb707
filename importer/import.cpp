#include "sennet/import.h"

#include "barracuda/build_graph.h"
#include "boundary/boundary.h"
#include "builder/compose.h"
#include "emit/emitter.h"
#include "import_composition.h"
#include "legalize/legalize.h"
#include "passes/passes.h"
#include "platform/float_mode.h"
#include "quantize/quantize.h"

// An import from start to end, and the only file that sees all of its stages. A front end turns a file into a Graph of
// layers and its Interface. All that comes before and after is the same for any format.
namespace sennet {
namespace {

using namespace importer;

// The quantizer takes nearly all of an import's time, and so this part of its progress.
constexpr float kProgressBeforeQuantizer = 0.05f;
constexpr float kProgressAfterQuantizer = 0.9f;

/// Takes what a front end has built to an asset. `change` may be empty. With `lists_all_states`, none is guessed from
/// names.
Model finish_graph(Graph& graph, Interface& interface, Session& session, const GraphChange& change,
                   bool lists_all_states) {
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

/// `front_end` fills a graph from a file that has been read. The quantizer calls it again for each of its trials.
Model import_as_asked(const std::function<Interface(Graph&)>& front_end, Session& session,
                      bool lists_all_states = false) {
  const Importer import_model = [&](Session& own, const GraphChange& change) {
    Graph graph(own);
    graph.simplifies = own.options.optimize;
    Interface interface = front_end(graph);
    return own.failed() ? Model() : finish_graph(graph, interface, own, change, lists_all_states);
  };
  if (session.options.quantize.mode == QuantizeMode::none) return import_model(session, {});
  session.set_progress_span(0, kProgressBeforeQuantizer);
  return import_model(session, [&](Graph& graph, Interface&) {
    session.set_progress_span(kProgressBeforeQuantizer, kProgressAfterQuantizer);
    if (!session.failed() && !graph.failed()) quantize_graph(graph, import_model);
    session.set_progress_span(kProgressAfterQuantizer, 1);
  });
}

Interface legalize_with_metadata(Graph& graph, const OnnxModel& onnx) {
  Interface interface = legalize_model(graph, onnx);
  interface.metadata.insert(interface.metadata.begin(), onnx.metadata.begin(), onnx.metadata.end());
  interface.metadata.insert(interface.metadata.end(), {{"onnx.producer", onnx.producer},
                                                       {"onnx.opset", format("{}", onnx.opset)},
                                                       {"onnx.nodes", format("{}", onnx.graph.nodes.size())}});
  return interface;
}

Model convert_onnx(std::span<const std::byte> contents, const char* folder, Session& session) {
  const std::optional<OnnxModel> onnx = read_onnx(contents, folder, session);
  if (!onnx || session.failed()) return {};
  warn_of_newer_opset(*onnx, session);
  return import_as_asked([&](Graph& graph) { return legalize_with_metadata(graph, *onnx); }, session);
}

Model convert_nn(std::span<const std::byte> contents, Session& session) {
  const std::optional<NnModel> nn = read_nn(contents, session);
  if (!nn) return {};
  // Beside its memories, ML-Agents leaves a recurrent_in and a recurrent_out that do not even have one size.
  const bool lists_all_states = !nn->memories.empty();
  return import_as_asked([&](Graph& graph) { return build_nn_graph(graph, *nn); }, session, lists_all_states);
}

/// `folder` is where the files that the contents refer to lie, and is null if they came from memory.
Model convert_file(std::span<const std::byte> contents, const char* folder, Session& session) {
  return is_nn_file(contents) ? convert_nn(contents, session) : convert_onnx(contents, folder, session);
}

Model convert_composition(const Composition& composition, Session& session) {
  const ComposedModel composed = compose(composition, session);
  if (session.failed()) return {};
  const auto front_end = [&](Graph& graph) {
    Interface interface = legalize_with_metadata(graph, composed.onnx);
    if (graph.session.options.auto_state) carry_memories(composed, interface);
    return interface;
  };
  return import_as_asked(front_end, session, !composed.memories.empty());
}

/// `convert` gives an asset, or reports to the session why not.
Result<Model> run_import(Session& session, const std::function<Model()>& convert) {
  if (Status status = check_can_bake(); !status) return status;
  const WeightFormat weights = session.options.weights;
  if (!up_to(weights, WeightFormat::int4)) {
    return error(ErrorCode::invalid_argument, "there is no weight format {}", static_cast<int>(weights));
  }
  if (Status status = check_quantize_options(session.options.quantize); !status) return status;

  // The asset must not depend on how the host rounds.
  const platform::ScopedFloatMode float_mode;
  Model model;
  if (session.progress(0)) model = convert();
  // The host may still cancel at the last report.
  if (!session.failed()) session.progress(1);
  if (session.failed()) return session.failure();
  return model;
}

}  // namespace

Result<Model> import_onnx(std::span<const std::byte> contents, const ImportOptions& options) {
  Session session(options);
  return run_import(session, [&] { return convert_file(contents, nullptr, session); });
}

Result<Model> import_onnx(const char* path, const ImportOptions& options) {
  if (!path) return Status(ErrorCode::invalid_argument, "the path is null");
  Session session(options);
  const std::span<const std::byte> contents = session.map_source(path);
  if (session.failed()) return session.failure();
  return run_import(session, [&] { return convert_file(contents, session.source_folder().c_str(), session); });
}

Result<Model> importer::import_composition(const Composition& composition, const ImportOptions& options) {
  Session session(options);
  return run_import(session, [&] { return convert_composition(composition, session); });
}

}  // namespace sennet
