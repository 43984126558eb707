#include <cmath>

#include "layers/split.h"
#include "legalize/formulas/classic.h"
#include "legalize/operators.h"

// The linear models and support vector machines of ai.onnx.ml, as Dense layers. Where a sum would cancel in float32,
// they take a slower form.
namespace sennet::importer {
namespace {

/// A sum of kernel values is of about size 1, and float32 gets it to about 1e-4 while its coefficients' magnitudes add
/// up to no more than this.
constexpr double kMostFloat32Coefficients = 1024;
/// Written as a product, the exponent of an RBF kernel is a difference of terms up to gamma |vector - centre|^2. Up to
/// this size, float32 gets it to about 1e-5.
constexpr double kMostExpandedExponent = 64;
/// The slower forms spread each row of features over a matrix. This many elements at a time keep a batch in memory.
constexpr int64_t kMostSpreadElements = 1 << 14;

/// Joins the [rows, outputs] that `of_piece` gives for each piece of a constant [outputs, n].
Expr piece_by_piece(Expr matrix, const std::function<Expr(Expr)>& of_piece) {
  if (!matrix) return matrix;
  const int64_t step = std::max<int64_t>(kMostSpreadElements / matrix.size(1).factor, 1);
  std::vector<Expr> results;
  for (int64_t first = 0; first < matrix.size(0).factor; first += step) {
    results.push_back(of_piece(slice(matrix, 0, first, first + step)));
  }
  return results.size() == 1 ? results.front() : concat(results, 1);
}

/// x [rows, n] by `weights` [outputs, n], plus `bias`, in the type of x. The bias may be empty.
Expr weighted_sums(Call& call, Expr x, std::span<const double> weights, int64_t outputs, std::span<const double> bias) {
  const int64_t depth = outputs > 0 ? std::ssize(weights) / outputs : 0;
  const bool fits =
      depth > 0 && depth * outputs == std::ssize(weights) && (bias.empty() || std::ssize(bias) == outputs);
  if (!call.require(fits, "{} coefficients and {} intercepts do not fit {} outputs", weights.size(), bias.size(),
                    outputs)) {
    return call.graph.absent();
  }
  const Expr matrix = table_of(call, weights, x.type(), {0, depth});
  const Expr addend = bias.empty() ? call.graph.absent() : table_of(call, bias, x.type());
  if (x.type() == DataType::float32) return dense(x, matrix, false, addend);
  // Unlike an Unsqueeze, this refuses rows of one feature, which would broadcast.
  const Expr spread = reshape(x, {size_of(x, 0), 1, depth});
  const Expr sums =
      piece_by_piece(matrix, [&](Expr piece) { return reduce(ReduceParams::sum, spread * piece, Axes{2}, false); });
  return addend ? sums + addend : sums;
}

void linear_regressor(Call& call) {
  const std::vector<double> coefficients = read_numbers(call, "coefficients");
  const std::vector<double> intercepts = read_numbers(call, "intercepts");
  const Expr rows = as_rows(exact_numbers(call));
  const Expr sums = weighted_sums(call, rows, coefficients, call.integer("targets", 1), intercepts);
  call.out_as(transformed(sums, read_transform(call)), DataType::float32);
}

void linear_classifier(Call& call) {
  call.attribute("multi_class");  // Says how it was trained. The transform has all that follows from that.
  const Binding labels = read_labels(call, "classlabels_ints");
  const Transform transform = read_transform(call);
  const std::vector<double> coefficients = read_numbers(call, "coefficients");
  const std::vector<double> intercepts = read_numbers(call, "intercepts");
  const Expr rows = as_rows(exact_numbers(call));
  const int64_t classes = labels.value.count().factor;
  const bool has_one_row = intercepts.empty() ? rows.size(1) == std::ssize(coefficients) : intercepts.size() == 1;
  const bool has_one_score = classes == 2 && has_one_row;
  const Expr scores = weighted_sums(call, rows, coefficients, has_one_score ? 1 : classes, intercepts);
  if (has_one_score) {
    out_classified(call, labels, less(like(scores, 0), squeeze(scores, {1})), both_scores(scores, true, transform),
                   transform);
  } else {
    out_classified(call, labels, best_class(scores), scores, transform);
  }
}

/// What both kinds of machine have.
struct Machine {
  enum Kernel : uint8_t { linear, polynomial, rbf, sigmoid };

