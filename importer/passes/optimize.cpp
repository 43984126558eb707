#include "passes/passes.h"

namespace sennet::importer {
namespace {

struct Pass {
  const char* name;
  int (*run)(Graph&);
};

void run_passes(Graph& graph, std::initializer_list<Pass> passes, float first_fraction, float last_fraction) {
  float fraction = first_fraction;
  for (const Pass& pass : passes) {
    if (graph.failed() || !graph.session.progress(fraction)) return;
    fraction += (last_fraction - first_fraction) / static_cast<float>(passes.size());
    const int replaced = pass.run(graph);
    if (graph.session.options.observer.message)
      graph.session.detail(format("{}: {} rewritten, {} layers left", pass.name, replaced, graph.sweep().size()));
  }
}

}  // namespace

void recognize_patterns(Graph& graph) {
  run_passes(graph,
             {{"detach shapes", detach_shapes},
              {"recognize activations", recognize_activations},
              {"recognize norms", recognize_norms},
              {"recognize attention", recognize_attention},
              {"recognize pixel shuffles", recognize_pixel_shuffle}},
             0.5f, 0.55f);
}

void store_weights(Graph& graph) {
  run_passes(graph,
             {{"merge transposed weights", merge_transposed_weights},
              {"tie embeddings", tie_embeddings},
              {"narrow weights", narrow_weights},
              {"keep float16", keep_float16},
              {"pack in the run", pack_in_the_run}},
             0.55f, 0.7f);
}

void optimize(Graph& graph) {
  run_passes(graph,
             {{"merge transposed weights", merge_transposed_weights},
              {"sink transposes", sink_transposes},
              {"fold cropping", fold_cropping},
              {"sink reshapes", sink_reshapes},
              {"fold scales and shifts", fold_linear},
              {"permute Dense weights", permute_dense_weights},
              {"fold scales and shifts forward", fold_linear_forward},
              {"fold padding", fold_padding},
              {"fill vectors", fill_vectors},
              {"choose Winograd", choose_winograd},
              {"absorb transposes", absorb_transposes},
              {"sink reshapes", sink_reshapes},
              {"choose dot products", choose_dot_products},
              {"tie embeddings", tie_embeddings},
              {"narrow weights", narrow_weights},
              {"keep float16", keep_float16},
              {"pack in the run", pack_in_the_run},
              {"fuse chains", fuse_chains},
              {"fuse epilogues", fuse_epilogues}},
             0.55f, 0.7f);
}

}  // namespace sennet::importer
