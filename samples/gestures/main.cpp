// Recognises drawn spell gestures: imports an .onnx file at start-up, as a game would, and runs it on a batch.
#include <sennet/import.h>
#include <sennet/worker.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <sstream>
#include <string>
#include <vector>

#include "canvas.h"

namespace {

using Clock = std::chrono::steady_clock;

struct Gesture {
  std::string name;
  Stroke stroke;
};

/// Rough strokes in screen pixels, none of which the network saw in training.
std::vector<Gesture> example_gestures() {
  // clang-format off
  return {
      {"circle", {{52, 8}, {76, 15}, {91, 35}, {93, 60}, {79, 83}, {54, 93}, {28, 87}, {11, 66}, {9, 40}, {22, 17}, {45, 9}}},
      {"triangle", {{47, 6}, {72, 47}, {95, 85}, {50, 88}, {6, 83}, {25, 46}, {45, 10}}},
      {"star", {{50, 4}, {79, 92}, {4, 39}, {96, 35}, {23, 95}, {48, 8}}},
      {"spiral", {{50, 44}, {58, 48}, {57, 60}, {45, 65}, {32, 56}, {32, 38}, {48, 26}, {69, 31}, {80, 51}, {72, 75},
                  {48, 86}, {21, 75}, {9, 48}, {20, 18}, {49, 4}}},
      {"bolt", {{68, 3}, {27, 54}, {74, 44}, {33, 97}}},
      {"wave", {{2, 52}, {12, 29}, {22, 40}, {33, 69}, {42, 71}, {54, 40}, {63, 28}, {74, 46}, {86, 73}, {98, 50}}},
  };
  // clang-format on
}

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

int fail(const sennet::Status& status) {
  std::fprintf(stderr, "error: %s\n", status.message());
  return 1;
}

void print_layers(const sennet::Model& model) {
  std::string types;
  int count = 0;
  for (int index = 0; index < model.layer_count(); ++index) {
    const sennet::LayerInfo layer = model.layer(index);
    if (!layer.shapes_only) types.append(count++ > 0 ? ", " : "").append(layer.type);
  }
  const std::string nodes(model.find_metadata("onnx.nodes"));
  std::printf("%s ONNX nodes in, %d layers out: %s\n\n", nodes.c_str(), count, types.c_str());
}

/// Side by side, with two rows of pixels in each line of text.
void print_canvases(std::span<const Canvas> canvases) {
  for (int y = 0; y < kCanvasSize; y += 2) {
    for (const Canvas& canvas : canvases) {
      for (int x = 0; x < kCanvasSize; ++x) {
        const bool upper = canvas[y * kCanvasSize + x] > 0.6f;
        const bool lower = canvas[(y + 1) * kCanvasSize + x] > 0.6f;
        std::putchar(" '.:"[(upper ? 1 : 0) + (lower ? 2 : 0)]);
      }
    }
    std::putchar('\n');
  }
}

/// The training script stored them in the file, in the order of the output's columns.
std::vector<std::string> gesture_names(const sennet::Model& model) {
  std::istringstream list{std::string(model.find_metadata("gestures"))};
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

/// Returns whether every gesture was recognised.
bool print_results(const std::vector<Gesture>& gestures, std::span<const Canvas> canvases,
                   const std::vector<std::string>& names, std::span<const float> probabilities) {
  constexpr size_t kPerLine = 3;
  bool all_right = true;
  for (size_t i = 0; i < gestures.size(); ++i) {
    if (i % kPerLine == 0) print_canvases(canvases.subspan(i, std::min(kPerLine, gestures.size() - i)));
    const std::span<const float> row = probabilities.subspan(i * names.size(), names.size());
    const auto best = static_cast<size_t>(std::max_element(row.begin(), row.end()) - row.begin());
    std::printf("%13s %3.0f%%%s", names[best].c_str(), 100 * row[best], (i + 1) % kPerLine == 0 ? "\n\n" : "      ");
    all_right = all_right && names[best] == gestures[i].name;
  }
  return all_right;
}

}  // namespace

int main() {
  const Clock::time_point before_import = Clock::now();
  const auto model = sennet::import_onnx(GESTURES_ONNX);
  if (!model) return fail(model.status());
  std::printf("Imported gestures.onnx in %.1f ms\n", microseconds_since(before_import) / 1000);
  print_layers(*model);

  auto worker = sennet::Worker::create(*model);
  if (!worker) return fail(worker.status());

  const std::vector<Gesture> gestures = example_gestures();
  std::vector<Canvas> canvases(gestures.size());
  for (size_t i = 0; i < gestures.size(); ++i) canvases[i] = draw_stroke(gestures[i].stroke);
  const auto batch = static_cast<int64_t>(canvases.size());
  const sennet::TensorView drawings(canvases[0].data(), {batch, 1, kCanvasSize, kCanvasSize});
  if (const sennet::Status status = worker->set_input("drawing", drawings); !status) return fail(status);

  // A game would run it once. The other runs are for timing.
  constexpr int kRuns = 200;
  const Clock::time_point before_runs = Clock::now();
  for (int run = 0; run < kRuns; ++run) {
    if (const sennet::Status status = worker->run(); !status) return fail(status);
  }
  const double each = microseconds_since(before_runs) / kRuns / static_cast<double>(batch);

  const std::span<const float> probabilities = worker->output("probabilities").as<float>();
  const bool all_right = print_results(gestures, canvases, gesture_names(*model), probabilities);
  std::printf("%s, in %.1f us each on one thread (%s)\n", all_right ? "Recognised every gesture" : "Mistook a gesture",
              each, sennet::isa_name(worker->isa()));
  return all_right ? 0 : 1;
}