  explicit Machine(Call& owner)
      : call(owner),
        rows(as_rows(exact_numbers(call))),
        kernel(static_cast<Kernel>(call.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"}))),
        vectors(read_numbers(call, "support_vectors")),
        coefficients(read_numbers(call, "coefficients")),
        rho(read_numbers(call, "rho")) {
    std::vector<double> settings = read_numbers(call, "kernel_params");
    call.require(settings.empty() || settings.size() == 3, "kernel_params must be gamma, coef0 and degree");
    settings.resize(3);
    gamma = settings[0];
    offset = settings[1];
    degree = settings[2];
  }

  /// exp(-gamma |x - vector|^2) for each of the vectors, of `width` features.
  Expr rbf_values(size_t width) const {
    const size_t count = vectors.size() / width;
    std::vector<double> centre(width);
    for (size_t i = 0; i < vectors.size(); ++i) centre[i % width] += vectors[i] / static_cast<double>(count);
    for (double& mean : centre) mean = static_cast<float>(mean);
    std::vector<double> weights(vectors.size());
    std::vector<double> bias(count);
    double largest = 0;
    for (size_t i = 0; i < vectors.size(); ++i) {
      const double distance = vectors[i] - centre[i % width];
      weights[i] = 2 * gamma * distance;
      bias[i / width] -= gamma * distance * distance;
      largest = std::max(largest, std::fabs(bias[i / width]));
    }
    if (largest <= kMostExpandedExponent) {
      const Expr fitting = reshape(rows, {size_of(rows, 0), width});
      const Expr x = to_float(fitting - table_of(call, centre, rows.type()));
      const Expr own = reduce(ReduceParams::sum_squares, x, Axes{1}, true) * gamma;
      return apply(Op::exp, weighted_sums(call, x, weights, static_cast<int64_t>(count), bias) - own);
    }
    const Expr spread = reshape(rows, {size_of(rows, 0), width, 1});
    const auto distances = [&](Expr piece) {
      return reduce(ReduceParams::sum_squares, to_float(spread - transpose(piece, {1, 0})), Axes{1}, false);
    };
    const Expr matrix = table_of(call, vectors, rows.type(), {0, static_cast<int64_t>(width)});
    return apply(Op::exp, piece_by_piece(matrix, distances) * -gamma);
  }

  /// `weights` is [outputs, count]. Gives [rows, outputs]: the weighted sums of the kernel's values, plus rho.
  Expr decide(std::span<const double> weights, size_t count) const {
    const size_t outputs = weights.size() / count;
    const size_t width = vectors.size() / count;
    const bool fits = width > 0 && width * count == vectors.size() && rho.size() == outputs;
    const int64_t terms = capped_product({std::ssize(weights), kernel == linear ? static_cast<int64_t>(width) : 1});
    if (!call.require(fits, "support_vectors and rho do not fit {} vectors and {} outputs", count, outputs) ||
        !call.graph.session.spend(capped_product({terms, kElementWork}))) {
      return call.graph.absent();
    }
    if (kernel == linear) {
      if (!call.graph.session.has_room(uint64_t{outputs} * width * sizeof(double))) return call.graph.absent();
      std::vector<double> merged(outputs * width);
      for (size_t i = 0; i < weights.size(); ++i) {
        for (size_t j = 0; j < width; ++j) merged[i / count * width + j] += weights[i] * vectors[i % count * width + j];
      }
      return weighted_sums(call, rows, merged, std::ssize(rho), rho);
    }

    Expr values = kernel == rbf
                      ? rbf_values(width)
                      : to_float(weighted_sums(call, rows, vectors, static_cast<int64_t>(count), {})) * gamma + offset;
    if (kernel == polynomial) values = power(values, like(values, degree));
    if (kernel == sigmoid) values = apply(Op::tanh, values);
    double magnitudes = 0;
    for (size_t i = 0; i < weights.size(); ++i) {
      magnitudes = (i % count == 0 ? 0 : magnitudes) + std::fabs(weights[i]);
      if (magnitudes > kMostFloat32Coefficients) values = cast(values, DataType::float64);
    }
    return to_float(weighted_sums(call, values, weights, std::ssize(rho), rho));
  }

  /// Without support vectors, the coefficients are those of a linear model, and all outputs share one rho.
  Expr decide_linearly(int64_t outputs) const {
    if (!call.require(!rho.empty(), "rho is missing")) return call.graph.absent();
    return weighted_sums(call, rows, coefficients, outputs, std::vector(static_cast<size_t>(outputs), rho[0]));
  }

  Call& call;
  Expr rows;
  Kernel kernel;
  std::vector<double> vectors;
  std::vector<double> coefficients;
  std::vector<double> rho;
  double gamma;
  double offset;
  double degree;
};

void svm_regressor(Call& call) {
  const Machine machine(call);
  const int64_t count = call.integer("n_supports", 0);
  if (!call.require(count == 0 || count == std::ssize(machine.coefficients), "expected {} coefficients", count)) return;
  Expr y = count == 0 ? machine.decide_linearly(1) : machine.decide(machine.coefficients, machine.coefficients.size());
  if (call.is_nonzero("one_class")) y = where(less(like(y, 0), y), like(y, 1), like(y, -1));
  call.out_as(transformed(y, read_transform(call)), DataType::float32);
}

/// The contests of each class with each later one, in that order.
struct Contests {
  /// [contests, vectors]: the coefficients of both classes' vectors, and zeros for the others.
  std::vector<double> weights;
  /// [classes, contests]: 1 where the class is the first of the two, and -1 where it is the second.
  std::vector<double> sides;
  /// [classes, classes]: where to find the chance of one against another, in a row with that of each contest's first
  /// class, then that of each second, then a 0.
  std::vector<double> places;
};

/// `starts` has the first vector of each class, and then their count.
Contests list_contests(std::span<const double> coefficients, std::span<const size_t> starts) {
  const size_t classes = starts.size() - 1;
  const size_t vectors = starts.back();
  const size_t count = classes * (classes - 1) / 2;
  Contests all = {std::vector<double>(count * vectors), std::vector<double>(classes * count),
                  std::vector(classes * classes, static_cast<double>(2 * count))};
  size_t contest = 0;
  for (size_t i = 0; i < classes; ++i) {
    for (size_t j = i + 1; j < classes; ++j, ++contest) {
      // A vector has a coefficient for each class but its own.
      double* weights = &all.weights[contest * vectors];
      for (size_t k = starts[i]; k < starts[i + 1]; ++k) weights[k] = coefficients[(j - 1) * vectors + k];
      for (size_t k = starts[j]; k < starts[j + 1]; ++k) weights[k] = coefficients[i * vectors + k];
      all.sides[i * count + contest] = 1;
      all.sides[j * count + contest] = -1;
      all.places[i * classes + j] = static_cast<double>(contest);
      all.places[j * classes + i] = static_cast<double>(count + contest);
    }
  }
  return all;
}

/// Platt's sigmoid gives the chances in each contest, and those are coupled.
Expr class_probabilities(Call& call, Expr scores, const Contests& contests, int64_t classes) {
  // As in LIBSVM, no contest is quite certain.
  constexpr double kLeastChance = 1e-7;
  const Expr slopes = table_of(call, read_numbers(call, "prob_a"), DataType::float32);
  const Expr shifts = table_of(call, read_numbers(call, "prob_b"), DataType::float32);
  call.require(slopes.size(0) == scores.size(1) && shifts.size(0) == scores.size(1),
               "prob_a and prob_b must have an entry for each pair of classes");
  const Expr first =
      apply(Op::clamp, apply(Op::sigmoid, apply(Op::neg, scores * slopes + shifts)), kLeastChance, 1 - kLeastChance);
  const Expr chances = concat({first, 1 - first, slice(first, 1, 0, 1) * 0}, 1);
  const Expr pairs = gather(chances, table_of(call, contests.places, DataType::int64, {0, classes}), 1);
  return call.graph.add({LayerType::CouplePairs, {pairs}});
}

void svm_classifier(Call& call) {
  const Machine machine(call);
  const Binding labels = read_labels(call, "classlabels_ints");
  const Transform transform = read_transform(call);
  const int64_t classes = labels.value.count().factor;
  const bool has_probabilities = call.reals("prob_a").size() + call.reals("prob_b").size() > 0;
  std::vector<size_t> starts = {0};
  for (const int64_t count : call.ints("vectors_per_class")) {
    call.require(in_range(count, 0, std::ssize(machine.coefficients)), "a class cannot have {} vectors", count);
    starts.push_back(starts.back() + static_cast<size_t>(count));
  }
  if (call.failed()) return;
  if (starts.back() == 0) {
    const Expr scores = machine.decide_linearly(classes);
    out_classified(call, labels, best_class(scores), scores, transform);
    return;
  }

  const auto vectors = static_cast<int64_t>(starts.back());
  const bool fits = classes > 1 && std::ssize(starts) == classes + 1 &&
                    std::ssize(machine.coefficients) == capped_product({classes - 1, vectors});
  if (!call.require(fits, "vectors_per_class and coefficients do not fit {} classes", classes) ||
      !call.graph.session.has_room(capped_product({classes, classes, vectors + classes, sizeof(double)}))) {
    return;
  }
  const Contests contests = list_contests(machine.coefficients, starts);
  const Expr scores = to_float(machine.decide(contests.weights, starts.back()));

  // A class wins those of its contests where it is the first and the score is positive, or the second and it is not.
  std::vector<double> times_second;
  for (int64_t i = 0; i < classes; ++i) times_second.push_back(static_cast<double>(i));
  const Expr first_wins = less(like(scores, 0), scores);
  const Expr chosen =
      classes == 2 ? logical_not(squeeze(first_wins, {1}))
                   : best_class(weighted_sums(call, to_float(first_wins), contests.sides, classes, times_second));
  if (has_probabilities) {
    out_classified(call, labels, chosen, class_probabilities(call, scores, contests, classes), transform);
  } else {
    out_classified(call, labels, chosen, classes == 2 ? both_scores(scores, false, transform) : scores, transform);
  }
}

constexpr OperatorDef kOperators[] = {
    {"LinearClassifier", 0, linear_classifier, "", kClassic},
    {"LinearRegressor", 0, linear_regressor, "", kClassic},
    {"SVMClassifier", 0, svm_classifier, "The kernel's values are float32.", kClassic},
    {"SVMRegressor", 0, svm_regressor, "The kernel's values are float32.", kClassic},
};

}  // namespace

std::span<const OperatorDef> classic_linear_operators() { return kOperators; }

}  // namespace sennet::importer
