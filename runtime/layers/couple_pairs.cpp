#include <cmath>

#include "layers/item_tiles.h"

// CouplePairs finds the probabilities p that agree best with those of all pairs, by the second method of Wu, Lin and
// Weng. It lowers p Q p one class at a time, where Q[i][j] = -r[i][j] r[j][i], and Q[i][i] is the sum of r[j][i]^2.
// The trainer stops well before the minimum, so only the same steps and the same end give its numbers.
namespace sennet::runtime {
namespace {

// As in LIBSVM. The tolerance is shared among the classes.
constexpr int64_t kMostSweeps = 100;
constexpr double kCouplingTolerance = 0.005;

struct Coupling {
  /// What a row keeps of each class from one step to the next.
  struct Class {
    double p;
    double q_times_p;
    double q_of_itself;
  };

  int64_t classes;
  /// A step visits each class twice.
  int64_t step_work = 2 * classes * kScalarWork;

  void start(const float* pairs, int64_t i, Class& one) const {
    const double share = 1.0 / static_cast<double>(classes);
    one = {.p = share};
    for (int64_t j = 0; j < classes; ++j) {
      const double lost = pairs[j * classes + i];
      one.q_of_itself += lost * lost;
      one.q_times_p += lost * (lost - pairs[i * classes + j]) * share;
    }
  }

  /// Returns false, and changes nothing, if a sweep would start and the error is small enough.
  bool improve(const float* pairs, int64_t i, std::span<Class> all) const {
    double total = 0;
    for (const Class& one : all) total += one.p * one.q_times_p;
    const auto is_off = [&](const Class& one) {
      return std::fabs(one.q_times_p - total) * static_cast<double>(classes) >= kCouplingTolerance;
    };
    if (i == 0 && std::none_of(all.begin(), all.end(), is_off) && !std::isnan(total)) return false;

    const double change = (total - all[i].q_times_p) / all[i].q_of_itself;
    const double scale = 1 / (1 + change);
    all[i].p += change;
    for (int64_t j = 0; j < classes; ++j) {
      const double entry = j == i ? all[i].q_of_itself : -double{pairs[i * classes + j]} * pairs[j * classes + i];
      all[j].q_times_p = (all[j].q_times_p + change * entry) * scale;
      all[j].p *= scale;
    }
    return true;
  }

  void operator()(const Tile& tile, int64_t row, WorkWindow window, std::byte* memory) const {
    const float* pairs = tile.in(kOnlyInput) + row * classes * classes;
    const std::span all(reinterpret_cast<Class*>(memory), static_cast<size_t>(classes));
    bool& goes_on = *reinterpret_cast<bool*>(all.data() + classes);
    const StepRange steps = window.take((1 + kMostSweeps) * classes, step_work);
    if (steps.begin == 0) goes_on = true;
    for (int64_t step = steps.begin; step < steps.end && goes_on; ++step) {
      if (step < classes) {
        start(pairs, step, all[step]);
      } else {
        goes_on = improve(pairs, step % classes, all);
      }
    }
    if (steps.end < classes) return;
    for (int64_t i = 0; i < classes; ++i) tile.out()[row * classes + i] = static_cast<float>(all[i].p);
  }
};

void infer_coupling(Infer& infer) {
  const Dims pairs = infer.in(kOnlyInput, 3, 3);
  infer.set(0, {pairs[0], infer.same(pairs[2], pairs[1], "the width of a square matrix")});
}

void prepare_coupling(Prepare& prepare) {
  const Coupling body = {prepare.out()[1]};
  const int64_t row_work = capped_product({1 + kMostSweeps, body.classes, body.step_work});
  const int64_t row_bytes = body.classes * int64_t{sizeof(Coupling::Class)} + 1;
  ItemTiles(prepare, prepare.out()[0], row_work, row_bytes).phase(prepare, body);
}

}  // namespace

const LayerDef kCouplePairsLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .infer = infer_coupling,
    .prepare = prepare_coupling,
};

}  // namespace sennet::runtime
