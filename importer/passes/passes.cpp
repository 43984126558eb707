#include "passes/passes.h"

#include "passes/fold/fold.h"
#include "passes/fuse/fuse.h"
#include "passes/fuse/indexing.h"
#include "passes/integer/integer.h"
#include "passes/layout/layout.h"
#include "passes/recognize/recognize.h"
#include "passes/select/select.h"
#include "passes/store/store.h"

// The order of the passes. The list runs once from top to bottom, so a pass stands behind those that make its patterns
// and in front of those that would hide them.
namespace sennet::importer {
namespace {

/// Which entry points run a pass.
enum PassGroup : uint8_t {
  kRecognizing = 1 << 0,  ///< recognize_patterns()
  kOptimizing = 1 << 1,   ///< optimize()
  kStoring = 1 << 2,      ///< optimize() and store_weights(), and so also an import without optimization
  kQuantizing = 1 << 3,   ///< optimize(), if it is given a quantizer
};

struct Pass {
  PassGroup group;
  /// As `--verbose` prints it.
  const char* name;
  /// Null stands for the quantizer.
  int (*run)(Graph&);
};

constexpr Pass kPasses[] = {
    // The first at each entry point, so that the others find constants.
    {kRecognizing, "settle large constants", settle_large_constants},
    // A Shape layer counts as a reader, and most rules absorb only values that have no second one.
    {kRecognizing, "detach shapes", detach_shapes},
    // Quantize and Dequantize stand between the layers of every pattern that only moves elements.
    {kRecognizing, "sink Dequantize", sink_dequantize},
    // These match the exporter's arithmetic and axes, which folding and sinking would disguise.
    {kRecognizing, "recognize activations", recognize_activations},
    {kRecognizing, "recognize norms", recognize_norms},
    {kRecognizing, "recognize attention", recognize_attention},
    {kRecognizing, "recognize pixel shuffles", recognize_pixel_shuffle},

    {kStoring, "settle large constants", settle_large_constants},
    // Before anything rescales or permutes a matrix: the twins then count as shared, and are left alone.
    {kStoring, "merge transposed weights", merge_transposed_weights},

    // Until transposes have cancelled, they stand between each Conv and the layers that could fold into it.
    {kOptimizing, "sink transposes", sink_transposes},
    // These two clear the Slices and Reshapes that still stand between a layer and its scales.
    {kOptimizing, "fold cropping", fold_cropping},
    {kOptimizing, "sink reshapes", sink_reshapes},
    // Once images are channels-last, and before any rule reads quantized weights as floats.
    {kOptimizing, "choose integers", choose_integers},
    {kStoring, "store dequantized constants", store_dequantized_constants},
    // Backward comes first, since it needs no copy of the weights and adds no term that must cancel.
    {kOptimizing, "fold scales and shifts", fold_linear},
    // After the backward fold, which leaves fewer layers between a Dense and its Transpose.
    {kOptimizing, "permute Dense weights", permute_dense_weights},
    {kOptimizing, "fold scales and shifts forward", fold_linear_forward},
    // After the forward fold, which cannot put a shift into a Conv that pads.
    {kOptimizing, "fold padding", fold_padding},

    // Ranges are those of the folded layers, and no choice of a float layout has been made yet.
    {kQuantizing, "quantize", nullptr},
    {kQuantizing, "choose integers", choose_integers},
    {kQuantizing, "store dequantized constants", store_dequantized_constants},

    // Weights and windows are final now. Choosing comes second, and also judges the Convs that splitting has made.
    {kOptimizing, "split transposed convolutions", split_transposed},
    {kOptimizing, "choose convolutions", choose_convolutions},
    // Only what nothing could cancel is absorbed, and a Conv that reads planar input has no other form to choose.
    {kOptimizing, "absorb transposes", absorb_transposes},
    // Again, for the Reshapes, Slices and shuffles that splitting and absorbing have put in front of activations.
    {kOptimizing, "sink reshapes", sink_reshapes},
    // The last choice, since it bakes the weights into a form that no other rule rewrites.
    {kOptimizing, "choose dot products", choose_dot_products},

    // Before narrowing, so that the look-up and its Dense share one narrow copy.
    {kStoring, "tie embeddings", tie_embeddings},
    // Rounds the weights once, after all folds. The scales that it adds fuse below.
    {kStoring, "narrow weights", narrow_weights},
    // Takes what is still float32.
    {kStoring, "keep float16", keep_float16},
    // Counts the copies that remain. The weights that it touches are no longer constants to a later pass.
    {kStoring, "pack in the run", pack_in_the_run},
    // Once the weights have their last type.
    {kStoring, "choose sum blocks", choose_sum_blocks},

    // Last, since the other passes match single instructions and layers without a program. Chains come first, so that
    // a layer takes a whole tree of steps at once.
    {kOptimizing, "fuse chains", fuse_chains},
    {kOptimizing, "fuse epilogues", fuse_epilogues},
    // No other pass knows the layer that it makes.
    {kOptimizing, "fuse element gathers", fuse_element_gathers},
    // The very last, since a variable then changes between its readers.
    {kOptimizing, "update in place", update_in_place},
};

// The import's progress, from 0 to 1, at these points.
constexpr float kProgressBeforePasses = 0.5f;
constexpr float kProgressAfterRecognition = 0.55f;
constexpr float kProgressAfterPasses = 0.7f;

/// Runs the passes of those groups, until an error or until the host cancels.
void run_passes(Graph& graph, int groups, float first_progress, float last_progress,
                const std::function<void()>& quantize = {}) {
  const auto is_wanted = [&](const Pass& pass) { return (pass.group & groups) != 0; };
  const auto count = std::count_if(std::begin(kPasses), std::end(kPasses), is_wanted);
  float progress = first_progress;
  for (const Pass& pass : kPasses) {
    if (!is_wanted(pass)) continue;
    if (graph.failed() || !graph.session.progress(progress)) return;
    progress += (last_progress - first_progress) / static_cast<float>(count);
    if (!pass.run) {
      quantize();
      continue;
    }
    const int replaced = pass.run(graph);
    if (graph.session.options.observer.message) {
      graph.session.detail(format("{}: {} rewritten, {} layers left", pass.name, replaced, graph.sweep().size()));
    }
  }
}

}  // namespace

void recognize_patterns(Graph& graph) {
  run_passes(graph, kRecognizing, kProgressBeforePasses, kProgressAfterRecognition);
}

void optimize(Graph& graph, const std::function<void()>& quantize) {
  const int groups = kOptimizing | kStoring | (quantize ? kQuantizing : 0);
  run_passes(graph, groups, kProgressAfterRecognition, kProgressAfterPasses, quantize);
}

void store_weights(Graph& graph) { run_passes(graph, kStoring, kProgressAfterRecognition, kProgressAfterPasses); }

}  // namespace sennet::importer
